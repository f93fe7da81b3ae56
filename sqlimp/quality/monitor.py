"""Is each new period of a table like those before it?"""

import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Unpack

from sqlimp.common.errors import NoRows, SqlimpError
from sqlimp.common.notes import Note
from sqlimp.common.options import PathName, PlainOptions, as_list
from sqlimp.output import files
from sqlimp.quality.cases import TableCase
from sqlimp.quality.jobs import Job, run
from sqlimp.quality.match import notes_of, opened_as_before
from sqlimp.quality.night import Judged, Night
from sqlimp.quality.period import THE_TABLE, Period
from sqlimp.quality.plan import Plan, new_history, require_fit
from sqlimp.quality.reports.listing import Listing
from sqlimp.quality.reports.monitor import Monitor, PeriodReport
from sqlimp.quality.reports.plots import plots
from sqlimp.quality.reports.report import Tables
from sqlimp.quality.request import Request
from sqlimp.quality.rulings import rulings
from sqlimp.quality.stored.files import load_history, locked, save_history
from sqlimp.quality.stored.history import History
from sqlimp.quality.timeline import Timeline


def monitor(
    source: object = None,
    *,
    time: str | None = None,
    history: PathName | None = None,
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
    rules: PathName | None = None,
    fail_on: str | None = None,
    report: PathName | Sequence[PathName] | None = None,
    **options: Unpack[PlainOptions],
) -> Monitor | Tables:
    """Count the periods that the file `history` lacks, and judge each against those before it.

    `time` names the column that gives each row its `hour`, `day`, `week` or `month`. Or `period`
    gives the date of the whole source. `since` counts again from a date, and `accept` takes a
    period, or one column of it, as the new normal.
    Raises `SqlimpError` if it cannot run; a failed period is in the result.
    """
    request = Request(
        source=source,
        time=time,
        history=os.fspath(history) if isinstance(history, str | os.PathLike) else None,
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
        fail_on=fail_on,
        report=as_list(report) or None,
    )
    return run("monitor", rules, request, options, _monitor)


def _monitor(job: Job) -> Monitor:
    request, path = job.request, job.request.history
    if path is None or path == files.STANDARD_OUTPUT:
        raise SqlimpError("Name the file that keeps the counts, as in --history orders.json.")
    if (request.time is None) == (request.period is None):
        raise SqlimpError(
            "Give --time COLUMN or, for one night's file, --period DATE, but not both."
        )
    if request.time is None and (request.since or request.delay):
        option = "--since" if request.since else "--delay"
        raise SqlimpError(f"{option} needs --time. To count a file again, give its --period.")
    files.require_writable(path, [], "--history")
    with locked(path, job.settings.timeout):
        history = load_history(path) if Path(path).expanduser().exists() else new_history(request)
        require_fit(history, request, path)
        is_first_run, plan = not history.periods, Plan.of(request, history)
        judged, notes = _judged(job, history, plan)
        result = replace(
            _result(job, history, plan, judged), notes=notes, _is_first_run=is_first_run
        )
        if job.reports.are_wanted and not result.passed:
            history.last_run.is_reported = False
            job.reports.once_written(partial(_mark_reported, path, history.last_run.periods, job))
        if history.periods:
            save_history(history, path)
    return result


def _mark_reported(path: PathName, periods: list[int], job: Job) -> None:
    with locked(path, job.settings.timeout):
        if Path(path).expanduser().exists():
            history = load_history(path)
            if history.last_run.periods == periods:  # or another run has come between
                history.last_run.is_reported = True
                save_history(history, path)


def _judged(job: Job, history: History, plan: Plan) -> tuple[Judged, list[Note]]:
    source, schema = job.request.source, history.schema
    job.censor.hides_numbers = bool(plan.salt or (schema and schema.salt))
    try:
        with opened_as_before(source, job.settings, schema) as (session, unmade):
            job.reads(session.source)
            judged = Night(session, history, job, plan, unmade).run()
            return judged, notes_of(session, history.schema, hides_values=bool(plan.salt))
    except NoRows:
        if plan.period is None:
            raise
    # The night's file has not even a header.
    empty = history.periods[plan.period] = Period(0, number=plan.period)
    rows = None if plan.period in plan.days_off else 0
    verdicts = [each.verdict for each in rulings(TableCase(job.rulebook(None), rows))]
    empty.failed = {THE_TABLE for each in verdicts if each.status == "fail"}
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
    timeline = Timeline(history.periods, every, history.schema, plan.days_off)
    return Monitor(
        periods,
        on_the_run,
        every.name,
        history.group_by,
        job.fail_on,
        judged.scans,
        [],
        partial(plots, timeline),
        _hides_values=bool(plan.salt or (history.schema and history.schema.salt)),
    )
