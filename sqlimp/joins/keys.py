"""Two tables' keys, as SQL that is equal for the same pairs of rows on every engine."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.common.related import KeyPair
from sqlimp.common.schema import NUMBERS, TEXTS, WHOLE_NUMBERS, Column, ColumnType, T
from sqlimp.joins.side import Side
from sqlimp.joins.times import can_compare, microseconds
from sqlimp.sources.added_inputs import stored_type
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.grids import LARGEST_EXACT_DOUBLE
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import comparable, sql_for


class Key(NamedTuple):
    """Each side is grouped by the very SQL that is compared, so that no row can match twice."""

    own: Sql
    theirs: Sql
    is_real: bool = False


def matched_keys(pairs: Sequence[KeyPair], own: Side, theirs: Side) -> list[Key]:
    return [_matched(own.column(p.own), theirs.column(p.theirs), own, theirs) for p in pairs]


def _matched(mine: Column, other: Column, own: Side, theirs: Side) -> Key:
    if key := _alike(mine, other, own.dialect):
        return key
    if theirs.is_empty(other) or own.is_empty(mine):
        return Key(own.null(T.WHOLE), theirs.null(T.WHOLE))
    raise SqlimpError(
        f"The keys cannot match: {own.described(mine)}, but {theirs.described(other)}."
        f" {_advice(mine, other)}"
    )


def _advice(mine: Column, other: Column) -> str:
    """Of two files with the same codes, one may happen to hold only plain numbers."""
    types = {stored_type(mine), stored_type(other)}
    if not (types & TEXTS and types & WHOLE_NUMBERS):
        return "Convert the source's with --derive, and join on that."
    kind, verdict = ("text", "is not") if other.type in TEXTS else ("a whole number", "is")
    return f"CAST the source's to {kind} with --derive, and join on that. Then 007 {verdict} 7."


def _alike(mine: Column, other: Column, dialect: Dialect) -> Key | None:
    both = mine, other
    types = {*map(stored_type, both)}
    if types <= TEXTS or types == {T.BOOLEAN}:
        return Key(_text(mine, dialect), _text(other, dialect))
    if types <= NUMBERS:
        own, theirs = (_number(each, types, dialect) for each in both)
        return Key(own, theirs, is_real=T.REAL in types and not types & WHOLE_NUMBERS)
    if types in ({T.DATE}, {T.TIME}, {T.DURATION}):
        own, theirs = (sql_for(each, dialect).value for each in both)
        return Key(own, theirs, is_real=types == {T.DURATION})
    if can_compare(mine.type, other.type):  # a date is its midnight
        return Key(microseconds(mine, dialect), microseconds(other, dialect), is_real=True)
    return None


def _text(column: Column, dialect: Dialect) -> Sql:
    """Byte for byte, whatever its collation."""
    return compose(dialect.partition_text, x=comparable(sql_for(column, dialect)).value)


def _number(column: Column, types: set[ColumnType], dialect: Dialect) -> Sql:
    """A whole number is never compared as a double, which may stand for several."""
    sql, own = sql_for(column, dialect), stored_type(column)
    if T.REAL not in types:
        exact = compose(dialect.not_nan, x=sql.stored) if column.type is T.REAL else sql.stored
        return exact if len(types) == 1 or T.DECIMAL in types else compose(dialect.huge, x=exact)
    if not types & WHOLE_NUMBERS:
        return sql.value
    cast = dialect.huge if T.HUGE in types else dialect.whole
    if own in WHOLE_NUMBERS:
        return compose(cast, x=sql.stored)
    return compose(  # as one gap leaves whole numbers in pandas
        "CASE WHEN {x} = FLOOR({x}) AND ABS({x}) < {limit} THEN {whole} END",
        x=sql.value,
        limit=int(LARGEST_EXACT_DOUBLE),
        whole=compose(cast, x=sql.stored),
    )
