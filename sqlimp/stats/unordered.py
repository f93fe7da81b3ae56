"""Tells whole numbers that name things, such as shops, from those that measure them."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from sqlimp.stats.arrays import Flags, Floats
from sqlimp.stats.chance import shuffled_gains
from sqlimp.stats.cuts import mdl_cuts
from sqlimp.stats.sample import as_sample
from sqlimp.stats.significance import gain_deviation
from sqlimp.stats.stack import Stack
from sqlimp.stats.tally import Chain, Tally

# Bins can keep fewer values apart by themselves.
_FEWEST_VALUES, _MOST_VALUES = 8, 1000
_FEWEST_ROWS_A_VALUE = 8
# What categories must add, as a share of the target's entropy, and in deviations of chance.
_LEAST_SHARE, _LEAST_SHARE_OF_A_CURVE = 0.02, 0.1
_DEVIATIONS = 6


class _Candidate(NamedTuple):
    position: int
    tally: Tally
    margin: float  # the bits that categories must add


def tell_more_as_categories(tallies: Sequence[Tally], design_effect: float = 1) -> list[bool]:
    """Whether neighbouring values are so unlike each other that ranges hide much of what they tell.

    Only the rows that have an ordinary number are compared, since the others count alike both ways.
    """
    possible = {}
    for position, tally in enumerate(tallies):
        values = len(tally.values)
        if _FEWEST_VALUES <= values <= _MOST_VALUES and tally.classes > 1 and tally.is_whole:
            evened = as_sample(tally, design_effect).evened
            if evened.n.sum() >= _FEWEST_ROWS_A_VALUE * values:
                possible[position] = evened
    left = [*_telling(possible)] if possible else []
    for test in (_lose_in_pairs, _lose_beyond_chance, _beat_their_cuts):  # the quickest first
        if left:
            margins = np.array([each.margin for each in left])
            left = [*compress(left, test([each.tally for each in left], margins))]
    found = {each.position for each in left}
    return [position in found for position in range(len(tallies))]


def _telling(tallies: dict[int, Tally]) -> Iterator[_Candidate]:
    """Those whose whole gain is more than their margin."""
    stack = Stack.in_order([*tallies.values()])
    entropies = stack.mean(np.log2(stack.rows[stack.table] / stack.class_n))
    figures = _gains(stack), entropies, np.rint(stack.total(stack.n / stack.class_n)), stack.rows
    for position, gain, entropy, classes, rows in zip(tallies, *figures, strict=True):
        tally = tallies[position]
        chance = _DEVIATIONS * gain_deviation(len(tally.values), classes, rows)
        if gain > max(chance, _LEAST_SHARE * entropy):
            share = _LEAST_SHARE_OF_A_CURVE if _forms_a_curve(tally.sizes) else _LEAST_SHARE
            if gain > (margin := max(share * entropy, chance)):
                yield _Candidate(position, tally, margin)


def _lose_in_pairs(tallies: list[Tally], margins: Floats) -> Flags:
    apart, paired = _apart_and_paired(tallies, _gains)
    return apart - paired > margins / 4


def _lose_beyond_chance(tallies: list[Tally], margins: Floats) -> Flags:
    apart, paired = _apart_and_paired(tallies, _adjusted_gains)
    return (apart > margins) & (apart - paired > np.maximum(paired / 3, margins / 4))


def _apart_and_paired(
    tallies: list[Tally], gains: Callable[[Stack], Floats]
) -> tuple[Floats, Floats]:
    """Joining each value to a neighbour costs a measurement little, and names half their gain."""
    starts = [range(first, len(tally.values), 2) for first in (1, 2) for tally in tallies]
    stack = Stack.in_order([*tallies, *Chain.of([*tallies, *tallies]).merged(starts)])
    apart, odd, even = gains(stack).reshape(3, -1)
    return apart, (odd + even) / 2


def _beat_their_cuts(tallies: list[Tally], margins: Floats) -> Flags:
    cuts = mdl_cuts(tallies)
    stack = Stack.in_order([*tallies, *Chain.of(tallies).merged(cuts)])
    apart, binned = _adjusted_gains(stack).reshape(2, -1)
    # With rows enough, the cuts keep up only by parting many of the values.
    are_many = [
        len(own) >= max(len(tally.values) / 6, _FEWEST_VALUES)
        for tally, own in zip(tallies, cuts, strict=True)
    ]
    return np.logical_or(apart - binned > np.maximum(binned / 2, margins), are_many)


def _forms_a_curve(sizes: Floats) -> bool:
    """Whether the rows rise and fall smoothly along the values, as they do for an age."""
    roots = np.sqrt(sizes)
    is_uneven = sizes.std() > sizes.mean() / 5
    return bool(is_uneven and np.mean(np.diff(roots) ** 2) < 1.1 * roots.var())


def _gains(stack: Stack) -> Floats:
    return stack.mean(stack.log_lift) / math.log(2)


def _adjusted_gains(stack: Stack) -> Floats:
    return _gains(stack) - shuffled_gains(stack)
