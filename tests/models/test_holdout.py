import numpy as np
import pandas
import pyarrow as pa
import pytest

import sqlimp


def customers(members=60, each=12):
    """A customer's class never changes, and nor do the random columns."""
    random = np.random.default_rng(0)
    people = pandas.DataFrame({"customer": [f"c{k}" for k in range(members)]})
    people["y"] = random.permutation(members) % 2
    people["letter"] = random.choice([*"abcdef"], members)
    people["number"] = random.normal(size=members).round(3)
    return people.loc[people.index.repeat(each)].reset_index(drop=True)


def days(rows=800):
    """The rate rises over 40 days, and `x` tells about it on any day."""
    random = np.random.default_rng(1)
    day, x = np.arange(rows) % 40, random.integers(0, 4, rows)
    y = (random.random(rows) < day / 80 + x / 6).astype(int)
    dates = pandas.Timestamp("2024-01-01") + pandas.to_timedelta(day, "D")
    return pandas.DataFrame({"day": dates.date, "x": x, "y": y})


def test_whole_entities_are_held_out_even_if_their_column_is_excluded():
    options = {"exclude": "customer", "method": "id3", "holdout": 0.3}
    fooled = sqlimp.tree(customers(), "y", entity="none", keep="number", **options)
    assert fooled.holdout.accuracy == 1
    tree = sqlimp.tree(customers(), "y", **options)
    assert (tree.training.row_count, tree.holdout.row_count) == (42 * 12, 18 * 12)
    assert (tree.leaves, tree.holdout.auc) == (1, 0.5)
    assert tree.holdout.accuracy == pytest.approx(0.5, abs=0.06)
    assert "The holdout is whole values of customer" in tree.render()


def test_no_held_entity_is_seen_in_training():
    binning = sqlimp.bins(customers(), "y", holdout=0.3)
    assert (binning.training.auc["customer"], binning.holdout.auc["customer"]) == (1, 0.5)


@pytest.mark.parametrize("method", ["id3", "c4.5", "cart", "regression"])
def test_a_tree_splits_on_neither_an_entity_nor_its_random_values(method):
    rows = customers().assign(x=np.arange(720) % 4)
    rows["y"] = rows["y"].where(rows["x"] > 1, rows["x"])
    tree = sqlimp.tree(rows, "y", method=method, max_depth=4)
    assert [*tree.importance] == ["x"]


def test_an_entity_that_is_kept_is_split_on():
    assert sqlimp.tree(customers(), "y", keep="customer").importance == {"customer": 1}


def test_rows_of_no_entity_are_held_out_one_by_one():
    guests = pandas.DataFrame({"y": [0, 1] * 100, "number": range(200)})
    rows = pandas.concat([customers(), guests], ignore_index=True)
    tree = sqlimp.tree(rows, "y", entity="customer", holdout=0.3)
    assert tree.holdout.row_count == pytest.approx(18 * 12 + 60, abs=2)
    assert tree.training.row_count + tree.holdout.row_count == 920


@pytest.mark.parametrize("as_text", [False, True])
def test_bins_are_scored_on_the_latest_rows(as_text):
    roc_auc_score = pytest.importorskip("sklearn.metrics").roc_auc_score
    rows = days().astype({"day": str} if as_text else {})
    binning = sqlimp.bins(rows, "y", positive=1, holdout=0.25)
    assert binning.to_dict()["held_out"] == {"entity": None, "time": "day", "after": "2024-01-30"}
    is_late = rows["day"].astype(str) > "2024-01-30"
    assert binning.rate == pytest.approx(rows["y"][~is_late].mean())
    expected = roc_auc_score(rows["y"][is_late], binning.transform(rows[is_late])["x_woe"])
    assert binning.holdout.auc["x"] == pytest.approx(expected)


def test_an_entity_and_a_time_each_take_half_of_the_share():
    rows = customers().assign(month=np.arange(720) % 12 + 1)
    tree = sqlimp.tree(rows, "y", entity="customer", time="month", holdout=0.4)
    sizes = [side.row_count for side in (tree.training, tree.holdout, tree.later)]
    assert sizes == [48 * 9, 12 * 12, 48 * 3]
    assert "month after 9." in tree.render()


def test_a_holdout_that_cannot_be_made_is_refused():
    rows = days().assign(shop="one", y=lambda frame: np.arange(len(frame)) % 40 > 35)
    with pytest.raises(sqlimp.SqlimpError, match="two values of 'shop'"):
        sqlimp.tree(rows, "y", entity="shop", holdout=0.2)
    with pytest.raises(sqlimp.SqlimpError, match="no row of 'true'"):
        sqlimp.bins(rows, "y", holdout=0.2)
    assert sqlimp.tree(rows, "y", holdout=0.2).leaves == 1


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_every_engine_holds_out_the_same_entities_and_days(databases, engine):
    rows = days().assign(customer=["cC"[k % 2] + str(k % 37) for k in range(800)])
    options = {"entity": "customer", "time": "day", "holdout": 0.3}
    database = databases(engine)
    found = sqlimp.bins(database.source, "y", table=database.load(pa.table(rows)), **options)
    expected = sqlimp.bins(rows, "y", **options)
    assert (found.holdout.row_count, found.held_out) == (
        expected.holdout.row_count,
        expected.held_out,
    )
    assert found.later.auc["x"] == pytest.approx(expected.later.auc["x"])
