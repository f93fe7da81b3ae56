"""The limits on a share of rows, from the shares that it has had. One of them is enough."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sqlimp.quality.references.past import SPREADS
from sqlimp.quality.summary import Share
from sqlimp.stats.arrays import Floats
from sqlimp.stats.usual import Usual, as_share, steady

_HALF_A_GAP = 0.6  # deviations: the mean gap is 0.8, and a moved row makes two
_RISK = 1e-5
_RARE = 5  # rows that are due today


class Limits(NamedTuple):
    usual: float
    low: float
    high: float


def limits(past: Sequence[Share], rows: float, spreads: float = SPREADS) -> Limits:
    values, sizes = zip(*past, strict=True)
    return limits_of(np.array(values), sum(sizes), rows, spreads)


def limits_of(values: Floats, size: float, rows: float, spreads: float = SPREADS) -> Limits:
    """For a share of so many rows, from its past values, which rest on `size` rows together.

    They widen with the noise of both sides, and of the past.
    """
    noise = 0.5 * math.sqrt(1 / max(rows, 1) + 1 / max(size, 1))
    usual = Usual.of(steady(values), noise)
    return Limits(*(float(as_share(each)) for each in (usual.centre, *usual.band(spreads))))


def limit_if_rare(values: Floats, sizes: Floats, rows: float) -> float:
    """For something that few rows have had. A handful can then be sure, even in a small period.

    `values` are its past shares, of `sizes` rows.
    """
    due = float(rows * (values @ sizes + 0.5) / sizes.sum())
    if due > _RARE:
        return 1
    count, chance = 0, math.exp(-due)  # of just so many, by Poisson's distribution
    more = 1 - chance
    while more > _RISK:
        count += 1
        chance *= due / count
        more -= chance
    # Rows come several at a time, so what has happened may happen on a larger scale.
    return max((count + 0.5) / rows, 2 * float(values.max()))


def moved_by_chance(shares: Floats, rows: float) -> float:
    """The share of rows by which a sample of this mix may well differ from it."""
    return float(np.sqrt(shares * (1 - shares) / rows).sum() * _HALF_A_GAP)
