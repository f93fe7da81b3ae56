import re

import numpy as np
import pandas
import pytest
from grouped_tables import LUCKY, orders, real
from support import ranked

import sqlimp
from sqlimp.engines.duck import DuckDB

ORDERS = orders()


@pytest.fixture(scope="module")
def found():
    return sqlimp.rank(ORDERS, "churned")


@pytest.fixture(scope="module")
def as_independent():
    return sqlimp.rank(ORDERS, "churned", entity="none")


def test_the_entity_is_found_and_its_luck_is_noise(found, as_independent):
    assert (found.to_dict()["entities"], found.to_dict()["time"]) == (["customer"], None)
    assert "1,440 rows from 120 values of customer" in found.render()
    assert real(found) == {"plan", "basket"}
    assert len(real(as_independent) & {*LUCKY}) >= 5
    assert as_independent.entities == []
    assert found.scans == as_independent.scans + 1


def test_the_entity_keeps_its_score(found, as_independent):
    assert found["customer"].flags == ["entity"]
    assert found["customer"].explained == as_independent["customer"].explained


def test_the_interval_widens_and_textbook_measures_stay(found, as_independent):
    own, plain = found["plan"], as_independent["plan"]
    assert own.explained_low < plain.explained_low < plain.explained_high < own.explained_high
    by_mdl = sqlimp.rank(ORDERS, "churned", bins="mdl")
    for plain in sqlimp.rank(ORDERS, "churned", bins="mdl", entity="none"):
        own = by_mdl[plain.name]
        assert (own.cuts, own.gain, own.gini_gain) == (plain.cuts, plain.gain, plain.gini_gain)


def test_an_entity_that_is_left_out_still_counts(tmp_path):
    ORDERS.to_csv(path := tmp_path / "orders.csv", index=False)
    ranking = sqlimp.rank(path, "churned", columns="lucky*,plan")
    assert (ranking.entities, real(ranking)) == (["customer"], {"plan"})
    assert sqlimp.explain(path, "churned", "lucky0").column.p_value > 0.01


def test_whole_numbers_given_to_each_member_stay_numbers():
    customer = ORDERS.customer.str[1:].astype(int)
    height = np.random.default_rng(1).integers(150, 190, 120)[customer]
    table = ORDERS[["plan", "churned"]].assign(id=customer, height=height)
    assert sqlimp.rank(table, "churned", entity="none")["height"].kind == "categorical"
    ranking = sqlimp.rank(table, "churned")
    assert (ranking.entities, ranking["height"].kind) == (["id"], "numeric")


def test_select_passes_over_the_entity_and_its_luck():
    picks = sqlimp.select(ORDERS, "churned")
    assert real(picks) == {"plan", "basket"}
    assert "customer" not in picks.names


def test_no_pair_is_made_of_luck():
    assert sqlimp.rank(ORDERS, "churned", pairs=True, entity="none").pairs
    for pair in sqlimp.rank(ORDERS, "churned", pairs=True).pairs:
        assert not {*LUCKY} & {*pair.names}


def test_independent_rows_cost_no_more_and_keep_their_scores():
    table = ORDERS.assign(churned=ORDERS.basket + np.random.default_rng(2).normal(size=1440) > 0)
    ranking, plain = (sqlimp.rank(table, "churned", entity=each) for each in (None, "none"))
    assert ranking.to_dict() == plain.to_dict()


def test_a_named_entity_may_have_few_members():
    table = orders(customers=20, each=40)
    assert sqlimp.rank(table, "churned").entities == []
    ranking = sqlimp.rank(table, "churned", entity="CUSTOMER")
    assert ranking.entities == ["customer"]
    assert not real(ranking) & {*LUCKY}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"entity": "costumer"}, "customer"),
        ({"entity": ["customer", "none"]}, "not both"),
        ({"entity": "churned"}, "is the target"),
        ({"time": "customer"}, "needs dates or numbers"),
        ({"time": "plan,basket"}, "one column"),
    ],
)
def test_bad_names_are_refused(options, words):
    with pytest.raises(sqlimp.SqlimpError, match=words):
        sqlimp.rank(ORDERS, "churned", **options)


@pytest.mark.parametrize("kind", [int, str])
def test_a_scale_is_no_entity_though_another_column_follows_it(kind):
    random = np.random.default_rng(3)
    age = random.choice(np.arange(20, 60), 8000, p=np.tile([0.035, 0.015], 20))
    scale = age if kind is int else [f"grade {each}" for each in age]
    table = {"scale": scale, "experience": age - 20, "y": random.random(8000) < age / 80}
    assert ranked(table).entities == []


def test_the_estimators_take_groups():
    pytest.importorskip("sklearn")
    from sqlimp import sklearn as estimators

    x, y, groups = ORDERS[["plan", "basket", *LUCKY]], ORDERS.churned, ORDERS.customer
    selector = estimators.Selector(method="rank").fit(x, y, groups=groups)
    assert real(selector.result_) == {"plan", "basket"}
    encoder = estimators.WoeEncoder().fit(x, y, groups=groups.to_numpy())
    assert real(encoder.binning_) == {"plan", "basket"}
    assert encoder.transform(x).shape == x.shape
    with pytest.raises(ValueError, match="groups"):
        selector.fit(x, y, groups=groups[1:])


def test_round_sums_of_money_are_no_entity():
    random = np.random.default_rng(4)
    odd = random.choice([0, 0, 0, 175], 6000)
    loan = 1000 * random.integers(1, 30, 6000) + odd
    risk = 0.2 + 0.5 * (odd > 0)
    table = {"loan": loan, "payment": loan / 36, "online": odd > 0, "y": random.random(6000) < risk}
    assert ranked(table).entities == []


def test_the_rows_of_guests_do_not_hide_the_entity():
    guests = orders(customers=400, each=1, seed=1).assign(customer="guest")
    ranking = sqlimp.rank(pandas.concat([orders(customers=80), guests]), "churned")
    assert (ranking.entities, real(ranking)) == (["customer"], {"plan", "basket"})


def test_a_rare_class_in_one_stretch_does_not_make_a_number_an_entity():
    random = np.random.default_rng(5)
    minute = np.append(random.integers(360, 1440, 7850), random.integers(0, 360, 150))
    late = random.random(8000) < np.where(minute < 360, 0.4, 0.002)
    assert ranked({"minute": minute, "hour": minute // 60, "y": late}).entities == []


def sales(names):
    """Each sale falls into one of 60 districts, some far more often than others."""
    random = np.random.default_rng(6)
    popularity = 1 / np.arange(3, 63)
    district = random.choice(60, 4000, p=popularity / popularity.sum())
    rate, lucky = random.uniform(0.15, 0.7, 60), random.normal(size=(6, 60))
    columns = {name: own[district] for name, own in zip(LUCKY, lucky, strict=True)}
    sold = random.random(4000) < rate[district]
    return pandas.DataFrame({"district": np.array(names)[district], **columns, "sold": sold})


DISTRICTS = [first + second for first in "ABCDEF" for second in "abcdefghij"]


@pytest.mark.parametrize("names", [DISTRICTS, [f"z{95600 + 7 * k}" for k in range(60)]])
def test_a_category_that_groups_the_rows_is_still_used(names):
    table = sales(names)
    picks = sqlimp.select(table, "sold")
    assert (picks.entities, real(picks)) == (["district"], {"district"})
    assert any("name it in --entity" in note for note in picks.notes)
    printed = sqlimp.tree(table, "sold", holdout=0.3).render()
    assert "district" in printed
    assert "whole values" not in printed


def test_a_category_is_an_entity_if_it_is_named_left_out_or_numbered():
    table, numbered = sales(DISTRICTS), sales([f"c{k}" for k in range(60)])
    assert sqlimp.rank(table, "sold", entity="district")["district"].flags == ["entity"]
    assert sqlimp.rank(numbered, "sold")["district"].flags == ["entity"]
    printed = sqlimp.tree(table, "sold", holdout=0.3, exclude="district").render()
    assert "whole values of district" in printed


def test_a_panel_is_found_though_members_drop_out_and_growth_hides_them():
    random = np.random.default_rng(7)
    pup, week = np.divmod(np.arange(600), 12)
    weight = week + random.normal(0, 1.3, 50)[pup] + random.normal(0, 2, 600)
    table = pandas.DataFrame({"pup": pup, "week": week, "litter": pup // 13, "weight": weight})
    table = table[(pup % 9 > 0) | (week < 7)]
    assert sqlimp.rank(table, "weight").entities == ["pup"]


def test_explain_shows_the_design_effect_in_its_arithmetic():
    printed = " ".join(sqlimp.explain(ORDERS, "churned", "lucky0").render().split())
    sum_shown = r"\(N - 1\) = (\S+) - (\S+) × (\S+) × (\d+) / (\d+) = (\S+)"
    gain, effect, gini, ways, rows, result = map(float, re.search(sum_shown, printed).groups())
    assert effect > 2
    assert gain - effect * gini * ways / rows == pytest.approx(result, abs=2e-4)


def test_bins_put_an_entity_after_noise():
    assert [each.name for each in sqlimp.bins(ORDERS, "churned")][-1] == "customer"


def test_where_scans_are_dear_only_types_that_could_group_are_read(monkeypatch, capsys):
    table = ORDERS.assign(paid=ORDERS.basket > 0, day=pandas.Timestamp("2024-01-01"))
    monkeypatch.setattr(DuckDB, "scans_cheaply", lambda *_: False)
    found = sqlimp.explain(table, "churned", "lucky0", time="none", show_sql=True)
    statements = capsys.readouterr().err
    assert (found.entities, found.column.flags) == (["customer"], ["noise"])
    assert {name for name in table if f'"{name}"' in statements} == {
        *("customer", "plan", "lucky0", "lucky2", "lucky4", "churned")
    }


def test_a_category_leaves_the_score_of_a_column_that_varies_within_it():
    table, random = sales(DISTRICTS), np.random.default_rng(8)
    slope = dict(zip(DISTRICTS, random.normal(1, 1.5, 60), strict=True))
    table["size"] = table.sold * table.district.map(slope) + random.normal(size=len(table))
    plain = sqlimp.rank(table, "sold", entity="none")["size"]
    assert sqlimp.rank(table, "sold", entity="district")["size"].explained < plain.explained
    assert sqlimp.rank(table, "sold")["size"].explained == plain.explained
    assert sqlimp.explain(table, "sold", "size").column.explained == plain.explained


def test_a_balanced_factor_with_many_rows_is_no_entity_by_luck():
    """The target differs by its values at a p-value of about 0.02, as one in fifty does."""
    level, place = np.divmod(np.arange(30 * 1000), 1000)
    y = place < 500 + np.where(level % 2, 20, -20)
    table = pandas.DataFrame({"level": level.astype(str), "third": level // 10, "y": y})
    assert sqlimp.rank(table.assign(level="L" + table["level"]), "y").entities == []


@pytest.mark.parametrize("broken", ["CAST(x AS INTEGER)", "CAST(CAST(x AS INTEGER) AS VARCHAR)"])
def test_a_column_that_cannot_be_read_can_still_be_left_out(broken):
    table = pandas.DataFrame({"x": ["a", "b"] * 20, "y": [0, 1] * 20})
    query = f"SELECT *, {broken} AS broken FROM source"
    ranking = sqlimp.rank(table, "y", query=query, exclude="broken")
    assert ranking["x"].gain == pytest.approx(1)
    with pytest.raises(sqlimp.SqlimpError, match="convert"):
        sqlimp.rank(table, "y", query=query)
