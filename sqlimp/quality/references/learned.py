"""A table's own past as the reference: limits follow from how much its periods differ."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sqlimp.common.schema import ColumnType, value_name
from sqlimp.common.text import plural
from sqlimp.quality.finding import Finding, needs
from sqlimp.quality.periods import Every, Period
from sqlimp.quality.references.calendar_parts import calendar_values
from sqlimp.quality.references.mix import Link, Mix
from sqlimp.quality.references.past import SPREADS, Past
from sqlimp.quality.references.shared_bins import SharedBins
from sqlimp.quality.schema import KnownColumn, Schema, disguised
from sqlimp.quality.summary import MISSING, Summary
from sqlimp.stats.arrays import Floats
from sqlimp.stats.bins import Bins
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
_ROUNDING = 0.02  # of a period's range, by which rounded ends may overlap the next period's
_WANDERING = 0.5  # the spread from one mean to the next, over the spread within a period


class Binned(NamedTuple):
    bins: Bins
    counts: Floats  # by period, bin and class, with the missing and the unlabelled
    known: Floats  # by period and bin
    shares: Floats  # of those


class Learned:
    when = "usually"

    def __init__(
        self,
        column: KnownColumn,
        today: Period,
        earlier: Sequence[Period],
        every: Every,
        schema: Schema,
        shared_bins: SharedBins,
    ) -> None:
        self.column, self.now, name = column, today.columns[column.name], column.name
        self._schema, self._shared_bins = schema, shared_bins
        self._binned: dict[tuple[Period, ...], Binned] = {}

        def has_rows(period: Period) -> bool:
            return name in period.columns and period.columns[name].rows >= FEWEST_ROWS

        self.past = Past.of(name, today, earlier, every, has_rows)
        self.past_with_values = self.past.where(lambda period: period.columns[name].known > 0)
        self.summaries = self.of(self.past.periods)
        self._with_values = self.of(self.past_with_values.periods)

    def beside(self, other: Summary) -> "Learned":
        """With other rows in place of today's."""
        past = self.past
        today = Period(round(other.rows), {self.column.name: other}, number=past.today.number)
        earlier = past.older + past.periods
        return Learned(self.column, today, earlier, past.every, self._schema, self._shared_bins)

    def of(self, periods: Sequence[Period]) -> list[Summary]:
        return [each.columns[self.column.name] for each in periods]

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
            return steady(np.array([[share(each)] for each in self.of(periods)]))

        usual, _ = past.usual(shares, 0.5 / math.sqrt(rows))
        highest, limit = as_share(usual.high).item(), as_share(usual.band(SPREADS)[1]).item()
        return max(limit, highest + LEAST_RISE)

    def binned(self, periods: list[Period]) -> Binned:
        """In bins that are chosen for the last of them."""
        if (key := tuple(periods)) not in self._binned:
            bins = self._shared_bins.chosen(self.column, periods)
            counts = self._shared_bins.stacked(self.of(periods), bins, len(self._schema.classes))
            known = counts[:, :MISSING].sum(axis=2)
            self._binned[key] = Binned(bins, counts, known, known / known.sum(axis=1)[:, None])
        return self._binned[key]

    @cached_property
    def _with_today(self) -> Binned:
        return self.binned([*self.past_with_values.periods, self.past.today])

    @cached_property
    def usual_shares(self) -> Usual:
        """Of each bin, on the scale of `steady`."""
        noise = max(0.5 / math.sqrt(self.now.known), _LEAST_SHARE_SPREAD)
        return self.past_with_values.usual(lambda p: steady(self.binned(p).shares), noise)[0]

    @cached_property
    def mix(self) -> Mix:
        """The usual shares stand for as many rows as today has."""
        missing = median(np.array([each.missing_share for each in self.summaries]))
        before = np.append(as_share(self.usual_shares.centre) * (1 - missing), missing)
        after = self._with_today.counts[-1].sum(axis=1)
        return Mix(self._with_today.bins, before * self.now.rows, after)

    @cached_property
    def link(self) -> Link:
        def links(periods: list[Period]) -> Floats:
            return agreement(self.binned(periods).counts[:, :, 1:])[:, None]

        noise = 1 / math.sqrt(self.now.class_counts.sum())
        usual, [now] = self.past_with_values.usual(links, noise)
        return Link(usual.centre.item(), float(now), noise, usual.band(SPREADS * 2 / 3)[0].item())

    @cached_property
    def seldom_repeats(self) -> bool:
        repeats = [each.repeats for each in self._with_values]
        return 2 * sum(each is not None and each <= _KEY_REPEATS for each in repeats) > len(repeats)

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

    def wanders(self) -> bool:
        """Whether the mean always roams, as a temperature's does, and has gone no further today."""
        with_numbers = [each for each in self._with_values if len(each.lows)]
        if not (with_numbers and len(self.now.lows)):
            return False
        means, deviations = np.array([each.mean_and_deviation for each in with_numbers]).T
        step = spread_of(np.diff(means, prepend=means[0])) / math.sqrt(2)
        if step <= _WANDERING * median(deviations):
            return False
        usual = Usual.of(means[:, None], np.zeros(len(means), bool), step)
        return abs(usual.surprise(self.now.mean_and_deviation[:1]).item()) <= SPREADS

    def _follows_calendar(self) -> bool:
        """A year or a month changes too seldom for that to be learned, so it must be recognised."""
        periods = self.past.today, self.past_with_values.periods[-1]
        return bool(self._calendar_parts(periods[0]) & self._calendar_parts(periods[1]))

    def _calendar_parts(self, period: Period) -> set[int]:
        """The ways of writing a part of a date that fit the period's values."""
        shares = period.columns[self.column.name].shares
        if len(shares) > 3 or sum(shares.values()) < 0.99:
            return set()
        names = {value_name(value, ColumnType.REAL) for value in shares}
        salt = self._schema.salt if self.column.categorical else None
        parts = enumerate(calendar_values(self.past.every, period.number))
        return {k for k, values in parts if names <= {disguised(value, salt) for value in values}}

    @cached_property
    def _moves_on(self) -> bool:
        """As a day of the month or a counter does."""
        periods = max(self.past_with_values.periods, self.past_with_values.older, key=len)
        if self.column.categorical:
            roots = np.sqrt(self.binned(periods).shares)
            apart = (roots[1:] * roots[:-1]).sum(axis=1) < _LITTLE_IN_COMMON
        else:
            ends = [(s.lows[0], s.highs[-1]) for s in self.of(periods) if len(s.lows)]
            if len(ends) < 2:  # the others have only words
                return False
            lows, highs = np.array(ends).T
            slack = _ROUNDING * (highs - lows)[:-1]
            apart = (lows[1:] >= highs[:-1] - slack) | (highs[1:] <= lows[:-1] + slack)
            apart &= (lows[1:] != lows[:-1]) | (highs[1:] != highs[:-1])
        return bool(apart.mean() > _MOVES_ON_SHARE)

    def _counts_up(self) -> bool:
        """Whether it takes a few equal steps, as the weeks since a launch do."""
        if self.column.categorical:
            return False
        steps = np.diff([each.typical or 0 for each in (*self._with_values, self.now)])
        steps = steps[steps != 0]
        return len(steps) > 1 and bool((steps == steps[0]).all())
