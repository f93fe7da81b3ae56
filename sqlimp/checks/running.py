"""One nightly run: from a rules file and arguments to a job for each table, and to its reports."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

from sqlimp.checks.reports import FORMATS, Report, Tables, Unread
from sqlimp.checks.rules import OWN_SETTINGS, Rule, read_rules
from sqlimp.common.errors import SqlimpError, first_line, unknown, without_passwords
from sqlimp.common.notes import Note
from sqlimp.common.options import Options, PathName
from sqlimp.common.settings import Settings
from sqlimp.output import files
from sqlimp.sources.descriptions import described, short_name, statement_of

Command = Literal["check", "monitor"]
R = TypeVar("R", bound=Report)

_MEMORY = {"check": "baseline", "monitor": "history"}


@dataclass(frozen=True)
class Job:
    """One table's settings and rules. Those on reports, and the other command's, are taken out."""

    settings: dict[str, Any]
    rules: list[Rule]
    fail_on: str
    # To be given the source's files once it is open, so that no report replaces one.
    protect: Callable[[Sequence[Path]], None]


def run(
    command: Command, rules: PathName | None, arguments: Mapping[str, Any], work: Callable[[Job], R]
) -> R | Tables:
    """Do the `work` on each table, and write the reports. Arguments override the file."""
    defaults, shared = read_rules(rules) if rules else ({}, [])
    given = {name: v for name, v in arguments.items() if v is not None and v is not False}
    given = {name: v for name, v in given.items() if not (name in ("report", "accept") and not v)}
    listed = defaults.pop("tables", None)
    tables = [(defaults | given, shared)]
    if listed is not None:
        shared = [replace(rule, shared=True) for rule in shared]
        tables = [(defaults | own | given, shared + more) for own, more in listed]
        tables = [table for table in tables if _is_for(command, table[0])]
        if not tables:
            raise SqlimpError(f"No table in '{rules}' has a {_MEMORY[command]}. Give one a file.")

    common = defaults | given
    output = common.get("output")
    format = files.choose_format(common.get("format"), output, FORMATS)
    written = _files_to_write(common.get("report", []), output, format)
    inputs = [rules, *(s.get(key) for s, _ in tables for key in (*_MEMORY.values(), "init"))]
    inputs += [own.get(key) for own, _ in listed or () for key in ("source", *_MEMORY.values())]
    sources: list[Path] = []

    def protect(more: Sequence[Path]) -> None:
        sources.extend(more)
        for path in written:
            files.require_writable(path, sources, "the report")

    _require_apart(written, inputs, "an input")
    _require_apart(written, [settings.get("source") for settings, _ in tables], "the source")
    started = datetime.now(UTC).isoformat(timespec="seconds")
    jobs = [_job(command, *table, protect) for table in tables]
    result: R | Tables
    if listed is None:
        result = _labelled(work(jobs[0]), command, tables[0][0], started)
    else:
        reports: dict[str, Report] = {
            name: _labelled(_attempt(work, job), command, settings, started, name=name)
            for name, job, (settings, _) in zip(
                _names(tables, described), jobs, tables, strict=True
            )
        }
        protect([])
        notes = [
            Note(f"{name}: {note}", note.kind, note.column)
            for name, report in reports.items()
            for note in report.notes
        ]
        titles = _names(tables, short_name)
        result = Tables(reports, notes, titles, _origin={"run_at": started}, _command=command)
    result = replace(result, _format=format, _output=output)
    files.write_all({path: result.render(own_format) for path, own_format in written.items()})
    return result


def _is_for(command: Command, settings: dict[str, Any]) -> bool:
    is_timed = bool(settings.keys() & {"history", "time", "period"})
    if command == "check":
        return "baseline" in settings or not is_timed
    return "history" in settings or (is_timed and "baseline" not in settings)


def _job(
    command: Command,
    settings: dict[str, Any],
    rules: list[Rule],
    protect: Callable[[Sequence[Path]], None],
) -> Job:
    if (fail_on := settings.get("fail_on", "fail")) not in ("fail", "warn"):
        raise unknown("--fail-on level", str(fail_on), ["fail", "warn"])
    taken = {"name", "fail_on", "report", "output", "format"}
    taken.update(*(keys for other, keys in OWN_SETTINGS.items() if other != command))
    return Job({k: v for k, v in settings.items() if k not in taken}, rules, fail_on, protect)


def _attempt(work: Callable[[Job], Report], job: Job) -> Report:
    try:
        return work(job)
    except SqlimpError as error:
        return Unread(str(error))
    except Exception as error:
        if os.environ.get("SQLIMP_DEBUG"):
            raise
        return Unread(without_passwords(f"Unexpected {type(error).__name__}: {first_line(error)}."))


def _files_to_write(report: Any, output: PathName | None, format: str) -> dict[PathName, str]:
    paths = [report] if isinstance(report, str | os.PathLike) else report
    reports = {path: files.choose_format(None, path, FORMATS) for path in paths}
    for path, own in reports.items():
        if own == "table" and Path(path).suffix.lower() != ".txt":
            raise SqlimpError(f"Name the report '{path}' with .xml, .md, .json or .html.")
    written = reports | ({output: format} if output else {})
    if len({*map(_resolved, written)}) < len(reports) + bool(output):
        raise SqlimpError("Give --output and each --report a file of its own.")
    return written


def _require_apart(written: dict[PathName, str], inputs: list[Any], role: str) -> None:
    """A history that is yet to be made counts too."""
    read = {_resolved(path) for path in inputs if isinstance(path, str | os.PathLike)}
    for path in written:
        files.require_writable(path, [*filter(os.path.exists, read)], "the report", role)
        if path != files.STANDARD_OUTPUT and _resolved(path) in read:
            raise SqlimpError(f"'{path}' is {role}. Give the report another name.")


def _resolved(path: PathName) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def _names(
    tables: list[tuple[dict[str, Any], list[Rule]]], name_of: Callable[[object], str | None]
) -> list[str]:
    names: list[str] = []
    for settings, _ in tables:
        name = settings.get("name") or settings.get("table") or name_of(settings.get("source"))
        names.append(f"{name} ({len(names) + 1})" if name in names else name or "(unnamed)")
    return names


def _labelled(
    report: R, command: Command, settings: dict[str, Any], started: str, **named: str
) -> R:
    """With what it is about, for the page and for the other formats."""
    origin = {**named, **_origin(command, settings), "run_at": started}
    source, memory = settings.get("source"), _MEMORY[command]
    # Only these are parsed, since a table that was refused for another option is labelled too.
    keys = ("init", "table", "sheet", "query", "where", "columns", "exclude")
    stated = Settings.parse({key: settings.get(key) for key in keys}, Options)
    said = [statement_of(source, stated, report._hides_values)]
    if remembered := short_name(settings.get(memory)):
        said.append(f"{memory.capitalize()}: {remembered}.")
    said.append(f"Run at {datetime.fromisoformat(started):%Y-%m-%d %H:%M} UTC.")
    return replace(report, _origin=origin, _about=" ".join(said), _command=command)


def _origin(command: Command, settings: dict[str, Any]) -> dict[str, str | None]:
    """--where and --query are only mentioned, since they may quote values that are to be hidden."""
    parts = [described(settings.get("source") if "source" in settings else settings.get("init"))]
    parts += [f"table {settings['table']}"] if settings.get("table") else []
    parts += [f"with --{key}" for key in ("query", "where") if settings.get(key)]
    memory = _MEMORY[command]
    return {"source": ", ".join(filter(None, parts)), memory: described(settings.get(memory))}
