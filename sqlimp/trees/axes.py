"""What a tree may split each column on: its values or, in a large table, fixed bins."""

from dataclasses import dataclass, replace

import numpy as np

from sqlimp.common.schema import ColumnType, Number, Value
from sqlimp.counting.columns import Counted
from sqlimp.counting.histograms import first_key
from sqlimp.dataset.feature import Feature, Key
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import comparable
from sqlimp.stats import cuts
from sqlimp.stats.arrays import Values
from sqlimp.stats.bins import Bins, short_cut
from sqlimp.stats.sample import as_sample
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
    # A number with special values has two axes. On one they count as missing. On the other they
    # are categories, beside one more for all the ordinary values.
    special: tuple[Value, ...] = ()
    has_missing: bool = True
    worth: float = 1  # of a row as evidence, which sample weights and groups of rows lower
    is_grouped: bool = False  # its rows are alike within an entity or a period

    @property
    def name(self) -> str:
        """Each axis has its own, since no column's name has a NUL in it."""
        is_second = self.special and self.feature.categorical
        return f"{self.feature.name}\0special" if is_second else self.feature.name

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


def axes_of(column: Counted, large: bool) -> list[Axis]:
    effect = column.effect.at_worst
    worth = as_sample(column.tally, effect).counts.total / column.tally.total
    axes = _axes_of(column.feature, column.histogram or column.tally, large)
    return [replace(axis, worth=worth, is_grouped=effect > 1) for axis in axes]


def _axes_of(feature: Feature, tally: Tally, large: bool) -> list[Axis]:
    if not (special := feature.special):
        return [_axis_of(feature, tally, large)]
    sql, rows = feature.sql, np.zeros((len(special) + 2, tally.classes))
    if tally.special:
        rows[tally.special.values] = tally.special.table()[:-1]
    rows[-2:] = tally.cells_in_order().class_counts(tally.classes), tally.missing

    plain = replace(feature, sql=replace(sql, words=()), codes=())
    outside = replace(tally, special=None, missing=rows.sum(axis=0) - rows[-2])
    numbers = _axis_of(plain, outside, large)
    if feature.codes:
        template = "CASE WHEN {is_ordinary} THEN {x} END"
        x = compose(template, is_ordinary=plain.sql.among(feature.codes, True), x=numbers.key.sql)
        numbers = replace(numbers, key=replace(numbers.key, sql=x))
    kinds = Bins(sql.type, special=special).case(
        sql, [*map(Sql, [len(special), *range(len(special)), "NULL"])]
    )
    by_kind, key = Tally.of_table(rows), Key(feature.name, kinds, "whole")
    return [
        replace(numbers, special=special, has_missing=bool(tally.missing.any())),
        Axis(replace(plain, categorical=True), key, by_kind.values, by_kind, special),
    ]


def _axis_of(feature: Feature, tally: Tally, large: bool) -> Axis:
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
    starts = sorted({*cuts.quantile_cuts([tally], BINS)[0], *cuts.mdl_cuts([tally])[0][:BINS]})
    if tally.amounts:  # a thin tail may hold much of the variance
        squares = Tally.of_table(tally.amounts.table()[:, 1:])
        starts = sorted({*starts, *cuts.quantile_cuts([squares], BINS // 2)[0]})
    bins = Bins.before(tally, starts, feature.sql.type)
    number = compose(feature.sql.dialect.bucket, x=replace(bins, cuts=bins.shown).sql(feature.sql))
    key = Key(feature.name, number, "whole")
    return Axis(feature, key, np.arange(len(starts) + 1), tally.merged(starts))
