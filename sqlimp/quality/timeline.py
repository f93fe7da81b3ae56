"""Sets a period beside the normal ones before it, and decides whether it is normal itself."""

from collections.abc import Collection, Container, Mapping
from functools import lru_cache
from itertools import takewhile

from sqlimp.quality.cases import Changes, ColumnCase, TableCase
from sqlimp.quality.every import Every
from sqlimp.quality.period import THE_TABLE, Period
from sqlimp.quality.references.learned import Learned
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
        self.before = lru_cache(maxsize=1)(self._before)

    def _before(self, number: int) -> list[Period]:
        """Those that a period can be compared with, oldest first."""
        stride = self.every.stride
        return [p for p in self._working if p.number < number and not (number - p.number) % stride]

    def past_of_rows(self, period: Period) -> Past:
        earlier = self.before(period.number)
        return Past.of(THE_TABLE, period, earlier, self.every, lambda each: each.row_count > 0)

    def learned(self, column: KnownColumn, period: Period) -> Learned | None:
        if not self.schema or column.name not in period.columns:
            return None
        past = Learned.past_of(column.name, period, self.before(period.number), self.every)
        return Learned(column, past, self.schema, self._shared_bins, self._lumps)

    def case(
        self, period: Period, columns: list[KnownColumn], changes: Changes, rules: Rulebook
    ) -> TableCase:
        cases = []
        for learned in filter(None, (self.learned(column, period) for column in columns)):
            fixed = pooled(learned, learned.schema.classes) if learned.lacks_rows() else None
            target, is_time = learned.schema.target, learned.column.name == self._time
            cases.append(ColumnCase(fixed or learned, rules, target, self._group, is_time))
        rows = None if period.number in self._days_off else period.row_count
        past = self.past_of_rows(period)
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
