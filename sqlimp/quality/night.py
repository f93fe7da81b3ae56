"""One run of `monitor` on one table: bring the history up to date, and judge what has changed."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache, partial

from sqlimp.common.errors import NoRows, SqlimpError
from sqlimp.dataset.dataset import Dataset
from sqlimp.quality.arrivals import Arrivals, ByTime, whole_source
from sqlimp.quality.cases import Age, Changes, TableCase
from sqlimp.quality.close_ups import CloseUps, Earlier
from sqlimp.quality.history_columns import first_match, later_match
from sqlimp.quality.jobs import Job
from sqlimp.quality.period import Period
from sqlimp.quality.period_counter import PeriodCounter
from sqlimp.quality.period_judge import PeriodJudge
from sqlimp.quality.plan import Plan, same_subject, subject_of
from sqlimp.quality.rhythm import periods_behind, usual_lag
from sqlimp.quality.rulings import Ruling, advice_on, rulings
from sqlimp.quality.stored.history import History, LastRun
from sqlimp.quality.time_column import time_of
from sqlimp.quality.tracer import Tracer, in_their_groups
from sqlimp.quality.verdict import Verdict
from sqlimp.session import Session

_TICK = timedelta(microseconds=1)


@dataclass(frozen=True)
class Judged:
    verdicts: dict[Period, list[Verdict]]  # oldest first
    deciding: set[int]  # the periods whose failures fail the run
    on_the_run: list[Verdict]  # such as on the table's age
    scans: int = 0


class Night:
    def __init__(
        self, session: Session, history: History, job: Job, plan: Plan, unmade: Mapping[str, str]
    ) -> None:
        self._history, self._job, self._plan = history, job, plan
        if history.schema:
            schema, match = later_match(session, history, history.schema, unmade, plan.accept)
        else:
            schema, match = first_match(session, job.request.target, plan.salt)
        self._time_name = plan.time
        time_sql = time_of(session.source, self._time_name) if self._time_name else None
        today = subject_of(session.settings, plan, match.choice.filtered_by)
        history.subject = same_subject(history.subject, today)
        columns = [each.name for each in (*schema.columns_and_target, *match.columns.values())]
        self._rules = job.rulebook([*dict.fromkeys([*columns, *filter(None, [self._time_name])])])
        self._counter = PeriodCounter(
            session,
            history.every,
            schema,
            match,
            time_sql,
            history.group_by if history.group_by not in match.changes.gone else None,
            with_scores=self._rules.needs_scores,
            choose_ties=schema.ties is None or len(history.periods) < history.every.fewest,
        )

    def run(self) -> Judged:
        history, plan = self._history, self._plan
        last_stored, arrivals = max(history.periods, default=None), self._arrivals()
        for number in sorted(plan.accept.keys() - history.periods.keys()):
            label = history.every.label(number)
            raise SqlimpError(f"The history has no period {label}, so it cannot be accepted.")
        repeated = self._repeated(arrivals, last_stored)
        listed = arrivals.new | arrivals.changed | repeated
        changes = self._counter.match.changes  # they would be charged to a period that was sound
        if self._time_name and plan.since is None and not (changes.gone or changes.changed):
            listed |= {last_stored} if last_stored is not None else set()
        reported = {n: self._failures(history.periods[n].alarms) for n in arrivals.changed}
        judge = PeriodJudge(history, self._job, plan, self._rules, self._counter.match)
        found = judge.judged(listed)
        deciding = (
            set(sorted(arrivals.new)[-1:]) if last_stored is None else arrivals.new | repeated
        )
        for number in reported.keys() - arrivals.new:
            if self._failures([each.verdict for each in found[number]]) - reported[number]:
                deciding.add(number)
        verdicts = self._traced(found, deciding)
        for period, own in verdicts.items():
            period.alarms = [each for each in own if each.is_alarm]
        history.last_run = LastRun(sorted(deciding))
        return Judged(verdicts, deciding, self._on_the_run(arrivals), arrivals.scans)

    def _arrivals(self) -> Arrivals:
        history, plan, counter = self._history, self._plan, self._counter
        if counter.time and self._time_name:
            since, delay = plan.since, plan.delay
            return ByTime(counter, history, counter.time, self._time_name, since, delay).arrivals()
        return whole_source(counter, history, plan.period or 0)

    def _repeated(self, arrivals: Arrivals, last_stored: int | None) -> set[int]:
        """A retry repeats the last result, and so does any run until that has been reported."""
        last_run = self._history.last_run
        if last_stored is None or (arrivals.new and last_run.is_reported):
            return set()
        return {*last_run.periods} & self._history.periods.keys() or {max(self._history.periods)}

    def _failures(self, verdicts: list[Verdict]) -> set[tuple[str, str | None, str | None]]:
        failing = ("fail", self._job.fail_on)
        return {(v.rule, v.column, v.group) for v in verdicts if v.status in failing}

    def _traced(
        self, found: dict[int, list[Ruling]], deciding: set[int]
    ) -> dict[Period, list[Verdict]]:
        counter = self._counter
        tracer, dataset_of = Tracer(counter.counter), cache(counter.dataset_of)
        for number in sorted(deciding, reverse=True):
            rows = partial(dataset_of, number)
            close_ups = CloseUps(counter.counter, rows, partial(self._earlier, dataset_of, number))
            # The search is of all rows, and a group's alarm has its place already.
            of_all = [each for each in found[number] if each.verdict.group is None]
            of_groups = [each for each in found[number] if each.verdict.group is not None]
            found[number] = close_ups.added_to(tracer.traced(of_all, rows)) + of_groups
        for number in sorted(deciding)[-1:] if counter.group_by and not counter.schema.salt else ():
            if any(each.verdict.is_alarm and each.verdict.group for each in found[number]):
                dataset, groups = counter.groups_in(counter.dataset_of(number))
                found[number] = in_their_groups(found[number], dataset, groups)
        periods = self._history.periods
        return {periods[n]: [each.verdict for each in own] for n, own in found.items()}

    def _earlier(
        self, dataset_of: Callable[[int], Dataset], today: int, name: str
    ) -> Earlier | None:
        """The latest period in which that column was normal, if the table still has its rows."""
        every, periods = self._history.every, self._history.periods
        alike = (p for n, p in periods.items() if n < today and not (today - n) % every.stride)
        normal = [each.number for each in alike if name in each.columns and each.is_normal(name)]
        if self._counter.time and normal:
            with suppress(NoRows):
                return Earlier(dataset_of(max(normal)), every.label(max(normal)))
        return None

    def _on_the_run(self, arrivals: Arrivals) -> list[Verdict]:
        changes = Changes(shortened_by=arrivals.shortened_by)
        table = TableCase(self._rules, changes=changes, age=self._age(arrivals))
        return [
            replace(
                each.verdict, advice=each.verdict.advice and advice_on(each.verdict, "do nothing,")
            )
            for each in rulings(table)
        ]

    def _age(self, arrivals: Arrivals) -> Age | None:
        history, plan, every = self._history, self._plan, self._history.every
        now = every.now(self._counter.time)
        if plan.period is not None:
            return Age(now - every.start(plan.period + 1), plan.max_age) if plan.max_age else None
        age = Age(now - arrivals.latest if arrivals.latest else None, plan.max_age)
        filled = [number for number, period in history.periods.items() if period.row_count]
        if plan.max_age or not filled:
            return age if plan.max_age else None
        latest = max(*filled, every.number(arrivals.latest - _TICK) if arrivals.latest else 0)
        behind = periods_behind(history, latest, every.number(now - plan.delay), plan.days_off)
        has_grown = bool(arrivals.new) and min(history.periods) not in arrivals.new
        is_live = has_grown and history.loads.last_grown not in (None, every.number(now))
        lag = usual_lag(history, behind, is_live)
        if has_grown:
            history.loads.last_grown = every.number(now)
        if lag is None and history.loads.last_grown == every.number(now):
            return None  # old periods are being loaded one by one
        return replace(age, behind=behind, usual_lag=lag, unit=every.name)
