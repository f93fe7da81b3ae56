"""From a column's counts to its bins and their weights.

A table here has a row for each bin and a last one for missing, and a column for each class.
"""

from dataclasses import dataclass, replace

import numpy as np

from sqlimp.counting.columns import Counted
from sqlimp.counting.folding import ALWAYS_NAMED
from sqlimp.dataset.feature import Feature
from sqlimp.models.inputs import Input, storable
from sqlimp.scorecards.model import ClassRows, Weighted
from sqlimp.sql.dialect import is_writable
from sqlimp.stats.arrays import Flags, Floats, Indices, plain_counts
from sqlimp.stats.bins import Bins
from sqlimp.stats.optimal_bins import RISING, Shapes, optimal_cuts, weights_of_evidence
from sqlimp.stats.tally import Tally

# Among many categories, an order by rate would only memorise those with few rows.
MANY_CATEGORIES, FEWEST_ROWS = 50, 10


@dataclass(frozen=True)
class Binner:
    classes: list[int]  # the other class, then the positive one
    totals: Floats  # their rows
    least_rows: float
    most_bins: int
    shapes: Shapes
    fold_below: int

    def optimal(self, column: Counted, flags: list[str]) -> Weighted:
        feature, tally = column.feature, column.histogram or column.tally
        if feature.categorical:
            return self._grouped(feature, tally, column.identifier, flags)
        starts = [] if column.identifier else self._cuts(self._table(tally)[:-1], self.shapes)
        bins = Bins.before(tally, starts, feature.sql.type, feature.special)
        merged = tally.merged(starts)
        table = self._in_bins(merged, np.arange(len(merged.values)), bins)
        return self._weighted(feature, replace(bins, cuts=bins.shown), table, flags)

    def by_hand(self, feature: Feature, bins: Bins, tally: Tally, places: Indices) -> Weighted:
        """`places` has the bin of each of the tally's values."""
        return self._weighted(feature, bins, self._in_bins(tally, places, bins), [])

    def _in_bins(self, tally: Tally, places: Indices, bins: Bins) -> Floats:
        table = self._empty(tally, bins.count)
        np.add.at(table, places, self._table(tally)[:-1])
        if special := tally.special:
            table[len(bins.cuts) + 1 + special.values] = self._table(special)[:-1]
        return table

    def _grouped(
        self, feature: Feature, tally: Tally, identifier: bool, flags: list[str]
    ) -> Weighted:
        counts, values = self._table(tally)[:-1], tally.values.tolist()
        is_judged = self._is_judged(tally) & (not identifier)
        [order] = is_judged.nonzero()
        rates = counts[order, 1] / counts[order].sum(axis=1)
        order = order[np.argsort(rates.round(12), kind="stable")]
        groups = np.split(order, self._cuts(counts[order], RISING)) if len(order) else []
        table = self._empty(tally, len(groups) + 1)
        for position, group in enumerate(groups):
            table[position] = counts[group].sum(axis=0)
        table[-2] = counts[~is_judged].sum(axis=0) + tally.folded.class_counts(2)[self.classes]
        named = tuple(tuple(storable(values[k]) for k in sorted(group)) for group in groups)
        return self._weighted(feature, Bins(feature.sql.type, groups=named), table, flags)

    def _is_judged(self, tally: Tally) -> Flags:
        """Under `fold_below`, whether a value has a name depends on the engine."""
        values = tally.value_count()
        least = FEWEST_ROWS if values > MANY_CATEGORIES else 0
        if values > ALWAYS_NAMED:
            least = max(least, self.fold_below)
        return (tally.sizes >= least) & np.array([*map(is_writable, tally.values)], np.bool_)

    def _cuts(self, counts: Floats, shapes: Shapes) -> list[int]:
        return optimal_cuts(counts, self.totals, self.least_rows, self.most_bins, shapes)

    def _table(self, tally: Tally) -> Floats:
        return tally.table()[:, self.classes]

    def _empty(self, tally: Tally, bins: int) -> Floats:
        """A table with only the missing rows."""
        return np.vstack([np.zeros((bins, 2)), tally.missing[self.classes]])

    def _weighted(self, feature: Feature, bins: Bins, table: Floats, flags: list[str]) -> Weighted:
        weights = weights_of_evidence(table, self.totals)
        if feature.categorical:
            weights[-2] = 0  # the values that are too rare to judge
        return Weighted(
            **vars(Input.of(feature)),
            cuts=bins.cuts,
            groups=bins.groups or (),
            counts=[ClassRows(*counts) for counts in plain_counts(table)],
            weights=weights.tolist(),
            flags=flags,
        )
