"""Every search for thresholds in a histogram. A cut is the position of the bucket after it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sqlimp.stats.arrays import Flags, Floats, Indices, total_by
from sqlimp.stats.impurity import TINY, Criterion, entropy, n_log_n, rows_in, variance
from sqlimp.stats.runs import Runs
from sqlimp.stats.tally import Chain, Tally

# Costs this close, relative to their size, are a tie, which the lowest cut wins.
_TIE = 1e-12
NUDGE = 1e-10  # so that the rounding of real weights moves no value across an edge
_MOST_TRIED_IN_FULL = 12
_BLOCK = 2**15  # values times classes that are searched at once, so that they stay in cache
_SHORT_ROW = 8  # NumPy adds up rows shorter than this several times faster column by column


def mdl_cuts(tallies: Sequence[Tally]) -> list[list[int]]:
    """Fayyad and Irani's recursive cuts, with Weka's count of candidates, a level at a time."""
    search = _Search(tallies)
    values, intervals = search.chain.values, search.everything
    is_cut, distinct = np.zeros(values.items, np.bool_), np.ones(values.items)
    for tally, own in zip(tallies, values.slices, strict=True):
        if not tally.exact:
            distinct[own] = distinct_values(tally)
    distinct = np.append(0, distinct.cumsum())
    while (is_open := (intervals.last - intervals.first > 1) & (intervals.classes > 1)).any():
        whole = intervals.where(is_open)
        left, right = search.best_halves(whole)
        saved = whole.bits - left.bits - right.bits
        model = np.log2(np.maximum(distinct[whole.last] - distinct[whole.first] - 1, 1))
        # The logarithm of 3 ** classes - 2, which itself could overflow.
        model += whole.classes * math.log2(3) + np.log2(1 - 2 * (1 / 3) ** whole.classes)
        model -= whole.class_bits - left.class_bits - right.class_bits
        is_kept = saved > np.maximum(model, _TIE * whole.bits)
        is_cut[right.first[is_kept]] = True
        intervals = left.where(is_kept).followed_by(right.where(is_kept))
    return values.positions(is_cut)


def best_cut(tallies: Sequence[Tally]) -> list[list[int]]:
    """For each, the one cut of highest gain, if there are two values to cut between."""
    search = _Search(tallies)
    values = search.chain.values
    is_cut = np.zeros(values.items, np.bool_)
    if (is_open := values.lengths > 1).any():
        is_cut[search.best_halves(search.everything.where(is_open))[1].first] = True
    return values.positions(is_cut)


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


def quantile_cuts(tallies: Sequence[Tally], bins: int) -> list[list[int]]:
    """Each value goes, with all its rows, to the quantile in which its middle row falls."""
    chain = Chain.of(tallies)
    return _quantile_starts(chain.values, chain.sizes, bins)


def full_quantile_cuts(tally: Tally, bins: int) -> list[int]:
    """Where ties leave fewer bins, a common value takes one and the others share the rest."""
    [starts] = quantile_cuts([tally], bins)
    if len(starts) + 1 >= min(bins, len(tally.values)):
        return starts
    falling = np.sort(tally.sizes)[::-1]
    rest = falling[::-1].cumsum()[::-1][:bins]
    most = (rest / (bins - np.arange(len(rest)))).min()
    return quantile_starts([np.minimum(tally.sizes, most)], bins)[0]


def quantile_starts(histograms: Sequence[Floats], bins: int) -> list[list[int]]:
    if not histograms:
        return []
    return _quantile_starts(Runs.of(histograms), np.concatenate(histograms, dtype=np.float64), bins)


def _quantile_starts(values: Runs, sizes: Floats, bins: int) -> list[list[int]]:
    rows = values.spread(np.maximum(values.totals(sizes), TINY))
    quantile = np.floor(values.middles(sizes) * bins / rows + NUDGE)
    is_start = np.zeros(len(sizes), np.bool_)
    is_start[1:] = quantile[1:] != quantile[:-1]
    is_start[values.first_items] = False
    return values.positions(is_start)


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


class _Intervals(NamedTuple):
    """Stretches of a chain's values, each within one tally."""

    first: Indices
    last: Indices  # exclusive
    before: Floats  # for each, a row of the class counts to its left in its tally
    inside: Floats
    rows: Floats
    classes: Indices
    bits: Floats  # the entropy, times the rows

    @classmethod
    def of(cls, first: Indices, last: Indices, before: Floats, inside: Floats) -> "_Intervals":
        rows, classes = inside.sum(axis=1), (inside > 0).sum(axis=1)
        return cls(first, last, before, inside, rows, classes, entropy(inside.T))

    def where(self, wanted: Flags) -> "_Intervals":
        return _Intervals._make(each[wanted] for each in self)

    def followed_by(self, other: "_Intervals") -> "_Intervals":
        return _Intervals._make(map(np.concatenate, zip(self, other, strict=True)))

    @property
    def class_bits(self) -> Floats:
        return self.classes * self.bits / np.maximum(self.rows, TINY)


class _Search:
    """Moves cells from right to left, so that the cost follows the cells, not values × classes."""

    def __init__(self, tallies: Sequence[Tally]) -> None:
        self.chain = chain = Chain.of(tallies)
        values, cells = chain.values, chain.cells
        place = cells.owner * chain.classes + chain.label
        totals = self._class_counts(place, chain.n, len(tallies))
        self.everything = _Intervals.of(values.firsts, values.ends, np.zeros_like(totals), totals)
        # NumPy sorts the narrowest whole numbers fastest.
        by_class = cells.order(chain.label.astype(np.min_scalar_type(chain.classes)), stable=True)
        # Per cell: its class's rows up to and including it.
        self._running = np.empty_like(chain.n)
        self._running[by_class] = cells.running(chain.n[by_class])
        self._running -= (totals.cumsum(axis=1) - totals).take(place)

    def best_halves(self, whole: _Intervals) -> tuple[_Intervals, _Intervals]:
        """Of intervals with two values or more."""
        chain = self.chain
        start, stop = chain.value.searchsorted([whole.first, whole.last])
        values, cells = Runs(whole.last - whole.first), Runs(stop - start)
        own = cells.counting_from(start)
        value = chain.value[own] + cells.spread(values.firsts - whole.first)
        place, n = cells.owner * chain.classes + chain.label[own], chain.n[own]
        left = self._running[own] - whole.before.take(place)
        right = whole.inside.take(place) - left
        moved = n_log_n(left) - n_log_n(left - n) + n_log_n(right) - n_log_n(right + n)

        def up_to_each_value(per_cell: Floats) -> Floats:
            return values.running(total_by(value, per_cell, values.items))

        rows_left = up_to_each_value(n)
        cost = n_log_n(rows_left) + n_log_n(values.spread(whole.rows) - rows_left)
        cost -= up_to_each_value(moved)
        cost[values.ends - 1] = np.inf
        tie = _TIE * whole.rows * np.log2(np.maximum(whole.rows, 2))
        [good] = (cost <= values.spread(np.minimum.reduceat(cost, values.firsts) + tie)).nonzero()
        best = good[good.searchsorted(values.firsts)]

        side = (value > cells.spread(best)) * (len(values) * chain.classes)
        below, above = np.split(self._class_counts(place + side, n, 2 * len(values)), 2)
        cut = whole.first + best - values.firsts + 1
        return (
            _Intervals.of(whole.first, cut, whole.before, below),
            _Intervals.of(cut, whole.last, whole.before + below, above),
        )

    def _class_counts(self, place: Indices, n: Floats, intervals: int) -> Floats:
        return total_by(place, n, intervals * self.chain.classes).reshape(intervals, -1)
