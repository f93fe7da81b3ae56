"""Compares two sets of rows within each of some groups, and in the groups taken together.

This is Mantel and Haenszel's comparison. A class counts as an amount that is 0 or 1.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sqlimp.stats.amounts import Sums
from sqlimp.stats.arrays import Floats, Indices, total_by
from sqlimp.stats.impurity import TINY
from sqlimp.stats.sample import Sample
from sqlimp.stats.tally import Tally

FIRST, SECOND, NEITHER = 0, 1, 2
# With fewer rows than two sides of ten, a gap is too far from normal to be tested.
_LEAST_WEIGHT = 5
# So many groups show by their own gaps what chance can do, however alike their rows are.
MANY_GROUPS = 30


def two_sides(tally: Tally, side: Indices, folded_side: int, label: int | None) -> Tally:
    """With the sides for values, and `label` as class 1 against all the others.

    `side` has an item for each of the tally's values, then its special ones, then the missing one.
    """
    flat, classes = tally.flattened(), np.arange(tally.classes)
    folded = flat.folded.class_counts(tally.classes)
    sides = np.concatenate([side[flat.index], np.repeat([side[-1], folded_side], len(classes))])
    is_label = np.concatenate([flat.label, classes, classes]) == label
    n = np.concatenate([flat.n, flat.missing, folded])
    table = total_by(2 * sides + is_label, n, 6).reshape(3, 2)
    table[NEITHER] = 0
    amounts = None
    if flat.amounts:
        sums = np.vstack([flat.amounts.table(), flat.amounts.folded[:2]])
        amounts = Sums(Sums.of(np.append(side, folded_side), sums, 3).named[:NEITHER])
    squares = tally.squares and two_sides(tally.squares, side, folded_side, label)
    return replace(Tally.of_table(table), amounts=amounts, squares=squares)


class Gap(NamedTuple):
    """`sign` is 1 if the first side is the higher, and -1 if the second is."""

    first: float
    second: float
    p_value: float

    @property
    def sign(self) -> int:
        return int(np.sign(self.first - self.second))

    def sure_sign(self, risk: float) -> int:
        return self.sign if self.p_value < risk else 0


@dataclass(frozen=True)
class Sides:
    """Each array has a row for each group, and a column for each side."""

    rows: Floats
    means: Floats
    # The same as independent rows, which is how they are tested.
    sure_rows: Floats
    sure_means: Floats
    variances: Floats

    @classmethod
    def of(cls, tallies: Sequence[Tally], samples: Sequence[Sample[Tally]]) -> "Sides":
        """From what `two_sides` gave for each group, as counted and as a sample."""
        rows, means, squares = np.array([*map(_moments, tallies)]).swapaxes(0, 1)
        sure_rows, rates, _ = np.array([_moments(s.evened) for s in samples]).swapaxes(0, 1)
        if tallies[0].amounts:
            return cls(rows, means, sure_rows, means, np.maximum(squares - means**2, 0))
        return cls(rows, means, sure_rows, rates, rates * (1 - rates))

    @property
    def comparable(self) -> list[int]:
        """The groups that have rows on both sides, largest first."""
        weights = _weights(self.rows)
        return [k for k in np.argsort(-weights, kind="stable").tolist() if weights[k] > 0]

    def gap(self, groups: list[int]) -> Gap:
        """Both sides' means, if each had the same mix of these groups."""
        weights = _weights(self.rows[groups])
        first, second = (weights @ self.means[groups] / max(weights.sum(), TINY)).tolist()
        rows, means = self.sure_rows[groups], self.sure_means[groups]
        weights, gaps = _weights(rows), means[:, FIRST] - means[:, SECOND]
        total, variances = np.maximum(rows.sum(axis=1), 2), self.variances[groups]
        # The first is exact over shuffles. The second keeps one wild row from passing for a gap.
        squares = (rows * variances).sum(axis=1) + weights * gaps**2
        shuffled = weights @ (squares / (total - 1))
        apart = weights**2 @ (variances / np.maximum(rows, TINY)).sum(axis=1)
        found = weights @ gaps
        if weights.sum() < _LEAST_WEIGHT or found * (first - second) <= 0:
            return Gap(first, second, 1.0)
        variance = max(shuffled, apart, _between_groups(weights, gaps))
        return Gap(first, second, math.erfc(abs(found) / math.sqrt(2 * variance)))


def _between_groups(weights: Floats, gaps: Floats) -> float:
    """The variance of the weighted sum of the gaps, as a cluster-robust regression has it."""
    if len(gaps) < MANY_GROUPS:
        return 0
    terms = weights * (gaps - np.average(gaps, weights=weights))
    return float(terms @ terms) * len(gaps) / (len(gaps) - 1)


def _weights(rows: Floats) -> Floats:
    return np.asarray(rows.prod(axis=1) / np.maximum(rows.sum(axis=1), TINY))


def _moments(sides: Tally) -> Floats:
    """For each side: its rows, its mean, and the mean of its squares."""
    table = sides.table()[:NEITHER]
    rows, sums = table.sum(axis=1), sides.amounts.named if sides.amounts else table[:, [1, 1]]
    return np.vstack([rows, sums.T / np.maximum(rows, TINY)])
