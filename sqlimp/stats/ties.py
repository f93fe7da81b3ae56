"""How closely two columns go together, from 0 for not at all to 1."""

import numpy as np

from sqlimp.stats.arrays import Indices, numbered


def settling(first: Indices, second: Indices) -> tuple[float, int]:
    """How often two rows that agree in `first` agree in `second`, beyond chance, as Cohen's kappa.

    It comes with the number of rows that it rests on.
    """
    alike, both = _others_like(first), _others_like(numbered(first, second))
    shared = alike > 0
    if not shared.any():
        return 0.0, 0
    by_chance = (_others_like(second)[shared] / (len(second) - 1)).mean()
    if by_chance == 1:
        return 0.0, 0
    agree = (both[shared] / alike[shared]).mean()
    # Only the rows that could have disagreed say anything.
    rows = np.count_nonzero(shared) * (1 - by_chance)
    return max(float((agree - by_chance) / (1 - by_chance)), 0.0), round(rows)


def moving_together(first: Indices, second: Indices) -> tuple[float, int]:
    """The size of Spearman's correlation, with the number of rows."""
    if len(first) < 2 or first.min() == first.max() or second.min() == second.max():
        return 0.0, 0
    return abs(float(np.corrcoef(_ranks(first), _ranks(second))[0, 1])), len(first)


def _others_like(codes: Indices) -> Indices:
    codes = numbered(codes)
    return np.bincount(codes)[codes] - 1


def _ranks(codes: Indices) -> Indices:
    """Doubled, so that ties share a whole number."""
    codes = numbered(codes)
    sizes = np.bincount(codes)
    return np.asarray((2 * sizes.cumsum() - sizes)[codes])
