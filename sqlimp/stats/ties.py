"""How closely two columns go together, from 0 for not at all to 1.

Both functions take the codes of the columns' values, and the part of each row. For each of so many
parts they return the strength, and the number of rows that it rests on.
"""

import numpy as np

from sqlimp.stats.arrays import Floats, Indices, numbered, total_by


def settling(first: Indices, second: Indices, part: Indices, parts: int) -> tuple[Floats, Floats]:
    """How often two rows that agree in `first` agree in `second`, beyond chance: Cohen's kappa."""
    first = numbered(part, first)
    alike, both = _others_like(first), _others_like(numbered(first, second))
    like_second, others = _others_like(numbered(part, second)), np.bincount(part, None, parts) - 1
    shared = alike > 0
    own = part[shared]
    rows = np.bincount(own, None, parts)
    by_chance = total_by(own, like_second[shared], parts) / np.maximum(rows * others, 1)
    agree = total_by(own, both[shared] / alike[shared], parts) / np.maximum(rows, 1)
    kappa = np.divide(agree - by_chance, 1 - by_chance, np.zeros(parts), where=by_chance < 1)
    # Only the rows that could have disagreed say anything.
    return np.maximum(kappa, 0), np.rint(rows * (1 - by_chance))


def moving_together(
    first: Indices, second: Indices, part: Indices, parts: int
) -> tuple[Floats, Floats]:
    """The size of Spearman's correlation."""
    rows = np.bincount(part, None, parts)
    x, y = (_centred_ranks(each, part, rows) for each in (first, second))
    scale = np.sqrt(total_by(part, x * x, parts) * total_by(part, y * y, parts))
    varies = scale > 0
    size = np.divide(abs(total_by(part, x * y, parts)), scale, np.zeros(parts), where=varies)
    return size, np.where(varies, rows, 0.0)


def _others_like(numbers: Indices) -> Floats:
    return np.bincount(numbers).astype(np.float64)[numbers] - 1


def _centred_ranks(codes: Indices, part: Indices, rows: Indices) -> Floats:
    """Within each part. Equal values share the mean of their ranks."""
    codes = numbered(part, codes)
    sizes = np.bincount(codes)
    middles: Floats = (sizes.cumsum() - sizes / 2)[codes] - (rows.cumsum() - rows / 2)[part]
    return middles
