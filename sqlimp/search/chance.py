"""How much room chance has where rows come in groups, as a `Correction` to a test."""

from collections.abc import Callable, Iterable

import numpy as np

from sqlimp.search.moments import Contrast, Moments, gap_of_means
from sqlimp.stats.arrays import Floats
from sqlimp.stats.design import NO_CORRECTION, Correction, DesignEffect, is_above_one
from sqlimp.stats.tails import log_f_tail, log_tail

_TINY = 1e-100
_FEWEST_BLOCKS, _FEWEST_BESIDE_ONE = 10, 2.5
_UPPER_QUARTILE = 1.323  # of chi-squared. Unlike a mean, it is not raised by those that stand out.


def log_p(z: float, correction: Correction) -> float:
    """On both tails. Groups never make a find surer than independent rows would."""
    plain = log_tail(z**2, 1, 2)
    if correction == NO_CORRECTION:
        return plain
    return max(plain, log_f_tail(z**2 / correction.factor, 1, correction.freedom))


def strictest(corrections: Iterable[Correction]) -> Correction:
    own = [each for each in corrections if each != NO_CORRECTION]
    return max(own, key=lambda each: each.factor, default=NO_CORRECTION)


def is_beyond_doubt(correction: Correction) -> bool:
    """Whether the groups differ by more than independent rows would."""
    return correction != NO_CORRECTION and bool(is_above_one(correction.factor, correction.freedom))


def of_column(effect: DesignEffect) -> Correction:
    """For the way in which chance has most room, since a search finds that way."""
    return strictest(
        Correction(each.factor / each.evenness, 1, each.freedom)
        for each in effect.corrections
        if is_beyond_doubt(each)
    )


def of_members(members: Moments) -> Correction:
    """For an entity's own column: a member must stand out from how its members usually differ."""
    return Correction(max(float(np.quantile(_z_squared(members), 0.75)) / _UPPER_QUARTILE, 1))


def blocks_differ(blocks: Moments) -> bool:
    """In their means, by more than independent rows would. Too few to tell are taken to differ."""
    z_squared = _z_squared(blocks)
    freedom = len(z_squared) - 1
    return freedom < _FEWEST_BLOCKS or bool(is_above_one(z_squared.sum() / freedom, freedom))


def _z_squared(sets: Moments) -> Floats:
    """Of each set that has rows, against them all."""
    whole = sets.summed()
    z_squared = (sets.mean - whole.mean) ** 2 / (sets.uncertainty * whole.variance + _TINY)
    return np.asarray(z_squared[sets.rows > 0])


def by_jackknife(contrast: Callable[..., Contrast], rows: Floats, *sets: Moments) -> Correction:
    """From how much the contrast between some sets of rows moves when a block is left out.

    Each set is by side and block, and the last block has the rows that are in no group. `rows`
    has the rows at stake in each block.
    """
    gap, variance = contrast(*(each.summed() for each in sets))
    without = contrast(*(each.summed() - each[..., :-1] for each in sets)).gap
    weights = _weights_of_blocks(np.sum([each.rows for each in sets], axis=0))
    grouped = (weights * (without - gap) ** 2).sum() / max(variance.item(), _TINY)
    blocks = rows[:-1].sum() ** 2 / max(np.square(rows[:-1]).sum(), 1e-9)
    factor = grouped + rows[-1] / rows.sum()
    if rows[-1] > rows[:-1].sum():  # most of its rows are independent
        blocks = max(blocks, len(rows))
    return Correction(max(factor, 1), 1, max(blocks - 2, 1))


def _weights_of_blocks(rows: Floats) -> Floats:
    """From the rows by side and block. A side of one block cannot do without it.

    That block is taken to stray as far as one of the other side's does.
    """
    is_lone = rows[:, :-1] >= rows.sum(axis=1, keepdims=True) * (1 - 1e-9)
    others = rows[:, :-1].sum(axis=0) * ~is_lone.any(axis=0)
    blocks = others.sum() ** 2 / max(np.square(others).sum(), _TINY)
    if not is_lone.any() or blocks < _FEWEST_BESIDE_ONE:
        return np.ones(len(others))
    return np.asarray(np.where(others > 0, 1 + blocks, 0))


def between_sides(rows: Moments, is_rate: bool) -> Correction:
    """For the gap between the two sides' means."""
    return by_jackknife(lambda x: gap_of_means(x[1], x[0], is_rate), rows.rows.sum(axis=0), rows)
