"""Gives periods and their groups their verdicts, with advice on how to accept each alarm."""

import shlex
from collections.abc import Collection
from dataclasses import replace

from sqlimp.quality import bounds
from sqlimp.quality.cases import Changes
from sqlimp.quality.jobs import Job
from sqlimp.quality.match import Match
from sqlimp.quality.period import THE_TABLE, Period
from sqlimp.quality.plan import ROWS, Plan
from sqlimp.quality.reading import Reading
from sqlimp.quality.rules import Rulebook
from sqlimp.quality.rulings import Ruling, advice_on
from sqlimp.quality.stored.history import History
from sqlimp.quality.timeline import Timeline, subject_of


class PeriodJudge:
    def __init__(
        self, history: History, job: Job, plan: Plan, rules: Rulebook, match: Match
    ) -> None:
        self._history, self._job, self._plan, self._rules = history, job, plan, rules
        self._changes = match.changes
        present = {column.name for column in match.columns.values()}
        known = history.schema.columns_and_target if history.schema else []
        self._columns = [column for column in known if column.name in present]
        latest_first = sorted(history.periods.items(), reverse=True)
        self._first_seen = {name: n for n, period in latest_first for name in period.columns}
        by_group: dict[str | None, dict[int, Period]] = {None: history.periods}
        for number, period in history.periods.items():
            for name, group in period.groups.items():
                by_group.setdefault(name, {})[number] = group
        time = history.subject.time if history.subject and plan.period is None else None
        self._timelines = {
            name: Timeline(periods, history.every, history.schema, plan.days_off, name, time)
            for name, periods in by_group.items()
        }

    def judged(self, listed: Collection[int]) -> dict[int, list[Ruling]]:
        """An acceptance changes what is normal, so all periods after it are judged again."""
        accepted_from = min(self._plan.accept, default=None)
        found = {}
        for number, period in sorted(self._history.periods.items()):
            if number in listed or (accepted_from is not None and number >= accepted_from):
                changes = self._changes_in(period) if number in listed else None
                found[number] = self._on(period, None, changes)
                for name in sorted(period.groups):
                    found[number] += self._on(period.groups[name], name, Changes())
                self._take_undated_as_usual(period)
        return {n: [self._advised(n, each) for each in found[n]] for n in sorted(listed)}

    def _on(self, period: Period, group: str | None, changes: Changes | None) -> list[Ruling]:
        """Without `changes`, only what was learned can change."""
        timeline, accept = self._timelines[group], self._plan.accept.get(period.number, ())
        case = timeline.case(period, self._columns, changes or Changes(), self._rules)
        if self._plan.is_snapshot and self._job.request.period is None:
            case = replace(case, is_whole=True)
        judged_again = {THE_TABLE, *(each.column.name for each in case.columns)}
        found = timeline.judged(
            period, case, accept, () if changes else period.failed - judged_again
        )
        found = [*found, *bounds.on_size(case), *bounds.on_columns(case)]
        period.readings = _readings(found)
        return found

    def _changes_in(self, period: Period) -> Changes:
        """A column is new in the first period that has it, however often that is counted."""
        known = {name for name, first in self._first_seen.items() if first < period.number}
        new = [name for name in period.columns if known and name not in known]
        return replace(self._changes, new=new)

    def _take_undated_as_usual(self, period: Period) -> None:
        undated = period.undated
        if undated and undated.among and undated.column in self._plan.accept.get(period.number, ()):
            self._history.loads.undated_share = undated.rows / undated.among

    def _advised(self, number: int, ruling: Ruling) -> Ruling:
        verdict, name = ruling.verdict, subject_of(ruling)
        if not verdict.is_alarm or not ruling.is_built_in:
            return ruling
        timeline = self._timelines[verdict.group]
        period, label = timeline.periods[number], timeline.every.label
        if name in period.accepted:
            summary = f"{verdict.summary} This was accepted."
            return ruling.amended(status="pass", summary=summary, advice=None)
        if verdict.status == "warn":
            return ruling.amended(advice=advice_on(verdict, "do nothing,"))
        latest = timeline.periods[max(timeline.periods)]
        # To accept a change that has passed would make the sound periods after it fail.
        if name in period.failed - latest.failed and latest.row_count:
            normal = f"It is normal again in {label(latest.number)}. Do not accept it."
            return ruling.amended(advice=normal)
        words = ["--accept", f"{label(timeline.failing_since(period, name))}:{name or ROWS}"]
        if self._job.listed_as:
            words[:0] = "--table", self._job.listed_as
        return ruling.amended(advice=advice_on(verdict, f"run again with {shlex.join(words)},"))


def _readings(found: list[Ruling]) -> dict[str, dict[str, Reading]]:
    """Of two rules on one measure, that which raised an alarm is kept."""
    readings: dict[str, dict[str, Reading]] = {}
    for each in sorted(found, key=lambda ruling: ruling.verdict.is_alarm):
        if (reading := each.finding.reading) and reading.is_finite:
            readings.setdefault(subject_of(each), {})[each.verdict.rule] = reading.to_store()
    return readings
