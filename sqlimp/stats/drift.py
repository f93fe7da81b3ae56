"""How far two sets of counts lie apart."""

import math
from typing import NamedTuple

import numpy as np

from sqlimp.stats.arrays import Flags, Floats, Indices
from sqlimp.stats.impurity import TINY

_EMPTY_SHARE = 1e-4
_FEWEST_EXPECTED = 10
_DAMPING = 3  # rows that are added to each cell
_WIDE_GAP = 0.05  # of the range


def psi_terms(before: Floats, after: Floats) -> Floats:
    """Each bin's part of the population stability index."""
    p, q = (np.maximum(n / max(n.sum(), 1), _EMPTY_SHARE) for n in (before, after))
    return np.asarray((q - p) * np.log(q / p))


def pools(before: Floats, after: Floats, alone: list[int], classes: int = 1) -> Indices:
    """A number per bin. Bins too small to judge share one with the next such.

    Sizes come from both samples together, so that the choice favours neither.
    """
    both = before + after
    expected = both * min(before.sum(), after.sum()) / max(both.sum(), 1) / classes
    small = expected < _FEWEST_EXPECTED
    small[alone] = False
    number, first, so_far = np.arange(len(before)), 0, math.inf
    for position in np.flatnonzero(small).tolist():
        if so_far >= _FEWEST_EXPECTED:
            first, so_far = position, 0
        number[position] = first
        so_far += expected[position]
    return number


class Pairings(NamedTuple):
    """How each period's rows fall by class and bin, as shares.

    The periods are on the last axis, since NumPy is slow to sum along a short one.
    """

    by_bin: Floats
    by_class: Floats
    expected: Floats  # if the bin told nothing of the class
    excess: Floats

    @classmethod
    def of(cls, tables: Floats) -> "Pairings":
        """From rows by period, bin and class."""
        counts = np.ascontiguousarray(tables.T)
        shares = counts / np.maximum(counts.sum(axis=(0, 1)), TINY)
        by_bin, by_class = shares.sum(axis=0), shares.sum(axis=1)
        expected = by_bin * by_class[:, None]
        return cls(by_bin, by_class, expected, shares - expected)

    def of_periods(self, chosen: Indices | slice) -> "Pairings":
        return Pairings(*[each[..., chosen] for each in self])


def agreement(pairings: Pairings) -> Floats:
    """Per period, the correlation of its rows with the usual lift of their bin and class."""
    by_bin, by_class, expected, excess = pairings
    others = np.ones(excess.shape[-1])
    others[-1] = 0
    # A period is left out of the pattern that it is held against, or noise would agree with itself.
    lift = (excess @ others)[..., None] - excess
    lift[..., -1] += excess[..., -1]
    lift /= (expected @ others + 0.01)[..., None]
    lift -= np.einsum("bp,cbp->cp", by_bin, lift)[:, None]
    lift -= np.einsum("cp,cbp->bp", by_class, lift)
    scale = np.sqrt(np.einsum("cbp,cbp,cbp->p", expected, lift, lift))
    return np.asarray(np.einsum("cbp,cbp->p", excess, lift) / np.maximum(scale, 1e-12))


def agreement_with(before: Floats, after: Floats) -> tuple[float, float, float]:
    """The same for one table of bins and classes against another.

    Returns the agreement that `after` is due, the one that it has, and the deviation that
    one row has while the link holds.
    """
    tables = np.array([before, after])
    shares = tables / np.maximum(tables.sum(axis=(1, 2), keepdims=True), TINY)
    by_bin, by_class = shares.sum(axis=2, keepdims=True), shares.sum(axis=1, keepdims=True)
    expected = by_bin * by_class
    excess, damping = shares - expected, _DAMPING / max(before.sum(), 1)
    # Without the logarithm, a few rows of a rare class would make most of the noise.
    lift = np.log((shares[0] + damping) / (expected[0] + damping))
    lift = lift - (by_bin * lift).sum(axis=1, keepdims=True)
    lift = lift - (by_class * lift).sum(axis=2, keepdims=True)
    scale = np.maximum(np.sqrt((expected * lift**2).sum(axis=(1, 2))), 1e-12)
    usual, now = (excess * lift).sum(axis=(1, 2)) / scale
    # The noise in `before` agrees with itself. A class that has become rarer leaves less to tell.
    noise = expected[0] * (1 - by_bin[0]) * (1 - by_class[0]) / max(before.sum(), 1)
    usual -= (noise / (expected[0] + damping)).sum() / scale[0]
    mixed = 1 - (by_class**2).sum(axis=(1, 2))
    usual *= math.sqrt(min(mixed[1] / max(mixed[0], TINY), 1))
    # Today's classes are known, so only the spread within each of them counts.
    within = lift[0] - (shares[0] * lift[0]).sum(axis=0) / np.maximum(by_class[0], TINY)
    return float(usual), float(now), float(np.sqrt((shares[0] * within**2).sum()) / scale[0])


def are_wide_gaps(gaps: Floats, ranges: Floats) -> Flags:
    """Of stretches with no values, each beside the range of all the values."""
    return gaps > _WIDE_GAP * ranges
