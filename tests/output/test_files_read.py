"""No output replaces a file that its run reads, by whatever road."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import polars as pl
import pyarrow.dataset as ds
import pytest
from support import refusal

import sqlimp
from sqlimp import SqlimpError

ROWS = "day,x,y\n" + "2024-01-01,p,no\n2024-01-02,q,yes\n" * 20
READ = "c9.csv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("own.csv", *(f"c{n}.csv" for n in ("00", *range(10, 30), 9))):
        Path(name).write_text(ROWS)


def script(text):
    Path("i.sql").write_text(text)
    return {"source": None, "init": "i.sql", "table": "v"}


def view_in_a_file(name="views.duckdb"):
    with duckdb.connect(name) as database:
        database.execute(f"CREATE VIEW v AS FROM '{READ}'")
    return {"source": name, "table": "v"}


def attached():
    view_in_a_file("other.duckdb")
    return script("ATTACH 'other.duckdb' (READ_ONLY); CREATE VIEW v AS FROM other.v")


def lent():
    connection = duckdb.connect()
    connection.execute(f"CREATE TEMP VIEW v AS FROM '{READ}'")
    return {"source": connection, "table": "v"}


ROADS = {
    "a view in --init": lambda: script(f"CREATE VIEW v AS FROM '{READ}'"),
    "a table in --init": lambda: script(f"CREATE TABLE v AS FROM '{READ}'"),
    "a computed name": lambda: script("CREATE VIEW v AS FROM read_csv('c' || 9 || '.csv')"),
    "the last file of a glob": lambda: script("CREATE VIEW v AS FROM 'c*.csv'"),
    "a view in a file": view_in_a_file,
    "an attached database": attached,
    "a lent connection": lent,
    "--where": lambda: {"source": "own.csv", "where": f"x IN (SELECT x FROM '{READ}')"},
    "--query": lambda: {"source": "own.csv", "query": f"FROM source UNION ALL FROM '{READ}'"},
    "a relation": lambda: {"source": duckdb.connect().read_csv(READ)},
    "a lazy frame": lambda: {"source": pl.scan_csv(READ)},
    "a dataset": lambda: {"source": ds.dataset(READ, format="csv")},
}


def linked(name):
    Path(name).symlink_to(READ)
    return name


WRITERS = {
    "rank": lambda road: sqlimp.rank(target="y", output=READ, **road),
    "sql": lambda road: sqlimp.to_sql(target="y", output=READ, **road),
    "save": lambda road: sqlimp.tree(target="y", save=READ, **road),
    "baseline": lambda road: sqlimp.baseline(target="y", output=READ, **road),
    "report": lambda road: sqlimp.check(
        baseline=sqlimp.baseline("own.csv"), report=linked("report.json"), **road
    ),
    "predict": lambda road: sqlimp.predict(sqlimp.tree("own.csv", "y"), output=READ, **road),
}
CASES = [("rank", road) for road in ROADS]
CASES += [(writer, "the last file of a glob") for writer in WRITERS if writer != "rank"]


@pytest.mark.parametrize(("writer", "road"), CASES)
def test_a_file_that_is_read_is_not_replaced(writer, road):
    with pytest.raises(SqlimpError, match="This run reads"):
        WRITERS[writer](ROADS[road]())
    assert Path(READ).read_text() == ROWS
    assert not [*Path().glob(".sqlimp-*")]


def test_nor_is_a_history_that_the_rows_come_from():
    sqlimp.monitor("own.csv", period="2024-01-01", history="h.json")
    before = Path("h.json").read_text()
    where = "EXISTS (SELECT content FROM read_text('h.json') WHERE content <> '')"
    with pytest.raises(SqlimpError, match="This run reads"):
        sqlimp.monitor("own.csv", period="2024-01-02", history="h.json", where=where)
    assert Path("h.json").read_text() == before


@pytest.mark.parametrize("name", ["i.sql", "other.duckdb"])
def test_nor_the_script_or_a_database_that_it_attaches(name):
    with pytest.raises(SqlimpError, match="This run reads"):
        sqlimp.rank(target="y", output=name, format="csv", **attached())


def test_nor_a_compressed_file():
    Path("c.gz").write_bytes(gzip.compress(ROWS.encode()))
    road = script("CREATE VIEW v AS FROM read_csv('c.gz')")
    with pytest.raises(SqlimpError, match="This run reads"):
        sqlimp.rank(target="y", output="c.gz", format="csv", **road)


def test_nor_the_file_of_a_lent_connection():
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.execute("CREATE TABLE t AS SELECT 1 AS x, 1 AS y UNION SELECT 2, 2")
        with pytest.raises(SqlimpError, match="This run reads"):
            sqlimp.rank(connection, "y", table="t", output="shop.db")


def test_nor_the_file_on_standard_input(tmp_path):
    with open(READ) as file:
        assert "reads" in refusal("rank", "-", "-t", "y", "-o", READ, stdin=file, cwd=tmp_path)
    assert Path(READ).read_text() == ROWS


def test_a_file_that_is_only_named_or_was_read_by_an_earlier_run_is_replaced():
    sqlimp.rank(target="y", **ROADS["--where"]())
    sqlimp.rank("own.csv", "y", query=f"FROM source WHERE x <> '{READ}'", output=READ)
    assert "gain" in Path(READ).read_text()


def test_a_lent_connection_keeps_its_settings_and_no_log():
    road, settings = lent(), "SELECT name, value FROM duckdb_settings() WHERE name LIKE '%log%'"
    before = road["source"].execute(settings).fetchall()
    sqlimp.rank(target="y", **road)
    assert road["source"].execute(settings).fetchall() == before
    assert not road["source"].execute("FROM duckdb_logs").fetchall()
