"""Each column's best split at each open node, and the choice between columns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sqlimp.engines.duck import DuckDB
from sqlimp.scoring.measures import measure_arrays
from sqlimp.stats import cuts
from sqlimp.stats.arrays import Floats, Indices, total_by
from sqlimp.stats.cells import Cells
from sqlimp.stats.impurity import Criterion, entropy, gini, variance
from sqlimp.stats.parted import PartedTally
from sqlimp.trees.axes import Axis

Method = Literal["id3", "c4.5", "cart", "regression"]

_CLASS_MEASURES = ("gain", "split_info", "gain_ratio", "gini_impurity", "gini_gain")
_TIE = 1e-12
# C4.5's own constants.
_SLACK_UNDER_AVERAGE = 1e-3
_MANY_VALUES = 0.3
_LARGEST_LEAST_SIDE = 25


@dataclass(frozen=True)
class SplitRules:
    method: Method
    min_leaf: int | None = None
    allows_for_luck: bool = False

    @property
    def least_rows(self) -> int:
        return self.min_leaf or (2 if self.method == "c4.5" else 1)

    @property
    def is_cart(self) -> bool:
        return self.method in ("cart", "regression")

    @property
    def criterion(self) -> Criterion:
        return {"cart": gini, "regression": variance}.get(self.method, entropy)

    @property
    def gain(self) -> str:
        """The measure of what a split takes off the criterion."""
        return {"cart": "gini_gain", "regression": "variance_explained"}.get(self.method, "gain")


@dataclass(frozen=True)
class Candidates:
    """A column's split at each node."""

    axis: Axis
    tally: PartedTally
    branch: Indices  # per value of the tally
    valid: np.ndarray  # per node
    cost: Floats  # per node, in bits a row


def candidates(axis: Axis, found: PartedTally, rows: Floats, rules: SplitRules) -> Candidates:
    """The tally stays sparse, and the search makes it dense only a block at a time.

    So memory does not grow with values times classes.
    """
    counts, varies = cuts.CountRows(found), np.ones(len(rows), np.bool_)
    if found.amounts:
        varies = total_by(found.part, found.amounts.named[:, 1]) > 0
    least = np.full(len(rows), float(rules.least_rows))
    free = np.zeros(len(rows))
    if not axis.feature.categorical:
        if rules.method == "c4.5":
            tenth = rows / 10 / found.classes
            least = np.maximum(least, np.minimum(tenth, _LARGEST_LEAST_SIDE))
        is_missing = found.values == len(axis.keys)
        goes_right, choices = cuts.best_cuts(found.part, is_missing, counts, least, rules.criterion)
        cost = np.log2(np.maximum(choices, 1)) / rows if rules.method == "c4.5" else free
        return Candidates(axis, found, goes_right.astype(np.intp), varies & (choices > 0), cost)

    starts = np.searchsorted(found.part, np.arange(len(rows) + 1))
    sizes = found.sizes
    branch = np.arange(len(sizes)) - starts[found.part]
    if rules.is_cart or rules.min_leaf:
        for node in np.flatnonzero(varies & (np.diff(starts) > 1)):
            own = slice(starts[node], starts[node + 1])
            if rules.is_cart:
                branch[own] = cuts.best_subset(counts[own], rules.least_rows, rules.criterion)
            else:
                branch[own] = _pooled(sizes[own], rules.least_rows)
    large = total_by(starts[found.part] + branch, sizes, len(sizes)) >= rules.least_rows
    valid = total_by(found.part, large.astype(np.float64), len(rows)) >= 2
    return Candidates(axis, found, branch, varies & valid, free)


def _pooled(sizes: Floats, least: int) -> Indices:
    """Small values share a branch, or join the largest if they are still too few."""
    branch, small = np.arange(len(sizes)), sizes < least
    branch[small] = small.argmax() if sizes[small].sum() >= least else sizes.argmax()
    return branch


def scores(local: DuckDB, splits: list[Candidates], nodes: int) -> dict[str, Floats]:
    """Each measure by column and node, NaN where there is no split. Gains are net of costs."""
    features, cells, amounts = [], [], []
    for column, split in enumerate(splits):
        own = split.tally
        wanted = split.valid[own.part][own.index]
        index, label, n = own.index[wanted], own.label[wanted], own.n[wanted]
        sums = own.amounts.named[index] if own.amounts else None  # an amount has one cell a value
        branches = PartedTally.of_cells(
            own.part[index], split.branch[index], label, n, own.classes, sums
        )
        cells.append(branches.cells())
        features.append(column * nodes + branches.part[branches.index])
        if branches.amounts:
            total, squares = branches.amounts.named.T
            amounts.append(np.column_stack([total, squares, total**2 / branches.n]))
    names = ("variance_explained",) if amounts else _CLASS_MEASURES
    sums = np.concatenate(amounts) if amounts else None
    answer = measure_arrays(local, np.concatenate(features), Cells.joined(cells), names, sums)
    measured = {name: np.full((len(splits), nodes), np.nan) for name in names}
    for name, values in measured.items():
        values.flat[answer["feature"]] = answer[name]
    if not amounts:
        cost = np.array([split.cost for split in splits])
        measured["gain"] -= cost
        measured["gain_ratio"] -= cost / measured["split_info"]
    return measured


def choose(
    measured: dict[str, Floats], trust: Floats, axes: list[Axis], rows: float, rules: SplitRules
) -> Indices:
    """Per node, the column to split on, or -1. The first column wins a tie.

    Only the share `trust` of each split's gain counts.
    """
    gain = measured[rules.gain] * trust
    if rules.is_cart:  # a split that gains nothing may open the way to one that does
        merit = gain
    elif rules.method == "id3":
        merit = np.where(gain > _TIE, gain, np.nan)
    else:
        numeric = np.array([[not axis.feature.categorical] for axis in axes])
        usable = np.where(numeric, gain > _TIE, gain >= 0)
        many = ~numeric & np.array([[len(axis.keys) >= _MANY_VALUES * rows] for axis in axes])
        averaged = usable & (~many | many.all())
        average = np.where(averaged, gain, 0).sum(axis=0) / averaged.sum(axis=0).clip(1)
        fit = (gain > _TIE) & (gain >= average - _SLACK_UNDER_AVERAGE) & averaged.any(axis=0)
        merit = np.where(fit, measured["gain_ratio"] * trust, np.nan)
    merit = np.nan_to_num(merit, nan=-1)
    best = merit.max(axis=0)
    return np.where(best >= 0, (merit >= best - _TIE).argmax(axis=0), -1)
