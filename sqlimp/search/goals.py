"""What makes a segment stand out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sqlimp.search.moments import Contrast, Moments, gap_of_means
from sqlimp.stats.arrays import Flags, Floats

_FEWEST_ROWS = 5
_AS_IMPORTANT = 0.4  # of the most that any segment has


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

    def contrast_for_blocks(
        self, inside: Moments, outside: Moments
    ) -> Callable[[Moments, Moments], Contrast]:
        """The one to watch while blocks are left out. The rows are by side and block."""
        return self.contrast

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
        return self.strength(inside, whole)

    def strength(self, inside: Moments, whole: Moments) -> Floats:
        """Like the evidence, for the order in which segments that are beyond chance are told."""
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

    def strength(self, inside: Moments, whole: Moments) -> Floats:
        """By the overall spread alone, so that a small segment with a very high rate leads."""
        own, overall = inside[0], whole[0]
        return np.asarray((own.mean - overall.mean) ** 2 / (own.uncertainty * overall.variance))
