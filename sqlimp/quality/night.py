"""One run of `monitor` on one table: count the periods that the history lacks, and judge them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from sqlimp.common.errors import SqlimpError
from sqlimp.common.text import plural
from sqlimp.quality import bounds
from sqlimp.quality.cases import Changes
from sqlimp.quality.history_columns import first_match, later_match
from sqlimp.quality.jobs import Job
from sqlimp.quality.new_periods import NewPeriods, PeriodCounter
from sqlimp.quality.periods import THE_TABLE, Period
from sqlimp.quality.schema import KnownColumn
from sqlimp.quality.stored.history import History
from sqlimp.quality.time_column import time_of
from sqlimp.quality.timeline import Timeline
from sqlimp.quality.tracer import Tracer
from sqlimp.quality.verdicts import Ruling, Verdict
from sqlimp.session import Session


@dataclass(frozen=True)
class Plan:
    """What was asked, with periods as their numbers."""

    period: int | None
    since: int | None
    accept: set[int]
    max_age: timedelta | None
    salt: str | None  # for a new history


@dataclass(frozen=True)
class Judged:
    verdicts: dict[Period, list[Verdict]]  # oldest first
    scans: int = 0
    age: timedelta | None = None


class Night:
    def __init__(
        self, session: Session, history: History, job: Job, plan: Plan, unmade: Mapping[str, str]
    ) -> None:
        self._session, self._history, self._plan = session, history, plan
        if history.schema:
            schema, match = later_match(session, history, history.schema, unmade, plan.accept)
        else:
            schema, match = first_match(session, job.request.target, plan.salt)
        self._match = match
        self._rules = job.rulebook(
            [c.name for c in (*schema.columns_and_target, *match.columns.values())]
        )
        time = None if job.request.time is None else time_of(session.source, job.request.time)
        self._counter = PeriodCounter(
            session, history, schema, match, time, self._rules.needs_scores
        )

    def run(self) -> Judged:
        """The history takes in the new periods, and any change that they make to later ones."""
        history, plan, time = self._history, self._plan, self._counter.time
        is_first_run = not history.periods
        new = (
            self._counter.by_time(time, plan.since)
            if time
            else self._counter.as_one(plan.period or 0)
        )
        replaced = self._take_in(new)
        found = self._judge_from(min([*new.periods, *plan.accept], default=math.inf), new)
        tracer = Tracer(self._counter.counter)
        for period in [*reversed(found)][: 1 if is_first_run else None]:
            dataset = partial(self._counter.dataset_of, period.number)
            found[period] = tracer.traced(found[period], dataset)
        if time and plan.since is None:
            self._keep_vanished(replaced)
        verdicts = {period: [each.verdict for each in own] for period, own in found.items()}
        return Judged(verdicts, new.scans, new.age)

    def _take_in(self, new: NewPeriods) -> list[Period]:
        """Returns the stored periods that were counted again."""
        history = self._history
        if new.strays:
            history.periods = {n: p for n, p in history.periods.items() if n not in new.strays}
            self._session.note(f"Dropped {plural(len(new.strays), 'period')} after the latest row.")
        replaced = [history.periods[n] for n in new.periods if n in history.periods]
        for was in replaced:
            new.periods[was.number].accepted = was.accepted
        history.periods |= new.periods
        history.schema = new.schema or history.schema
        for number in sorted(self._plan.accept - history.periods.keys()):
            label = history.every.label(number)
            raise SqlimpError(f"The history has no period {label}, so it cannot be accepted.")
        return replaced

    def _keep_vanished(self, replaced: list[Period]) -> None:
        """Rows that have gone are reported, but their counts are given up only on request."""
        periods = self._history.periods
        for was in replaced:
            has_gone = was.row_count and not periods[was.number].row_count
            if has_gone and was.number not in self._plan.accept:
                periods[was.number] = was

    def _judge_from(self, first: float, new: NewPeriods) -> dict[Period, list[Ruling]]:
        timeline, columns, found = Timeline(self._history), self._watched(new), {}
        for number in sorted(n for n in self._history.periods if n >= first):
            period, accept = self._history.periods[number], number in self._plan.accept
            if number in new.periods:
                case = timeline.case(period, columns, self._changes(period), self._rules)
                found[period] = timeline.judged(period, case, accept)
                found[period] += [*bounds.on_size(case), *bounds.on_columns(case)]
            else:  # only what was learned can change
                case = timeline.case(period, columns, Changes(), self._rules)
                judged_again = {THE_TABLE, *(each.column.name for each in case.columns)}
                timeline.judged(period, case, accept, period.failed - judged_again)
        return {p: [timeline.with_hindsight(p, each) for each in own] for p, own in found.items()}

    def _watched(self, new: NewPeriods) -> list[KnownColumn]:
        known = self._history.schema.columns_and_target if self._history.schema else []
        present = {column.name for column in self._match.columns.values()}
        return [column for column in known if column.name in present or not new.periods]

    def _changes(self, period: Period) -> Changes:
        """A column is new in the first period that has it, however often that is counted."""
        periods = self._history.periods
        earlier = [
            each.columns for n, each in periods.items() if n < period.number and each.columns
        ]
        new = [name for name in period.columns if not any(name in each for each in earlier)]
        return replace(self._match.changes, new=new if earlier else [])
