"""Design effects over time, where neighbouring periods may be alike too."""

import numpy as np

from sqlimp.stats.arrays import Flags, Floats
from sqlimp.stats.design import BlockTables, DesignEffect, bin_scores, design_effects
from sqlimp.stats.impurity import TINY

# Runs of periods that are so long that even a random walk hardly links one to the next.
RUNS = 8
_LEAST_WANDER = 0.02
_DEVIATIONS = 2
_PERIODS_TO_A_DEGREE = 8


def effects_over_time(tables: BlockTables) -> list[DesignEffect]:
    """The blocks are periods, in order. A column that wanders is judged by long runs of them.

    One that does not, such as a weekday or an age, cannot follow the target's own wandering by
    luck, so for it each period counts.
    """
    effects = design_effects(tables)
    if (wanders := _wanders(tables)).any():
        by_runs = design_effects(tables.where(wanders).in_runs(RUNS))
        for position, effect in zip(np.flatnonzero(wanders), by_runs, strict=True):
            effects[position] = effect
    return effects


def _wanders(tables: BlockTables) -> Flags:
    """Whether a period's values are like those of the period before, beyond a steady drift."""
    apart, trend, _, absence = bin_scores(tables)
    along = np.zeros_like(apart)
    along[:, :1], along[:, 1:2] = trend, absence
    scores = np.where((tables.ordered > 0)[:, None, None], along, apart)
    n = tables.n[:, :-1].sum(axis=3)
    roots = np.sqrt(np.maximum(n[0].sum(axis=1), TINY))
    series = n @ scores.transpose(0, 2, 1) / roots[:, None]
    left = _without_curve(series, roots, min(len(roots) // _PERIODS_TO_A_DEGREE, 3))
    carried = (left[:, 1:] * left[:, :-1]).sum(axis=(1, 2))
    by_chance = np.sqrt(((left**2).sum(axis=1) ** 2).sum(axis=1) / len(roots))
    least = np.maximum(_DEVIATIONS * by_chance, _LEAST_WANDER * (series**2).sum(axis=(1, 2)))
    return np.asarray(carried > least)


def smooth_share(periods: Floats) -> float:
    """Of how the classes differ between periods beyond chance, the share that a curve accounts for.

    `periods` has a row of class counts for each.
    """
    periods = periods[:, periods.any(axis=0)]
    expected = np.outer(periods.sum(axis=1), periods.sum(axis=0)) / periods.sum()
    series, degree = (periods - expected) / np.sqrt(expected), 5
    left = _without_curve(series, np.sqrt(periods.sum(axis=1)), degree)
    count, ways = len(periods) - 1, periods.shape[1] - 1
    # A curve leaves a little by chance, which must not count against it where there is little.
    rough = (left**2).sum() - (count - degree) * ways - _DEVIATIONS * np.sqrt(2 * count * ways)
    return float(1 - rough / max((series**2).sum() - count * ways, TINY))


def _without_curve(series: Floats, roots: Floats, degree: int) -> Floats:
    """Less the polynomial that fits best. Each period's term is its mean, times its `roots`."""
    powers = np.vander(np.linspace(-1, 1, len(roots)), degree + 1) * roots[:, None]
    basis = np.linalg.qr(powers)[0]
    return np.asarray(series - basis @ (basis.T @ series))
