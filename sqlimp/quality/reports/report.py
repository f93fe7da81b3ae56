"""What the reports of nightly runs share, and the report on several tables."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from sqlimp.common.errors import CheckFailed, SqlimpError, some
from sqlimp.common.notes import Note
from sqlimp.common.options import COMMON_FORMATS, PathName
from sqlimp.common.text import plural, printable
from sqlimp.output import junit, records
from sqlimp.output.document import Block, Heading, Paragraph, Roster, Standing, Strip
from sqlimp.output.result import Result

FORMATS = (*COMMON_FORMATS, "junit")
# The gravest first.
_OUTCOMES = {
    "FAIL": "failed",
    "ERROR": "could not be checked",
    "NOT CHECKED": "had nothing to compare with",
    "PASS": "passed",
}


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
    _mark: Callable[[bool], None] | None = field(default=None, compare=False)  # it was reported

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

    @property
    def _outcome(self) -> str:
        return ("PASS", "FAIL", "ERROR")[self._exit_code]

    @abstractmethod
    def _gist(self) -> str:
        """What follows the outcome, in a line."""

    def _remarks(self) -> list[str]:
        """A word or two on how the table is watched, for a list of tables."""
        return []

    def _strip(self) -> Strip | None:
        return None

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

    @property
    def _outcome(self) -> str:
        return "ERROR"

    def _gist(self) -> str:
        return "nothing was checked"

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
    _is_brief: bool = True  # a table with nothing to mend has only its line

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

    def _gist(self) -> str:
        outcomes = Counter(table._outcome for table in self.tables.values())
        return ", ".join(
            f"{outcomes[o]:,} {words}" for o, words in _OUTCOMES.items() if outcomes[o]
        )

    def render(self, format: str = "table") -> str:
        whole = replace(self, _is_brief=False) if format == "markdown" else self
        return Report.render(whole, format)

    def _body(self) -> list[Block]:
        def laid_out(table: Report) -> list[Block]:
            return [] if self._is_brief and table.passed else table._blocks()

        return self._joined([*self.tables], laid_out)

    def _page(self) -> list[Block]:
        return self._joined(self._titles, _without_strip)

    def _joined(self, names: list[str], laid_out: Callable[[Report], list[Block]]) -> list[Block]:
        named = zip(names, self.tables.values(), strict=True)
        tables = sorted(named, key=lambda each: [*_OUTCOMES].index(each[1]._outcome))
        standings = [
            Standing(name, f"table-{number}", table._outcome, _remarked(table), table._strip())
            for number, (name, table) in enumerate(tables, 1)
        ]
        lines = [(each.outcome, printable(f"{each.name}: {each.gist}")) for each in standings]
        blocks: list[Block] = [Heading(self._headline(standings)), Roster(lines, standings)]
        for standing, (name, table) in zip(standings, tables, strict=True):
            match laid_out(table):
                case [Heading(text), *rest]:
                    blocks += [Heading(f"{name}: {text}", standing.anchor), *rest]
        return blocks

    def _headline(self, standings: list[Standing]) -> str:
        tables = plural(len(standings), "table")
        if self.passed:
            is_checked = any(each.outcome == "PASS" for each in standings)
            return f"{'PASS' if is_checked else 'NOT CHECKED'} on {tables}: {self._gist()}"
        names = [each.name for each in standings if each.outcome == self._outcome]
        return f"{self._outcome} on {some(names, 3)}. Of {tables}, {self._gist()}"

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


def _remarked(table: Report) -> str:
    remarks = ", ".join(table._remarks())
    return f"{table._gist()} ({remarks})" if remarks else table._gist()


def _without_strip(table: Report) -> list[Block]:
    """The list of tables has it."""
    return [block for block in table._page() if not isinstance(block, Strip)]


def with_warnings(names: list[str]) -> str:
    return f", warned on {some(names, 2)}" if names else ""
