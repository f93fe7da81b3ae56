"""Is each new period of a table like those before it?"""

import os
import re
import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Unpack

from sqlimp.common.errors import NoRows, SqlimpError
from sqlimp.common.notes import Note
from sqlimp.common.options import PathName, PlainOptions, as_list, one_of
from sqlimp.output import files
from sqlimp.quality.cases import Age, TableCase
from sqlimp.quality.jobs import Job, run
from sqlimp.quality.match import notes_of, opened_as_before
from sqlimp.quality.night import Judged, Night, Plan
from sqlimp.quality.periods import EVERY, THE_TABLE, Every, Period, clock
from sqlimp.quality.reports.listing import Listing
from sqlimp.quality.reports.monitor import Monitor, PeriodReport
from sqlimp.quality.reports.plots import plots
from sqlimp.quality.reports.report import Tables
from sqlimp.quality.request import Request
from sqlimp.quality.stored.files import load_history, locked, save_history
from sqlimp.quality.stored.history import History
from sqlimp.quality.timeline import Timeline
from sqlimp.quality.verdicts import rulings

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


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
    hide_values: bool = False,
    rules: PathName | None = None,
    fail_on: str | None = None,
    report: PathName | Sequence[PathName] | None = None,
    **options: Unpack[PlainOptions],
) -> Monitor | Tables:
    """Count the periods that the file `history` lacks, and judge each against those before it.

    `time` names the column that gives each row its `hour`, `day` or `week`. Or `period` gives the
    date of the whole source. `since` counts again from a date, and `accept` takes a period as the
    new normal. Raises `SqlimpError` if it cannot run; a failed period is in the result.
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
    if request.since is not None and request.time is None:
        raise SqlimpError("--since needs --time. To count a file again, give its --period.")
    files.require_writable(path, [], "--history")
    with locked(path, job.settings.timeout):
        history = _history(path, request)
        is_first_run, plan = not history.periods, _plan(request, history.every)
        judged, notes = _judged(job, history, plan)
        if history.periods:
            save_history(history, path)
    return replace(_result(job, history, plan, judged, notes), _only_latest_counts=is_first_run)


def _history(path: PathName, request: Request) -> History:
    every = request.every and one_of("period for --every", request.every, (*EVERY,))
    if not Path(path).expanduser().exists():
        return History(period_length=every or "day")
    history = load_history(path)
    if every and every != history.every.name:
        raise SqlimpError(f"'{path}' counts by the {history.every.name}. Start a new --history.")
    if not (schema := history.schema):
        return history
    target = schema.target.name if schema.target else ""
    if request.target is not None and str(request.target).casefold() != target.casefold():
        raise SqlimpError(f"The history's target is not '{request.target}'. Start a new --history.")
    if request.hide_values and not schema.salt:
        raise SqlimpError(f"'{path}' holds values already. Start a new --history to hide them.")
    return history


def _plan(request: Request, every: Every) -> Plan:
    return Plan(
        period=None if request.period is None else every.parse("--period", request.period),
        since=None if request.since is None else every.parse("--since", request.since),
        accept={every.parse("--accept", each) for each in as_list(request.accept)},
        max_age=_duration(request.max_age),
        salt=secrets.token_hex(16) if request.hide_values else None,
    )


def _duration(given: object) -> timedelta | None:
    if given is None or isinstance(given, timedelta):
        return given
    if not (parts := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([mhdw])", str(given).strip().lower())):
        raise SqlimpError(f"--max-age takes a time such as 90m, 36h or 2d, not '{given}'.")
    return timedelta(**{_UNITS[parts[2]]: float(parts[1])})


def _judged(job: Job, history: History, plan: Plan) -> tuple[Judged, list[Note]]:
    try:
        with opened_as_before(job.request.source, job.settings, history.schema) as (
            session,
            unmade,
        ):
            job.reports.protect(session.source.files)
            judged = Night(session, history, job, plan, unmade).run()
            return judged, notes_of(session, history.schema, hides_values=bool(plan.salt))
    except NoRows:
        if plan.period is None:
            raise
    # The night's file has not even a header.
    empty = history.periods[plan.period] = Period(0, number=plan.period, failed={THE_TABLE})
    found = rulings(TableCase(job.rulebook(None), row_count=0))
    return Judged({empty: [each.verdict for each in found]}), []


def _result(job: Job, history: History, plan: Plan, judged: Judged, notes: list[Note]) -> Monitor:
    every = history.every
    age = judged.age if plan.period is None else clock(None) - every.start(plan.period + 1)
    aged = TableCase(
        job.rulebook(None), age=None if plan.max_age is None else Age(age, plan.max_age)
    )
    on_age = [each.verdict for each in rulings(aged)]
    periods: list[PeriodReport] = []
    for period, verdicts in judged.verdicts.items():
        if len(periods) + 1 == len(judged.verdicts):
            verdicts, on_age = verdicts + on_age, []
        passed = Listing(verdicts, job.fail_on).passed
        periods.append(PeriodReport(every.label(period.number), period.row_count, passed, verdicts))
    hides_values = bool(plan.salt or (history.schema and history.schema.salt))
    return Monitor(
        periods,
        on_age,
        every.name,
        job.fail_on,
        judged.scans,
        notes,
        partial(plots, Timeline(history)),
        _hides_values=hides_values,
    )
