"""Tells whole numbers that name things, such as shops, from those that measure them."""

import numpy as np

from sqlimp.stats.arrays import Floats
from sqlimp.stats.cells import Cells
from sqlimp.stats.chance import shuffled_gains
from sqlimp.stats.cuts import mdl_cuts
from sqlimp.stats.impurity import entropy
from sqlimp.stats.sample import as_sample
from sqlimp.stats.significance import gain_deviation
from sqlimp.stats.tally import Tally

# Bins can keep fewer values apart by themselves.
_FEWEST_VALUES, _MOST_VALUES = 8, 1000
_FEWEST_ROWS_A_VALUE = 8
# What categories must add, as a share of the target's entropy, and in deviations of chance.
_LEAST_SHARE, _LEAST_SHARE_OF_A_CURVE = 0.02, 0.1
_DEVIATIONS = 6


def tells_more_as_categories(tally: Tally, design_effect: float = 1) -> bool:
    """Whether neighbouring values are so unlike each other that ranges hide much of what they tell.

    Only the rows that have an ordinary number are compared, since the others count alike both ways.
    """
    values = len(tally.values)
    if not (_FEWEST_VALUES <= values <= _MOST_VALUES and tally.classes > 1 and tally.is_whole):
        return False
    tally = as_sample(tally, design_effect).evened
    if (rows := float(tally.n.sum())) < _FEWEST_ROWS_A_VALUE * values:
        return False
    cells = tally.cells_in_order()
    class_counts, gain = cells.class_counts(), _gain(cells)
    chance = _DEVIATIONS * gain_deviation(values, int(np.count_nonzero(class_counts)), rows)
    if gain <= chance:  # a quick way out for most columns of a wide table
        return False
    share = _LEAST_SHARE_OF_A_CURVE if _forms_a_curve(tally.sizes) else _LEAST_SHARE
    margin = max(share * float(entropy(class_counts)) / rows, chance)
    # Joining each value to a neighbour costs a measurement little, and names half of their gain.
    pairs = [tally.merged([*range(first, values, 2)]).cells_in_order() for first in (1, 2)]
    if gain <= margin or gain - np.mean([*map(_gain, pairs)]) <= margin / 4:
        return False
    apart, *joined = _adjusted_gains([cells, *pairs])
    paired = sum(joined) / 2
    if apart <= margin or apart - paired <= max(paired / 3, margin / 4):
        return False
    [cuts] = mdl_cuts([tally])
    [binned] = _adjusted_gains([tally.merged(cuts).cells_in_order()])
    # With rows enough, the cuts keep up only by parting many of the values.
    return apart - binned > max(binned / 2, margin) or len(cuts) >= max(values / 6, _FEWEST_VALUES)


def _forms_a_curve(sizes: Floats) -> bool:
    """Whether the rows rise and fall smoothly along the values, as they do for an age."""
    roots = np.sqrt(sizes)
    is_uneven = sizes.std() > sizes.mean() / 5
    return bool(is_uneven and np.mean(np.diff(roots) ** 2) < 1.1 * roots.var())


def _gain(cells: Cells) -> float:
    within = cells.n @ np.log2(cells.value_n / cells.n)
    return float((entropy(cells.class_counts()) - within) / cells.n.sum())


def _adjusted_gains(tables: list[Cells]) -> list[float]:
    return [*(np.array([*map(_gain, tables)]) - shuffled_gains(tables)).tolist()]
