"""What a column's bins do not show: its median, its commonest value and placeholder dates."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from sqlimp.common.schema import ColumnType, Number, T, Value
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import ColumnSql
from sqlimp.stats.sample import as_sample
from sqlimp.stats.tally import Tally

# What loaders write for an unknown date. Seconds read as milliseconds land in January 1970.
_PLACEHOLDERS = (("0001-01-01", "1900-01-02"), ("1969-12-31", "1970-02-01"), ("9000-01-01", None))
_DAY = 86_400_000_000
_PER_DAY = {T.DATE: 1, T.TIMESTAMP: _DAY, T.INSTANT: _DAY}


@dataclass(frozen=True)
class Gist:
    """The shares are of the rows that have a value."""

    typical: Number | None = None  # the median of a number
    commonest: float = 0
    placeholders: float = 0


def gist_of(tally: Tally, column_type: ColumnType, is_date: bool, is_number: bool) -> Gist:
    sizes, known = tally.sizes, tally.total - tally.missing.sum()
    if known <= 0:
        return Gist()
    typical, placeholders = None, 0.0
    if is_number and len(sizes):
        middle = tally.values.item(int(np.searchsorted(sizes.cumsum(), sizes.sum() / 2)))
        typical = middle if not isinstance(middle, str) and abs(middle) < np.inf else None
    for low, high in _spans(column_type) if is_date and len(sizes) else ():
        inside = (tally.values >= low) & (high is None or tally.highs < high)
        placeholders += float(sizes[inside].sum() / known)
    # With sample weights, a value with one row is worth one.
    worth = as_sample(tally).evened
    largest = np.append(worth.sizes[worth.values == worth.highs], worth.folded.value_n)
    commonest = largest.max(initial=0) / (worth.total - worth.missing.sum())
    return Gist(typical, float(commonest), placeholders)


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


def _spans(column_type: ColumnType) -> list[tuple[Value, Value | None]]:
    """In the column's own units, which for ISO text is text."""

    def own(day: str) -> Value:
        days = (date.fromisoformat(day) - date(1970, 1, 1)).days
        return days * _PER_DAY[column_type] if column_type in _PER_DAY else day

    return [(own(low), high and own(high)) for low, high in _PLACEHOLDERS]
