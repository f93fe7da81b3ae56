"""Every search for thresholds in a histogram. A cut is the position of the bucket after it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sqlimp.stats.arrays import Flags, Floats, Indices, total_by
from sqlimp.stats.impurity import TINY, Criterion, entropy, n_log_n, rows_in, variance
from sqlimp.stats.tally import Tally

# Costs this close, relative to their size, are a tie, which the lowest cut wins.
_TIE = 1e-12
_ROUNDING = 2**-54  # of sums of reals, and under one row in the most that can be counted
NUDGE = 1e-10  # so that the rounding of real weights moves no value across an edge
_MOST_TRIED_IN_FULL = 12
_BLOCK = 2**15  # values times classes that are searched at once, so that they stay in cache
_SHORT_ROW = 8  # NumPy adds up rows shorter than this several times faster column by column
_MOST_TABULATED = 10_000  # intervals, times classes


def mdl_cuts(tally: Tally) -> list[int]:
    """Fayyad and Irani's recursive cuts, with Weka's count of candidates."""
    search = _search(tally)
    distinct = [0.0, *distinct_values(tally).cumsum().tolist()]
    cuts, intervals = [], [search.everything()]
    while intervals:
        interval = intervals.pop()
        if interval.last - interval.first < 2 or interval.classes < 2:
            continue
        left, right = search.best_halves(interval)
        saved = interval.bits - left.bits - right.bits
        model = math.log2(distinct[interval.last] - distinct[interval.first] - 1)
        model += math.log2(3**interval.classes - 2)  # as an integer, which cannot overflow
        model -= interval.class_bits - left.class_bits - right.class_bits
        if saved > max(model, _TIE * interval.bits):
            cuts.append(right.first)
            intervals += [left, right]
    return sorted(cuts)


def best_cut(tally: Tally) -> list[int]:
    """The one cut of highest gain, if there are two values to cut between."""
    if len(tally.values) < 2:
        return []
    search = _search(tally)
    return [search.best_halves(search.everything())[1].first]


class CountRows:
    """For a slice of a tally's values, a row each: its classes, then any amount's sum."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self.shape = len(tally.values), tally.classes + bool(tally.amounts)

    def __getitem__(self, rows: slice) -> Floats:
        tally, (first, last, _) = self._tally, rows.indices(self.shape[0])
        cells = slice(*np.searchsorted(tally.index, [first, last]))
        table = np.zeros((last - first, self.shape[1]))
        table[tally.index[cells] - first, tally.label[cells]] = tally.n[cells]
        if tally.amounts:
            table[:, -1] = tally.amounts.named[rows, 0]
        return table


def best_cuts(
    node: Indices,
    is_missing: Flags,
    counts: Floats | CountRows,
    least: Floats,
    criterion: Criterion,
) -> tuple[Flags, Floats]:
    """The best threshold in many histograms at once, with the missing rows on the better side.

    A row of `counts` has a value's classes. Rows are in order of `node`, then value, then missing.
    Each side needs the node's `least` rows. Gives which rows go right, and each node's choices.
    An amount needs a variance of 1 in each node, for ties to be told from gains.
    """
    starts = np.searchsorted(node, np.arange(len(least) + 1))
    before, absent = np.zeros((2, len(starts), counts.shape[1]))
    is_last = np.diff(node, append=len(least)) > 0
    for own, block, running in _running(counts):
        before[node[own][is_last[own]] + 1] = running[is_last[own]]
        absent[node[own][is_missing[own]]] = block[is_missing[own]]
    totals = np.diff(before, axis=0)
    costs = np.empty((1 + int(is_missing.any()), len(node)))
    for own, _, running in _running(counts):
        nodes = node[own]
        left, whole = running - before.take(nodes, 0), totals.take(nodes, 0)
        for k in range(len(costs)):
            side = left + absent.take(nodes, 0) if k else left
            sides = [side, whole - side]
            if counts.shape[1] < _SHORT_ROW:
                sides = [*map(np.asfortranarray, sides)]
            costs[k, own] = _cost(sides[0], sides[1], least[nodes], criterion)
    costs[:, is_missing] = np.inf
    cost, rows = costs.min(axis=0), rows_in(totals.T, criterion)
    lowest = np.minimum.reduceat(cost, starts[:-1])[node]
    tie = (_TIE * rows * np.log2(2 * np.maximum(rows, 1)))[node]
    is_best = cost <= lowest + tie
    best = np.minimum.reduceat(np.where(is_best, np.arange(len(node)), len(node)), starts[:-1])
    margin = tie if criterion is variance else 0
    missing_left = (costs[-1] < costs[0] - margin)[best[node]]
    goes_right = (np.arange(len(node)) > best[node]) & ~(is_missing & missing_left)
    return goes_right, total_by(node, np.isfinite(cost) * 1.0, len(least))


def _running(counts: Floats | CountRows) -> Iterator[tuple[slice, Floats, Floats]]:
    """Each block's place, its counts, and the sums of all counts up to each of its rows."""
    values, width = counts.shape
    step, so_far = _BLOCK // width + 1, np.zeros((1, width))
    for first in range(0, values, step):
        block = counts[(own := slice(first, first + step))]
        so_far = np.concatenate([so_far[-1:], block]).cumsum(axis=0)[1:]
        yield own, block, so_far


def best_subset(counts: Floats, least: int, criterion: Criterion) -> Flags:
    """The two sets of categories with the least Gini impurity or variance, as which go right.

    An order by mean, or by the share of one of two classes, holds the best. With more classes,
    every division is tried where there are few categories, and otherwise each class's order.
    """
    counts = counts if criterion is variance else counts[:, counts.any(axis=0)]
    values, classes = counts.shape
    if values <= _MOST_TRIED_IN_FULL and (classes > 2 or least > 1):
        subsets = np.arange(2, 2**values, 2)[:, None] >> np.arange(values) & 1
        cost = _cost(subsets @ counts, (1 - subsets) @ counts, least, criterion)
        return np.asarray(subsets[cost.round(9).argmin()] * np.isfinite(cost.min()), np.bool_)
    lowest, chosen = np.inf, np.zeros(values, np.bool_)
    shares = (counts.T / rows_in(counts.T, criterion))[int(criterion is variance) :]
    for share in shares[: 1 if classes == 2 else None]:
        order = np.argsort(share.round(12), kind="stable")
        left = counts[order].cumsum(axis=0)
        cost = _cost(left, left[-1] - left, least, criterion)
        cost = cost.round(9) if criterion is variance else cost
        if cost.min() < lowest:
            lowest, chosen = cost.min(), np.argsort(order) > cost.argmin()
    return np.asarray(chosen ^ chosen[0])


def _cost(left: Floats, right: Floats, least: Floats | int, criterion: Criterion) -> Floats:
    """The impurity of both sides, times their rows. It is infinite if a side is too small."""
    too_small = np.minimum(rows_in(left.T, criterion), rows_in(right.T, criterion)) < least
    return np.where(too_small, np.inf, criterion(left.T) + criterion(right.T))


def quantile_cuts(tally: Tally, bins: int) -> list[int]:
    """Each value goes, with all its rows, to the quantile in which its middle row falls."""
    return quantile_starts(tally.sizes, bins)


def full_quantile_cuts(tally: Tally, bins: int) -> list[int]:
    """Where ties leave fewer bins, a common value takes one and the others share the rest."""
    if len(starts := quantile_cuts(tally, bins)) + 1 >= min(bins, len(tally.values)):
        return starts
    falling = np.sort(tally.sizes)[::-1]
    rest = falling[::-1].cumsum()[::-1][:bins]
    most = (rest / (bins - np.arange(len(rest)))).min()
    return quantile_starts(np.minimum(tally.sizes, most), bins)


def quantile_starts(sizes: Floats, bins: int) -> list[int]:
    quantile = np.floor((sizes.cumsum() - sizes / 2) * bins / max(sizes.sum(), TINY) + NUDGE)
    return [int(position) + 1 for position in np.flatnonzero(np.diff(quantile))]


def distinct_values(tally: Tally) -> Floats:
    """Per bucket, the most values that it can hold.

    MDL takes these for its candidates, since counting the buckets would allow too many cuts.
    """
    if tally.exact:
        return np.ones(len(tally.values))
    if tally.values.dtype == np.float64:
        return np.where(tally.values == tally.highs, 1, np.maximum(tally.sizes, 2))
    room = tally.highs.astype(object) - tally.values.astype(object) + 1
    return np.asarray(np.minimum(np.maximum(tally.sizes, 2), room.astype(np.float64)))


def merge_losses(tally: Tally) -> Floats:
    """Per bucket, the bits over all its rows that merging it with both neighbours would lose."""
    buckets = len(tally.values)

    def bits(each: Tally) -> Floats:
        return n_log_n(each.sizes) - total_by(each.index, n_log_n(each.n), buckets)

    index = np.concatenate([tally.index + shift for shift in (-1, 0, 1)])
    inside = (index >= 0) & (index < buckets)
    label, n = np.tile(tally.label, 3)[inside], np.tile(tally.n, 3)[inside]
    together = Tally.of(tally.values, tally.highs, index[inside], label, n, tally.missing)
    return bits(together) - np.convolve(bits(tally), np.ones(3), "same")


@dataclass
class _Interval:
    first: int
    last: int  # exclusive
    rows: float
    classes: int
    bits: float  # its entropy, times its rows
    before: Any = None  # class counts to the left of it, where the search needs them
    inside: Any = None

    @classmethod
    def of(cls, first: int, last: int, before: Floats, inside: Floats) -> "_Interval":
        classes, bits = np.count_nonzero(inside > _ROUNDING * inside.sum()), entropy(inside)
        return cls(first, last, float(inside.sum()), int(classes), float(bits), before, inside)

    @property
    def class_bits(self) -> float:
        return self.classes * self.bits / max(self.rows, TINY)

    @property
    def tie(self) -> float:
        return _TIE * self.rows * math.log2(max(self.rows, 2))


def _search(tally: Tally) -> "_Search | _TabulatedSearch":
    few = (len(tally.values) + 1) ** 2 * tally.classes <= _MOST_TABULATED
    return _TabulatedSearch(tally) if few else _Search(tally)


class _TabulatedSearch:
    """For few values, every interval at once: there NumPy's calls cost more than its work."""

    def __init__(self, tally: Tally) -> None:
        running = np.zeros((tally.classes, len(tally.values) + 1))
        running[tally.label, tally.index + 1] = tally.n
        running = running.cumsum(axis=1)
        inside = np.abs(running[:, None] - running[:, :, None])
        self.rows, self.classes = inside.sum(axis=0), (inside > 0).sum(axis=0)
        self.bits = entropy(inside)

    def everything(self) -> _Interval:
        return self._interval(0, len(self.bits) - 1)

    def best_halves(self, interval: _Interval) -> tuple[_Interval, _Interval]:
        first, last = interval.first, interval.last
        costs = (self.bits[first] + self.bits[last]).tolist()[first + 1 : last]
        enough = min(costs) + interval.tie
        cut = next(cut for cut, cost in enumerate(costs, first + 1) if cost <= enough)
        return self._interval(first, cut), self._interval(cut, last)

    def _interval(self, first: int, last: int) -> _Interval:
        ends = first, last
        return _Interval(*ends, self.rows.item(ends), self.classes.item(ends), self.bits.item(ends))


class _Search:
    """Moves cells from right to left, so that the cost follows the cells, not values × classes."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.starts = np.searchsorted(tally.index, np.arange(len(tally.values) + 1))
        self.rows_before = np.concatenate([[0], tally.n.cumsum()])[self.starts]
        self.totals = total_by(tally.label, tally.n, tally.classes)
        by_class = np.argsort(tally.label, kind="stable")
        # Per cell: its class's rows up to and including it.
        self.running = np.empty_like(tally.n)
        self.running[by_class] = tally.n[by_class].cumsum()
        self.running -= (self.totals.cumsum() - self.totals)[tally.label]

    def everything(self) -> _Interval:
        return _Interval.of(0, len(self.tally.values), np.zeros_like(self.totals), self.totals)

    def best_halves(self, interval: _Interval) -> tuple[_Interval, _Interval]:
        first, last = interval.first, interval.last
        start, stop = self.starts[first], self.starts[last]
        label, n = self.tally.label[start:stop], self.tally.n[start:stop]
        left = self.running[start:stop] - interval.before[label]
        right = interval.inside[label] - left
        terms = n_log_n(np.array([left, left - n, right, right + n]))
        moved = (terms[0] - terms[1] + terms[2] - terms[3]).cumsum()
        ends = self.starts[first + 1 : last] - start
        rows_left = self.rows_before[first + 1 : last] - self.rows_before[first]
        cost = n_log_n(rows_left) + n_log_n(interval.rows - rows_left) - moved[ends - 1]
        best = int((cost <= cost.min() + interval.tie).argmax())
        inside = total_by(label[: ends[best]], n[: ends[best]], len(self.totals))
        cut = first + 1 + best
        return (
            _Interval.of(first, cut, interval.before, inside),
            _Interval.of(cut, last, interval.before + inside, interval.inside - inside),
        )
