"""How a table's periods have gone: since when a check fails, and when it last did."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from sqlimp.common.text import plural
from sqlimp.output.document import Mark, Strip
from sqlimp.quality.period import THE_TABLE, Period
from sqlimp.quality.stored.history import History
from sqlimp.quality.verdict import Verdict

_MARKS = 30

Key = tuple[str, str | None, str | None]


@dataclass(frozen=True)
class Spell:
    """A run of periods in which some checks failed. Periods are given by their labels."""

    first: str
    periods: int
    last_before: str | None  # the latest failure before it
    on_record: int  # the periods before it

    def in_words(self, unit: str) -> str:
        now = f"Failing since {self.first}, for {plural(self.periods, unit)}."
        if self.periods == 1:
            now = f"New on {self.first}."
        if self.last_before:
            return f"{now} Before that, it last failed on {self.last_before}."
        if not self.on_record:
            return now
        return f"{now} It had not failed in the {plural(self.on_record, unit)} before."


@dataclass(frozen=True)
class Track:
    history: History
    fail_on: str

    @cached_property
    def periods(self) -> list[Period]:
        """Oldest first."""
        return [self.history.periods[number] for number in sorted(self.history.periods)]

    def label(self, period: Period) -> str:
        return self._labels[period.number]

    @cached_property
    def _labels(self) -> dict[int, str]:
        every = self.history.every
        return {number: every.label(number) for number in self.history.periods}

    def alarms(self, period: Period) -> list[Verdict]:
        """Those that have not been accepted since."""

        def is_accepted(alarm: Verdict) -> bool:
            own = period if alarm.group is None else period.groups.get(alarm.group, period)
            return (alarm.column or THE_TABLE) in own.accepted

        return [alarm for alarm in period.alarms if not is_accepted(alarm)]

    def status(self, alarm: Verdict) -> str:
        return "fail" if alarm.status == self.fail_on else alarm.status

    def spell(self, label: str, failures: Iterable[Verdict]) -> Spell:
        """Up to that period, in which they failed. A quiet weekend does not end it."""
        keys = {*map(key_of, failures)}
        earlier = [each for each in self.periods if self.label(each) < label]
        failed = [self._has_failed(each, keys) for each in earlier]
        start = position = len(earlier)
        while position and (failed[position - 1] or not earlier[position - 1].row_count):
            position -= 1
            start = position if failed[position] else start
        labels = [*map(self.label, earlier), label]
        before = [labels[k] for k in range(start) if failed[k]]
        return Spell(labels[start], len(labels) - start, max(before, default=None), start)

    def _has_failed(self, period: Period, keys: Collection[Key]) -> bool:
        return any(key_of(v) in keys and self.status(v) == "fail" for v in self.alarms(period))

    def strip(self, fails_now: bool) -> Strip | None:
        """A table `fails_now` if it is overdue or has gone, which none of its periods shows."""
        if not self.periods:
            return None
        every, last = self.history.every, self.periods[-1].number
        numbers = range(max(last + fails_now - _MARKS + 1, self.periods[0].number), last + 1)
        marks = [Mark(every.label(n), self._outcome(self.history.periods.get(n))) for n in numbers]
        if fails_now:
            marks.append(Mark(f"after {marks[-1].label}", "fail"))
        return Strip(f"The last {plural(len(marks), every.name)}", marks)

    def _outcome(self, period: Period | None) -> str:
        if period is None:
            return "unchecked"
        statuses = {*map(self.status, self.alarms(period))}
        # A history of an earlier release knows which columns failed, but has no alarms.
        if "fail" in statuses or period.failed - period.accepted:
            return "fail"
        is_checked = period.row_count and period is not self.periods[0]
        return "warn" if statuses else "pass" if is_checked else "unchecked"


def key_of(verdict: Verdict) -> Key:
    return verdict.rule, verdict.column, verdict.group
