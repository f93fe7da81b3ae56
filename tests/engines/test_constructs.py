"""Every construct that is carried between engines gives the same values on all of them.

One statement on each engine holds the forms as its own users write them, and every construct as it
is carried there. Both must equal what DuckDB makes of the carried form, which DuckDB's own meaning,
or that of the construct's origin, thus confirms.
"""

import re
from contextlib import suppress
from datetime import date, datetime
from functools import cache
from typing import NamedTuple

import duckdb
import pyarrow as pa
import pytest
import stand_ins
from servers import ENGINES

from sqlimp import SqlimpError
from sqlimp.common.schema import T
from sqlimp.engines.constructs import (
    CONSTRUCTS,
    NUMBERS,
    OPERANDS,
    TESTED,
    TYPED_BY_VALUE,
    Constant,
    K,
    kind_of_column,
)
from sqlimp.engines.registry import dialect_named
from sqlimp.sources.translation import Translation, Typed
from sqlimp.sql.expressions import Expression
from sqlimp.sql.text import Sql

DAYS = [date(2024, 2, 29), date(1969, 12, 31), date(2024, 3, 1), date(2021, 1, 3), None]
CELLS = {
    "i1": [7, -7, 7, -7, 0, 3, 3, None, 1, 5, -5, 3_000_000_000, 2],
    "i2": [2, 2, -2, -2, 5, 0, 3, 1, None, 10, 10, 7, 2],
    "f1": [0.5, 1.5, 2.5, -0.5, -2.5, 0.3, 0.0, None, 2.675, -1.005, 7.0, 1e9 + 0.5, 0.125],
    "f2": [0.5, -2.0, 0.0, 3.0, None, 0.1, 0.3, 1.0, 2.5, -1.5, 7.0, 3.0, 2.0],
    "s1": ["abc", "Abc", "ÄÖü", "a", "a ", "", None, "ß日本語", "a*c", "a[b", "á", "😀c", "a\nc"],
    "s2": ["abc", "abc", "äöü", "A", "a", " ", "x", None, "ss", "?", "a", "😁c", "a%"],
    "p1": ([True, False, None] * 5)[:13],
    "p2": ([True] * 3 + [False] * 3 + [None] * 3 + [True] * 4),
    "d1": (DAYS * 3)[:13],
    "d2": (DAYS[:4] * 4)[:13],
    "m1": (
        [datetime(2024, 2, 29), datetime(2024, 2, 28, 23, 59, 59), datetime(1969, 12, 31, 1), None]
        * 4
    )[:13],
}
TABLE = pa.table({"n": range(13), **CELLS})
TYPES = {"i": T.WHOLE, "f": T.REAL, "s": T.TEXT, "p": T.BOOLEAN, "d": T.DATE, "m": T.TIMESTAMP}
# Two values of each kind, for a form's first operand and for its others.
SAMPLES = {
    K.WHOLE: ("i1", "i2"),
    K.EXACT: ("(i1 * 0.5)", "2.5"),
    K.DECIMAL: ("c1", "0.3"),
    K.DOUBLE: ("f1", "f2"),
    K.ROUGH: ("(i1 * 0.1)", "(i2 * 0.1)"),
    K.TEXT: ("s1", "s2"),
    K.TRUTH: ("p1", "p2"),
    K.DATE: ("d1", "d2"),
    K.TIMESTAMP: ("m1", "m1"),
    K.NULL: ("NULL", "NULL"),
}
CONSTANTS = {
    "num": ["7", "-7", "0.3"],
    "pos": ["1", "3"],
    "size": ["2", "0"],
    "word": ["'a'", "'ÄÖü'", "''"],
    "pat": ["'a%'", "'_'", "'%c'", "'a_c'", "'a*%'", "'a[b'", "'ä%'", "'?'"],
    "iso": ["'2024-02-29'", "'1969-12-31'"],
}
# Constructs inside one another, and other ways to write them.
COMPOUNDS = [
    "coalesce(f1, 1) / 2 - -i1 * -2",
    "i1 * 1.0 / i2 > 0.3 OR NOT p1 AND s1 NOT LIKE 'a%'",
    "if(i1 NOT IN (3, 7), floor(f1 / 2) / 4, NULL)",
    "CASE WHEN left(s1 || s2, 2) = 'aA' OR (f1 > 1) = p1 THEN 'it''s \\' END",
    "(i1 + 1) // 2 % 3 NOT BETWEEN 0 AND 1",
    "(year(d1) * 12 + month(d1)) / 7 + (d1 - DATE '2024-01-01')",
]
DUCKDB = dialect_named("duckdb")


class Example(NamedTuple):
    text: str
    origin: str


def examples(construct, origin):
    """A number is also halved, which shows whether the engine holds it as a whole one."""
    found = [*dict.fromkeys(with_each_sample(construct, origin))]
    halved = Example(f"({found[0].text}) / 2", origin)
    with suppress(SqlimpError):
        carried(halved, "duckdb")
        found.append(halved)
    return found


def with_each_sample(construct, origin):
    """The form with every sample of each operand, beside the first and the like of the others."""
    form = construct.form
    names = [name for name in re.findall(r"\w+", form) if name in OPERANDS]
    first = next((name for name in names if len(name) == 1), None)
    choices = [samples(name, name not in (first, "a")) for name in names]
    for place, own in enumerate(choices):
        for index, sample in enumerate(own):
            for other in {0, index}:
                chosen = [each[min(other, len(each) - 1)] for each in choices]
                chosen[place] = sample
                filled = dict(zip(names, chosen, strict=True))
                if is_wanted(filled, origin):
                    yield Example(written(form, filled, construct.takes_lists), origin)


def samples(name, is_later):
    if isinstance(OPERANDS[name], Constant):
        return CONSTANTS[name]
    return [SAMPLES[kind][is_later] for kind in OPERANDS[name] if kind in SAMPLES]


def is_wanted(filled, origin):
    """The choices a and b must be of one sort, and one of them must have a type."""
    kinds = {k for k, both in SAMPLES.items() for n in "ab" if filled.get(n) in both}
    numbers = {kind for kind in kinds if K.WHOLE <= kind <= K.ROUGH}
    if filled.get("a") == "NULL" or (
        origin in TYPED_BY_VALUE and K.WHOLE in numbers and len(numbers) > 1
    ):
        return False
    return len(kinds - numbers - {K.NULL}) + bool(numbers) <= 1


def written(form, filled, takes_lists):
    if takes_lists:
        form = form.replace("(num)", "(num, 2.5)").replace("(word)", "(word, 'abc')")
        form = form.replace("WHEN p THEN a", "WHEN p2 THEN b WHEN p THEN a")
    form = form.replace("sqrt(f)", "sqrt(abs(f))")  # most engines fail on a negative one
    form = form.replace("CAST(iso AS DATE)", "d1 > CAST(iso AS DATE)")  # it needs a column
    return re.sub(r"\w+", lambda word: filled.get(word[0], word[0]), form)


@cache
def columns(dialect):
    found = {name: (Sql(name), TYPES[name[0]]) for name in CELLS}
    decimal = {"clickhouse": "Nullable(Decimal(15, 3))", "bigquery": "NUMERIC", "sqlite": "REAL"}
    text = dialect.as_text(Sql("f1")) if dialect.name == "clickhouse" else "f1"
    cast = f"CAST({text} AS {decimal.get(dialect.name, 'DECIMAL(15, 3)')})"
    return found | {"c1": (Sql(cast), T.DECIMAL)}


def as_written(example):
    """As sqlimp runs it where it was typed."""
    dialect = dialect_named(example.origin)
    return Expression(example.text, dialect, "--derive").written(columns(dialect))


@cache
def carried(example, into):
    origin, dialect = dialect_named(example.origin), dialect_named(into)
    typed = {n: Typed(x, kind_of_column(own, False)) for n, (x, own) in columns(dialect).items()}
    tree = Expression(example.text, origin, "--derive").tree
    return Translation(origin, dialect, typed, "It").of(tree)


def statement(values, dialect, table):
    """With dates as days and fractions as doubles, which every driver here can return."""
    casts = {K.DATE: dialect.days} | dict.fromkeys(NUMBERS[1:], dialect.double)
    outputs = (casts.get(kind, "{x}").format(x=x) for x, kind in values)
    listed = ", ".join(f"{x} AS v{k}" for k, x in enumerate(outputs))
    return f"SELECT {listed} FROM {table} ORDER BY n"


def plain(value, kind):
    if value is None or kind is K.TEXT:
        return value.decode() if isinstance(value, bytes) else value
    number = float({"True": 1, "False": 0}.get(value, value))
    return float(f"{number:.12g}") if kind is K.ROUGH else number


def cases_for(engine):
    """Each example, and its SQL on this engine."""
    found = {}
    for construct in CONSTRUCTS:
        origin = "duckdb" if "duckdb" in construct.origins else min(construct.origins)
        for each in examples(construct, origin):
            found[each, "carried"] = carried(each, engine).sql
        for each in examples(construct, engine) if engine in construct.origins else ():
            found[each, "as written"] = as_written(each)
    for each in (Example(text, "duckdb") for text in COMPOUNDS):
        found[each, "compound"] = (
            as_written(each) if engine == "duckdb" else carried(each, engine).sql
        )
    return found


def disagreements(engine, run, table):
    cases = cases_for(engine)
    expected = [carried(example, "duckdb") for example, _ in cases]
    kinds = [each.kind for each in expected]
    with duckdb.connect() as reference:
        reference.register("cells", TABLE)
        wanted = reference.sql(statement([e[:2] for e in expected], DUCKDB, "cells")).fetchall()
    found = run(statement(zip(cases.values(), kinds, strict=True), dialect_named(engine), table))
    assert len(found) == len(TABLE)
    return {
        case: (row, own[k], other[k])
        for row, (own, other) in enumerate(zip(found, wanted, strict=True))
        for k, case in enumerate(cases)
        if plain(own[k], kinds[k]) != plain(other[k], kinds[k])
    }


@pytest.mark.parametrize("engine", ENGINES)
def test_every_construct_agrees(engine, databases):
    database = databases(engine)

    def run(statement):
        return [[*row.values()] for row in database.rows(statement)]

    assert not disagreements(database.dialect, run, database.load(TABLE))


def test_every_construct_agrees_in_bigquerys_analyser():
    assert not in_zetasql(stand_ins.BigQuery())


def in_zetasql(server):
    types = {"i": "INT64", "n": "INT64", "f": "FLOAT64", "s": "STRING", "p": "BOOL"}
    types |= {"d": "DATE", "m": "DATETIME"}

    def cell(name, value):
        text = "NULL" if value is None else dialect_named("bigquery").literal(str(value))
        return f"CAST({text} AS {types[name[0]]}) AS {name}"

    def run(statement):
        rows = server.evaluate(statement).content.table_data.row
        return [[*map(stand_ins._cell, row.cell)] for row in rows]

    rows = (", ".join(map(cell, row, row.values())) for row in TABLE.to_pylist())
    server.create("cells", " UNION ALL ".join(f"SELECT {row}" for row in rows))
    return disagreements("bigquery", run, "cells")


def test_the_tested_engines_are_those_that_run_here():
    assert {*ENGINES, "bigquery"} - {"mariadb"} == TESTED
