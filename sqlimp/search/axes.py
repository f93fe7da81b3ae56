"""A column as a row of positions, of which a condition takes some."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sqlimp.common.personal import is_personal
from sqlimp.common.schema import TEMPORAL, Number, T, Value
from sqlimp.counting.columns import Counted
from sqlimp.dataset.feature import Feature, Key
from sqlimp.search.chance import of_column, of_members
from sqlimp.search.edges import cuts_in_gaps, round_cuts
from sqlimp.search.moments import Moments, moments_by_value
from sqlimp.sql.conditions import Categories, ColumnTest, IsIn, IsKnown, IsMissing, Range
from sqlimp.sql.dialect import is_writable
from sqlimp.sql.text import compose
from sqlimp.sql.values import comparable
from sqlimp.stats.arrays import Flags, Indices, Values, total_by
from sqlimp.stats.bins import Bins
from sqlimp.stats.design import NO_CORRECTION, Correction
from sqlimp.stats.tally import Tally

MOST_LISTED = 8  # values in one condition
MOST_NAMED = 120
_FEW_VALUES = 40  # up to here, a number has a position for each value
_COARSE_STEPS = 24
_MOST_SHARP_CUTS = 20


@dataclass(frozen=True, eq=False)
class Axis:
    """Its ranges come first, in order. Then come single values, the `rest`, and the missing rows.

    Only what has rows has a position.
    """

    feature: Feature
    cuts: tuple[Number, ...] = ()  # between the ranges
    is_coarse: tuple[bool, ...] = ()  # for each cut; the others are tried only near a find
    numbers: tuple[Number, ...] = ()  # where each range has just one
    ranges: int = 0
    named: tuple[Value, ...] = ()  # categories, or a number's words and codes
    rest: Value | None = None  # one of the categories that are too small, or unfit, to be named
    passed_over: int = 0  # categories that the outcome kept from being named: chance had them too
    has_missing: bool = False
    place: int = 0  # among the table's columns
    correction: Correction = NO_CORRECTION  # where rows come in groups

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def size(self) -> int:
        return self.ranges + len(self.named) + (self.rest is not None) + self.has_missing

    @cached_property
    def coarse_starts(self) -> Flags:
        """For each position, whether it stays apart from the one before in every count."""
        starts = np.ones(self.size, np.bool_)
        starts[1 : self.ranges] = self.is_coarse
        return starts

    def key(self, starts: Indices) -> Key:
        """It tells apart at least the stretches that begin at these positions."""
        feature, sql = self.feature, comparable(self.feature.sql)
        if self._is_binned:
            cuts = tuple(self.cuts[k - 1] for k in starts if 0 < k < self.ranges)
            key = feature.by_bin(Bins(sql.type, cuts, special=self.named))
            return replace(key, most_values=len(starts))
        key = replace(feature.by_value(), most_values=self.size)
        if self.rest is None:
            return key
        template = "CASE WHEN {is_named} THEN {x} WHEN {known} THEN {rest} END"
        is_named, rest = sql.among(self.named), sql.dialect.literal(self.rest)
        x = compose(template, is_named=is_named, x=sql.value, known=sql.known, rest=rest)
        return replace(key, sql=x)

    def stretches_of(self, values: Values, starts: Indices) -> Indices:
        """For each of the key's values, and last for missing. It is -1 for one that is new."""
        if self._is_binned:
            return np.append(values, len(starts) - 1 if self.has_missing else -1).astype(np.intp)
        stand_ins: dict[Value, Value] = {**self.feature.sql.stand_ins}  # type: ignore[dict-item]
        listed = [*self.numbers, *(stand_ins.get(each, each) for each in self.named), self.rest]
        position = {value: k for k, value in enumerate(listed)}
        found = [position.get(value, -1) for value in values.tolist()]
        found.append(self.size - 1 if self.has_missing else -1)
        return starts.searchsorted(found, "right") - 1

    @property
    def _is_binned(self) -> bool:
        return bool(self.ranges and not self.numbers)

    def test(self, taken: Flags) -> ColumnTest:
        """The condition that takes these positions."""
        with_missing = self.has_missing and bool(taken[-1])
        known = taken[: self.size - self.has_missing]
        if known.min() == known.max():
            return IsMissing(self.name) if with_missing else IsKnown(self.name)
        flags = known[self.ranges :].tolist()
        inside = tuple(value for value, flag in zip(self.named, flags, strict=False) if flag)
        outside = tuple(value for value in self.named if value not in inside)
        column_type, span = self.feature.sql.type, np.flatnonzero(known[: self.ranges]).tolist()
        if span and len(span) < self.ranges:
            values = self._range(span[0], span[-1] + 1)
            within = tuple(code for code in outside if _holds(values, code))
            beyond = tuple(each for each in inside if not _holds(values, each))
            return IsIn(self.name, values, with_missing, beyond, within)
        negated = self._is_told_by_the_others(known, len(inside), len(outside))
        listed = Categories(column_type, outside if negated else inside, negated)
        return IsIn(self.name, listed, with_missing)

    def _is_told_by_the_others(self, known: Flags, inside: int, outside: int) -> bool:
        """It must be where it takes what has no name, and else it is where that is shorter."""
        if self.ranges or self.rest is not None:
            return bool(known[: self.ranges].any() or (self.rest is not None and known[-1]))
        return inside > max(outside, 2)

    def _range(self, start: int, stop: int) -> Range:
        column_type = self.feature.sql.type
        is_first, is_last = start == 0, stop == self.ranges
        if self.numbers and all(_is_short(each) for each in self.numbers):
            low, high = self.numbers[start], self.numbers[stop - 1]
            if low == high:
                return Range.closed(column_type, low, high)
            return Range.closed(column_type, None if is_first else low, None if is_last else high)
        below = None if is_first else self.cuts[start - 1]
        last = None if is_last else self.cuts[stop - 1]
        if self.feature.sql.wire_type == "real":
            return Range(column_type, below, last)
        first = None if below is None else below + 1
        if last is not None and (is_first or column_type in TEMPORAL - {T.DATE}):
            return Range(column_type, first, last + 1, includes_low=True, includes_high=False)
        return Range.closed(column_type, first, last)


def _is_short(number: Number) -> bool:
    """Not every engine reads a long numeral back as the same double."""
    return isinstance(number, int) or (abs(number) < 1e15 and float(f"{number:.7g}") == number)


def _holds(values: Range, special: Value) -> bool:
    if isinstance(special, str):
        return False
    low, high = values.low, values.high
    is_above = low is None or special > low or (special == low and values.includes_low)
    return is_above and (
        high is None or special < high or (special == high and values.includes_high)
    )


def axis_of(column: Counted, place: int, steps: int, by_outcome: bool) -> tuple[Axis, Moments]:
    """With the moments of each position. They are rough where a cut parts a bucket of a grid."""
    feature, tally = column.feature, column.histogram or column.tally
    if feature.categorical:
        axis, places = _of_categories(feature, tally, by_outcome)
    else:
        sharp = column.bins.cuts if column.bins else ()
        axis, places = _of_numbers(feature, tally, steps, sharp[:_MOST_SHARP_CUTS])
    axis = replace(axis, has_missing=bool(tally.missing.any()), place=place)
    places = np.append(places, [axis.size - 1, len(axis.named)]).clip(0, max(axis.size - 1, 0))
    sums = [total_by(places, each, axis.size) for each in moments_by_value(tally).sums]
    moments = Moments(np.array(sums))
    correction = of_members(moments) if column.is_entity else of_column(column.effect)
    return replace(axis, correction=correction), moments


def _of_categories(feature: Feature, tally: Tally, by_outcome: bool) -> tuple[Axis, Indices]:
    values = tally.values.tolist()
    sizes = tally.table()[:-1, 1] if by_outcome else tally.sizes
    largest = np.argsort(-sizes.round(6), kind="stable")[:MOST_NAMED].tolist()
    kept = sorted(k for k in largest if is_writable(values[k]) and not is_personal(str(values[k])))
    places = np.full(len(values), len(kept))
    places[kept] = range(len(kept))
    named = tuple(values[k] for k in kept)
    if len(kept) == len(values) and not len(tally.folded.n):
        return Axis(feature, named=named), places
    passed_over = len(values) - len(kept) if by_outcome else 0
    return Axis(feature, named=named, rest=_unlike(named, feature), passed_over=passed_over), places


def _unlike(named: Sequence[Value], feature: Feature) -> Value:
    others = range(len(named) + 1)
    is_text = feature.sql.wire_type == "text"
    return next(each for each in (map(str, others) if is_text else others) if each not in named)


def _of_numbers(
    feature: Feature, tally: Tally, steps: int, sharp: Sequence[Number]
) -> tuple[Axis, Indices]:
    column_type = feature.sql.type
    special = tuple(feature.special[k] for k in tally.special.values) if tally.special else ()
    if not len(tally.values):
        return Axis(feature, named=special), np.arange(len(special))
    numbers: tuple[Number, ...] = ()
    if tally.exact and len(tally.values) <= _FEW_VALUES:
        numbers = tuple(tally.values.tolist())
        cuts = coarse = cuts_in_gaps(tally, column_type, numbers[:-1])
    else:
        coarse = round_cuts(tally, column_type, _COARSE_STEPS)
        fine = [*round_cuts(tally, column_type, steps), *cuts_in_gaps(tally, column_type, sharp)]
        # Of two cuts in one gap between values, the coarse one stays.
        by_gap = {int(tally.values.searchsorted(cut, "right")): cut for cut in [*fine, *coarse]}
        cuts = sorted(by_gap.values())
    is_coarse = tuple(cut in coarse for cut in cuts)
    axis = Axis(feature, tuple(cuts), is_coarse, numbers, len(cuts) + 1, special)
    places = np.searchsorted(np.array(cuts, tally.values.dtype), tally.values)
    return axis, np.append(places, axis.ranges + np.arange(len(special)))
