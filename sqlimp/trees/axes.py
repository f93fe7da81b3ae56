"""What a tree may split each column on: its values or, in a large table, fixed bins."""

from dataclasses import dataclass, replace

import numpy as np

from sqlimp.common.schema import ColumnType, Number
from sqlimp.counting.histograms import first_key
from sqlimp.dataset.feature import Feature, Key
from sqlimp.sql.text import compose
from sqlimp.sql.values import comparable
from sqlimp.stats import cuts
from sqlimp.stats.arrays import Values
from sqlimp.stats.bins import Bins, short_cut
from sqlimp.stats.tally import Tally

BINS = 512
_FULLEST_BIN = 1 / 64
_EXACT_DIGITS = 15


@dataclass(frozen=True)
class Axis:
    """A position is an index into `tally.values`. One past the last stands for missing."""

    feature: Feature
    key: Key
    keys: Values  # what the key is at each position
    tally: Tally  # at the root

    def key_between(self, below: int, above: int) -> Number:
        low: Number = self.keys.item(below)
        return (
            low if isinstance(low, int) else short_cut(low, self.keys.item(above), ColumnType.REAL)
        )

    def threshold(self, below: int, above: int, at_a_value: bool) -> Number:
        """Between two positions: the midpoint or, as C4.5 has it, the last value up to there."""
        highs = self.tally.highs
        cut = short_cut(highs.item(below), self.tally.values.item(above), self.feature.sql.type)
        if not at_a_value:
            return cut
        value: Number = highs.item(below + int(np.sum(highs[below + 1 : above] <= cut)))
        # Not every engine reads a long numeral back as the same double.
        fits = isinstance(value, int) or (np.isfinite(value) and len(repr(value)) <= _EXACT_DIGITS)
        return value if fits else cut


def axis_of(feature: Feature, tally: Tally, large: bool) -> Axis:
    if feature.categorical or (tally.exact and tally.buckets is None):
        if feature.categorical or not large or len(tally.values) <= 2 * BINS:
            key = replace(feature.by_value(), sql=comparable(feature.sql).value)
            return Axis(feature, key, tally.values, tally)
    elif tally.buckets is not None and tally.buckets.min() >= 0:
        # Where the first grid fits the column, a coarser one is the cheapest key.
        for step in (8, 4, 2, 1):
            keys, firsts = np.unique(-(-tally.buckets // step), return_index=True)
            merged = tally.merged(firsts[1:].tolist())
            if merged.sizes.max() <= _FULLEST_BIN * merged.sizes.sum():
                return Axis(feature, replace(first_key(feature, step), extent=None), keys, merged)
    starts = sorted({*cuts.quantile_cuts(tally, BINS), *cuts.mdl_cuts(tally)[:BINS]})
    if tally.amounts:  # a thin tail may hold much of the variance
        squares = Tally.of_table(tally.amounts.table()[:, 1:])
        starts = sorted({*starts, *cuts.quantile_cuts(squares, BINS // 2)})
    bins = Bins.before(tally, starts, feature.sql.type)
    number = compose(feature.sql.dialect.bucket, x=replace(bins, cuts=bins.shown).sql(feature.sql))
    key = Key(feature.name, number, "whole")
    return Axis(feature, key, np.arange(len(starts) + 1), tally.merged(starts))
