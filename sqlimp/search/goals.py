"""What makes a segment stand out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sqlimp.search.moments import Moments
from sqlimp.stats.arrays import Flags, Floats

_TINY = 1e-200
_ROUNDING = 1e-9  # of a mean
_FEWEST_ROWS = 5
_AS_IMPORTANT = 0.4  # of the most that any segment has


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


@dataclass(frozen=True)
class Goal(ABC):
    """Moments come with the side for their first index. `whole` broadcasts over the others."""

    least_rows: float
    is_rate: bool

    # Whether later segments are judged against all the rows, or those that earlier ones left.
    keeps_whole = True
    directions = 1

    @abstractmethod
    def contrast(self, inside: Moments, outside: Moments) -> Contrast: ...

    def evidence(self, inside: Moments, whole: Moments) -> Floats:
        """About a chi-squared with one degree of freedom, and 0 for rows that cannot be chosen."""
        outside = whole - inside
        z = self.contrast(inside, outside).z
        is_allowed = self._can_be_chosen(inside, outside) & ((z > 0) | (self.directions == 2))
        return np.asarray(np.where(is_allowed, z**2, 0))

    def is_worth_telling(self, inside: Moments, whole: Moments) -> Flags:
        """Unlike the evidence, this must never decide which conditions a segment has."""
        return np.ones(inside.rows.shape[1:], np.bool_)

    def importance(self, inside: Moments, whole: Moments) -> Floats:
        """How much it matters, whereas the evidence says how sure it is."""
        return self.evidence(inside, whole)

    def comparable(self, within: Moments) -> Moments:
        """Without the stretches that can tell nothing. They are the last index."""
        return within

    def _can_be_chosen(self, inside: Moments, outside: Moments) -> Flags:
        least = max(self.least_rows, _FEWEST_ROWS) - 1e-6
        is_large = inside.rows.sum(axis=0) >= least
        return np.asarray(is_large & (outside.rows.sum(axis=0) >= _FEWEST_ROWS - 1e-6))


class Merit(NamedTuple):
    importance: float
    score: float


def foremost(merits: Sequence[Merit]) -> int:
    """The surest of the segments that matter about as much as any.

    Where some rows grow in share, the rate of any wider group moves too, but less surely.
    """
    least = _AS_IMPORTANT * max(each.importance for each in merits)
    ranks = [(each.importance >= least, each.score) for each in merits]
    return ranks.index(max(ranks))


@dataclass(frozen=True)
class Extreme(Goal):
    """The rate or mean is high or, with a `sign` of -1, low."""

    sign: int = 1

    def contrast(self, inside: Moments, outside: Moments) -> Contrast:
        gap, variance = gap_of_means(inside[0], outside[0], self.is_rate)
        return Contrast(self.sign * gap, variance)

    def evidence(self, inside: Moments, whole: Moments) -> Floats:
        """From the gap to the overall figure. Or all but a few low rows would count as high."""
        return np.asarray(super().evidence(inside, whole) * (1 - inside.rows[0] / whole.rows[0]))
