"""Tells whole numbers that name things, such as shops, from those that measure them."""

import numpy as np

from sqlimp.stats.arrays import Floats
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


def tells_more_as_categories(tally: Tally) -> bool:
    """Whether neighbouring values are so unlike each other that ranges hide much of what they tell.

    Only the rows that have an ordinary number are compared, since the others count alike both ways.
    """
    values = len(tally.values)
    if not (_FEWEST_VALUES <= values <= _MOST_VALUES and tally.classes > 1 and tally.is_whole):
        return False
    tally = as_sample(tally).evened
    if (rows := float(tally.n.sum())) < _FEWEST_ROWS_A_VALUE * values:
        return False
    class_counts = tally.cells_in_order().class_counts()
    bits = float(entropy(class_counts)) / rows
    share = _LEAST_SHARE_OF_A_CURVE if _forms_a_curve(tally.sizes) else _LEAST_SHARE
    chance = gain_deviation(values, int(np.count_nonzero(class_counts)), rows)
    margin = max(share * bits, _DEVIATIONS * chance)
    if _gain(tally) <= margin or (apart := _adjusted_gain(tally)) <= margin:
        return False
    # Joining each value to a neighbour costs a measurement little, and names half of their gain.
    paired = sum(_adjusted_gain(tally.merged([*range(k, values, 2)])) for k in (1, 2)) / 2
    if apart - paired <= max(paired / 3, margin / 4):
        return False
    cuts = mdl_cuts(tally)
    binned = _adjusted_gain(tally.merged(cuts))
    # With rows enough, the cuts keep up only by parting many of the values.
    return apart - binned > max(binned / 2, margin) or len(cuts) >= max(values / 6, _FEWEST_VALUES)


def _forms_a_curve(sizes: Floats) -> bool:
    """Whether the rows rise and fall smoothly along the values, as they do for an age."""
    roots = np.sqrt(sizes)
    is_uneven = sizes.std() > sizes.mean() / 5
    return bool(is_uneven and np.mean(np.diff(roots) ** 2) < 1.1 * roots.var())


def _gain(tally: Tally) -> float:
    cells = tally.cells_in_order()
    within = cells.n @ np.log2(cells.value_n / cells.n)
    return float((entropy(cells.class_counts()) - within) / cells.n.sum())


def _adjusted_gain(tally: Tally) -> float:
    return _gain(tally) - float(shuffled_gains([tally.cells_in_order()])[0])
