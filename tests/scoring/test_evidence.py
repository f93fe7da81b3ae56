"""P-values, q-values, intervals and weak signals."""

import itertools
import math

import evidence
import numpy as np
import pandas
import pytest
from support import reference

import sqlimp
from sqlimp.stats.tails import log_tail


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
    line = "JobRole: the rate of Yes is 39.8% for Sales Representative, against 16.1%"
    assert line in ranking.render().splitlines()
    assert max(map(len, ranking.render().splitlines())) <= 80
    assert [each["name"] for each in ranking.to_dict()["directions"]] == [
        column.name for column in ranking if not column.flags
    ]
