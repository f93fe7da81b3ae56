"""Plain names for runs of neighbouring values or bins, such as `3 to 8`."""

from sqlimp.common.schema import ColumnType, Number
from sqlimp.sql.conditions import Range
from sqlimp.sql.labels import value_label
from sqlimp.stats.bins import between
from sqlimp.stats.tally import Tally


def run_name(tally: Tally, rows: range, column_type: ColumnType) -> str:
    """For these of the tally's values."""
    least, greatest = tally.values.item(rows.start), tally.highs.item(rows.stop - 1)
    if least == greatest:
        return value_label(least, column_type)
    is_first, is_last = rows.start == 0, rows.stop == len(tally.values)
    if is_first and is_last:
        return Range(column_type).words(beside_special=bool(tally.special))
    if tally.is_whole:
        low, high = None if is_first else least, None if is_last else greatest
        return Range.closed(column_type, low, high).words()
    low = None if is_first else _edge(tally, rows.start, column_type)
    high = None if is_last else _edge(tally, rows.stop, column_type)
    # No value lies on an edge, so either kind of end is true, and these read best.
    return Range(column_type, low, high, includes_low=not is_last).words()


def _edge(tally: Tally, row: int, column_type: ColumnType) -> Number:
    """The shortest number that parts this bin from the one before it."""
    below, above = tally.highs.item(row - 1), tally.values.item(row)
    cut = between(below, above, column_type)
    rounded = (float(f"{cut:.{digits}g}") for digits in range(1, 17))
    return next((x for x in rounded if below < x < above), cut)
