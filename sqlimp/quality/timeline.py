"""Sets a period beside the normal ones before it, and decides whether it is normal itself."""

from bisect import bisect_left
from collections.abc import Collection, Container, Mapping, Sequence
from functools import cache
from itertools import takewhile
from operator import attrgetter

from sqlimp.quality.cases import Changes, ColumnCase, TableCase
from sqlimp.quality.every import Every
from sqlimp.quality.period import THE_TABLE, Period
from sqlimp.quality.references.learned import FEWEST_ROWS, Learned
from sqlimp.quality.references.lumps import Lumps
from sqlimp.quality.references.past import Past
from sqlimp.quality.references.shared_bins import SharedBins
from sqlimp.quality.references.warm_up import pooled
from sqlimp.quality.rules import Rulebook
from sqlimp.quality.rulings import Ruling, rulings
from sqlimp.quality.schema import KnownColumn, Schema

# These differ from period to period in a sound table, by more than its first few can show.
_SOFT_CHECKS = ("drift", "values", "mean", "signal", "direction", "shape", "hours", "ties")


class Timeline:
    """Of the table, or of one group. Its periods must be judged in order.

    One that fails is no reference for later ones.
    """

    def __init__(
        self,
        periods: Mapping[int, Period],
        every: Every,
        schema: Schema | None,
        days_off: Container[int] = (),
        group: str | None = None,
        time: str | None = None,
    ) -> None:
        self.periods, self.every, self.schema = periods, every, schema
        self._days_off, self._group, self._time = days_off, group, time
        self._working = [periods[n] for n in sorted(periods) if n not in days_off]
        self._shared_bins = SharedBins(self._working, every, schema)
        self._lumps = Lumps(self._working)
        self._comparable = cache(self._comparable_in)

    def _comparable_in(self, phase: int, name: str | None) -> list[Period]:
        """Such as all at one hour of the day. With a `name`, those with rows to judge it by."""
        if name is None:
            return [each for each in self._working if each.number % self.every.stride == phase]
        periods = self._comparable(phase, None)
        if name == THE_TABLE:
            return [each for each in periods if each.row_count > 0]
        return [p for p in periods if name in p.columns and p.columns[name].rows >= FEWEST_ROWS]

    def before(self, number: int, name: str | None = None) -> list[Period]:
        """Those that a period can be compared with, oldest first."""
        periods = self._comparable(number % self.every.stride, name)
        return periods[: bisect_left(periods, number, key=attrgetter("number"))]

    def _past_of(self, name: str, period: Period, earlier: Sequence[Period]) -> Past:
        return Past.of(name, period, earlier, self.every, self.before(period.number, name))

    def past_of_rows(self, period: Period) -> Past:
        return self._past_of(THE_TABLE, period, self.before(period.number))

    def learned(
        self, column: KnownColumn, period: Period, of_rows: Past | None = None
    ) -> Learned | None:
        """Most columns have the same past as the table's rows, and then share its work."""
        if not self.schema or column.name not in period.columns:
            return None
        of_rows = of_rows or self.past_of_rows(period)
        past = self._past_of(column.name, period, of_rows.earlier)
        if (past.periods, past.older) == (of_rows.periods, of_rows.older):
            past = of_rows
        return Learned(column, past, self.schema, self._shared_bins, self._lumps)

    def case(
        self, period: Period, columns: list[KnownColumn], changes: Changes, rules: Rulebook
    ) -> TableCase:
        cases, past = [], self.past_of_rows(period)
        for learned in filter(None, (self.learned(column, period, past) for column in columns)):
            fixed = pooled(learned, learned.schema.classes) if learned.lacks_rows() else None
            target, is_time = learned.schema.target, learned.column.name == self._time
            cases.append(ColumnCase(fixed or learned, rules, target, self._group, is_time))
        rows = None if period.number in self._days_off else period.row_count
        earlier = past.older + past.periods
        lump = self._lumps.size(period.number)
        return TableCase(rules, rows, cases, self._group, changes, period, earlier, past, lump)

    def judged(
        self, period: Period, case: TableCase, accept: Container[str], kept: Collection[str] = ()
    ) -> list[Ruling]:
        """The period is told which of its columns failed. Those to `accept` become normal.

        `kept` are columns that failed in it and cannot be judged again.
        """
        found = rulings(case)
        failures = [each for each in found if each.verdict.status == "fail"]
        early = {each.column.name for each in case.columns if each.is_early}
        if not (case.past and case.past.is_long_enough):
            early.add(THE_TABLE)
        lasting = [
            f for f in failures if subject_of(f) not in early or f.verdict.rule not in _SOFT_CHECKS
        ]
        period.failed = {*kept, *map(subject_of, lasting)}
        period.provisional = (period.failed & early) - {*kept}
        for each in filter(lambda ruling: subject_of(ruling) in accept, found):
            if each.verdict.is_alarm:
                period.accepted |= {subject_of(each), *each.finding.involves}
        period.accepted.update(name for name in kept if name in accept)
        period.failed.update(*(each.finding.involves for each in lasting))
        period.failed |= period.accepted.intersection(map(subject_of, failures))
        self._excuse_early_failures(period)
        return found

    def failing_since(self, period: Period, name: str) -> int:
        latest_first = reversed(self.before(period.number))
        return [period, *takewhile(lambda each: not each.is_normal(name), latest_first)][-1].number

    def _excuse_early_failures(self, period: Period) -> None:
        """One that has passed may be part of the table's rhythm, as an empty weekend is."""
        for earlier in self.before(period.number)[-2 * self.every.fewest :]:
            if earlier.provisional and period.row_count:
                passed = earlier.provisional - period.failed - earlier.accepted
                earlier.failed -= passed
                earlier.provisional -= passed


def subject_of(ruling: Ruling) -> str:
    return ruling.verdict.column or THE_TABLE
