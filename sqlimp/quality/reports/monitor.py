"""The result of `monitor`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sqlimp.common.notes import Note
from sqlimp.common.text import plural, visible
from sqlimp.output import junit
from sqlimp.output.document import Block, Cell, Grid, Heading, Plot, Plots
from sqlimp.quality.reports.listing import Listing
from sqlimp.quality.reports.report import Report
from sqlimp.quality.verdicts import Verdict

_MOST_LISTED, _MOST_DETAILED = 20, 3


@dataclass(frozen=True)
class PeriodReport:
    period: str  # its start, in ISO 8601
    row_count: int
    passed: bool
    verdicts: list[Verdict]


@dataclass(frozen=True, repr=False)
class Monitor(Report):
    """The periods of one run, oldest first."""

    periods: list[PeriodReport]
    verdicts: list[Verdict]  # on the table's age, where there is no period to hold them
    every: str
    fail_on: str
    scans: int
    notes: list[Note]
    _plots: Callable[[], list[Plot]] = field(compare=False)
    _only_latest_counts: bool = False  # as in a first run, whose past is past mending

    @property
    def _deciding(self) -> list[PeriodReport]:
        return self.periods[-1:] if self._only_latest_counts else self.periods

    def _listing(self, verdicts: list[Verdict]) -> Listing:
        return Listing(verdicts, self.fail_on)

    def _failures(self) -> list[str]:
        return self._listing(self.verdicts).failures() + [
            f"{each.period}, {failure}"
            for each in self._deciding
            for failure in self._listing(each.verdicts).failures()
        ]

    def _rows(self) -> list[dict[str, Any]]:
        parts = [(p.period, p.row_count, p.verdicts) for p in self.periods]
        return [
            {"period": period, "row_count": rows} | record
            for period, rows, verdicts in [*parts, (None, None, self.verdicts)]
            for record in self._listing(verdicts).records()
        ]

    def _cases(self) -> list[junit.Case]:
        cases = (self._listing(each.verdicts).cases(f"{each.period}, ") for each in self._deciding)
        return [case for own in cases for case in own] + self._listing(self.verdicts).cases()

    def _body(self) -> list[Block]:
        outcome, periods = "PASS" if self.passed else "FAIL", self.periods
        if not periods:
            heading = Heading(f"{outcome}: no {self.every} has ended yet")
            return [heading, *self._listing(self.verdicts).blocks()]
        span = " to ".join(dict.fromkeys([periods[0].period, periods[-1].period]))
        blocks: list[Block] = [Heading(f"{outcome} on {plural(len(periods), self.every)}: {span}")]
        failed = [each for each in self._deciding[:-1] if not each.passed]
        detailed = [*failed[1 - _MOST_DETAILED :], periods[-1]]
        for each in detailed:
            listing, word = self._listing(each.verdicts), "PASS" if each.passed else "FAIL"
            heading = Heading(
                f"{each.period}: {word} on {plural(each.row_count, 'row')}: {listing.tally()}"
            )
            blocks += [heading, *listing.blocks()]
        shown = {each.period for each in detailed}
        others = [each for each in periods if not each.passed and each.period not in shown]
        return [*blocks, *self._earlier(others), Plots(self._plots)]

    def _earlier(self, failed: list[PeriodReport]) -> list[Block]:
        if not failed:
            return []
        rows: list[list[Cell]] = [
            [
                each.period,
                f"{each.row_count:,}",
                ", ".join(dict.fromkeys(map(_subject, self._alarms(each)))),
            ]
            for each in failed[-_MOST_LISTED:]
        ]
        title = plural(len(failed), f"earlier {self.every}")
        title += " would have failed" if self._only_latest_counts else " failed"
        if len(failed) > _MOST_LISTED:
            title += f". These are the latest {_MOST_LISTED}"
        return [
            Heading(title),
            Grid([self.every, "rows", "on"], "<><", rows, widest_cell=52),
        ]

    def _alarms(self, period: PeriodReport) -> list[Verdict]:
        return [verdict for verdict in period.verdicts if verdict.status in ("fail", self.fail_on)]


def _subject(verdict: Verdict) -> str:
    return verdict.rule if verdict.column is None else visible(verdict.column)
