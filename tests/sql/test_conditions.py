import math
import random
from datetime import date, timedelta

import pyarrow as pa
import pytest
from servers import ENGINES

import sqlimp
from sqlimp.common.schema import Column, T
from sqlimp.engines.registry import dialect_named
from sqlimp.sql.conditions import AllOf, Categories, IsIn, IsKnown, IsMissing, Range
from sqlimp.sql.values import sql_for

TYPES = {"n": T.WHOLE, "x": T.REAL, "day": T.DATE, "order": T.TEXT, "is on": T.BOOLEAN}
NEW_YEAR = (date(2024, 1, 1) - date(1970, 1, 1)).days
WORDS = ("it's", "a, b", "c", "价格")


def columns_in(engine):
    dialect = dialect_named(engine)
    return {name: sql_for(Column(name, kind, "double"), dialect) for name, kind in TYPES.items()}


@pytest.mark.parametrize(
    ("values", "symbols", "words"),
    [
        (Range(T.REAL), "all values", "known values"),
        (Range(T.REAL, high=4.5), "<= 4.5", "up to 4.5"),
        (Range(T.REAL, high=4.0, includes_high=False), "< 4", "under 4"),
        (Range(T.REAL, 4.5, 9.5), "(4.5, 9.5]", "over 4.5, up to 9.5"),
        (Range(T.REAL, 1, 2, True, False), "[1, 2)", "1 or more, under 2"),
        (Range(T.REAL, low=9.5), "> 9.5", "over 9.5"),
        (Range(T.WHOLE, 2.5, 8.5).of_whole_numbers(), "[3, 8]", "3 to 8"),
        (Range(T.WHOLE, -3, -2).of_whole_numbers(), "= -2", "-2"),
        (Range(T.WHOLE, 2.2, 2.7).of_whole_numbers(), "(2.2, 2.7]", "over 2.2, up to 2.7"),
        (Range(T.WHOLE, low=9).of_whole_numbers(), ">= 10", "10 or more"),
        (Range.closed(T.DATE, NEW_YEAR, None), ">= 2024-01-01", "2024-01-01 or later"),
    ],
)
def test_a_range_is_named_in_symbols_and_in_words(values, symbols, words):
    assert (values.symbols(), values.words()) == (symbols, words)


@pytest.mark.parametrize(
    ("condition", "text", "where"),
    [
        (AllOf(), "all rows", "1 = 1"),
        (IsIn("n", Range.closed(T.WHOLE, 3, 8)), "n is 3 to 8", "n BETWEEN 3 AND 8"),
        (
            IsMissing("x") & IsKnown("n"),
            "x is missing AND n is known",
            "x IS NULL AND n IS NOT NULL",
        ),
        (
            IsIn("order", Categories(T.TEXT, ("it's",), True)),
            "order != it's",
            "\"order\" <> 'it''s'",
        ),
        (
            IsIn("order", Categories(T.TEXT, ("a",), True), True),
            "order != a, or is missing",
            '("order" <> \'a\' OR "order" IS NULL)',
        ),
        (IsIn("is on", Categories(T.BOOLEAN, ("false",))), "is on = false", 'NOT "is on"'),
        (
            IsIn("day", Range(T.DATE, low=NEW_YEAR)),
            "day > 2024-01-01",
            "day > DATE '2024-01-01'",
        ),
        (
            IsIn("x", Range(T.REAL, high=1.5), True) & IsIn("n", Categories(T.WHOLE, (1, 2))),
            "(x <= 1.5 or missing) AND n in {1, 2}",
            "(x <= 1.5 OR x IS NULL) AND n IN (1, 2)",
        ),
    ],
)
def test_a_condition_is_written_for_people(condition, text, where):
    assert (condition.text(), condition.plain_sql(columns_in("duckdb"))) == (text, where)


def test_a_long_list_is_cut_short_and_commas_are_quoted():
    test = IsIn("order", Categories(T.TEXT, WORDS, negated=True))
    assert test.text(2) == 'order not in {it\'s, "a, b" and 2 more}'


def counted_rows(chance):
    """As sqlimp counts them: a date in days, and a boolean as text."""
    choices = {
        "n": range(-3, 4),
        "x": [-1.5, 0.1, 0.25, 2.0],
        "day": range(NEW_YEAR, NEW_YEAR + 5),
        "order": WORDS,
        "is on": ["true", "false"],
    }
    rows = [{name: chance.choice([*own, None]) for name, own in choices.items()} for _ in range(80)]
    return choices, rows


def stored(rows):
    as_stored = {"day": lambda n: date(1970, 1, 1) + timedelta(n), "is on": lambda v: v == "true"}
    columns = {
        name: [None if r[name] is None else as_stored.get(name, lambda v: v)(r[name]) for r in rows]
        for name in TYPES
    }
    return pa.table(columns)


def any_test(chance, choices):
    """A test, and a function that says whether a row passes it."""
    name = chance.choice([*TYPES])
    flip, kind = (lambda: chance.random() < 0.5), chance.random()
    if kind < 0.1:
        return IsMissing(name), lambda row: row[name] is None
    if kind < 0.2:
        return IsKnown(name), lambda row: row[name] is not None
    if kind < 0.4 or TYPES[name] in (T.TEXT, T.BOOLEAN):
        listed, negated = tuple(chance.sample(choices[name], chance.randint(1, 2))), flip()
        values = Categories(TYPES[name], listed, negated)
        inside = {v for v in choices[name] if (v in listed) != negated}
    else:
        low, high = sorted(chance.choices(choices[name], k=2))
        low, high = chance.choice([(low, high), (None, high), (low, None)])
        values = Range(TYPES[name], low, high, flip(), flip())
        inside = {
            v
            for v in choices[name]
            if low is None or v > low or (v == low and values.includes_low)
            if high is None or v < high or (v == high and values.includes_high)
        }
    or_missing = flip()
    return IsIn(
        name, values, or_missing
    ), lambda r: or_missing if r[name] is None else r[name] in inside


@pytest.mark.parametrize("engine", ENGINES)
def test_both_kinds_of_sql_select_the_rows_that_meet_it(databases, engine):
    chance, database = random.Random(0), databases(engine)
    choices, rows = counted_rows(chance)
    name, columns = database.load(stored(rows)), columns_in(database.dialect)
    counts, expected = [], []
    for _ in range(60):
        (first, passes_first), (second, passes_second) = (any_test(chance, choices) for _ in "ab")
        condition = first & second
        for sql in (condition.sql(columns), condition.plain_sql(columns)):
            counts.append(f"COUNT(CASE WHEN {sql} THEN 1 END) AS c{len(counts)}")
            expected.append(sum(passes_first(row) and passes_second(row) for row in rows))
    [found] = database.rows(f"SELECT {', '.join(counts)} FROM {name}")
    assert [*found.values()] == expected


def test_the_exact_sql_takes_nan_for_missing(parquet):
    path = parquet({"x": [1.0, 2.0, math.nan, math.nan, None]})
    for test, rows in (
        (IsMissing("x"), 3),
        (IsIn("x", Range(T.REAL, high=5)), 2),
        (IsIn("x", Range(T.REAL, low=1)), 1),
        (IsIn("x", Categories(T.REAL, (1.0,), negated=True)), 1),
    ):
        assert sqlimp.profile(path, where=test.sql(columns_in("duckdb"))).row_count == rows
