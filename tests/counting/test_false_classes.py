import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from servers import ENGINES
from support import assert_same_scores, assert_snippet_agrees, ranked

import sqlimp
from sqlimp import SqlimpError


@pytest.mark.parametrize("engine", ENGINES)
def test_an_untidy_target_scores_as_a_clean_one(engine, databases):
    random = np.random.default_rng(0)
    x = random.normal(size=600)
    clean = pd.DataFrame({"x": x, "y": np.where(x + random.normal(size=600) > 0, "yes", "no")})
    clean.loc[::20, "y"] = None
    untidy = clean.copy()
    untidy.loc[::20, "y"] = ["N/A", "", "?"] * 10
    untidy.loc[1::20, "y"] = clean.y.str.upper()
    untidy.loc[2::20, "y"] = clean.y + " "
    database = databases(engine)
    there = {"table": database.load(pa.table(untidy))}
    found = sqlimp.rank(database.source, "y", **there)
    assert_same_scores(found, sqlimp.rank(clean, "y"), 1e-9)
    assert "'YES' as 'yes'" in found.notes[0]
    assert {"YES", "N/A"} <= {cell for note in found.notes for cell in note.quotes}
    assert_snippet_agrees(database.rows(sqlimp.to_sql(database.source, "y", **there)), found)
    tree = sqlimp.tree(database.source, "y", holdout=0.3, **there)
    assert tree.holdout == sqlimp.tree(clean, "y", holdout=0.3).holdout
    assert sqlimp.rank(database.source, "y", categorical="y", **there).target.classes == 9


@pytest.mark.parametrize(
    "classes",
    [
        ["AA", "Aa", "BB"],
        ["EU", "APAC", "NA"],
        ["delivered", "damaged", "missing"],
        [*map(str, range(30)), "many"],
    ],
)
def test_what_could_be_meant_either_way_is_refused(classes):
    table = {"x": range(len(classes)), "y": classes}
    with pytest.raises(SqlimpError, match="--categorical"):
        ranked(table)
    assert ranked(table, categorical="y").target.classes == len(classes)


@pytest.mark.parametrize(
    "classes",
    [
        ["none", "some", "all"],
        ["*", "**", "***"],
        ["ok", "?"],
        ["AA", "Aa", "aa"],
        ["Na", "K", "Ca"],
        ["Lab", "Nat", "Green"],
    ],
)
def test_ordinary_names_stay_classes(classes):
    assert ranked({"x": range(len(classes)), "y": classes}).target.classes == len(classes)


def test_a_code_is_no_amount():
    table = {"x": [0, 1] * 55, "y": [*range(1, 101), *[-999] * 10]}
    assert ranked(table).target.mean == pytest.approx(50.5)
    assert ranked(table, special="y=100").target.mean == pytest.approx(50)
    assert ranked(table, special="y=").target.mean == pytest.approx(np.mean(table["y"]))


def test_information_value_cannot_order_more_classes():
    with pytest.raises(SqlimpError, match="needs two classes"):
        ranked({"x": [1, 2, 3], "y": [*"abc"]}, sort="information_value")


def test_a_code_for_every_column_leaves_the_amounts_of_the_target():
    spend = [0] * 50 + [*range(1, 51)]
    table = pd.DataFrame({"x": [0, 1, 2, 3] * 25, "spend": spend})
    target = sqlimp.rank(table, "spend", special="0").target
    assert (target.row_count, target.mean) == (100, pytest.approx(12.75))
    assert sqlimp.rank(table, "spend", special="spend=0").target.row_count == 50
