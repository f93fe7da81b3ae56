"""Is each new period of a table like those before it?"""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from typing import Unpack

from sqlimp.common.errors import NoRows, SqlimpError
from sqlimp.common.notes import Note
from sqlimp.common.options import PathName, PlainOptions, as_list
from sqlimp.output import files
from sqlimp.quality.alerts.faults import Faults
from sqlimp.quality.alerts.notifier import Notifier
from sqlimp.quality.cases import TableCase
from sqlimp.quality.jobs import Job, run
from sqlimp.quality.match import notes_of, opened_as_before
from sqlimp.quality.night import Judged, Night
from sqlimp.quality.period import THE_TABLE, Period
from sqlimp.quality.plan import Plan, new_history, require_fit
from sqlimp.quality.reports.listing import Listing
from sqlimp.quality.reports.monitor import Monitor, PeriodReport
from sqlimp.quality.reports.report import Tables
from sqlimp.quality.reports.track import Track
from sqlimp.quality.request import Presence, Request
from sqlimp.quality.rulings import rulings
from sqlimp.quality.stored.history import History
from sqlimp.quality.stored.locations import name_in, open_store
from sqlimp.quality.stored.store import Draft, Store
from sqlimp.quality.stored.verdict_rows import changed_verdicts, outlines, stored_alarms
from sqlimp.quality.time_choice import with_time_chosen
from sqlimp.quality.vanished import has_vanished, judge_vanished


def monitor(
    source: object = None,
    *,
    time: str | None = None,
    history: PathName | None = None,
    history_from: PathName | None = None,
    name: str | None = None,
    every: str | None = None,
    target: str | None = None,
    period: object = None,
    since: object = None,
    accept: object = None,
    max_age: str | timedelta | None = None,
    group_by: str | None = None,
    timezone: str | None = None,
    delay: str | timedelta | None = None,
    days_off: object = None,
    hide_values: bool = False,
    notify: str | Sequence[str] | None = None,
    rules: PathName | None = None,
    fail_on: str | None = None,
    report: PathName | Sequence[PathName] | None = None,
    **options: Unpack[PlainOptions],
) -> Monitor | Tables:
    """Count the periods that the `history` lacks, and judge each against those before it.

    `time` names the column that gives each row its `hour`, `day`, `week` or `month`, and is
    found by default. Or `period` gives the date of the whole source. `table` may be a pattern.
    `since` counts again from a date, and `accept` takes a period, or one column of it, as the new
    normal. `notify` takes Apprise's URLs, for alerts.
    Raises `SqlimpError` if it cannot run; a failed period is in the result.
    """
    request = Request(
        source=source,
        time=time,
        history=os.fspath(history) if isinstance(history, str | os.PathLike) else None,
        history_from=None if history_from is None else os.fspath(history_from),
        name=name,
        every=every,
        target=target,
        period=None if period is None else str(period),
        since=None if since is None else str(since),
        accept=as_list(accept) or None,
        max_age=max_age,
        group_by=group_by,
        timezone=timezone,
        delay=delay,
        days_off=as_list(days_off) or None,
        hide_values=hide_values or None,
        notify=as_list(notify) or None,
        fail_on=fail_on,
        report=as_list(report) or None,
    )
    stores = cache(open_store)
    notifier = Notifier(stores, rules, request, options)
    return run("monitor", rules, request, options, partial(_monitor, stores, notifier), notifier)


def _monitor(stores: Callable[[str], Store], notifier: Notifier, job: Job) -> Monitor:
    request = job.request
    if request.history is None or request.history == files.STANDARD_OUTPUT:
        raise SqlimpError("Name the file that keeps the counts, as in --history orders.json.")
    store = stores(request.history)
    job.reports.require_apart([store.path], "an input")
    name = name_in(store, request, job.options)
    watched = notifier.watch(job, store, name)

    def bring_up_to_date(draft: Draft) -> tuple[Monitor, History]:
        if draft.is_repeat and not _can_be_read_again(request.source):
            raise SqlimpError(f"Another run has just changed '{store.shown}'. Run this one again.")
        history = _history_in(draft, job, stores)
        require_fit(history, request, store.place_of(name))
        is_first_run, plan = not history.periods, Plan.of(request, history)
        before = outlines(history)
        judged, notes = _judged(job, history, plan)
        result = replace(
            _result(job, history, plan, judged), notes=notes, _is_first_run=is_first_run
        )
        if job.reports.are_wanted and not result.passed:
            history.last_run.is_reported = False
        if notifier.is_wanted:
            Faults(history, job.fail_on).take_in(judged)
        draft.history = history if history.periods or history.incidents.unsent else None
        draft.verdicts += changed_verdicts(history, judged.verdicts, judged.on_the_run, before)
        return result, history

    result, history = store.update(name, bring_up_to_date, job.settings.timeout)
    watched.incidents = history.incidents
    if not result.passed:
        job.reports.tell(partial(_mark, store, name, history.last_run.periods, job))
    return result


def _can_be_read_again(source: object) -> bool:
    if isinstance(source, str | os.PathLike):
        return source != "-" and not Path(source).is_fifo()
    return not isinstance(source, Iterator) and not hasattr(source, "read_next_batch")


def _history_in(draft: Draft, job: Job, stores: Callable[[str], Store]) -> History:
    """One with no periods holds only incidents, such as the error of a first run."""
    if draft.history and draft.history.periods:
        return draft.history
    old = job.request.history_from
    history = (_moved(stores(old), job) if old else None) or new_history(job.request)
    history.incidents = draft.history.incidents if draft.history else history.incidents
    draft.verdicts += stored_alarms(history)  # which are all the verdicts that it has kept
    return history


def _moved(old: Store, job: Job) -> History | None:
    history = old.load(name_in(old, job.request, job.options))
    if history is None and not (job.listed_as and old.names()):  # where it is a new table
        raise SqlimpError(f"'{old.shown}' has no history of this table. Check --history-from.")
    return history


def _mark(store: Store, name: str, periods: list[int], job: Job, is_reported: bool) -> None:
    def change(draft: Draft) -> None:
        if draft.history and draft.history.last_run.periods == periods:  # or a run came between
            draft.history.last_run.is_reported = is_reported

    store.update(name, change, job.settings.timeout)


def _judged(job: Job, history: History, plan: Plan) -> tuple[Judged, list[Note]]:
    if has_vanished(job, history):
        return judge_vanished(job, history), []
    history.loads.is_gone = history.loads.is_retired = False
    source, schema = job.request.source, history.schema
    is_listed = job.presence is not Presence.NAMED
    settings = replace(job.settings, hides_values=bool(plan.salt))
    job.censor.hides_numbers = bool(plan.salt or (schema and schema.salt))
    try:
        with opened_as_before(source, settings, schema) as (session, unmade):
            job.reads(session.source)
            job.censor.allow([history.subject and history.subject.time])
            plan = with_time_chosen(plan, session, history, is_listed)
            judged = Night(session, history, job, plan, unmade).run()
            return judged, notes_of(session, history.schema, hides_values=bool(plan.salt))
    except NoRows:
        if is_listed and not history.periods:
            return Judged({}, set(), []), [Note("The table has no rows yet.")]
        if plan.period is None:
            raise
    # The night's file has not even a header.
    empty = history.periods[plan.period] = Period(0, number=plan.period)
    rows = None if plan.period in plan.days_off else 0
    verdicts = [each.verdict for each in rulings(TableCase(job.rulebook(None), rows))]
    empty.failed = {THE_TABLE for each in verdicts if each.status == "fail"}
    empty.alarms = [each for each in verdicts if each.is_alarm]
    return Judged({empty: verdicts}, {plan.period}, []), []


def _result(job: Job, history: History, plan: Plan, judged: Judged) -> Monitor:
    every, on_the_run = history.every, judged.on_the_run
    periods: list[PeriodReport] = []
    for period, verdicts in judged.verdicts.items():
        is_deciding = period.number in judged.deciding
        if is_deciding and len(periods) + 1 == len(judged.verdicts):
            verdicts, on_the_run = verdicts + on_the_run, []
        passed = Listing(verdicts, job.fail_on).passed
        label = every.label(period.number)
        periods.append(PeriodReport(label, period.row_count, passed, verdicts, is_deciding))
    return Monitor(
        periods,
        on_the_run,
        every.name,
        history.group_by,
        job.fail_on,
        judged.scans,
        [],
        Track(history, job.fail_on),
        time=history.subject.time if history.subject else None,
        is_new=job.presence is Presence.NEW and bool(history.periods),
        _hides_values=bool(plan.salt or (history.schema and history.schema.salt)),
    )
