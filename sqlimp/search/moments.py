"""What the search keeps of any rows: enough for their mean, and for how sure that is."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sqlimp.stats.arrays import Floats, Values
from sqlimp.stats.tally import Tally

_LEAST = 1e-9  # rows, so that an empty set divides by something
_TINY = 1e-200
_ROUNDING = 1e-9  # of a mean


@dataclass(frozen=True)
class Moments:
    """Of many sets of rows at once. A row's outcome is its centred amount, or else 0 or 1.

    The first axis has the rows and the sum of their outcomes. An amount adds the sum of squares.
    Sample weights add three sums with each weight squared: of 1, of the outcome and of its square.
    """

    sums: Floats

    def __getitem__(self, index: Any) -> "Moments":
        """Indexes the sets of rows."""
        return Moments(self.sums[(slice(None), *np.index_exp[index])])

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(self.sums - other.sums)

    def map(self, matrix: Values) -> "Moments":
        """With the last axis summed as the columns of `matrix` say."""
        return Moments(self.sums @ matrix)

    def summed(self) -> "Moments":
        """Over the last axis, which stays with one item."""
        return Moments(self.sums.sum(axis=-1, keepdims=True))

    def on_both_sides(self) -> "Moments":
        return Moments(self.sums.sum(axis=1))

    def as_share_beside(self, others: "Moments") -> "Moments":
        """Of these rows and the `others` together, with an outcome of 1 for these."""
        sums = [self.rows + others.rows, self.rows]
        if self._is_weighted:
            squares = self.weight_squares
            sums += [squares + others.weight_squares, squares, squares]
        return Moments(np.array(sums))

    @property
    def rows(self) -> Floats:
        return np.asarray(self.sums[0])

    @property
    def total(self) -> Floats:
        return np.asarray(self.sums[1])

    @property
    def mean(self) -> Floats:
        return self.total / np.maximum(self.rows, _LEAST)

    @property
    def weight_squares(self) -> Floats:
        return np.asarray(self.sums[2 if self._is_weighted else 0])

    @property
    def uncertainty(self) -> Floats:
        """One over the independent rows that they are worth."""
        rows = np.maximum(self.rows, _LEAST)
        return np.maximum(self.weight_squares, _LEAST) / rows**2 if self._is_weighted else 1 / rows

    def scatter(self, centre: Floats | float) -> Floats:
        """The variance of the sum of the outcomes' distances from `centre`."""
        first, second = self.sums[3 if self._is_weighted else 1], self.sums[-1]
        return np.asarray(
            np.maximum(second - centre * (2 * first - centre * self.weight_squares), 0)
        )

    @property
    def variance(self) -> Floats:
        """Of one row's outcome."""
        return self.scatter(self.mean) / np.maximum(self.weight_squares, _LEAST)

    @property
    def _is_weighted(self) -> bool:
        return len(self.sums) > 3


class Contrast(NamedTuple):
    """A difference between some rows and others, and the variance that chance would give it."""

    gap: Floats
    variance: Floats

    @property
    def z(self) -> Floats:
        return np.asarray(self.gap / np.sqrt(self.variance + _TINY))


def gap_of_means(own: Moments, other: Moments, is_rate: bool) -> Contrast:
    """Its variance keeps a few wild values, or a few rows of a rare class, from passing for a find.

    For amounts it is the larger of Student's and Welch's. A rate's spread is taken a third of the
    way from the common rate to its own, which stays just short of the likelihood ratio.
    """
    both = Moments(own.sums + other.sums)
    common, variance, sides = both.mean, both.variance, (own, other)
    if is_rate:
        rates = [common + (each.mean - common) / 3 for each in sides]
        spread = sum(p * (1 - p) * each.uncertainty for p, each in zip(rates, sides, strict=True))
        variance = spread * variance / np.maximum(common * (1 - common), _TINY)
    else:
        apart = sum(each.variance * each.uncertainty for each in sides)
        variance = np.maximum(apart, variance * (own.uncertainty + other.uncertainty))
    return Contrast(own.mean - other.mean, np.maximum(variance, (_ROUNDING * common) ** 2))


def moments_by_value(tally: Tally) -> Moments:
    """For each value, then each special value, and last the missing and then the folded rows."""
    flat = tally.flattened()
    folded = flat.folded.class_counts(flat.classes) if len(flat.folded.n) else 0 * flat.missing
    by_class = np.vstack([flat.table(), folded])
    rows = by_class.sum(axis=1)
    sums = [rows, by_class[:, 1:].sum(axis=1)]
    if flat.amounts:
        sums[1:] = np.vstack([flat.amounts.table(), flat.amounts.folded[:2]]).T
    if not flat.squares:
        return Moments(np.array(sums))
    squares = np.vstack([flat.squares.table(), 0 * folded])
    outcomes = [squares[:, 1:].sum(axis=1)] * 2
    if flat.amounts:  # within one value, the weights are taken to be unrelated to the amount
        outcomes = [each * squares.sum(axis=1) / np.maximum(rows, _LEAST) for each in sums[1:]]
    return Moments(np.array([*sums[:2], squares.sum(axis=1), *outcomes]))
