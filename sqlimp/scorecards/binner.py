"""From a column's counts to its bins and their weights.

A table here has a row for each bin and a last one for missing, and a column for each class.
"""

from dataclasses import dataclass, replace

import numpy as np

from sqlimp.counting.columns import Counted
from sqlimp.counting.folding import ALWAYS_NAMED
from sqlimp.dataset.feature import Feature
from sqlimp.models.inputs import Input, storable
from sqlimp.scorecards.model import ClassRows, Weighted, textbook_weights
from sqlimp.scorecards.shrinkage import Shrinker, in_order_of
from sqlimp.scoring.columns import Scored
from sqlimp.sql.dialect import is_writable
from sqlimp.stats.arrays import Flags, Floats, Indices, plain_counts
from sqlimp.stats.bins import Bins
from sqlimp.stats.optimal_bins import RISING, Shapes, optimal_cuts, weights_of_evidence
from sqlimp.stats.tally import Tally

# Among many categories, an order by rate would only memorise those with few rows.
MANY_CATEGORIES, FEWEST_ROWS = 50, 10
_DECIMALS = 6


@dataclass(frozen=True)
class Binner:
    classes: list[int]  # the other class, then the positive one
    totals: Floats  # their rows
    least_rows: float
    most_bins: int
    shapes: Shapes
    fold_below: int
    adjust: bool  # whether to shrink the weights

    def optimal(self, column: Counted, flags: list[str]) -> Weighted:
        feature, tally = column.feature, column.histogram or column.tally
        if feature.categorical:
            return self._grouped(column, flags)
        starts = [] if column.identifier else self._cuts(self._table(tally)[:-1], self.shapes)
        bins = Bins.before(tally, starts, feature.sql.type, feature.special)
        merged = tally.merged(starts)
        table = self._in_bins(merged, np.arange(len(merged.values)), bins)
        # A search among many cuts about doubles what chance shows, and one among few adds little.
        ranges = len(starts) + 1
        inflation = 2 - ranges / len(tally.values) if starts else 1
        weights = self._weights(Shrinker.of(column, self.classes).counts(table, inflation))
        if starts:
            rates = table[:ranges, 1] / table[:ranges].sum(axis=1)
            weights[:ranges] = in_order_of(rates, weights[:ranges])
        return self._weighted(feature, replace(bins, cuts=bins.shown), table, weights, flags)

    def by_hand(self, column: Scored, bins: Bins, tally: Tally, places: Indices) -> Weighted:
        """`places` has the bin of each of the tally's values."""
        table = self._in_bins(tally, places, bins)
        weights = self._weights(Shrinker.of(column.counted, self.classes).counts(table))
        return self._weighted(column.counted.feature, bins, table, weights, column.score.flags)

    def _in_bins(self, tally: Tally, places: Indices, bins: Bins) -> Floats:
        table = self._empty(tally, bins.count)
        np.add.at(table, places, self._table(tally)[:-1])
        if special := tally.special:
            table[len(bins.cuts) + 1 + special.values] = self._table(special)[:-1]
        return table

    def _grouped(self, column: Counted, flags: list[str]) -> Weighted:
        feature, tally = column.feature, column.histogram or column.tally
        counts, values = self._table(tally), tally.values.tolist()
        is_judged = self._is_judged(tally) & (not column.identifier)
        [order] = is_judged.nonzero()
        # Each category is shrunk by itself, since a group gathers those that were lucky alike.
        shrunk, judged = np.zeros_like(counts), np.append(is_judged, True)
        shrunk[judged] = Shrinker.of(column, self.classes).counts(counts[judged])
        rates = counts[order, 1] / counts[order].sum(axis=1)
        order = order[np.argsort(rates.round(12), kind="stable")]
        groups = np.split(order, self._cuts(counts[order], RISING)) if len(order) else []
        members = [*groups, np.flatnonzero(~judged), np.array([-1])]
        table, expected = (np.array([t[k].sum(axis=0) for k in members]) for t in (counts, shrunk))
        table[-2] += tally.folded.class_counts(2)[self.classes]
        # A long group is named by its first values, so the largest come first.
        sizes = tally.sizes.round(_DECIMALS)
        largest_first = (sorted(group, key=lambda k: (-sizes[k], k)) for group in groups)
        named = tuple(tuple(storable(values[k]) for k in group) for group in largest_first)
        bins = Bins(feature.sql.type, groups=named)
        return self._weighted(feature, bins, table, self._weights(expected), flags)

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

    def _weights(self, table: Floats) -> Floats:
        return weights_of_evidence(table, self.totals)

    def _weighted(
        self, feature: Feature, bins: Bins, table: Floats, shrunk: Floats, flags: list[str]
    ) -> Weighted:
        weights = textbook_weights(table, feature.categorical)
        if self.adjust:
            weights = shrunk.clip(np.minimum(weights, 0), np.maximum(weights, 0))
            # The last digits depend on the order in which an engine adds, and only clutter the SQL.
            weights = weights.round(_DECIMALS) + 0.0
        return Weighted(
            **vars(Input.of(feature)),
            cuts=bins.cuts,
            groups=bins.groups or (),
            counts=[ClassRows(*counts) for counts in plain_counts(table)],
            weights=weights.tolist(),
            flags=flags,
        )
