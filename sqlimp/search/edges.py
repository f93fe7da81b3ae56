"""Where a range of numbers or dates may end: at round values, spread evenly over the rows."""

import math
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import pairwise

import numpy as np

from sqlimp.common.schema import MICROSECONDS_A_DAY, TEMPORAL, ColumnType, Number, T
from sqlimp.stats.arrays import Floats
from sqlimp.stats.bins import between
from sqlimp.stats.tally import Tally

_SECOND = 1_000_000
_UNITS_OF_TIME = (
    MICROSECONDS_A_DAY,
    *(seconds * _SECOND for seconds in (21_600, 3600, 900, 60, 1)),
    1000,
)
_EPOCH = date(1970, 1, 1)
_MOST_DIGITS = 15


def round_cuts(tally: Tally, column_type: ColumnType, steps: int) -> list[Number]:
    """The roundest cut in each of about so many stretches of the rows, shorter in the tails."""
    reached = tally.sizes.cumsum() / tally.sizes.sum()
    last = len(reached) - 1
    ends = np.unique(reached.searchsorted(_shares(steps) - 1e-9).clip(max=last)).tolist()
    return [cut_between(tally, first, stop, column_type) for first, stop in pairwise(ends)]


def _shares(steps: int) -> Floats:
    """From 0 to 1. The least and the greatest value are ends too, however common they are."""
    return np.asarray(np.sin(np.linspace(0, np.pi / 2, steps + 1)) ** 2)


def cuts_in_gaps(tally: Tally, column_type: ColumnType, cuts: Sequence[Number]) -> list[Number]:
    """Rounder ones that part the same values."""
    after = np.searchsorted(tally.values, cuts, "right").tolist()
    return [cut_between(tally, k - 1, k, column_type) for k in after if 0 < k < len(tally.values)]


def cut_between(tally: Tally, first: int, stop: int, column_type: ColumnType) -> Number:
    """It has the value at `first` at or below it, and the one at `stop` above it.

    Of whole numbers and times it is one less than a round value, at which the next range starts.
    """
    low, high = tally.highs.item(first), tally.values.item(stop)
    if isinstance(low, int):
        starts = _round_times(high, column_type) if column_type in TEMPORAL else _round(low, high)
        return int(next((each for each in starts if low < each <= high), high)) - 1
    if not (math.isfinite(low) and math.isfinite(high)):
        return between(low, high, column_type)
    cuts = _round(low, math.nextafter(high, low))
    return float(next((cut for cut in cuts if low <= cut < high), low)) + 0.0


def _round(low: Number, high: Number) -> Iterator[Number]:
    """The last multiple up to `high` of 1,000, of 500, of 100 and so on."""
    if low <= 0 <= high:
        yield 0
    size = math.floor(math.log10(max(abs(low), abs(high), 1e-280)))
    for power in range(size, size - _MOST_DIGITS, -1):
        for factor in (10, 5):
            if isinstance(high, int):
                yield high - high % max(factor * 10 ** max(power, 0) // 10, 1)
            else:
                yield float(
                    f"{math.floor(high / 10.0 ** (power - 1) / factor) * factor}e{power - 1}"
                )


def _round_times(high: int, column_type: ColumnType) -> Iterator[int]:
    """The last start up to `high` of a year, of a month, of a day and so on."""
    day = 1 if column_type is T.DATE else MICROSECONDS_A_DAY
    if column_type is not T.TIME and _is_a_date(high // day):
        today = _EPOCH + timedelta(days=high // day)
        for start in (today.replace(month=1, day=1), today.replace(day=1)):
            yield (start - _EPOCH).days * day
    if column_type is not T.DATE:
        yield from (high - high % unit for unit in _UNITS_OF_TIME)


def _is_a_date(days: int) -> bool:
    return (date.min - _EPOCH).days <= days <= (date.max - _EPOCH).days
