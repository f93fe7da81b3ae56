"""A column's periods in the same bins, as arrays."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from sqlimp.quality.period import Period
from sqlimp.quality.summary import MISSING, in_bins
from sqlimp.stats.arrays import Floats
from sqlimp.stats.bins import Bins
from sqlimp.stats.drift import Pairings
from sqlimp.stats.impurity import TINY
from sqlimp.stats.usual import steady

_PAST_TO_AHEAD = 4  # a longer past keeps its bins for longer


class _Stack:
    """Each array has a row for each period."""

    def __init__(self, name: str, periods: list[Period], bins: Bins, classes: int) -> None:
        self.bins, self.place = bins, {each: k for k, each in enumerate(periods)}
        self.latest = periods[-1].number
        self.counts = in_bins([each.columns[name] for each in periods], bins, classes)
        by_bin = self.counts[:, :MISSING] @ np.ones(classes + 1)
        self.known = by_bin.sum(axis=1)
        self.shares = by_bin / np.maximum(self.known, TINY)[:, None]
        self.steadied = steady(self.shares)

    @cached_property
    def pairings(self) -> Pairings:
        return Pairings.of(self.counts[:, :, 1:])


class Binned:
    """Some periods of a stack, in order. Each array has a row for each."""

    def __init__(self, stack: _Stack, places: list[int]) -> None:
        first, last = places[0], places[-1]
        self._chosen = slice(first, last + 1) if last - first < len(places) else np.array(places)
        self._stack, self.bins = stack, stack.bins
        self.known: Floats = stack.known[self._chosen]  # the rows that have a value
        self.shares: Floats = stack.shares[self._chosen]  # of those, by bin
        self.steadied: Floats = stack.steadied[self._chosen]  # on the scale of `steady`

    @property
    def counts(self) -> Floats:
        """By bin and class, with the missing and the unlabelled."""
        return self._stack.counts[self._chosen]

    @property
    def pairings(self) -> Pairings:
        return self._stack.pairings.of_periods(self._chosen)


class BinnedPeriods:
    """Of one table or group, whose periods are in order.

    Each period's past is nearly that of the one before, so the next few are binned along with it.
    """

    def __init__(self, periods: Sequence[Period], stride: int, classes: int) -> None:
        self._periods, self._stride, self._classes = periods, stride, classes
        self._stacks: dict[str, dict[Bins, _Stack]] = defaultdict(dict)

    def of(self, name: str, periods: list[Period], bins: Bins) -> Binned:
        if stack := self._stacks[name].get(bins):
            with suppress(KeyError):
                return Binned(stack, [*map(stack.place.__getitem__, periods)])
        return Binned(self._stacked(name, periods, bins), [*range(len(periods))])

    def _stacked(self, name: str, periods: list[Period], bins: Bins) -> _Stack:
        last = periods[-1].number
        periods = [*periods, *self._after(name, last, len(periods) // _PAST_TO_AHEAD)]
        stack = _Stack(name, periods, bins, self._classes)
        in_use = {b: s for b, s in self._stacks[name].items() if s.latest >= last - self._stride}
        self._stacks[name] = in_use | {bins: stack}
        return stack

    def _after(self, name: str, number: int, most: int) -> list[Period]:
        start = bisect_right(self._periods, number, key=lambda each: each.number)
        later = self._periods[start : start + most * self._stride]
        return [p for p in later if name in p.columns and not (p.number - number) % self._stride]
