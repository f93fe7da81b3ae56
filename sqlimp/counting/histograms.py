"""Ordered class counts of numeric columns: per value where that is cheap, otherwise on a grid.

A grid has even buckets between the column's bounds, so its edges depend on the data alone. Each
bucket reports its own least and greatest value, so cuts fall between real values. Buckets that are
too coarse are divided in further passes, which an ordinary column does not need.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import TEMPORAL, Number
from sqlimp.counting.answers import CHANGED
from sqlimp.counting.core import count_parts
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Extent, Feature, Key
from sqlimp.dataset.survey import EXACT_LIMIT
from sqlimp.dataset.target import Target
from sqlimp.sql.grids import Span, bucket_number, with_infinities
from sqlimp.sql.text import Sql, case
from sqlimp.sql.values import ColumnSql
from sqlimp.stats.arrays import Flags
from sqlimp.stats.codes import could_be_code
from sqlimp.stats.cuts import mdl_cuts, merge_losses
from sqlimp.stats.sample import as_sample
from sqlimp.stats.significance import most_bits_by_chance
from sqlimp.stats.tally import Tally

BUCKETS = 4096
_STEP_IN_MANY_PARTS, _SHORT_RANGE = 16, 10 * BUCKETS
_HEAVY_SHARE, _HEAVY_IN_MANY_PARTS = 1 / 128, 1 / 40
_SHARP_BITS = 2e-5
_ORDERS_OF_MAGNITUDE = 1000
_MOST_PASSES = 5
_MOST_SPANS = 256
# Each cut loses a few bits by lying on a grid, which shows where there are few rows to a cut.
_FEWEST_ROWS_PER_CUT = 8000
# So few buckets may be as few values, which decides whether a target is cut into quantiles.
_FEW_BUCKETS = 20


class Onlooker(Protocol):
    """Sees each tally of the first pass, and has some more columns counted in it."""

    unscored: Sequence[Feature]

    def see(self, feature: Feature, tally: Tally) -> None: ...


@dataclass(frozen=True)
class FollowUp:
    """Keys that the first pass gives rise to. They join the second pass, but never cause one."""

    key_for: Callable[[Feature, Tally], Key | None]
    waiting: list[Key] = field(default_factory=list)
    tallies: dict[str, Tally] = field(default_factory=dict)  # by column
    onlooker: Onlooker | None = None

    def consider(self, feature: Feature, tally: Tally) -> None:
        if self.onlooker:
            self.onlooker.see(feature, tally)
        if key := self.key_for(feature, tally):
            self.waiting.append(key)


class Distribution(NamedTuple):
    feature: Feature
    parts: dict[int, Tally]  # on a grid that they share


def distributions(
    dataset: Dataset,
    features: Sequence[Feature],
    target: Target | None,
    part: Sql | None = None,
    fold_below: int = 0,
    per_value: bool = False,
    follow_up: FollowUp | None = None,
    has_many_parts: bool = False,
) -> Iterator[Distribution]:
    """Each feature's tally in each part, as soon as it is final. With no `part`, that is 0."""
    keys = [
        feature.by_value(fold_below)
        if feature.categorical or per_value
        else first_key(feature, _step(feature, has_many_parts))
        for feature in features
    ]
    onlooker = follow_up.onlooker if follow_up else None
    unscored = onlooker.unscored if onlooker else ()
    keys += [
        each.by_value(fold_below) if each.categorical else first_key(each) for each in unscored
    ]
    coarse = []
    for position, parts in count_parts(dataset, keys, target, part, None, has_many_parts):
        if onlooker and position >= len(features):
            onlooker.see(unscored[position - len(features)], parts[0])
            continue
        found = Distribution(features[position], parts)
        if follow_up:
            follow_up.consider(found.feature, parts[0])
        if unfinished := _Coarse.of(found, has_many_parts):
            coarse.append(unfinished)
        else:
            yield found
    yield from _further_passes(dataset, coarse, target, part, follow_up, has_many_parts)


def _step(feature: Feature, has_many_parts: bool) -> int:
    """Many parts get a coarser grid, since each has its own count of every bucket."""
    if not (has_many_parts and (bounds := feature.bounds)):
        return 1
    if feature.sql.type in TEMPORAL:  # a period has only a few of its buckets
        return 1
    # The full grid tells these apart, where a coarser one would need further passes.
    are_whole = not (bounds.low % 1 or bounds.high % 1)
    return 1 if are_whole and bounds.high - bounds.low <= _SHORT_RANGE else _STEP_IN_MANY_PARTS


def _further_passes(
    dataset: Dataset,
    coarse: list["_Coarse"],
    target: Target | None,
    part: Sql | None,
    follow_up: FollowUp | None,
    has_many_parts: bool,
) -> Iterator[Distribution]:
    for number in range(2, _MOST_PASSES + 1):
        if not coarse:
            return
        keys = [
            each.finer_key(2 * BUCKETS // _step(each.feature, has_many_parts), stubborn=number > 2)
            for each in coarse
        ]
        if follow_up and number == 2:
            keys += follow_up.waiting
        counted, coarse = coarse, []
        for position, parts in count_parts(dataset, keys, target, part):
            if follow_up and position >= len(counted):
                follow_up.tallies[keys[position].column] = parts[0]
                continue
            found = counted[position].refined(parts)
            if number < _MOST_PASSES and (unfinished := _Coarse.of(found, has_many_parts)):
                coarse.append(unfinished)
            else:
                yield found


@dataclass(frozen=True)
class _Coarse:
    """A distribution with buckets that must be divided."""

    feature: Feature
    parts: dict[int, Tally]
    whole: Tally
    divide: Flags  # which buckets of the whole

    @classmethod
    def of(cls, found: Distribution, has_many_parts: bool) -> "_Coarse | None":
        """None if it is fine enough."""
        if all(tally.exact for tally in found.parts.values()):
            return None
        whole = Tally.sum([*found.parts.values()])
        heavy = _HEAVY_IN_MANY_PARTS if _step(found.feature, has_many_parts) > 1 else _HEAVY_SHARE
        divide = _too_coarse(as_sample(whole).counts, heavy)
        return cls(found.feature, found.parts, whole, divide) if divide.any() else None

    def finer_key(self, buckets: int, stubborn: bool) -> Key:
        """A grid over each run of neighbouring buckets that must be divided."""
        edges = np.flatnonzero(np.diff(self.divide, prepend=False, append=False))
        lows, highs = self.whole.values.tolist(), self.whole.highs.tolist()
        runs = zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True)
        each = max(buckets // int(self.divide.sum()), 2)
        spans = [
            _span(lows[first], highs[last - 1], each * (last - first), stubborn)
            for first, last in runs
        ]
        number = partial(bucket_number, spans=spans, covers_all=False)
        return _by_bucket(self.feature, number, buckets)

    def refined(self, fine: dict[int, Tally]) -> Distribution:
        if fine.keys() != self.parts.keys():
            raise SqlimpError(CHANGED)
        parts = {
            part: _spliced(own, self.divide[self.whole.highs.searchsorted(own.values)], fine[part])
            for part, own in self.parts.items()
        }
        return Distribution(self.feature, parts)


def first_key(feature: Feature, step: int = 1) -> Key:
    """A `step` that is a power of two puts exactly that many buckets into one."""
    by_value, bounds = feature.by_value(), feature.bounds
    if bounds is None or (by_value.most_values or math.inf) <= EXACT_LIMIT + 1:
        return by_value
    span = _span(bounds.low, bounds.high, BUCKETS, stubborn=False)

    def number(sql: ColumnSql) -> Sql:
        finite = bucket_number(sql, [span], covers_all=not bounds.infinite, step=step)
        return with_infinities(finite, sql) if bounds.infinite else finite

    return _by_bucket(feature, number, BUCKETS)


def _by_bucket(feature: Feature, number: Callable[[ColumnSql], Sql], buckets: int) -> Key:
    sql = feature.sql
    value = sql.counted(sql.value) if sql.words else sql.raw
    extent = Extent(value, sql.wire_type, None if feature.special else number)
    # Each special value has a bucket to itself, below those of the infinities.
    arms = [(sql.among([value]), Sql(-3 - k)) for k, value in enumerate(feature.special)]
    return Key(
        feature.name, case(arms, number(sql)), "whole", extent, 0, buckets, feature.special_by_key
    )


def _span(low: Number, high: Number, buckets: int, stubborn: bool) -> Span:
    """Logarithmic over many orders of magnitude, which around zero only a failed pass reveals."""
    if low > 0 or high < 0:
        near, far = sorted((abs(low), abs(high)))
        logarithmic = far > _ORDERS_OF_MAGNITUDE * near
    else:
        logarithmic = stubborn or math.isinf(high - low)
    return Span(low, high, buckets, logarithmic)


def _too_coarse(tally: Tally, heavy_share: float) -> Flags:
    """The buckets with several values that hold many rows or sit at a sharp change of class.

    A change is sharp if merging the bucket with its neighbours loses clearly more than chance does.
    """
    sizes = tally.sizes
    several: Flags = np.asarray(tally.values != tally.highs, np.bool_)
    if len(sizes) <= _FEW_BUCKETS:
        return several
    rows = float(sizes.sum())
    losses = np.where(several, merge_losses(tally), 0)
    sharp = losses > _SHARP_BITS * rows + most_bits_by_chance(3, tally.classes)
    if sharp.sum() > _MOST_SPANS:
        sharp &= losses.round(6) > np.sort(losses.round(6))[-_MOST_SPANS]
    sharp |= _near_close_cuts(tally) & (sizes > rows / (2 * BUCKETS))
    return np.asarray(several & (sharp | (sizes > heavy_share * rows) | _may_hide_codes(tally)))


def _may_hide_codes(tally: Tally) -> Flags:
    """The buckets beside an outermost code, such as -9 or 999999, where -8 or 999998 would lie."""
    found = np.zeros(len(tally.values), np.bool_)
    lowest, highest = float(tally.values[0]), float(tally.highs[-1])
    if lowest < 0 <= tally.highs[1] and could_be_code(lowest):
        found[1] = tally.values[1] < 0 and could_be_code(float(tally.values[1]))
    found[-1] = could_be_code(highest) and could_be_code(float(tally.values[-1]))
    return found


def _near_close_cuts(tally: Tally) -> Flags:
    """The buckets around the cuts, if there are so many that their exact places add up."""
    near, rows = np.zeros(len(tally.values), np.bool_), tally.n.sum()
    if rows < _FEWEST_ROWS_PER_CUT * _MOST_SPANS:
        [cuts] = mdl_cuts([tally])
        if rows < _FEWEST_ROWS_PER_CUT * len(cuts):
            near[np.add.outer(cuts[:_MOST_SPANS], [-2, -1, 0, 1]).clip(0, len(near) - 1)] = True
    return near


def _spliced(coarse: Tally, divided: Flags, fine: Tally) -> Tally:
    """`coarse`, with `fine` in place of the buckets that were divided."""
    kept = ~divided
    values = np.concatenate([coarse.values[kept], fine.values])
    highs = np.concatenate([coarse.highs[kept], fine.highs])
    order = np.argsort(values)
    own = kept[coarse.index]
    index = np.concatenate([(kept.cumsum() - 1)[coarse.index[own]], fine.index + kept.sum()])
    label = np.concatenate([coarse.label[own], fine.label])
    index, n = np.argsort(order)[index], np.concatenate([coarse.n[own], fine.n])
    spliced = Tally.of(values[order], highs[order], index, label, n, coarse.missing)
    squares = coarse.squares and fine.squares and _spliced(coarse.squares, divided, fine.squares)
    amounts = None
    if coarse.amounts and fine.amounts:
        named = np.concatenate([coarse.amounts.named[kept], fine.amounts.named])
        amounts = replace(coarse.amounts, named=named[order])
    return replace(spliced, special=coarse.special, squares=squares, amounts=amounts)
