import numpy as np
import pyarrow as pa
import pytest
from segment_tables import customers, rows_where, with_rate
from servers import ENGINES
from special_tables import loans

import sqlimp

MONTHS = {"before": "month = 1", "after": "month = 2"}
SLOW = ("spark", "trino")  # they take seconds to plan each statement
PLANTED = ("region = 'north' AND is_new", "income = 'unknown'", "joined < '2024-04-01'")


@pytest.fixture(scope="module")
def table():
    table = customers(1500).assign(income=loans(1500).income).drop(columns=["plan", "age", "spend"])
    rows = np.any([rows_where(table, each) for each in PLANTED], axis=0)
    table = with_rate(table, np.where(rows, 0.8, 0.1))
    is_raised = (table.region == "west") & (table.month == 2)
    return table.assign(amount=10.5 * is_raised + table.index % 3, shop=table.index % 50)


def both(source, **named):
    options = {"time": "none", **named}
    return (
        sqlimp.segments(source, "y", exclude="amount,shop,month", entity="none", **options),
        sqlimp.compare(source, "amount", columns="region", entity="shop", **MONTHS, **options),
    )


@pytest.fixture(scope="module")
def expected(table):
    return both(table)


@pytest.mark.parametrize("engine", [each for each in ENGINES if each not in ("duckdb", *SLOW)])
def test_an_engine_finds_what_duckdb_does_and_runs_its_where(engine, databases, table, expected):
    database = databases(engine)
    name = database.load(pa.table(table))
    found, [step] = both(database.source, table=name)

    def rows(where):
        return database.rows(f"SELECT COUNT(*) AS n FROM {name} WHERE {where}")[0]["n"]

    assert [rows(each.where) for each in found] == [each.row_count for each in found]
    if engine != "sqlite":  # which has no type for a time or a truth
        assert len(found) == len(PLANTED)
        assert [each.row_count for each in found] == [each.row_count for each in expected[0]]
    assert (step.text, rows(step.where)) == ("region = west", (table.region == "west").sum())
    assert step.contribution == pytest.approx(expected[1][0].contribution)


@pytest.mark.parametrize("engine", ["duckdb", *SLOW])
def test_the_shortest_search_runs_and_agrees_with_pandas(engine, databases):
    """It has no rounds, but its first and last counts have the SQL that a round has."""
    table = customers(300)[["joined", "month"]]
    table["joined"] = table.joined.to_numpy().astype("M8[M]").astype("M8[us]")  # for short SQL
    early = table.joined < "2024-04-01"
    table["y"] = (early & (table.month == 2)).astype(int)
    database = databases(engine)
    name = database.load(pa.table(table))
    options = {"top": 1, "max_conditions": 1, "entity": "none", "time": "none", **MONTHS}
    [step] = sqlimp.compare(database.source, "y", table=name, positive=1, **options)
    assert (step.before, step.after, step.rows_after) == (0, 1, table.y.sum())
    [counted] = database.rows(f"SELECT COUNT(*) AS n FROM {name} WHERE {step.where}")
    assert counted["n"] == step.rows_before + step.rows_after == early.sum()


def test_two_tables_stand_for_the_sides(databases, table, expected):
    database = databases("sqlite")
    sides = (table[table.month == k][["region", "amount"]].reset_index(drop=True) for k in (1, 2))
    old, new = (database.load(pa.table(each)) for each in sides)
    [step] = sqlimp.compare(database.source, "amount", before=old, after=new)
    assert step.contribution == pytest.approx(expected[1][0].contribution)
