"""The dates and words that loaders write for an unknown one."""

from datetime import date
from functools import cache

from sqlimp.common.schema import MICROSECONDS_A_DAY, ColumnType, T, Value
from sqlimp.common.special import MISSING_MARKS
from sqlimp.quality.schema import disguised
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import ColumnSql
from sqlimp.stats.arrays import Flags, Values

# Seconds that are read as milliseconds land in January 1970.
_END_OF_EARLY = "1970-02-01"
_SPANS = (("0001-01-01", "1900-01-02"), ("1969-12-31", _END_OF_EARLY), ("9000-01-01", None))
UNITS_IN_A_DAY = {T.DATE: 1, T.TIMESTAMP: MICROSECONDS_A_DAY, T.INSTANT: MICROSECONDS_A_DAY}


def are_placeholders(lows: Values, highs: Values, column_type: ColumnType) -> Flags:
    """Of buckets with these ends."""
    first, second, third = (
        (lows >= low) & (high is None or highs < high) for low, high in _spans(column_type)
    )
    found: Flags = first | second | third
    return found


def is_placeholder(column: ColumnSql, column_type: ColumnType) -> Sql:
    tests = (
        compose(
            "({x} >= {low})" if high is None else "({x} >= {low} AND {x} < {high})",
            x=column.value,
            low=column.dialect.literal(low),
            high=column.dialect.literal(high or 0),
        )
        for low, high in _spans(column_type)
    )
    return join(tests, " OR ")


def is_early(time: ColumnSql) -> Sql:
    """On the stored column itself. It holds for every placeholder that lies in the past."""
    days = (date.fromisoformat(_END_OF_EARLY) - date(1970, 1, 1)).days
    return time.compared("<", days * UNITS_IN_A_DAY[time.type])


def _spans(column_type: ColumnType) -> list[tuple[Value, Value | None]]:
    """In the column's own units, which for ISO text is text."""

    def own(day: str) -> Value:
        days = (date.fromisoformat(day) - date(1970, 1, 1)).days
        return days * UNITS_IN_A_DAY[column_type] if column_type in UNITS_IN_A_DAY else day

    return [(own(low), high and own(high)) for low, high in _SPANS]


@cache
def default_words(salt: str | None) -> frozenset[str]:
    """What a load puts in the place of a category that it lacks, as a history stores it."""
    words = (*MISSING_MARKS, "unknown", "undefined", "default", "0", "-1")
    return frozenset(
        disguised(form(w), salt) for w in words for form in (str, str.upper, str.title)
    )
