"""All that is particular to an engine is in its own file."""

import ast
import sqlite3
import subprocess
import sys
from contextlib import closing

import pyarrow.csv
import pytest
from support import FISH, ROOT

import sqlimp
from sqlimp.engines.registry import DIALECTS, ENGINES, Listing, dialect_named
from sqlimp.sources.declared_columns import declared_columns
from sqlimp.sql import user

NAMES = {*ENGINES, "postgresql", "mariadb"}
NEW_ENGINE = """
import sqlite3
from dataclasses import replace

from sqlimp.engines.dbapi import DbApi
from sqlimp.engines.sqlite import SQLite


class Pond(DbApi):
    schemes = ("pond",)
    dialect = replace(SQLite.dialect, name="pond", parses_like="sqlite")

    def _connect(self, url):
        return sqlite3.connect(url.rest, check_same_thread=False)

    def _type_name(self, field):
        return "text"
"""


def test_no_code_outside_the_engines_names_one():
    paths = [*(ROOT / "sqlimp").rglob("*.py"), ROOT / "queries" / "generate.py"]
    found = [
        f"{path.name}:{node.lineno}"
        for path in paths
        if path.parent.name != "engines"
        if any(name in path.read_text(encoding="utf-8") for name in NAMES)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and node.value in NAMES
    ]
    assert not found


def test_a_new_engine_is_a_module_and_a_line(tmp_path, monkeypatch):
    (tmp_path / "pond.py").write_text(NEW_ENGINE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(ENGINES, "pond", Listing("pond:Pond"))
    fish = pyarrow.csv.read_csv(FISH)
    rows = [[*row.values()] for row in fish.to_pylist()]
    with closing(sqlite3.connect(tmp_path / "fish.db")) as connection, connection:
        connection.execute(f"CREATE TABLE fish ({', '.join(fish.column_names)})")
        connection.executemany("INSERT INTO fish VALUES (?, ?, ?, ?)", rows)
    url = f"pond://{tmp_path / 'fish.db'}"
    ranking = sqlimp.rank(url, "is_fish", table="fish", where="gills IS NOT NULL")
    assert ranking["gills"].gain == pytest.approx(0.419973094)
    assert "for pond" in sqlimp.to_sql(None, "y", table="t", schema="x INT, y TEXT", dialect="pond")
    with pytest.raises(sqlimp.SqlimpError, match="or pond;"):
        sqlimp.profile("puddle://nowhere", table="fish")


def test_each_dialect_is_found_by_its_name():
    assert all(name == dialect.name for name, dialect in DIALECTS.items())
    assert dialect_named("MariaDB") is DIALECTS["mysql"]


def test_a_file_loads_no_other_engine():
    script = "import sys, sqlimp; sqlimp.rank(sys.argv[1], 'is_fish'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, FISH], text=True).split()
    modules = {location.partition(":")[0] for location, _ in ENGINES.values()}
    assert modules & {*loaded} == {"sqlimp.engines.duck"}


@pytest.mark.parametrize(
    ("declaration", "name", "type_name"),
    [
        ("order: INT", "order", "INT"),
        ("`a, b` Nullable(Int32) COMMENT 'c, d'", "a, b", "Nullable(Int32)"),
        ("-- it's, new\n2020_sales DECIMAL(8, 2) NOT NULL", "2020_sales", "DECIMAL(8, 2)"),
        ("x /* a, b */ TEXT CHARACTER SET latin1 COMMENT 'it\\'s'", "x", "TEXT"),
        ("x STRUCT<a: INT, b: ARRAY<INT>>, PRIMARY KEY (x)", "x", "STRUCT<a: INT, b: ARRAY<INT>>"),
    ],
)
def test_every_dialect_reads_a_schema_alike(declaration, name, type_name):
    for dialect in DIALECTS.values():
        first, _ = declared_columns(f"{declaration}, y TEXT", dialect)
        assert (first.name, first.type_name) == (name, type_name)


@pytest.mark.parametrize(
    ("dialect", "table", "relation"),
    [
        ("postgres", 'My-Shop."A.b"', '"my-shop"."A.b"'),
        ("snowflake", "2020.order", '"2020"."ORDER"'),
        ("duckdb", "`Shop`.my table", '"Shop"."my table"'),
        ("bigquery", "`p-1.d.T`", "`p-1`.`d`.`T` AS sqlimp_source"),
        ("sqlite", "counts", "`main`.`counts`"),
    ],
)
def test_a_table_is_named_as_its_engine_stores_it(dialect, table, relation):
    assert user.relations(table, None, DIALECTS[dialect])[0] == relation


def test_a_backslash_cannot_escape_a_closing_quote():
    assert DIALECTS["clickhouse"].identifier('a\\"') == r'"a\\"""'
    assert DIALECTS["bigquery"].identifier("a\\`\n") == r"`a\\\`\n`"
    assert DIALECTS["mysql"].literal("\\'b") == r"'\\''b'"
    assert DIALECTS["spark"].literal("\\'${b}\v") == r"'\\\'\u0024{b}\013'"
    assert DIALECTS["postgres"].literal("\\'b") == r"'\''b'"
