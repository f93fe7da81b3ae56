"""P-values, q-values, intervals, weak signals and directions."""

import itertools
import math

import evidence
import numpy as np
import pandas
import pytest
from support import reference

import sqlimp
from sqlimp.stats.tails import log_tail


@pytest.mark.parametrize(
    ("statistic", "freedom", "p"),
    [
        # Printed tables of chi-squared, and scipy.stats.chi2.sf for the last two.
        (3.841459, 1, 0.05),
        (19.511421, 1, 1e-5),
        (2.558212, 10, 0.99),
        (135.806723, 100, 0.01),
        (400, 2, math.exp(-200)),
        (100_000, 100_000, 0.4994053),
    ],
)
def test_the_tail_of_chi_squared(statistic, freedom, p):
    assert math.exp(log_tail(statistic, freedom, 2 * freedom)) == pytest.approx(p, rel=1e-5)


def pearson(x, y):
    seen = pandas.crosstab(np.array(x), np.array(y)).to_numpy()
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / len(x)
    return ((seen - expected) ** 2 / expected).sum()


def test_a_category_is_tested_by_the_moments_of_all_shuffles():
    x, y = [*"aaabbcd"], [*"ppqqqrp"]
    shuffles = [pearson(x, order) for order in set(itertools.permutations(y))]
    expected = math.exp(log_tail(pearson(x, y), np.mean(shuffles), np.var(shuffles)))
    assert sqlimp.rank(pandas.DataFrame({"x": x, "y": y}), "y")[0].p_value == pytest.approx(
        expected
    )


@pytest.fixture(scope="module")
def weak():
    return evidence.weak_table(np.random.default_rng(1), 2000)


def test_weak_columns_come_first_and_noise_follows_by_p_value(weak):
    ranking = sqlimp.rank(weak, "y")
    assert evidence.real_before_noise(evidence.ranked(weak)) > 0.9
    p = sorted(column.p_value for column in ranking)
    for column in ranking:
        q = min(each * len(p) / rank for rank, each in enumerate(p, 1) if each >= column.p_value)
        assert column.q_value == pytest.approx(q)
        assert ("noise" in column.flags) == (q > 0.05)
        assert 0 <= column.explained_low <= column.explained <= column.explained_high <= 1
    places = [column.p_value if column.flags else 0 for column in ranking]
    assert places == sorted(places)
    assert ranking.scans == 1


def test_auto_keeps_mdls_cuts_and_gives_weak_numbers_quantiles(weak):
    auto, mdl, fifths = (sqlimp.rank(weak, "y", bins=b) for b in ("auto", "mdl", "quantile:5"))
    kinds = set()
    for column in (each for each in auto if each.kind == "numeric"):
        is_weak = not mdl[column.name].cuts and column.p_value <= 0.05
        like = (fifths if is_weak else mdl)[column.name]
        assert (column.cuts, column.gain) == (like.cuts, pytest.approx(like.gain, abs=1e-15))
        assert column.p_value == mdl[column.name].p_value
        kinds.add((is_weak, bool(column.cuts)))
        if is_weak:
            explained = sqlimp.explain(weak, "y", column.name).column
            assert (explained.cuts, explained.p_value) == (
                column.cuts,
                pytest.approx(column.p_value),
            )
    assert len(kinds) == 3


@pytest.mark.parametrize("case", ["two classes", "hundreds of sparse categories"])
def test_one_noise_column_in_twenty_is_under_five_percent(case):
    assert 0.03 < (evidence.p_values(case, 10) < 0.05).mean() < 0.07


def test_intervals_cover_the_truth():
    runs = [evidence.covered(1000, 0.5, seed, each=50) for seed in range(3)]
    for kind in ("number", "category"):
        assert 0.9 < np.mean([run[kind] for run in runs]) < 0.995


def test_a_band_too_narrow_for_quantiles_is_not_noise():
    x = np.random.default_rng(0).random(20_000)
    [column] = sqlimp.rank(pandas.DataFrame({"x": x, "y": (x * 100).astype(int) % 5 == 2}), "y")
    assert (column.flags, column.p_value) == (["leak"], 0)


def test_a_driver_of_a_rare_class_is_found():
    random = np.random.default_rng(3)
    y = np.arange(20_000) < 112
    table = pandas.DataFrame(
        {"other": random.normal(size=len(y)), "driver": random.normal(0.37 * y)}
    )
    driver, other = sqlimp.rank(table.assign(y=y), "y")
    assert (driver.name, driver.flags, other.flags) == ("driver", [], ["noise"])
    assert driver.explained > 0.005


def test_distance_from_home_is_real_and_sales_representatives_leave():
    path = reference("raw/hr_attrition_bom.csv")
    ranking = sqlimp.rank(path, "Attrition")
    names = [column.name for column in ranking]
    assert names.index("DistanceFromHome") < min(names.index(c.name) for c in ranking if c.flags)
    line = "JobRole: 39.8% Yes for Sales Representative, against 16.1% overall"
    assert line in ranking.render().splitlines()
    assert max(map(len, ranking.render().splitlines())) <= 80
    assert [each["name"] for each in ranking.to_dict()["directions"]] == [
        column.name for column in ranking if not column.flags
    ]


@pytest.mark.parametrize(
    ("rates", "shape", "text"),
    [
        ([5, 5, 40, 40], "rises", "yes rises from 5.0% (up to 1) to 40.0% (2 or more)"),
        ([40, 5, 5, 5], "falls", "yes falls from 40.0% (at 0) to 5.0% (1 or more)"),
        ([5, 40, 40, 5], "peaks", "yes peaks at 40.0% (1 to 2), against 22.5% overall"),
        ([40, 5, 40, 40], "dips", "yes dips at 5.0% (at 1), against 31.2% overall"),
    ],
)
def test_the_shape_of_a_number(rates, shape, text):
    rows = [
        (x, "yes" if k % 100 < rate else "no") for x, rate in enumerate(rates) for k in range(500)
    ]
    [found] = sqlimp.rank(pandas.DataFrame(rows, columns=["x", "y"]), "y").directions
    assert (found.shape, found.text, found.label) == (shape, text, "yes")
    assert found.overall_rate == pytest.approx(np.mean(rates) / 100)


def test_a_small_turn_does_not_hide_the_trend_of_a_condition():
    rates = [(0, 60, 100), *((x, 10 * x, 2000) for x in range(1, 10))]
    rows = [(x, k % 100 < rate) for x, rate, n in rates for k in range(n)]
    table = pandas.DataFrame(rows, columns=["x", "delay"]).astype(int)
    [found] = sqlimp.rank(table, "delay > 0").directions
    assert found.text == "delay > 0 rises from 12.4% (up to 1) to 90.0% (at 9)"  # 260 of 2,100


def test_a_direction_names_a_group_to_trust_and_its_class():
    rows = [("tiny", "rare")] * 12 + [("big", "b")] * 60 + [("big", "a")] * 40
    rows += [("rest", label) for label in "aaac" * 200]
    [found] = sqlimp.rank(pandas.DataFrame(rows, columns=["x", "y"]), "y").directions
    assert (found.group, found.label, found.rate, found.row_count) == ("big", "b", 0.6, 100)


@pytest.mark.parametrize("method", ["cmim", "jmi", "mrmr"])
def test_select_allows_for_the_candidates_it_tried(method):
    random = np.random.default_rng(0)
    table = pandas.DataFrame(random.normal(size=(100, 300))).add_prefix("c")
    picks = sqlimp.select(table.assign(y=random.random(100) < 0.5), "y", 4, method=method)
    assert [(pick.flags, pick.repeats) for pick in picks] == [(["noise"], None)] * 4


def test_independent_columns_repeat_none(weak):
    selection = sqlimp.select(weak, "y", 12)
    assert ([pick.repeats for pick in selection], selection.passed_over) == ([None] * 12, [])


def test_a_near_identifier_is_picked_only_if_kept():
    path = reference("data/titanic3.csv")
    assert "ticket" not in sqlimp.select(path, "survived").names
    assert sqlimp.select(path, "survived", keep="ticket").names[0] == "ticket"


def test_a_time_that_memorises_the_past_gets_a_note():
    random = np.random.default_rng(0)
    day = random.integers(0, 100, 20_000)
    y = random.random(len(day)) < random.random(100)[day]
    table = pandas.DataFrame({"at": np.datetime64("2024-01-01") + day, "y": y})
    [note] = sqlimp.rank(table, "y").notes
    assert "memorise" in note
    assert "--date-parts" in note
    assert "--date-parts" in sqlimp.tree(table, "y", method="cart", max_depth=2).notes[-1]
