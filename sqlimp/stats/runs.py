"""Many short arrays laid end to end, so that one NumPy call does the work of all of them."""

from collections.abc import Iterable, Sequence, Sized
from functools import cached_property
from itertools import chain

import numpy as np

from sqlimp.stats.arrays import Flags, Floats, Indices, Values


class Runs:
    """Where each of them lies in the long array. A run may be empty."""

    def __init__(self, lengths: Indices) -> None:
        self.lengths = lengths
        self.ends = lengths.cumsum()
        self.firsts: Indices = self.ends - lengths
        self.items = int(self.ends[-1]) if len(lengths) else 0

    @classmethod
    def of(cls, arrays: Iterable[Sized]) -> "Runs":
        return cls(np.fromiter(map(len, arrays), np.intp))

    @classmethod
    def of_owners(cls, owner: Indices, runs: int) -> "Runs":
        """From the number of each item's run, in ascending order."""
        bounds = owner.searchsorted(np.arange(runs + 1))
        return cls(bounds[1:] - bounds[:-1])

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def slices(self) -> list[slice]:
        return [*map(slice, self.firsts.tolist(), self.ends.tolist())]

    @cached_property
    def owner(self) -> Indices:
        """The number of each item's run."""
        return self.spread(np.arange(len(self)))

    @property
    def first_items(self) -> Indices:
        """As `firsts`, without the empty runs, which have no item there."""
        return self.firsts[self.lengths > 0]

    def among(self, positions: Indices) -> "Runs":
        """The same runs, with only the items at these ascending positions."""
        return Runs(positions.searchsorted(self.ends) - positions.searchsorted(self.firsts))

    def spread(self, per_run: Values) -> Values:
        return per_run.repeat(self.lengths, axis=0)

    def counting_from(self, starts: Indices) -> Indices:
        """In each run, the whole numbers from its start."""
        return np.arange(self.items) + self.spread(starts - self.firsts)

    def split(self, items: Values) -> list[Values]:
        """Copies, since a view that is kept would keep every run in memory."""
        return [items[own].copy() for own in self.slices]

    def totals(self, items: Floats) -> Floats:
        if self._are_all_filled:
            return np.add.reduceat(items, self.firsts)
        totals, is_filled = np.zeros(len(self)), self.lengths > 0
        totals[is_filled] = np.add.reduceat(items, self.firsts[is_filled])
        return totals

    @cached_property
    def _are_all_filled(self) -> bool:
        return bool(self.lengths.all())

    def running(self, items: Floats) -> Floats:
        """The sums up to each item. They start anew in each run, so no run rounds another's."""
        sums = np.empty_like(items)
        for own in self.slices:
            np.add.accumulate(items[own], out=sums[own])
        return sums

    def middles(self, sizes: Floats) -> Floats:
        """The sums up to the middle of each item."""
        return self.running(sizes) - sizes / 2

    def order(self, items: Values, stable: bool = False) -> Indices:
        """The positions that sort each run. Many short sorts are quicker than a long one."""
        orders = [items[own].argsort(stable=stable) for own in self.slices]
        return np.concatenate(orders) + self.spread(self.firsts)

    def positions(self, flags: Flags) -> list[list[int]]:
        """For each run, where in it the flags are set."""
        [found] = flags.nonzero()
        runs = self.among(found)
        listed = (found - runs.spread(self.firsts)).tolist()
        return [listed[own] for own in runs.slices]

    def flags(self, positions: Sequence[Sequence[int]]) -> Flags:
        """The reverse of `positions`."""
        flags = np.zeros(self.items, np.bool_)
        within = np.fromiter(chain.from_iterable(positions), np.intp)
        flags[Runs.of(positions).spread(self.firsts) + within] = True
        return flags
