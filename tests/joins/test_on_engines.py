"""Joins give the same values on every engine, to an account that may only read."""

from functools import cache

import pandas as pd
import pyarrow as pa
import pytest
from made_up_shop import assert_summaries, joined, shop
from servers import ENGINES
from support import assert_same_scores

import sqlimp
from sqlimp import SqlimpError

ORDERS, EVENTS, PEOPLE = shop()
WITH_KEYS = ["duckdb", "sqlite", "postgres", "mysql"]


def loaded(database, events=EVENTS):
    orders, events, people = map(database.load, (ORDERS, events, PEOPLE))
    join = [f"{events} AS events ON who", f"{people} AS people ON who = name"]
    return {"table": orders, "join": join, "as_of": "placed", "windows": "2d"}


def in_frames():
    join = {"events ON who": EVENTS, "people ON who = name": PEOPLE}
    return {"join": join, "as_of": "placed", "windows": "2d"}


@cache
def names_in_frames():
    return [*joined(ORDERS, **in_frames())]


@cache
def ranked_in_frames(*columns):
    return sqlimp.rank(ORDERS, "y", columns=columns, **in_frames())


@pytest.mark.parametrize("engine", [each for each in ENGINES if each != "spark"])
def test_every_column_has_the_values_that_python_gives(databases, engine):
    database = databases(engine)
    found = joined(database.source, **loaded(database))
    assert [*found] == names_in_frames()
    assert_summaries(found, ORDERS, EVENTS)
    people = PEOPLE.to_pandas().dropna(subset="name")
    merged = ORDERS.to_pandas().merge(people, "left", left_on="who", right_on="name")
    assert found["people.age"].astype(float).equals(merged["age"])
    assert found["people.town"].fillna("-").tolist() == merged["town"].fillna("-").tolist()


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_a_date_is_not_before_any_time_of_its_own_day(databases, engine):
    database = databases(engine)
    days = EVENTS.select(["who", "amount"]).append_column("seen", EVENTS["seen"].cast(pa.date32()))
    own, related = ORDERS.to_pandas(), days.to_pandas()
    own["placed"], related["seen"] = own["placed"].dt.floor("D"), pd.to_datetime(related["seen"])
    assert_summaries(joined(database.source, **loaded(database, days)), own, related)


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_commands_agree_with_frames_and_their_sql_runs(databases, engine):
    database = databases(engine)
    columns = ["events.count", "events.amount.sum_2d", "events.amount.latest", "people.town"]
    options = loaded(database) | {"columns": columns}
    expected = ranked_in_frames(*columns)
    ranking = sqlimp.rank(database.source, "y", **options)
    assert_same_scores(ranking, expected, 1e-9)
    assert ranking.notes == expected.notes

    picks = sqlimp.select(database.source, "y", 4, keep=columns, **options)
    rows = pd.DataFrame(
        database.rows(picks.to_sql().replace('"who",', '"id",').replace("`who`,", "`id`,"))
    )
    assert [*rows] == ["id", "placed", *picks.names, "y"]
    assert_summaries(rows.sort_values("id"), ORDERS, EVENTS)


@pytest.mark.parametrize("engine", WITH_KEYS)
def test_a_declared_key_is_followed_either_way(databases, engine):
    database = databases(engine)
    database.rows("CREATE TABLE firms (land INT, code INT, size INT, PRIMARY KEY (land, code))")
    database.rows(
        "CREATE TABLE staff (id INT, firm INT, place INT, pay INT,"
        " FOREIGN KEY (place, firm) REFERENCES firms (land, code))"
    )
    database.rows("CREATE TABLE loose (id INT, x INT)")
    database.rows("INSERT INTO firms VALUES (1, 2, 10), (2, 1, 20), (3, 3, 30)")
    database.rows("INSERT INTO staff VALUES (1, 2, 1, 5), (2, 2, 1, 5), (3, 1, 2, 9)")
    assert joined(database.source, table="staff", join="firms")["firms.size"].tolist() == [
        10,
        10,
        20,
    ]
    found = joined(database.source, table="firms", join="staff", derive="id = size")
    assert found["staff.pay.sum"].tolist() == [10, 9, 0]
    with pytest.raises(SqlimpError, match=r'No known foreign key.*"loose ON KEY"'):
        joined(database.source, table="staff", join="loose")


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "postgres", "mysql", "clickhouse"])
def test_whole_keys_match_their_doubles_and_large_sums_do_not_wrap(databases, engine):
    database, big = databases(engine), 2**62
    own = pa.table({"id": [1, 2, 3, 4], "k": [1, 2, 2**53 + 1, 2**53]})
    related = pa.table({"k": [1.0, 1.0, 1.0, 2.5, 2.0**53, None], "x": [big, big, big, 1, 1, 1]})
    join = f"{database.load(related)} AS r ON k"
    found = joined(database.source, table=database.load(own), join=join)
    assert found["r.count"].tolist() == [3, 0, 0, 0]
    assert found["r.x.sum"].tolist() == [3.0 * big, 0, 0, 0]


def test_spark_joins_its_own_frames(databases):
    database = databases("spark")
    orders, events = (database.source.table(database.load(each)) for each in (ORDERS, EVENTS))
    found = joined(orders, join={"events ON who": events}, as_of="placed", windows="none")
    assert_summaries(found, ORDERS, EVENTS)
    views = [each.name for each in database.source.catalog.listTables()]
    assert not [name for name in views if name.startswith("sqlimp")]
