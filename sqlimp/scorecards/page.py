"""Draws a scorecard's columns on a page, each of which opens to its bins."""

from collections.abc import Container
from dataclasses import replace

from sqlimp.common.schema import ColumnType
from sqlimp.common.text import decimal, visible
from sqlimp.output.document import Chart, Entry, Rates, RatesRow, Series, Term
from sqlimp.scorecards.binned import STRONG, VALUES_SHOWN, BinnedColumn, binned, full_rate, is_thin
from sqlimp.scorecards.model import Scorecard, Weighted
from sqlimp.scoring.layout import FLAG_MEANINGS
from sqlimp.sql.conditions import Categories, Range

_OPEN_AT_FIRST = 3


def chart(model: Scorecard, whole: Container[str], overall: float) -> Chart:
    """`whole` names the columns of reals that hold only whole numbers."""
    columns = [_in_words(column, column.name in whole) for column in model.columns]
    highest, entries = full_rate(columns, overall), []
    for stored, column in zip(model.columns, columns, strict=True):
        rates = Rates(overall, highest, _rows(stored, column, overall))
        flags = [Term(flag, FLAG_MEANINGS[flag]) for flag in column.flags]
        entries.append(Entry(visible(column.name), flags, rates))
    return Chart(_series(columns), entries, _OPEN_AT_FIRST)


def _in_words(column: Weighted, is_whole: bool) -> BinnedColumn:
    """With `3 to 8` for `(2.5, 8.5]` where numbers are whole."""
    if is_whole or column.type is ColumnType.WHOLE:
        return binned(column, lambda own: own.of_whole_numbers().words())
    return binned(column, Range.words)


def _rows(stored: Weighted, column: BinnedColumn, overall: float) -> list[RatesRow]:
    rows = [
        RatesRow(each.label, each.row_count, each.rate, each.weight, is_thin(each, overall))
        for each in column.bins
    ]
    for position, group in enumerate(stored.groups):
        if rest := group[VALUES_SHOWN:]:
            name = Categories(stored.type, group[:VALUES_SHOWN]).words()
            others = Term(f"and {len(rest):,} more", Categories(stored.type, rest).words())
            rows[position] = replace(rows[position], name=name, others=others)
    return rows


def _series(columns: list[BinnedColumn]) -> list[Series]:
    adjusted = [column.adjusted_information_value for column in columns]
    plain = [column.information_value for column in columns]
    as_listed = [*range(len(columns))]
    return [
        Series(
            "adjusted value",
            "A column's bar is its information value, as it can be expected on new rows.",
            adjusted,
            [*map(decimal, adjusted)],
            as_listed,
            STRONG,
        ),
        Series(
            "information value",
            "A column's bar is its information value on these rows, which chance has raised.",
            plain,
            [*map(decimal, plain)],
            sorted(as_listed, key=lambda position: -plain[position]),
            STRONG,
        ),
    ]
