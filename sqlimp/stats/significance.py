"""Tests of whether a difference is more than chance would give.

Each compares a statistic with a gamma distribution that has the statistic's mean and variance over
all shuffles of the target. A chi-squared is the case where the variance is twice the mean. Where
rows come in groups, a design effect corrects both moments, and the tail is that of an F.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sqlimp.stats.arrays import Floats, total_by
from sqlimp.stats.cells import Cells
from sqlimp.stats.design import INDEPENDENT, NO_CORRECTION, Correction, DesignEffect
from sqlimp.stats.parted import PartedTally
from sqlimp.stats.sample import Sample
from sqlimp.stats.stack import Stack
from sqlimp.stats.tails import log_f_tail, log_tail
from sqlimp.stats.tally import Chain, Tally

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
    of_rare_cells: Floats  # the part of the variance that comes from values and classes of few rows


class _Spread(NamedTuple):
    """For each table: the sum of its rows' leverages, and the sum of their squares."""

    freedom: Floats  # the first is the degrees of freedom
    squares: Floats


class Excess(NamedTuple):
    """How much more the classes differ between a table's values than chance makes them."""

    statistic: float  # Pearson's, with its moments over all shuffles
    mean: float
    variance: float
    values: float
    rows: float
    rows_per_value: float  # of the value that a row has, on average

    @property
    def ratio(self) -> float:
        return self.statistic / self.mean if self.mean > 0 else 1

    @property
    def p_value(self) -> float:
        return math.exp(log_tail(self.statistic, self.mean, self.variance))

    @property
    def likeness(self) -> float:
        """The correlation of the classes of two rows with one value, summed over its directions."""
        return max(self.statistic - self.mean, 0) / max(self.rows - self.values, 1)

    @property
    def at_most(self) -> float:
        """The largest design effect that a column could get from these values as groups."""
        return 1 + (self.rows_per_value - 1) * self.likeness

    @property
    def usual_effect(self) -> float:
        """That of a column that never differs within a group."""
        return 1 + (self.at_most - 1) / max(self.mean / max(self.values - 1, 1), 1)

    def p_value_beyond(self, design_effect: float) -> float:
        return math.exp(log_tail(self.ratio / design_effect, 1, 2 / max(self.values - 1, 1)))

    def beyond(self, coarser: "Excess") -> "Excess":
        """What is left within the values of the same table with some of them joined."""
        mean = max(self.mean - coarser.mean, 0)
        variance = self.variance * mean / (self.mean or 1)
        statistic = self.statistic - coarser.statistic
        return self._replace(statistic=statistic, mean=mean, variance=variance)


def excess_of(cells: Cells) -> Excess:
    stack = Stack.of([cells])
    test = _pearson(stack)
    sizes = stack.total(stack.n / stack.value_n), stack.rows, stack.mean(stack.value_n)
    return Excess(*(each.item() for each in (test.statistic, test.mean, test.variance, *sizes)))


def excess_in_order(tally: Tally) -> Excess:
    """Of the mean class alone, where classes have an order. It is an analysis of variance."""
    sizes, rows = tally.sizes, float(tally.n.sum())
    apart = tally.label - tally.n @ tally.label / rows
    between = (total_by(tally.index, tally.n * apart) ** 2 / sizes).sum()
    statistic = float((rows - 1) * between / max(tally.n @ apart**2, _ROUNDING))
    freedom = len(sizes) - 1
    return Excess(statistic, freedom, 2 * freedom, len(sizes), rows, float(sizes @ sizes / rows))


def p_value_of_neighbours(tally: Tally) -> float:
    """Of any difference within the pairs of neighbouring values, each judged by its own classes."""
    pair = tally.index // 2
    _, cell = np.unique(pair.astype(np.int64) * tally.classes + tally.label, return_inverse=True)
    in_class, rows = total_by(cell, tally.n)[cell], total_by(pair, tally.n)[pair]
    share = tally.n / tally.sizes[tally.index]
    is_paired = (tally.sizes[tally.index] < rows) & (rows > 1)
    statistic = float((rows * share * tally.n / in_class - tally.n) @ is_paired)
    freedom = (tally.n / in_class - tally.n / rows) * rows / np.maximum(rows - 1, 1)
    mean = float(freedom @ is_paired)
    return math.exp(log_tail(statistic, mean, 2 * mean)) if mean > _ROUNDING else 1.0


def p_values(
    samples: Sequence[Sample[Tally]],
    ordered: Sequence[bool],
    with_missing: bool,
    effects: Sequence[DesignEffect],
) -> Floats:
    """For tallies whose values the target did not choose.

    Pearson's statistic finds any difference. In `ordered` ones, tests for a trend, for a bend and
    for missing rows that differ find a weak one sooner. Cauchy's combination makes them one test.
    """
    chain = Chain.of([sample.evened for sample in samples])
    stack = Stack.of_tallies(chain, with_missing)
    middles = np.zeros(len(stack.n))  # the rows up to the middle of each cell's value
    by_value = chain.values.middles(chain.sizes) * chain.values.spread(np.array(ordered))
    middles[chain.cells.counting_from(stack.tables.firsts)] = by_value[chain.value]
    known = (middles > 0).astype(np.float64)
    rank = middles / stack.rows[stack.table]
    _, trend, bend = _orthonormal(stack, [known, rank, rank**2])
    _, absence = _orthonormal(stack, [np.ones(len(known)), known])
    classes = _spread(stack, stack.class_n)
    contrasts = (_contrast(stack, scores, classes) for scores in (trend, bend, absence))
    tests = [_pearson(stack), *contrasts]
    weights = np.array([test.variance > 0 for test in tests]) * _SHARES_OF_RISK
    by_test = zip(*(effect.corrections for effect in effects), strict=True)
    each = np.array([*map(_tails, tests, by_test)])
    # A p-value near 1, as whole counts can give, must not cancel a small one.
    cauchy = weights / np.tan(np.pi * each.clip(_SMALLEST_P, _LARGEST_COMBINED))
    combined = np.arctan2(weights.sum(axis=0), cauchy.sum(axis=0)) / np.pi
    return np.asarray(np.where(np.any(weights[1:], axis=0), combined, each[0]))


def p_values_of_cuts(
    samples: Sequence[Sample[Tally]],
    cuts: Sequence[int],
    thresholds: Sequence[float],
    with_missing: bool,
    effects: Sequence[DesignEffect],
) -> Floats:
    """For bins that the target chose, allowing for every other choice of so many cuts.

    It finds a narrow band that quantiles blur. It is so strict that it adds next to no risk.
    """
    stack = Stack.of_tallies([sample.evened for sample in samples], with_missing)
    freedom = _spread(stack, stack.value_n).freedom * _spread(stack, stack.class_n).freedom
    worst = (Correction(e.at_worst, 1, min(c.freedom for c in e.corrections)) for e in effects)
    tails = [*map(_log_tail, stack.g, freedom, 2 * freedom, 0 * freedom, worst)]
    choices = (math.comb(max(int(among), k), k) for k, among in zip(cuts, thresholds, strict=True))
    logs = np.add(tails, [math.log(_CUTS_STRICTER * each) for each in choices])
    return np.asarray(np.exp(np.minimum(logs, 0)))


def p_value_together(sample: Sample[PartedTally], effect: DesignEffect = INDEPENDENT) -> float:
    """Of any difference in any of the parts, which are shuffled each by itself."""
    stack = Stack.of_parts(sample.evened)
    statistic, mean, variance, rare = (float(each.sum()) for each in _pearson(stack))
    return math.exp(_log_tail(statistic, mean, variance, rare, effect.corrections[0]))


def p_values_far_out(samples: Sequence[Sample[Tally]], with_missing: bool) -> Floats:
    """The G-test's. For the best of thousands of rare values, Pearson's alone is too small."""
    stack = Stack.of_tallies([sample.evened for sample in samples], with_missing)
    freedom = _spread(stack, stack.value_n).freedom * _spread(stack, stack.class_n).freedom
    return np.exp([*map(log_tail, stack.g, freedom, 2 * freedom)])


def q_values(p: Floats, tried: int = 0) -> Floats:
    """Benjamini and Hochberg's: the least false discovery rate at which each would count.

    Where these are the best of more that were `tried`, the others count as if their p were 1.
    """
    order = np.argsort(-p)
    q = np.empty_like(p)
    q[order] = np.minimum.accumulate(p[order] * max(len(p), tried) / np.arange(len(p), 0, -1))
    return np.minimum(q, 1)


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


def _tails(test: _Test, corrections: Sequence[Correction]) -> Floats:
    return np.exp([*map(_log_tail, *(each.tolist() for each in test), corrections)])


def _log_tail(
    statistic: float, mean: float, variance: float, of_rare_cells: float, correction: Correction
) -> float:
    """Groups never make a column surer than independent rows would."""
    plain = log_tail(statistic, mean, variance)
    if not plain or correction == NO_CORRECTION:
        return plain
    variance += max(of_rare_cells, 0) * max(correction.factor - 1, 0)  # rare ones are rarer still
    ways = 2 * mean**2 / variance
    left = max(ways * correction.evenness, min(ways, 1))
    return max(plain, log_f_tail(statistic / mean / correction.factor, left, correction.freedom))


def _pearson(stack: Stack) -> _Test:
    statistic = stack.total(stack.n * np.expm1(stack.log_lift))
    values, classes = _spread(stack, stack.value_n), _spread(stack, stack.class_n)
    return _with_moments(stack, statistic, values, classes)


def _contrast(stack: Stack, scores: Floats, classes: _Spread) -> _Test:
    """The part of Pearson's statistic that lies along one set of scores."""
    sums = stack.within_class(stack.n * scores)
    statistic = stack.rows * stack.total(stack.n * (sums / stack.class_n) ** 2)
    freedom, squares = stack.total(stack.n * scores**2), stack.total(stack.n * (scores**2) ** 2)
    return _with_moments(stack, statistic, _Spread(freedom, squares), classes)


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


def _with_moments(stack: Stack, statistic: Floats, values: _Spread, classes: _Spread) -> _Test:
    """Haldane's and Dawson's exact moments over shuffles, from the margins alone."""
    rows = np.maximum(stack.rows, 4)
    nu, mu = (side.freedom * (rows - 1 - side.freedom) / (rows - 1) for side in (values, classes))
    sigma, tau = (
        (rows * side.squares - side.freedom**2) / (rows - 2) for side in (values, classes)
    )
    mean = values.freedom * classes.freedom * rows / (rows - 1)
    of_rare_cells = rows**2 / (rows - 1) * sigma * tau
    variance = 2 * rows / (rows - 3) * (nu - sigma) * (mu - tau) + of_rare_cells
    # Where no shuffle changes the statistic, as with an identifier, there is nothing to test.
    free = (variance > _ROUNDING * np.maximum(mean, 1)) & (stack.rows >= 4)
    return _Test(statistic * free, mean * free, variance * free, of_rare_cells * free)


def blocks_differ(sizes: Floats, totals: Floats, squares: Floats, kept: float) -> bool:
    """Whether a sample of the share `kept` of each block's rows is worth less than single rows.

    It is, where the blocks' means differ beyond chance and enough to add a tenth to its variance.
    """
    blocks, rows = len(sizes), sizes.sum()
    with np.errstate(all="ignore"):
        fitted = (totals**2 / sizes).sum()
        between = (fitted - totals.sum() ** 2 / rows) / (blocks - 1)
        ratio = float(between / ((squares.sum() - fitted) / (rows - blocks)))
    if not 0 < ratio < math.inf:
        return True
    is_sure = log_f_tail(ratio, blocks - 1, rows - blocks) < math.log(0.01)
    return is_sure and (ratio - 1) * kept > 0.1
