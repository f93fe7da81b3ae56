"""The gain that a column would get, on average, if the target were shuffled."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sqlimp.stats.arrays import Floats, Indices, numbered, one_of_each, total_by
from sqlimp.stats.impurity import TINY
from sqlimp.stats.intervals import gain_intervals
from sqlimp.stats.parted import PartedTally
from sqlimp.stats.runs import Runs
from sqlimp.stats.sample import Sample
from sqlimp.stats.stack import Stack
from sqlimp.stats.tally import Tally

# From this expected count, the series below is within 1e-13 bits of the full sum.
_SERIES_FROM = 2000
# Parts have a thousand times the terms. From here the series is within 1e-5 bits.
_SERIES_WITHIN_PARTS_FROM = 30
_TERMS_AT_ONCE = 50_000  # they stay in cache


class Chance(NamedTuple):
    """What chance does to the gains of some samples. Each array has an item for each sample."""

    # In bits: the gain's mean over shuffles, and its 95% interval.
    shuffled: Floats
    low: Floats
    high: Floats
    rows: Floats  # the plain rows that would make the gain as sure


class ChanceWithin(NamedTuple):
    """As `Chance`, for one gain within parts."""

    shuffled: float
    rows: float


def chance_of(samples: Sequence[Sample[Tally]], chosen_cuts: Indices, with_missing: bool) -> Chance:
    """`chosen_cuts` says how many of each sample's cuts the target chose."""
    stack = Stack.of_tallies([sample.evened for sample in samples], with_missing)
    shuffled = shuffled_gains(stack)
    low, high = gain_intervals(stack, shuffled, chosen_cuts)
    if not samples[0].is_weighted:
        return Chance(shuffled, low, high, stack.rows)
    weighted = Stack.of_tallies([sample.counts for sample in samples], with_missing)
    factor = _weighting_factors(weighted, stack)
    return Chance(factor * shuffled, factor * low, factor * high, stack.rows / factor)


def chance_within(sample: Sample[PartedTally]) -> ChanceWithin:
    evened, factor = sample.evened, 1.0
    if sample.is_weighted:
        weighted = Stack.of_parts(sample.counts)
        factor = _weighting_factors(weighted, Stack.of_parts(evened), pooled=True).item()
    return ChanceWithin(_shuffled_gain_within(evened) * factor, evened.total / factor)


def shuffled_gains(stack: Stack) -> Floats:
    """Per table, in bits. Each cell's count is hypergeometric, given its value and class.

    The terms within 8 standard deviations are summed. Where many rows are expected, a series of
    their moments takes the place of that sum.
    """
    values = _Sizes.of(stack, stack.value_n)
    classes = _Sizes.of(stack, stack.class_n)
    is_free = (values.runs.totals(values.repeats) > 1) & (classes.runs.totals(classes.repeats) > 1)
    # Each size of value meets each size of class in its table.
    table = values.runs.owner
    met = Runs((classes.runs.lengths * is_free)[table])
    value, label, table = met.owner, met.counting_from(classes.runs.firsts[table]), table[met.owner]
    a, b, rows = values.size[value], classes.size[label], stack.rows[table]
    # The columns of a wide table have most of these in common.
    alike = numbered(a, b, rows)
    examples = one_of_each(alike)
    nats = _mean_nats(a[examples], b[examples], rows[examples], _SERIES_FROM)[alike]
    nats *= values.repeats[value] * classes.repeats[label]
    return np.maximum(total_by(table, nats / rows, len(stack.rows)) / math.log(2), 0)


def _shuffled_gain_within(tally: PartedTally) -> float:
    """The same, if the target were shuffled within each part, and the parts were known."""
    alike = numbered(tally.part, sizes := tally.sizes)
    examples = one_of_each(alike)
    part, value_n, cell_part = tally.part[examples], sizes[examples], tally.part[tally.index]
    classes = numbered(cell_part, tally.label)
    class_n, part_n = total_by(classes, tally.n), total_by(cell_part, tally.n)
    firsts = np.searchsorted(cell_part[one_of_each(classes)], np.arange(len(part_n) + 1))
    # Each size meets each class of its part.
    met = np.diff(firsts)[part]
    size = np.repeat(np.arange(len(met)), met)
    label = np.arange(len(size)) + (firsts[part] - met.cumsum() + met)[size]
    a, b, rows = value_n[size], class_n[label], part_n[part[size]]
    free = (a < rows) & (b < rows)
    nats = _mean_nats(a[free], b[free], rows[free], _SERIES_WITHIN_PARTS_FROM)
    return float(np.bincount(alike)[size[free]] @ nats / part_n.sum() / math.log(2))


def _weighting_factors(weighted: Stack, evened: Stack, pooled: bool = False) -> Floats:
    """What turns bits of the evened rows into bits of the weighted shares, for each table."""
    total = (lambda each: each.sum(keepdims=True)) if pooled else np.asarray
    gains = [total(s.g) / np.maximum(total(s.rows), TINY) for s in (weighted, evened)]
    return np.where(np.minimum(*gains) > 1e-12, gains[0] / np.maximum(gains[1], TINY), 1)


class _Sizes(NamedTuple):
    """The different sizes of values, or of classes, in a run for each table."""

    runs: Runs
    size: Floats
    repeats: Floats  # how many have that size

    @classmethod
    def of(cls, stack: Stack, group_n: Floats) -> "_Sizes":
        alike = numbered(stack.table, group_n)
        examples = one_of_each(alike)
        size, rows = group_n[examples], total_by(alike, stack.repeats * stack.n)
        return cls(
            Runs.of_owners(stack.table[examples], len(stack.rows)), size, np.rint(rows / size)
        )


def _mean_nats(a: Floats, b: Floats, rows: Floats, series_from: int) -> Floats:
    # Effective rows need not be whole. A value that is worth less than one counts for that much.
    part_of_one = np.minimum(a, 1)
    a, b, rows = (np.maximum(np.rint(each), least) for each, least in ((a, 1), (b, 1), (rows, 2)))
    nats, large = np.empty_like(rows), a * b / rows >= series_from
    nats[large] = _by_series(a[large], b[large], rows[large])
    nats[~large] = _by_sum(a[~large], b[~large], rows[~large])
    return nats * part_of_one


def _variance(a: Floats, b: Floats, rows: Floats) -> Floats:
    return a * b * (rows - a) * (rows - b) / (rows * rows * (rows - 1))


def _by_series(a: Floats, b: Floats, rows: Floats) -> Floats:
    """The mean of n ln(n / mean), from the distribution's central moments."""
    mean, m2 = a * b / rows, _variance(a, b, rows)
    m3 = m2 * (rows - 2 * a) * (rows - 2 * b) / (rows * (rows - 2))
    p, q = a / rows * (1 - a / rows), b / rows * (1 - b / rows)
    m4 = 3 * m2**2 + m2 * (1 - 6 * p - 6 * q + 30 * p * q)
    m5, m6 = 10 * m2 * m3, 15 * m2**3
    moments = enumerate((m2, m3, m4, m5, m6), 2)
    return np.sum([(-1) ** k * m / (k * (k - 1) * mean ** (k - 1)) for k, m in moments], axis=0)  # type: ignore[no-any-return]


def _by_sum(a: Floats, b: Floats, rows: Floats) -> Floats:
    """The same mean, term by term. Ratios of neighbours lose fewer digits than log-gamma."""
    mean = a * b / rows
    reach = 8 * np.sqrt(_variance(a, b, rows)) + 16
    first = np.maximum(np.maximum(a + b - rows, 0), np.floor(mean - reach))
    last = np.minimum(np.minimum(a, b), np.ceil(mean + reach))
    widths = (last - first + 1).astype(np.intp)
    order = np.argsort(-widths)
    result = np.empty_like(mean)
    while len(order):
        width = widths[order[0]]
        alike = min(_TERMS_AT_ONCE // width, np.count_nonzero(2 * widths[order] > width))
        chunk, order = order[:alike, None], order[alike:]
        n = first[chunk] + np.arange(width)
        step = (a[chunk] - n + 1) * (b[chunk] - n + 1)
        step /= np.maximum(n * (rows[chunk] - a[chunk] - b[chunk] + n), 1)
        step[:, 0] = 1
        step[n > last[chunk]] = 0
        chance = step.cumprod(axis=1)
        # Subtracting n - mean, whose mean is 0, leaves terms that do not cancel.
        terms = n * np.log(np.maximum(n, 1) / mean[chunk]) - (n - mean[chunk])
        result[chunk[:, 0]] = (chance * terms).sum(axis=1) / chance.sum(axis=1)
    return result
