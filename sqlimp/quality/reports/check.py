"""The result of `check`."""

from dataclasses import dataclass
from typing import Any

from sqlimp.common.errors import some
from sqlimp.common.notes import Note
from sqlimp.common.text import plural
from sqlimp.output import junit
from sqlimp.output.document import Block, Heading
from sqlimp.quality.reports.listing import Listing
from sqlimp.quality.reports.report import Report, with_warnings
from sqlimp.quality.verdict import Verdict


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

    def _gist(self) -> str:
        listing = self._listing
        if failing := listing.failing():
            return some((entry.name for entry in failing), 3)
        return plural(self.row_count, "row") + with_warnings(listing.warned())

    def _body(self) -> list[Block]:
        listing = self._listing
        heading = f"{self._outcome} on {plural(self.row_count, 'row')}: {listing.tally()}"
        failing = "" if self.passed else f". Failing: {self._gist()}"
        return [Heading(heading + failing), *listing.blocks()]
