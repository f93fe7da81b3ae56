"""The columns that an added one is made from, read today as they were when it was defined."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import BOOLEAN_WORDS, TEXTS, WHOLE_NUMBERS, Column, ColumnType, T, kind_of
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.singles import is_single
from sqlimp.sql.text import Sql, compose, join

# Whether a condition holds for any row. It is None where there are no rows to look at.
AnyRow = Callable[[Sql], bool | None]


class Unmade(SqlimpError):
    """A stored definition's input has gone or is of another kind. The message is a phrase."""


class Input(NamedTuple):
    """A column that an expression uses, and the SQL that reads it."""

    column: Column
    sql: Sql

    def retyped(self, to: ColumnType, sql: Sql) -> "Input":
        return Input(replace(self.column, type=to), sql)


def stored_type(column: Column) -> ColumnType:
    """Decimals that can be NaN are counted as reals, but their arithmetic is still exact."""
    is_decimal = column.type is T.REAL and column.type_name.startswith(("numeric", "decimal"))
    return T.DECIMAL if is_decimal else column.type


def without_nan(column: Column, x: Sql, dialect: Dialect) -> Sql:
    """With NaN as missing, where engines would take it for the largest number."""
    if column.type is not T.REAL:
        return x
    # A copy's number may be of any type, and so may each value in SQLite's column of reals.
    is_loose = column.type_name in ("number", "real") and not is_single(column, dialect)
    return compose(dialect.not_nan, x=dialect.as_double(x) if is_loose else x)


def of_same_kind(today: Input, was: ColumnType, dialect: Dialect, any_row: AnyRow) -> Input:
    """Raises `Unmade` if it is of another kind."""
    (column, x), now = today, today.column.type
    if was is T.BOOLEAN and now in TEXTS:
        return today.retyped(was, _truth(x, dialect))
    if was is T.BOOLEAN and now is T.WHOLE:
        return today.retyped(was, compose("({x} <> 0)", x=x))
    # Where a boolean is a number, it never equals 'yes'.
    lost_words = now is T.BOOLEAN and was is not now and dialect.boolean_texts[0].isdigit()
    if kind_of(was) == kind_of(now) and (was is T.TIME) == (now is T.TIME) and not lost_words:
        return today
    if any_row(compose("{x} IS NOT NULL", x=x)) is not False:
        raise Unmade(f"'{column.name}' as {now.value}, where it was made from {was.value}")
    from sqlimp.sql.expressions import null_of  # sqlglot is slow to import

    return today.retyped(was, null_of(was, dialect))  # it is empty, so its type was a guess


def of_same_type(today: Input, was: ColumnType, dialect: Dialect, any_row: AnyRow) -> Input:
    """Within a kind, the type still decides what 7 / 2 is, or what lies between two dates."""
    from sqlimp.sql.expressions import cast_to

    x, now = today.sql, today.column.type
    if was is T.REAL and now in (*WHOLE_NUMBERS, T.DECIMAL):
        return today.retyped(was, dialect.as_double(x))
    if was is T.DECIMAL and now is T.WHOLE:
        return today.retyped(was, compose(dialect.huge, x=x))
    if was is T.WHOLE and now in (T.REAL, T.DECIMAL):  # as one gap leaves them in pandas
        is_whole = any_row(compose("{x} <> FLOOR({x}) OR ABS({x}) > 9e18", x=x)) is False
        return today.retyped(was, compose(dialect.whole, x=x)) if is_whole else today
    if was in (T.DATE, T.TIMESTAMP) and now is T.INSTANT:
        x, now = compose(dialect.in_utc, x=x), T.TIMESTAMP
    if {was, now} == {T.DATE, T.TIMESTAMP}:
        return today.retyped(was, cast_to(x, was, dialect))
    return today.retyped(now, x)


def _truth(text: Sql, dialect: Dialect) -> Sql:
    yes, no = (join(map(dialect.literal, [*BOOLEAN_WORDS[b], f"{b:d}"])) for b in (True, False))
    template = "CASE WHEN {x} IN ({yes}) THEN TRUE WHEN {x} IN ({no}) THEN FALSE END"
    return compose(template, x=compose("LOWER({x})", x=dialect.as_text(text)), yes=yes, no=no)
