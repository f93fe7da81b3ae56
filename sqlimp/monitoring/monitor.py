"""Is each new period of a table like those before it?"""

import os
import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from sqlimp.checks.advice import EMPTY_FILE, advice_on
from sqlimp.checks.layout import Listing
from sqlimp.checks.matching import opened_as_before
from sqlimp.checks.reports import Tables
from sqlimp.checks.results import Verdict
from sqlimp.checks.rules import OWN_SETTINGS, Rulebook
from sqlimp.checks.running import Job, run
from sqlimp.common.errors import NoRows, SqlimpError
from sqlimp.common.notes import Note
from sqlimp.common.options import PathName, PlainOptions, as_list, check_options, one_of
from sqlimp.monitoring.history import ROWS, History, Period, locked
from sqlimp.monitoring.periods import EVERY, Every
from sqlimp.monitoring.plots import plots
from sqlimp.monitoring.result import Monitor, PeriodReport
from sqlimp.monitoring.run import Request, Run, clock
from sqlimp.output import files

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
    check_options(options, PlainOptions)
    arguments = {
        "source": source,
        "time": time,
        "history": history,
        "every": every,
        "target": target,
        "period": period,
        "since": since,
        "accept": accept,
        "max_age": max_age,
        "hide_values": hide_values,
        "fail_on": fail_on,
        "report": report,
    }
    return run("monitor", rules, arguments | options, _monitor)


def _monitor(job: Job) -> Monitor:
    settings = dict(job.settings)
    own = {key: settings.pop(key, None) for key in ("source", "target", *OWN_SETTINGS["monitor"])}
    path = own["history"]
    if not isinstance(path, str | os.PathLike) or path == files.STANDARD_OUTPUT:
        raise SqlimpError("Name the file that keeps the counts, as in --history orders.json.")
    if (own["time"] is None) == (own["period"] is None):
        raise SqlimpError(
            "Give --time COLUMN or, for one night's file, --period DATE, but not both."
        )
    if own["since"] is not None and own["time"] is None:
        raise SqlimpError("--since needs --time. To count a file again, give its --period.")
    files.require_writable(path, [], "--history")
    with locked(path, settings.get("timeout")):
        history = _history(path, own)
        is_first, request = not history.periods, _request(own, history.every)
        result = _run(job, settings, history, request)
        if history.periods:
            history.save(path)
    return replace(result, _only_latest_counts=is_first)


def _history(path: PathName, own: dict[str, Any]) -> History:
    every = own["every"] and one_of("period for --every", own["every"], (*EVERY,))
    if not Path(path).expanduser().exists():
        return History(EVERY[every or "day"])
    history = History.load(path)
    target = history.schema.target if history.schema else None
    if every and every != history.every.name:
        raise SqlimpError(f"'{path}' counts by the {history.every.name}. Start a new --history.")
    if (
        history.schema
        and own["target"] is not None
        and (not target or str(own["target"]).casefold() != target.name.casefold())
    ):
        raise SqlimpError(f"The history's target is not '{own['target']}'. Start a new --history.")
    if history.schema and own["hide_values"] and not history.schema.salt:
        raise SqlimpError(f"'{path}' holds values already. Start a new --history to hide them.")
    return history


def _request(own: dict[str, Any], every: Every) -> Request:
    period, since = (
        None if own[key] is None else every.parse(f"--{key}", own[key])
        for key in ("period", "since")
    )
    return Request(
        source=own["source"],
        time=own["time"],
        target=own["target"],
        period=period,
        since=since,
        accept={every.parse("--accept", each) for each in as_list(own["accept"])},
        max_age=_duration(own["max_age"]),
        salt=secrets.token_hex(16) if own["hide_values"] else None,
    )


def _duration(given: object) -> timedelta | None:
    if given is None or isinstance(given, timedelta):
        return given
    if not (parts := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([mhdw])", str(given).strip().lower())):
        raise SqlimpError(f"--max-age takes a time such as 90m, 36h or 2d, not '{given}'.")
    return timedelta(**{_UNITS[parts[2]]: float(parts[1])})


def _run(job: Job, settings: dict[str, Any], history: History, request: Request) -> Monitor:
    schema, every = history.schema, history.every
    age, scans, notes = None, 0, list[Note]()
    hidden = bool(request.salt or (schema and schema.salt))
    try:
        with opened_as_before(request.source, settings, schema) as (session, unmade):
            job.protect(session.source.files)
            counting = Run(session, history, request, job.rules, unmade)
            judged, age = counting.judged(), counting.age
            scans = counting.dataset.scans if counting.dataset else 0
            notes = [] if hidden else session.notes
    except NoRows:
        if request.period is None:
            raise
        empty = history.periods[request.period] = Period(request.period, 0, {}, {ROWS})
        judged = [(empty, [EMPTY_FILE])]
    periods = [
        PeriodReport(
            every.label(period.number), period.row_count, Listing(found, job.fail_on).passed, found
        )
        for period, found in judged
    ]
    if request.period is not None:
        age = clock(None) - every.start(request.period + 1)
    verdicts = [
        *_on_age(age, request.max_age, Rulebook([r for r in job.rules if r.check == "age"], []))
    ]
    if periods and verdicts:
        found, verdicts = periods[-1].verdicts + verdicts, []
        periods[-1] = replace(
            periods[-1], verdicts=found, passed=Listing(found, job.fail_on).passed
        )
    drawn = partial(plots, history)
    return Monitor(
        periods, verdicts, every.name, job.fail_on, scans, notes, drawn, _hides_values=hidden
    )


def _on_age(age: timedelta | None, most: timedelta | None, rules: Rulebook) -> Iterator[Verdict]:
    severity = rules.setting("age", None)[0]
    if most is None or severity == "off":
        return
    limit, hours = (
        most / timedelta(hours=1),
        None if age is None else max(age / timedelta(hours=1), 0),
    )
    found = "no recent row" if hours is None else f"{hours:,.1f} hours"
    verdict = Verdict(
        "pass", "age", None, None, f"at most {limit:,g} hours", found, [], hours, limit
    )
    if hours is None or hours > limit:
        old = "It has no recent row" if hours is None else f"Its latest row is {found} old"
        summary = f"{old}, and --max-age allows {limit:,g} hours."
        verdict = replace(verdict, status=severity, summary=summary, advice=advice_on("age"))
    yield verdict
