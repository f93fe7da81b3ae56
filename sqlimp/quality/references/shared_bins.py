"""Bins that the summaries of several periods are compared in."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from sqlimp.common.schema import ColumnType, Value
from sqlimp.quality.every import Every
from sqlimp.quality.period import Period
from sqlimp.quality.placeholders import default_words
from sqlimp.quality.references.binned import Binned, BinnedPeriods
from sqlimp.quality.schema import KnownColumn, Schema
from sqlimp.quality.summary import Summary
from sqlimp.stats.arrays import Floats
from sqlimp.stats.bins import Bins
from sqlimp.stats.cuts import quantile_starts
from sqlimp.stats.drift import are_wide_gaps

# On very many rows any change is sure, so a share must also move by this much.
LEAST_MOVE = 0.025
_BINS, _SMALLEST_BIN = 20, 0.005
_PERIODS_PER_BINS = 14
_NEARLY_ALL = 0.9
_TIMES_SMALLER, _HUGE = 5, 1e300
_UNUSUAL_ARRIVAL = 5  # times the usual share of the largest new value


class SharedBins:
    """It remembers its work, since each summary is compared many times."""

    def __init__(self, periods: Sequence[Period], every: Every, schema: Schema | None) -> None:
        self._defaults = default_words(schema.salt if schema else None)
        self._step = every.stride * _PERIODS_PER_BINS
        self._for_categories, self._for_numbers = cache(_for_categories), cache(_for_numbers)
        self._binned = BinnedPeriods(periods, every.stride, len(schema.classes) if schema else 0)

    def chosen(self, column: KnownColumn, periods: list[Period], arrivals: bool = True) -> Bins:
        """For the last period. They are chosen afresh now and then, to keep up with slow change."""
        *before, last = periods
        renewed = last.number // self._step * self._step
        settled = [each for each in before if each.number < renewed]
        # In a young history, every period counts.
        chosen_from = (settled if len(settled) > _PERIODS_PER_BINS // 2 else before)[
            -_PERIODS_PER_BINS:
        ]
        summaries = tuple([each.columns[column.name] for each in chosen_from])
        if not column.categorical:
            return self._for_numbers(summaries, column.special)
        recent = [each.columns[column.name] for each in before[-_PERIODS_PER_BINS:]]
        bins = self._for_categories(column.type, summaries)
        if not arrivals:
            return bins
        return _with_arrivals(bins, recent, last.columns[column.name], self._defaults)

    def binned(self, column: KnownColumn, periods: list[Period]) -> Binned:
        """In the bins that are chosen for the last of them."""
        return self._binned.of(column.name, periods, self.chosen(column, periods))


def _for_categories(column_type: ColumnType, summaries: tuple[Summary, ...]) -> Bins:
    total: Counter[Value] = Counter()
    for each in summaries:
        total.update(each.shares)
    common = sorted(v for v, share in total.items() if share >= _SMALLEST_BIN * len(summaries))
    return Bins(column_type, groups=tuple((value,) for value in common))


def _with_arrivals(
    bins: Bins, recent: list[Summary], today: Summary, defaults: Container[Value]
) -> Bins:
    """With a bin for each value that is new and large."""
    named = {value for (value,) in bins.groups or ()}
    new = {v: share for v, share in today.shares.items() if share >= LEAST_MOVE and v not in named}
    if not new:
        return bins
    least = _unusual_arrival(recent, named)
    large = ((value,) for value in new if new[value] >= least or value in defaults)
    return replace(bins, groups=(*(bins.groups or ()), *large))


def _unusual_arrival(recent: list[Summary], named: set[Value]) -> float:
    """Where every period brings values of its own, as order numbers are, one more is normal."""
    arrivals = [
        max((now[value] for value in now.keys() - then.keys() - named), default=0)
        for then, now in pairwise(each.shares for each in recent)
    ]
    usual = float(np.median(arrivals or 0))
    return _NEARLY_ALL if usual >= LEAST_MOVE else _UNUSUAL_ARRIVAL * usual


def _for_numbers(periods: tuple[Summary, ...], special: tuple[Value, ...]) -> Bins:
    if not (summaries := [each for each in periods if len(each.lows)]):  # they have only words
        return Bins(ColumnType.REAL, special=special)
    middle = sorted(summaries, key=lambda each: each.typical or 0)[len(summaries) // 2]
    starts = list(range(1, len(middle.lows)))
    if len(middle.lows) > _BINS:
        [starts] = quantile_starts([middle.sizes], _BINS)
    cuts = [middle.highs[start - 1] for start in starts]
    lows = np.concatenate([each.lows for each in summaries])
    highs = np.concatenate([each.highs for each in summaries])
    least, most = _fences(lows, highs, np.concatenate([each.sizes for each in summaries]))
    lows, highs = np.sort(lows), np.maximum.accumulate(highs[np.argsort(lows)])
    # An empty range gets a bin of its own, where a change of unit in a few rows would show.
    for k in np.flatnonzero(are_wide_gaps(lows[1:] - highs[:-1], highs[-1] - lows[0])) + 1:
        margin = (lows[k] - highs[k - 1]) / 10
        cuts += [highs[k - 1] + margin, lows[k] - margin]
    inner = {cut for cut in (*cuts, highs[-1]) if least < cut < most}
    edges = [least, *sorted(inner), most]
    return Bins(ColumnType.REAL, tuple(map(float, edges)), bounded=True, special=special)


def _fences(lows: Floats, highs: Floats, sizes: Floats) -> tuple[float, float]:
    """Beyond these, a number is far from all the usual ones, as after a change of unit."""
    order = np.argsort(lows / 2 + highs / 2)
    places = sizes[order].cumsum().searchsorted(np.array([0.01, 0.5, 0.99]) * sizes.sum())
    low, middle, high = lows[order[places[0]]], highs[order[places[1]]], highs[order[places[2]]]
    if low == high or max(-low, high) > _HUGE:
        return lows.min(), highs.max()
    least = low - 2 * (middle - low) if middle > low else lows.min()
    most = high + 2 * (high - middle) if high > middle else highs.max()
    return max(least, low / _TIMES_SMALLER) if low > 0 else least, most
