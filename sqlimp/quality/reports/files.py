"""Writes a run's reports."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlimp.common.errors import SqlimpError
from sqlimp.common.options import PathName
from sqlimp.output import files
from sqlimp.quality.reports.report import FORMATS, Report
from sqlimp.quality.request import Request

_NEVER_DATA = ("junit", "html", "markdown")


class ReportFiles:
    """The files that a run is to write, none of which may replace what it reads."""

    def __init__(self, request: Request, options: Mapping[str, Any]) -> None:
        self.output = options.get("output")
        self.format = files.choose_format(options.get("format"), self.output, FORMATS)
        paths = [request.report] if isinstance(request.report, str) else request.report or []
        self._formats: dict[PathName, str] = {path: _format_of(path) for path in paths}
        if self.output:
            self._formats[self.output] = self.format
        if len({*map(_resolved, self._formats)}) < len({*paths}) + bool(self.output):
            raise SqlimpError("Give --output and each --report a file of its own.")
        self._sources: list[Path] = []
        self._inputs: set[Path] = set()
        self._marks: list[Callable[[bool], None]] = []

    def require_apart(self, inputs: Sequence[object], role: str) -> None:
        """A history that is yet to be made counts too."""
        read = {_resolved(path) for path in inputs if isinstance(path, str | os.PathLike)}
        self._inputs |= read
        for path in self._formats:
            files.require_writable(path, [*filter(os.path.exists, read)], "the report", role)
            if path != files.STANDARD_OUTPUT and _resolved(path) in read:
                raise SqlimpError(f"'{path}' is {role}. Give the report another name.")

    def protect(self, source_files: Sequence[Path] = ()) -> None:
        """These, and those of the tables before."""
        self._sources.extend(source_files)
        for path in self._formats:
            files.require_writable(path, self._sources, "the report")

    @property
    def are_wanted(self) -> bool:
        return bool(self._formats)

    def tell(self, mark: Callable[[bool], None]) -> None:
        """It is to hear whether the result has reached its reader."""
        self._marks.append(mark)

    def mark(self, is_reported: bool) -> None:
        for each in self._marks:
            each(is_reported)

    def write(self, result: Report) -> None:
        self.protect()
        files.write_all({path: result.render(format) for path, format in self._formats.items()})
        if self.are_wanted:
            self.mark(True)

    def write_error(self, error: Report) -> None:
        """In place of the last run's reports. A file that may be a source is left alone."""
        for path, format in self._formats.items():
            with suppress(SqlimpError, OSError):
                if path != files.STANDARD_OUTPUT and self._may_replace(path, format):
                    files.require_writable(path, self._sources, "the report")
                    files.write_text(path, error.render(format))

    def _may_replace(self, path: PathName, format: str) -> bool:
        file = _resolved(path)
        if file in self._inputs:
            return False
        # The run may have stopped before it knew every file of its source.
        is_earlier_report = file.is_file() and re.search(b"run_at|Run at", _start_of(file))
        return format in _NEVER_DATA or not file.exists() or bool(is_earlier_report)


def _start_of(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(10_000)


def _format_of(report: str) -> str:
    format = files.choose_format(None, report, FORMATS)
    if format == "table" and Path(report).suffix.lower() != ".txt":
        raise SqlimpError(f"Name the report '{report}' with .xml, .md, .json or .html.")
    return format


def _resolved(path: PathName) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))
