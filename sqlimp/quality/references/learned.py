"""A table's own past as the reference: limits follow from how much its periods differ."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from sqlimp.common.schema import ColumnType, value_name
from sqlimp.common.text import plural
from sqlimp.quality.finding import Finding, needs
from sqlimp.quality.period import Period
from sqlimp.quality.placeholders import default_words
from sqlimp.quality.references.binned import Binned
from sqlimp.quality.references.calendar_parts import calendar_values
from sqlimp.quality.references.lumps import Lumps, without_lump
from sqlimp.quality.references.mix import Link, Mix
from sqlimp.quality.references.past import SPREADS, Past
from sqlimp.quality.references.shared_bins import SharedBins
from sqlimp.quality.references.shares import limit_if_rare
from sqlimp.quality.schema import KnownColumn, Schema
from sqlimp.quality.summary import Summary
from sqlimp.stats.arrays import Flags, Floats
from sqlimp.stats.drift import agreement
from sqlimp.stats.usual import Usual, as_share, median, spread_of, steady

FEWEST_ROWS = 20
# A new timetable or price list moves fewer rows than this.
LARGE_MOVE = 0.15
LEAST_RISE = 0.01
_LEAST_SHARE_SPREAD = 0.01
_KEY_REPEATS = 0.02
# A column moves on if this share of its periods have little in common with the one before.
_MOVES_ON_SHARE, _LITTLE_IN_COMMON = 0.1, 0.5
_FEWEST_TO_SEE_MOVES, _FEW = 3, 20  # periods, and the values of a column that needs none
_TIMES_AS_FAR = 10
_ONE_WAY = 0.2  # the share of its moves that a counter may make the other way
_TIMES_ITS_SWING = 3
_ROUNDING = 0.02  # of a period's range, by which rounded ends may overlap the next period's
_WANDERING = 0.5  # the spread from one mean to the next, over the spread within a period


class Learned:
    when = "usually"

    def __init__(
        self, column: KnownColumn, past: Past, schema: Schema, shared_bins: SharedBins, lumps: Lumps
    ) -> None:
        self.column, self.now, name = column, past.today.columns[column.name], column.name
        self.past, self.schema, self.shared_bins, self._lumps = past, schema, shared_bins, lumps
        self.summaries = self.of(past.periods)
        self._with_values = [each for each in self.summaries if each.known]
        self.past_with_values = past
        if past.older or len(self._with_values) < len(self.summaries):
            self.past_with_values = past.where(lambda period: period.columns[name].known > 0)
        self._past_and_today = [*self.past_with_values.periods, past.today]

    def beside(self, other: Summary) -> "Learned":
        """With other rows in place of today's."""
        today = Period(round(other.rows), {self.column.name: other}, number=self.past.today.number)
        past = replace(self.past, today=today)
        return Learned(self.column, past, self.schema, self.shared_bins, self._lumps)

    @cached_property
    def lump(self) -> float:
        """The share of today's rows that may be one large order, by what other columns show."""
        return self._lumps.size(self.past.today.number, apart_from=self.column.name)

    @property
    def large_arrival(self) -> float:
        return self._lumps.large_arrival(self.past.today.number, self.column.name)

    @cached_property
    def missing_shares(self) -> Floats:
        return np.array([each.missing_share for each in self.summaries])

    @property
    def large_missing_share(self) -> float:
        return float(np.sort(self.missing_shares)[int(0.9 * len(self.summaries))])

    def of(self, periods: Sequence[Period]) -> list[Summary]:
        name = self.column.name
        return [each.columns[name] for each in periods]

    def lacks_rows(self) -> Finding | None:
        """Why not even its missing values can be judged."""
        if not self.past.is_long_enough:
            return self.past.too_short()
        if self.now.rows < FEWEST_ROWS:
            return needs(f"{FEWEST_ROWS} rows", plural(self.now.rows, "row"))
        return None

    def lacks_values(self) -> Finding | None:
        """Why its values cannot be judged."""
        if self.now.known >= FEWEST_ROWS and self.past_with_values.is_long_enough:
            return None
        return self.lacks_rows() or needs(
            f"{FEWEST_ROWS} values a period", f"{self.now.known:,.0f}"
        )

    def most(self, share: Callable[[Summary], float], past: Past, rows: float) -> float:
        """The limit on a share of so many rows."""

        def shares(periods: list[Period]) -> Floats:
            return np.asarray(steady(np.fromiter(map(share, self.of(periods)), np.float64)))

        usual, _ = past.usual(shares, 0.5 / math.sqrt(rows))
        return float(max(as_share(usual.band(SPREADS)[1]), as_share(usual.high) + LEAST_RISE))

    def binned(self, periods: list[Period]) -> Binned:
        """In bins that are chosen for the last of them."""
        is_whole_past = periods == self._past_and_today
        return self._with_today if is_whole_past else self.shared_bins.binned(self.column, periods)

    @cached_property
    def _with_today(self) -> Binned:
        return self.shared_bins.binned(self.column, self._past_and_today)

    @cached_property
    def usual_shares(self) -> Usual:
        """Of each bin, on the scale of `steady`."""
        noise = max(0.5 / math.sqrt(self.now.known), _LEAST_SHARE_SPREAD)
        return self.past_with_values.usual(lambda p: self.binned(p).steadied, noise)[0]

    @cached_property
    def shares(self) -> Floats:
        """Today's, without the rows of any one large order."""
        now = self._with_today.shares[-1]
        if not self.lump:
            return np.asarray(now)
        usual = as_share(self.usual_shares.nearest(steady(now)))
        return np.where(self.are_suspect, now, without_lump(now, usual, self._felt_lump))

    @cached_property
    def nearest_shares(self) -> Floats:
        """The nearest to today's that would be no surprise."""
        return np.asarray(as_share(self.usual_shares.nearest(self.steadied)))

    @property
    def steadied(self) -> Floats:
        """Today's `shares`, on the scale of `steady`."""
        return np.asarray(steady(self.shares) if self.lump else self._with_today.steadied[-1])

    @property
    def _felt_lump(self) -> float:
        """A column whose shares have always been steady is one that large orders do not move."""
        past = self._with_today.shares[:-1]
        swings = np.sort(abs(past - median(past)).max(axis=1))
        return min(self.lump, _TIMES_ITS_SWING * float(swings[int(0.9 * len(swings))]))

    @cached_property
    def are_suspect(self) -> Flags:
        """The bins that no large order explains: far numbers, and words such as 'unknown'."""
        bins = self._with_today.bins
        if bins.groups is None:
            are_far = np.zeros(bins.count, np.bool_)
            are_far[0] = are_far[len(bins.cuts)] = bins.bounded
            return are_far
        words = default_words(self.schema.salt)
        return np.array([value in words for (value,) in bins.groups] + [False])

    def limit_if_rare(self, place: int) -> float:
        """On that bin's share."""
        binned = self._with_today
        return limit_if_rare(binned.shares[:-1, place], binned.known[:-1], self.now.known)

    @cached_property
    def mix(self) -> Mix:
        """The usual shares stand for as many rows as today has."""
        missing = median(self.missing_shares)
        before = np.append(as_share(self.usual_shares.centre) * (1 - missing), missing)
        after = self._with_today.counts[-1].sum(axis=1)
        return Mix(self._with_today.bins, before * self.now.rows, after)

    @cached_property
    def link(self) -> Link:
        def links(periods: list[Period]) -> Floats:
            return agreement(self.binned(periods).pairings)

        noise = 1 / math.sqrt(self.now.labelled)
        usual, now = self.past_with_values.usual(links, noise)
        return Link(float(usual.centre), float(now), noise, float(usual.band(SPREADS * 2 / 3)[0]))

    @cached_property
    def seldom_repeats(self) -> bool:
        past = self._with_values
        seldom = [
            each for each in past if each.repeats is not None and each.repeats <= _KEY_REPEATS
        ]
        return 2 * len(seldom) > len(past)

    @cached_property
    def is_key(self) -> bool:
        """Whole numbers that seldom repeat, but come in no order, may also be amounts."""
        return self.seldom_repeats and (self.column.categorical or self._is_counter)

    @property
    def _is_private_number(self) -> bool:
        """Nothing is kept of its values."""
        return self.column.is_private and not self.column.categorical

    @property
    def _is_counter(self) -> bool:
        return "identifier" in self.column.flags if self._is_private_number else self._moves_on

    @cached_property
    def has_usual_mix(self) -> bool:
        """It has none if new values are the rule."""
        if self.column.is_temporal or self._is_private_number:
            return False
        if self.lacks_values():
            return True
        return not (self.is_key or self._follows_calendar() or self._moves_on or self._counts_up())

    def keeps_its_values(self, periods: list[Period]) -> bool:
        """Whether a few periods, which are too few to learn from, show a mix that should stay."""
        if self.column.is_temporal or self.column.is_private:
            return False
        summaries = self.of(periods)
        if not any(each.varies for each in summaries):  # it may be a part of the date
            return False
        if len(periods) >= _FEWEST_TO_SEE_MOVES:
            return not self._moves_on_in(periods)
        if self.column.categorical:  # many values may be order numbers
            return all(sum(s.shares.values()) > 0.99 and len(s.shares) <= _FEW for s in summaries)
        return not _carries_on(summaries[-1], self.now)

    def wanders(self) -> bool:
        """Whether the mean always roams, as a temperature's does, and has gone no further today."""
        with_numbers = [each for each in self._with_values if len(each.lows)]
        if not (with_numbers and len(self.now.lows)):
            return False
        means, deviations = np.array([each.mean_and_deviation for each in with_numbers]).T
        step = spread_of(np.diff(means, prepend=means[0])) / math.sqrt(2)
        if step <= _WANDERING * median(deviations):
            return False
        usual = Usual.of(means, step)
        return bool(abs(usual.surprise(self.now.mean_and_deviation[0])) <= SPREADS)

    def _follows_calendar(self) -> bool:
        """A year or a month changes too seldom for that to be learned, so it must be recognised."""
        parts = self._calendar_parts(self.past.today)
        return bool(parts and parts & self._calendar_parts(self.past_with_values.periods[-1]))

    def _calendar_parts(self, period: Period) -> set[int]:
        """The ways of writing a part of a date that fit the period's values."""
        shares = period.columns[self.column.name].shares
        if len(shares) > 3 or sum(shares.values()) < 0.99:
            return set()
        names = {value_name(value, ColumnType.REAL) for value in shares}
        salt = self.schema.salt if self.column.categorical else None
        parts = enumerate(calendar_values(self.past.every, period.number, salt))
        return {k for k, values in parts if names <= values}

    @cached_property
    def _moves_on(self) -> bool:
        """As a day of the month or a counter does."""
        past = self.past_with_values
        return self._moves_on_in(max(past.periods, past.older, key=len))

    def _moves_on_in(self, periods: list[Period]) -> bool:
        if self.column.categorical:
            roots = np.sqrt(self.binned(periods).shares)
            apart = (roots[1:] * roots[:-1]).sum(axis=1) < _LITTLE_IN_COMMON
        else:
            ends = [*filter(None, [each.ends for each in self.of(periods)])]
            if len(ends) < 2:  # the others have only words
                return False
            least, greatest = zip(*ends, strict=True)
            if max(least) < min(greatest) - _ROUNDING * (max(greatest) - min(least)):
                return False  # they all overlap, as those of most numbers do
            lows, highs = np.array(least), np.array(greatest)
            slack = _ROUNDING * (highs - lows)[:-1]
            apart = (lows[1:] >= highs[:-1] - slack) | (highs[1:] <= lows[:-1] + slack)
            apart &= (lows[1:] != lows[:-1]) | (highs[1:] != highs[:-1])
            rises = (np.diff(lows) > 0)[apart]
            if (lows < highs).mean() > 0.5 and _ONE_WAY < rises.sum() / max(
                len(rises), 1
            ) < 1 - _ONE_WAY:
                return False  # it goes up and down, as air pressure does
        return bool(np.count_nonzero(apart) > _MOVES_ON_SHARE * len(apart))

    def _counts_up(self) -> bool:
        """Whether it takes a few equal steps, as the weeks since a launch do."""
        if self.column.categorical:
            return False
        typical = (each.typical or 0 for each in (*self._with_values, self.now))
        steps = (after - before for before, after in pairwise(typical) if after != before)
        first, second = next(steps, None), next(steps, None)
        return second is not None and first == second and all(step == first for step in steps)


def _carries_on(before: Summary, now: Summary) -> bool:
    """As a counter does: from where it had got to, and over a range of like size."""
    if not len(now.lows):
        return False
    reach = before.highs[-1] + _TIMES_AS_FAR * (before.highs[-1] - before.lows[0])
    return bool(before.highs[-1] <= now.lows[0] and now.highs[-1] <= reach)
