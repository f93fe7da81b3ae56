"""Prepares a tally for a test against chance."""

from dataclasses import replace
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from sqlimp.stats.arrays import Floats, total_by
from sqlimp.stats.tally import Tally

T = TypeVar("T", bound=Tally)


def as_sample(tally: T, design_effect: float = 1) -> "Sample[T]":
    """The tally as the independent rows that it is worth, where `design_effect` rows are worth one.

    Rows with sample weights are worth fewer again: (Σw)² / Σw².
    """
    return Sample(tally, design_effect)


class Sample(Generic[T]):
    """Whatever is judged against chance goes through here, and never by the rows as counted.

    Read `counts`. The tests of whether a column tells about the target take the whole sample,
    since they need `evened`. For plain, independent rows, both are the tally itself.
    """

    def __init__(self, tally: T, design_effect: float) -> None:
        self._tally, self._design_effect = tally, design_effect
        if design_effect == 1 and tally.squares is None:
            self.counts = self.evened = tally

    @property
    def is_weighted(self) -> bool:
        return self._tally.squares is not None

    @cached_property
    def counts(self) -> T:
        """With every share and mean as counted, and as many rows as they are worth together."""
        tally = self._tally
        if tally.squares:
            tally = tally.times(tally.total / tally.squares.total)
        return self._independent(tally)

    @cached_property
    def evened(self) -> T:
        """With each class, and then each value, scaled to what its own sample weights are worth.

        That changes the shares, but keeps a column independent of the target, or not. So a test
        of that holds even where the weights differ by class or by value.
        """
        tally = self._tally
        if not tally.squares:
            return self.counts
        if tally.special:
            flat, first = (
                as_sample(tally.flattened(), self._design_effect).evened,
                len(tally.values),
            )
            parted = flat.set_apart(dict(enumerate(tally.special.values.tolist(), first)))
            parts = {"n": parted.n, "missing": parted.missing, "special": parted.special}
            return replace(tally, **parts, squares=None, amounts=None)  # type: ignore[arg-type]
        [absent] = tally.missing.nonzero()
        index = np.append(tally.index, np.full(len(absent), len(tally.values)))
        label = np.append(tally.label, absent)
        n, squares = (np.append(each.n, each.missing[absent]) for each in (tally, tally.squares))
        for group in (label, index):
            scale = total_by(group, n)[group] / total_by(group, squares)[group]
            n, squares = n * scale, squares * scale**2
        known, missing = n[: len(tally.n)], total_by(absent, n[len(tally.n) :], tally.classes)
        evened = replace(tally, n=known, missing=missing, squares=None, amounts=None)
        return self._independent(evened)

    def sure_rows(self, with_missing: bool = True) -> Floats:
        """What each value's rows are worth by themselves: named, then special, then missing."""
        evened = self.evened.flattened()
        return np.append(evened.sizes, evened.missing.sum() if with_missing else 0)

    def _independent(self, tally: T) -> T:
        return tally if self._design_effect == 1 else tally.times(1 / self._design_effect)
