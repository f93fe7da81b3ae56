"""Every test of whether a difference is more than chance would give.

Each compares a statistic with a gamma distribution that has the statistic's mean and variance over
all shuffles of the target. A chi-squared is the case where the variance is twice the mean.
"""

import math
from collections.abc import Sequence
from itertools import compress
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sqlimp.stats.arrays import Floats
from sqlimp.stats.parted import PartedTally
from sqlimp.stats.sample import Sample
from sqlimp.stats.stack import Stack
from sqlimp.stats.tails import log_tail
from sqlimp.stats.tally import Tally

# By chance, a gain in bits times its rows and this is about chi-squared.
TO_CHI_SQUARED = 2 * math.log(2)
FALSE_DISCOVERY_RATE = 0.05

# Of Pearson's test, the trend, the bend and the missing rows.
_SHARES_OF_RISK = np.array([[1], [2], [1], [1]])
_SMALLEST_P, _LARGEST_COMBINED = 1e-300, 0.9
_CUTS_STRICTER = 2
_ROUNDING = 1e-9


class _Test(NamedTuple):
    """For each table: a statistic, and its moments over all shuffles."""

    statistic: Floats
    mean: Floats
    variance: Floats


class _Spread(NamedTuple):
    """For each table: the sum of its rows' leverages, and the sum of their squares."""

    freedom: Floats  # the first is the degrees of freedom
    squares: Floats


def p_values(
    samples: Sequence[Sample[Tally]], ordered: Sequence[bool], with_missing: bool
) -> Floats:
    """For tallies whose values the target did not choose.

    Pearson's statistic finds any difference. In `ordered` ones, tests for a trend, for a bend and
    for missing rows that differ find a weak one sooner. Cauchy's combination makes them one test.
    """
    tallies = [sample.evened for sample in samples]
    cells = [tally.cells(with_missing) for tally in tallies]
    stack = Stack.of(cells)
    middles = np.zeros(len(stack.n))  # the rows up to the middle of each cell's value
    starts = np.searchsorted(stack.table, np.arange(len(cells)))
    for tally, start in compress(zip(tallies, starts.tolist(), strict=True), ordered):
        sizes = tally.sizes
        middles[start : start + len(tally.n)] = (sizes.cumsum() - sizes / 2)[tally.index]
    known = (middles > 0).astype(np.float64)
    rank = middles / stack.rows[stack.table]
    _, trend, bend = _orthonormal(stack, [known, rank, rank**2])
    _, absence = _orthonormal(stack, [np.ones(len(known)), known])
    tests = [_pearson(stack), *(_contrast(stack, scores) for scores in (trend, bend, absence))]
    weights = np.array([test.variance > 0 for test in tests]) * _SHARES_OF_RISK
    each = np.array([_tails(*test) for test in tests])
    # A p-value near 1, as whole counts can give, must not cancel a small one.
    cauchy = weights / np.tan(np.pi * each.clip(_SMALLEST_P, _LARGEST_COMBINED))
    combined = np.arctan2(weights.sum(axis=0), cauchy.sum(axis=0)) / np.pi
    return np.asarray(np.where(np.any(weights[1:], axis=0), combined, each[0]))


def p_values_of_cuts(
    samples: Sequence[Sample[Tally]],
    cuts: Sequence[int],
    thresholds: Sequence[float],
    with_missing: bool,
) -> Floats:
    """For bins that the target chose, allowing for every other choice of so many cuts.

    It finds a narrow band that quantiles blur. It is so strict that it adds next to no risk.
    """
    stack = Stack.of([sample.evened.cells(with_missing) for sample in samples])
    freedom = _spread(stack, stack.value_n).freedom * _spread(stack, stack.class_n).freedom
    logs = (
        log_tail(g, mean, 2 * mean) + math.log(_CUTS_STRICTER * math.comb(max(int(among), k), k))
        for g, mean, k, among in zip(stack.g, freedom, cuts, thresholds, strict=True)
    )
    return np.asarray(np.exp(np.minimum([*logs], 0)))


def p_value_together(sample: Sample[PartedTally]) -> float:
    """Of any difference in any of the parts, which are shuffled each by itself."""
    stack = Stack.of_parts(sample.evened)
    return math.exp(log_tail(*(float(each.sum()) for each in _pearson(stack))))


def q_values(p: Floats) -> Floats:
    """Benjamini and Hochberg's: the least false discovery rate at which each would count."""
    order = np.argsort(-p)
    q = np.empty_like(p)
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q


def beats_chance(gain: float, shuffled: float, rows: float, risk: float) -> bool:
    """`shuffled` is the gain's mean by chance, which gives its degrees of freedom."""
    scale = TO_CHI_SQUARED * rows
    return _passes(scale * gain, max(scale * shuffled, 1), risk)


def means_differ(variance_explained: float, values: int, rows: float) -> bool:
    """Whether the means of so many values lie further apart than chance usually puts them."""
    return _passes(variance_explained * (rows - 1), max(values - 1, 1), FALSE_DISCOVERY_RATE)


def gain_deviation(values: float, classes: float, rows: float = 1) -> float:
    """The standard deviation of a shuffled gain."""
    freedom = max(values - 1, 0) * max(classes - 1, 0)
    return math.sqrt(2 * freedom) / (TO_CHI_SQUARED * max(rows, 1))


def most_bits_by_chance(values: int, classes: int) -> float:
    """The gain, times its rows, that a few values hardly ever pass."""
    mean = (values - 1) * (classes - 1)
    return (mean + 12) / TO_CHI_SQUARED + 6 * gain_deviation(values, classes)


def differ(before: Floats, after: Floats, risk: float) -> bool:
    """A G-test: two samples of one population would be said to differ with the chance `risk`."""
    seen = np.array([before, after], np.float64)
    seen = seen[:, seen.any(axis=0)]
    freedom = seen.shape[1] - 1
    if freedom < 1 or not seen.any(axis=1).all():
        return False
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / seen.sum()
    statistic = 2 * (seen[seen > 0] * np.log(seen[seen > 0] / expected[seen > 0])).sum()
    return _passes(float(statistic), freedom, risk)


def largest_gap_by_chance(deviation: float, rows: float, other_rows: float, risk: float) -> float:
    """Between the means of two samples, in either direction."""
    return -NormalDist().inv_cdf(risk / 2) * deviation * math.sqrt(1 / rows + 1 / other_rows)


def psi_exceeds(index: float, limit: float, before: Floats, after: Floats, risk: float) -> bool:
    """Whether a population stability index lies further past its limit than sampling explains.

    Times the rows, it is about a noncentral chi-squared, whose root has a variance of about 1.
    """
    rows, freedom = 1 / (1 / before.sum() + 1 / after.sum()), np.count_nonzero(before + after) - 1
    return math.sqrt(rows * index) - math.sqrt(rows * limit + freedom) > -NormalDist().inv_cdf(risk)


def _passes(chi_squared: float, freedom: float, risk: float) -> bool:
    return log_tail(chi_squared, freedom, 2 * freedom) < math.log(risk)


def _tails(statistic: Floats, mean: Floats, variance: Floats) -> Floats:
    return np.exp([*map(log_tail, statistic.tolist(), mean.tolist(), variance.tolist())])


def _pearson(stack: Stack) -> _Test:
    statistic = stack.total(stack.n * np.expm1(stack.log_lift))
    return _with_moments(stack, statistic, _spread(stack, stack.value_n))


def _contrast(stack: Stack, scores: Floats) -> _Test:
    """The part of Pearson's statistic that lies along one set of scores."""
    sums = stack.within_class(stack.n * scores)
    statistic = stack.rows * stack.total(stack.n * (sums / stack.class_n) ** 2)
    freedom, squares = (stack.total(stack.n * scores**power) for power in (2, 4))
    return _with_moments(stack, statistic, _Spread(freedom, squares))


def _orthonormal(stack: Stack, scores: list[Floats]) -> list[Floats]:
    """Each without what the earlier ones hold. Where nothing is left, it is 0."""
    done: list[Floats] = []
    for left in scores:
        for earlier in done:
            left = left - earlier * stack.total(stack.n * left * earlier)[stack.table]
        length = np.sqrt(stack.total(stack.n * left**2))
        is_left = length > _ROUNDING * np.sqrt(stack.rows)
        done.append(left / np.where(is_left, length, np.inf)[stack.table])
    return done


def _spread(stack: Stack, group_n: Floats) -> _Spread:
    leverage = 1 / group_n - 1 / stack.rows[stack.table]
    return _Spread(stack.total(stack.n * leverage), stack.total(stack.n * leverage**2))


def _with_moments(stack: Stack, statistic: Floats, values: _Spread) -> _Test:
    """Haldane's and Dawson's exact moments over shuffles, from the margins alone."""
    rows = np.maximum(stack.rows, 4)
    classes = _spread(stack, stack.class_n)
    nu, mu = (side.freedom * (rows - 1 - side.freedom) / (rows - 1) for side in (values, classes))
    sigma, tau = (
        (rows * side.squares - side.freedom**2) / (rows - 2) for side in (values, classes)
    )
    mean = values.freedom * classes.freedom * rows / (rows - 1)
    variance = (
        2 * rows / (rows - 3) * (nu - sigma) * (mu - tau) + rows**2 / (rows - 1) * sigma * tau
    )
    # Where no shuffle changes the statistic, as with an identifier, there is nothing to test.
    free = (variance > _ROUNDING * np.maximum(mean, 1)) & (stack.rows >= 4)
    return _Test(statistic * free, mean * free, variance * free)
