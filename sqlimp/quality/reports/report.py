"""What the reports of nightly runs share, and the report on several tables."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from sqlimp.common.errors import CheckFailed, SqlimpError, some
from sqlimp.common.notes import Note
from sqlimp.common.options import COMMON_FORMATS, PathName
from sqlimp.common.text import plural, printable
from sqlimp.output import junit, records
from sqlimp.output.document import Block, Heading, Paragraph
from sqlimp.output.result import Result

FORMATS = (*COMMON_FORMATS, "junit")


@dataclass(frozen=True, repr=False, kw_only=True)
class Report(Result):
    """A result that passes or fails, and says in every format what it is about."""

    _formats = FORMATS

    # The run sets these. The origin has `source`, `baseline` or `history`, and `run_at`.
    _origin: dict[str, str | None] = field(default_factory=dict, compare=False)
    _hides_values: bool = field(default=True, compare=False)  # until its memory has been read
    _command: str = "check"
    _format: str = "table"
    _output: PathName | None = None

    @property
    def passed(self) -> bool:
        return not self._failures()

    def raise_for_failure(self) -> None:
        """Raise `CheckFailed` unless the check passed."""
        if failures := self._failures():
            raise CheckFailed(printable(f"The check failed on {some(failures)}."))

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed} | self._origin | super().to_dict()

    def render(self, format: str = "table") -> str:
        return junit.render(self._suites()) if format == "junit" else super().render(format)

    @property
    def _exit_code(self) -> int:
        return 0 if self.passed else 1

    def _withheld(self) -> list[str]:
        """The errors that it holds only in part, for standard error."""
        return []

    @abstractmethod
    def _failures(self) -> list[str]:
        """What failed, by name."""

    @abstractmethod
    def _body(self) -> list[Block]:
        """A heading, and what follows it."""

    @abstractmethod
    def _rows(self) -> list[dict[str, Any]]:
        """For CSV."""

    @abstractmethod
    def _cases(self) -> list[junit.Case]: ...

    def _blocks(self) -> list[Block]:
        heading, *rest = self._body()
        facts = {key: value for key, value in self._origin.items() if value and key != "name"}
        said = (f"{key.replace('_', ' ').capitalize()}: {value}." for key, value in facts.items())
        return [heading, Paragraph(" ".join(said)), *rest] if facts else [heading, *rest]

    def _page_blocks(self) -> list[Block]:
        return self._body()

    def _records(self) -> list[dict[str, Any]]:
        return [row | self._origin for row in self._rows()]

    def _suites(self) -> list[junit.Suite]:
        facts = {key: printable(value) for key, value in self._origin.items() if value}
        name = facts.pop("name", None)
        return [junit.Suite(f"sqlimp {self._command}", name, facts, self._cases())]


@dataclass(frozen=True, repr=False)
class Unread(Report):
    """A table that could not be checked."""

    error: str
    notes: list[Note] = field(default_factory=list)
    _in_full: str = ""  # with the cells that it quotes

    @property
    def passed(self) -> bool:
        return False

    def _failures(self) -> list[str]:
        return []

    def _body(self) -> list[Block]:
        return [Heading("ERROR, so nothing was checked"), Paragraph(self.error)]

    def _rows(self) -> list[dict[str, Any]]:
        return [{"status": "error", "summary": self.error}]

    def _cases(self) -> list[junit.Case]:
        return [junit.Case("the table", "error", [printable(self.error)])]


@dataclass(frozen=True, repr=False)
class Tables(Report):
    """A report for each of a rules file's `[[tables]]`, by name."""

    tables: dict[str, Report]
    notes: list[Note]
    _titles: list[str] = field(compare=False)  # the names for a page, which have no folders

    @property
    def passed(self) -> bool:
        return all(table.passed for table in self.tables.values())

    def raise_for_failure(self) -> None:
        """Raise `CheckFailed` for a failure, or else `SqlimpError` if a table was not checked."""
        super().raise_for_failure()
        if not self.passed:
            raise SqlimpError(printable(f"Could not check {some(self._unread())}."))

    def to_dict(self) -> dict[str, Any]:
        tables = [table.to_dict() for table in self.tables.values()]
        notes = records.plain(self.notes)
        return {"passed": self.passed} | self._origin | {"tables": tables, "notes": notes}

    @property
    def _exit_code(self) -> int:
        return 1 if self._failures() else 2 if self._unread() else 0

    def _withheld(self) -> list[str]:
        unread = {name: each for name, each in self.tables.items() if isinstance(each, Unread)}
        return [f"{name}: {t._in_full}" for name, t in unread.items() if t._in_full != t.error]

    def _unread(self) -> list[str]:
        return [name for name, table in self.tables.items() if isinstance(table, Unread)]

    def _failures(self) -> list[str]:
        return [f"{name}: {each}" for name, t in self.tables.items() for each in t._failures()]

    def _body(self) -> list[Block]:
        return self._joined([*self.tables], Report._blocks)

    def _page(self) -> list[Block]:
        return self._joined(self._titles, Report._page)

    def _joined(self, names: list[str], laid_out: Callable[[Report], list[Block]]) -> list[Block]:
        tables = self.tables.values()
        counts = {
            "failed": sum(bool(table._failures()) for table in tables),
            "could not be checked": len(self._unread()),
            "passed": sum(table.passed for table in tables),
        }
        tally = ", ".join(f"{n:,} {outcome}" for outcome, n in counts.items() if n)
        outcome = ("PASS", "FAIL", "ERROR")[self._exit_code]
        blocks: list[Block] = [Heading(f"{outcome} on {plural(len(tables), 'table')}: {tally}")]
        for name, table in zip(names, tables, strict=True):
            heading, *rest = laid_out(table)
            named = isinstance(heading, Heading) and replace(
                heading, text=f"{name}: {heading.text}"
            )
            blocks += [named or heading, *rest]
        return blocks

    def _rows(self) -> list[dict[str, Any]]:
        return [row for table in self.tables.values() for row in table._records()]

    def _records(self) -> list[dict[str, Any]]:
        rows = self._rows()
        blank = {key: None for row in sorted(rows, key=len, reverse=True) for key in row}
        return [blank | row for row in rows]

    def _cases(self) -> list[junit.Case]:
        return [case for suite in self._suites() for case in suite.cases]

    def _suites(self) -> list[junit.Suite]:
        return [suite for table in self.tables.values() for suite in table._suites()]
