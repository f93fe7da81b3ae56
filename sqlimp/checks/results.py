"""The results of `baseline` and `check`."""

from dataclasses import dataclass
from typing import Any

from sqlimp.checks.layout import Listing
from sqlimp.checks.record import MISSING, BaselineRecord
from sqlimp.checks.reports import Report
from sqlimp.common.notes import Note
from sqlimp.common.options import PathName
from sqlimp.common.schema import kind_of
from sqlimp.common.text import percent, plural, rounded, visible
from sqlimp.output import files, junit, records
from sqlimp.output.document import Block, Cell, Grid, Heading
from sqlimp.output.result import Result


@dataclass(frozen=True, repr=False)
class Baseline(Result):
    """What a sound table looked like."""

    _record: BaselineRecord
    scans: int
    notes: list[Note]

    def save(self, path: PathName) -> None:
        files.write_text(path, records.to_json(self.to_dict()))

    def to_dict(self) -> dict[str, Any]:
        return self._record.to_dict()

    def _records(self) -> list[dict[str, Any]]:
        return [
            {
                "name": column.name,
                "kind": "categorical" if column.categorical else kind_of(column.type),
                "missing_share": column.counts[MISSING] / sum(column.counts),
                "flags": column.flags,
                **column.scores,
            }
            for column in self._record.columns
        ]

    def _blocks(self) -> list[Block]:
        record = self._record
        title = f"Baseline of {plural(record.row_count, 'row')}"
        title += f" against {visible(record.target.name)}" if record.target else ", with no target"
        if record.target and record.target.amount:
            title += f", whose mean is {rounded(record.target.amount.mean)}"
        if record.group_by:
            title += f", in {plural(len(record.groups), 'group')} by {visible(record.group_by)}"
        rows: list[list[Cell]] = [
            [
                visible(each["name"]),
                each["kind"],
                percent(each["missing_share"]),
                percent(each["explained"]) if record.target else "",
                ", ".join(each["flags"]),
            ]
            for each in self._records()
        ]
        header = ["column", "kind", "missing", "explained" * bool(record.target), "flags"]
        return [Heading(title), Grid(header, "<<>><", rows)]


@dataclass(frozen=True)
class Move:
    """A value's or bin's share of the rows."""

    value: str
    before: float
    after: float


@dataclass(frozen=True)
class Verdict:
    status: str
    rule: str
    column: str | None
    group: str | None
    expected: str
    found: str
    moved: list[Move]
    figure: float | None = None  # what was measured, and the limit that it was held to
    limit: float | None = None
    where: str | None = None  # a SQL condition, where the fault is confined to some rows
    advice: str | None = None  # what to look at, and how to accept the change
    summary: str | None = None  # what changed, in plain words


@dataclass(frozen=True, repr=False)
class Check(Report):
    """A verdict for each rule, column and group."""

    verdicts: list[Verdict]
    row_count: int
    group_by: str | None
    fail_on: str
    scans: int
    notes: list[Note]

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, "counts": self._listing.counts()} | super().to_dict()

    @property
    def _listing(self) -> Listing:
        return Listing(self.verdicts, self.fail_on, self.group_by)

    def _failures(self) -> list[str]:
        return self._listing.failures()

    def _rows(self) -> list[dict[str, Any]]:
        return self._listing.records()

    def _cases(self) -> list[junit.Case]:
        return self._listing.cases()

    def _body(self) -> list[Block]:
        outcome, listing = "PASS" if self.passed else "FAIL", self._listing
        heading = f"{outcome} on {plural(self.row_count, 'row')}: {listing.tally()}"
        return [Heading(heading), *listing.blocks()]
