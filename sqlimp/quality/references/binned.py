"""A column's periods in the same bins, as arrays."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sqlimp.quality.period import Period
from sqlimp.quality.summary import MISSING, Summary, in_bins
from sqlimp.stats.arrays import Floats
from sqlimp.stats.bins import Bins
from sqlimp.stats.impurity import TINY
from sqlimp.stats.usual import steady

_PAST_TO_AHEAD = 4  # a longer past keeps its bins for longer


class Binned(NamedTuple):
    """Each array has a row for each period."""

    bins: Bins
    counts: Floats  # by bin and class, with the missing and the unlabelled
    known: Floats  # the rows that have a value
    shares: Floats  # of those, by bin
    steadied: Floats  # the shares on the scale of `steady`

    @classmethod
    def of(cls, summaries: Sequence[Summary], bins: Bins, classes: int) -> "Binned":
        counts = in_bins(summaries, bins, classes)
        by_bin = counts[:, :MISSING].sum(axis=2)
        known = by_bin.sum(axis=1)
        shares = by_bin / np.maximum(known, TINY)[:, None]
        return cls(bins, counts, known, shares, steady(shares))

    def rows(self, places: list[int]) -> "Binned":
        chosen, arrays = np.array(places), (self.counts, self.known, self.shares, self.steadied)
        return Binned(self.bins, *[each.take(chosen, axis=0) for each in arrays])


class _Stack(NamedTuple):
    place: dict[Period, int]
    binned: Binned
    latest: int  # the number of its last period


class BinnedPeriods:
    """Of one table or group, whose periods are in order.

    Each period's past is nearly that of the one before, so the next few are binned along with it.
    """

    def __init__(self, periods: Sequence[Period], stride: int, classes: int) -> None:
        self._periods, self._stride, self._classes = periods, stride, classes
        self._stacks: dict[str, dict[Bins, _Stack]] = defaultdict(dict)

    def of(self, name: str, periods: list[Period], bins: Bins) -> Binned:
        stack = self._stacks[name].get(bins)
        if stack is None or not all(map(stack.place.__contains__, periods)):
            stack = self._stacked(name, periods, bins)
        return stack.binned.rows([stack.place[each] for each in periods])

    def _stacked(self, name: str, periods: list[Period], bins: Bins) -> _Stack:
        last = periods[-1].number
        periods = [*periods, *self._after(name, last, len(periods) // _PAST_TO_AHEAD)]
        binned = Binned.of([each.columns[name] for each in periods], bins, self._classes)
        stack = _Stack({each: k for k, each in enumerate(periods)}, binned, periods[-1].number)
        in_use = {b: s for b, s in self._stacks[name].items() if s.latest >= last - self._stride}
        self._stacks[name] = in_use | {bins: stack}
        return stack

    def _after(self, name: str, number: int, most: int) -> list[Period]:
        start = bisect_right(self._periods, number, key=lambda each: each.number)
        later = self._periods[start : start + most * self._stride]
        return [p for p in later if name in p.columns and not (p.number - number) % self._stride]
