"""From a rules file and arguments to a job for each table, and from their results to reports."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal, Protocol, TypeVar

from msgspec.structs import astuple

from sqlimp.common import files_read
from sqlimp.common.errors import SqlimpError, unknown
from sqlimp.common.notes import Note
from sqlimp.common.options import PathName, PlainOptions, as_list, check_options
from sqlimp.common.settings import Settings
from sqlimp.quality.reports.errors import Censor, in_words
from sqlimp.quality.reports.files import ReportFiles
from sqlimp.quality.reports.report import Report, Tables, Unread
from sqlimp.quality.request import Presence, Request
from sqlimp.quality.roster import with_every_table
from sqlimp.quality.rules import Rule, Rulebook
from sqlimp.quality.stored.locations import require_own_histories
from sqlimp.quality.stored.rules_file import Entry, RulesFile, read_rules, reports_named_in
from sqlimp.sources.base import Source
from sqlimp.sources.descriptions import described, short_name, statement_of
from sqlimp.sources.table_patterns import TablePattern

Command = Literal["check", "monitor"]
R = TypeVar("R", bound=Report)

_MEMORY = {"check": "baseline", "monitor": "history"}
_HOLD_SQL = ("where", "query", "derive")


@dataclass(frozen=True)
class Job:
    """One table."""

    request: Request
    options: Mapping[str, Any]
    shared_rules: list[Rule]  # of all the tables
    own_rules: list[Rule]
    reports: ReportFiles
    listed_as: str | None = None  # its name, where a run has several tables
    presence: Presence = Presence.NAMED

    def __post_init__(self) -> None:
        if self.fail_on not in ("fail", "warn"):
            raise unknown("--fail-on level", str(self.fail_on), ["fail", "warn"])

    @cached_property
    def settings(self) -> Settings:
        """They are parsed on first use, so that a bad one stops only its own table."""
        return Settings.parse(self.options, PlainOptions)

    @cached_property
    def censor(self) -> Censor:
        """For its error. It knows the names that the user gave, but not those inside SQL."""
        censor, rules = Censor(), [*self.shared_rules, *self.own_rules]
        censor.allow(astuple(self.request))
        censor.allow(given for name, given in self.options.items() if name not in _HOLD_SQL)
        censor.allow([rule.columns for rule in rules])
        return censor

    def reads(self, source: Source) -> None:
        self.reports.protect(source.files)
        self.censor.allow(column.name for column in source.columns)

    @property
    def fail_on(self) -> str:
        return self.request.fail_on or "fail"

    def rulebook(self, columns: Sequence[str] | None) -> Rulebook:
        """`columns` is None where they are not known."""
        if columns is None:
            return Rulebook(self.shared_rules + self.own_rules, [], [])
        return Rulebook(self.shared_rules, self.own_rules, [*columns])


class Listener(Protocol):
    """Is told how a run ended, even if it could not run or write its reports."""

    def prepare(self) -> None: ...

    def hear(self, result: Report) -> list[Note]: ...


@files_read.recording()
def run(
    command: Command,
    rules: PathName | None,
    request: Request,
    options: Mapping[str, Any],
    work: Callable[[Job], R],
    listener: Listener | None = None,
) -> R | Tables:
    """Do the `work` on each table, and write the reports. Arguments override the file."""
    check_options(options, PlainOptions)
    given = Entry(request, {k: v for k, v in options.items() if v is not None and v is not False})
    reports, started = _reports(rules, given), _now()
    jobs: list[Job] = []
    try:
        if listener:
            listener.prepare()
        jobs, is_list = _checked_jobs(command, rules, given, reports)
        result: R | Tables
        if is_list:
            result = _on_each(jobs, work, command, started)
        else:
            result = _labelled(work(jobs[0]), command, jobs[0], started)
    except BaseException as error:  # or the last run's reports would still say that all is well
        origin: dict[str, str | None] = {"source": described(request.source), "run_at": started}
        # Until there are jobs, no cell has been read.
        unread = _unread(error, jobs[0]) if jobs else Unread(in_words(error))
        reports.write_error(replace(unread, _origin=origin, _command=command))
        if listener and isinstance(error, Exception):
            listener.hear(unread)
        raise
    result = replace(result, _format=reports.format, _output=reports.output, _mark=reports.mark)
    try:
        reports.write(result)
    finally:
        if listener:
            result.notes.extend(listener.hear(result))
    return result


def report_refusal(
    command: Command, given: Mapping[str, Any], loose: Sequence[str], error: SqlimpError
) -> None:
    """For a command line that could not be parsed. `given` has as many options as could be."""
    request = Request(report=as_list(given["report"]) or None)
    options = {name: given[name] for name in ("output", "format") if given[name]}
    inputs = [given.get(name) for name in ("source", "baseline", "history", "init", "rules")]
    with suppress(SqlimpError):
        reports = _reports(given["rules"], Entry(request, options))
        reports.require_apart([*inputs, *loose], "an input")
        reports.write_error(Unread(in_words(error), _origin={"run_at": _now()}, _command=command))


def _reports(rules: PathName | None, given: Entry) -> ReportFiles:
    named = reports_named_in(rules) if rules else Entry()
    return ReportFiles(given.request.over(named.request), named.options | given.options)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _checked_jobs(
    command: Command, rules: PathName | None, given: Entry, reports: ReportFiles
) -> tuple[list[Job], bool]:
    """And whether a rules file or a pattern lists tables."""
    reports.require_apart([rules], "an input")
    file = read_rules(rules, command) if rules else RulesFile()
    if command == "monitor":
        file = with_every_table(file, given)
    every_job = _jobs(file, given, reports)
    jobs = every_job if file.tables is None else _listed(command, every_job, given)
    own_sources = {each.request.source for each in file.tables or ()}
    if given.request.source is not None and len(own_sources) > 1 and len(jobs) > 1:
        raise SqlimpError("The rules give each table its source. Pick one with --table NAME.")
    if not jobs:
        raise SqlimpError(f"No table in '{rules}' has a {_MEMORY[command]}. Give one a file.")
    inputs = ([j.request.baseline, j.request.history, j.options.get("init")] for j in every_job)
    reports.require_apart([path for own in inputs for path in own], "an input")
    reports.require_apart([job.request.source for job in every_job], "the source")
    return jobs, file.tables is not None


def _listed(command: Command, every_job: list[Job], given: Entry) -> list[Job]:
    """The tables of a rules file that the command is for, or the one that --table picks."""
    jobs = [job for job in every_job if _is_for(command, job.request)]
    names = _names(jobs, described)
    jobs = [replace(job, listed_as=name) for job, name in zip(jobs, names, strict=True)]
    if (picked := given.options.get("table")) is not None:
        jobs = [job for job in jobs if _is_picked(job, picked)]
        if not jobs:
            raise unknown("table", picked, names)
    if given.request.accept and len(jobs) > 1:
        raise SqlimpError(f"Say whose change to accept, as in --table {shlex.quote(names[0])}.")
    if command == "monitor":
        require_own_histories([(job.request, job.options) for job in jobs])
    return jobs


def _is_picked(job: Job, picked: str) -> bool:
    names = filter(None, [job.listed_as, job.options.get("table")])
    return any(name == picked or TablePattern(picked).matches(name) for name in names)


def _jobs(file: RulesFile, given: Entry, reports: ReportFiles) -> list[Job]:
    top, shared = file.top, file.top.rules
    if file.tables is None:
        top, shared = Entry(), []
    jobs = []
    for table in [file.top] if file.tables is None else file.tables:
        request = given.request.over(table.request.over(top.request))
        options = top.options | table.options | given.options
        if file.tables is not None:  # there --table picks an entry
            options["table"] = (top.options | table.options).get("table")
        options |= {"output": None, "format": None}  # they are the whole run's
        jobs.append(Job(request, options, shared, table.rules, reports, presence=table.presence))
    return jobs


def _is_for(command: Command, request: Request) -> bool:
    is_timed = bool(request.history or request.time or request.period)
    has_baseline = request.baseline is not None
    if command == "check":
        return has_baseline or not is_timed
    return bool(request.history) or (is_timed and not has_baseline)


def _on_each(
    jobs: list[Job], work: Callable[[Job], Report], command: Command, started: str
) -> Tables:
    reports = {
        str(job.listed_as): _labelled(_attempt(work, job), command, job, started) for job in jobs
    }
    notes = [Note(f"{name}: {note}") for name, report in reports.items() for note in report.notes]
    titles = _names(jobs, short_name)
    return Tables(reports, notes, titles, _origin={"run_at": started}, _command=command)


def _attempt(work: Callable[[Job], Report], job: Job) -> Report:
    try:
        return work(job)
    except Exception as error:
        if os.environ.get("SQLIMP_DEBUG") and not isinstance(error, SqlimpError):
            raise
        return _unread(error, job)


def _unread(error: BaseException, job: Job) -> Unread:
    return Unread(job.censor.without_cells(in_words(error)), _in_full=in_words(error))


def _names(jobs: list[Job], name_of: Callable[[object], str | None]) -> list[str]:
    names: list[str] = []
    for job in jobs:
        name = job.request.name or job.options.get("table") or name_of(job.request.source)
        names.append(f"{name} ({len(names) + 1})" if name in names else name or "(unnamed)")
    return names


def _labelled(report: R, command: Command, job: Job, started: str) -> R:
    """With what it is about, for the page and for the other formats."""
    memory = _MEMORY[command]
    remembered = getattr(job.request, memory)
    origin = {"source": _source_of(job), memory: described(remembered), "run_at": started}
    settings = Settings() if isinstance(report, Unread) else job.settings
    said = [statement_of(job.request.source, settings, report._hides_values)]
    if short_name(remembered):
        said.append(f"{memory.capitalize()}: {short_name(remembered)}.")
    said.append(f"Run at {datetime.fromisoformat(started):%Y-%m-%d %H:%M} UTC.")
    origin = {"name": job.listed_as, **origin} if job.listed_as else origin
    return replace(report, _origin=origin, _about=" ".join(said), _command=command)


def _source_of(job: Job) -> str:
    """--where and --query are only mentioned, since they may quote values that are to be hidden."""
    source, options = job.request.source, job.options
    parts = [
        described(options.get("init") if source is None else source),
        options.get("table") and f"table {options['table']}",
        *(f"with --{name}" for name in ("query", "where") if options.get(name)),
    ]
    return ", ".join(filter(None, parts))
