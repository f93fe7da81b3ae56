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
from sqlimp.quality.verdict import Verdict

_MOST_LISTED, _MOST_DETAILED = 20, 3
_WITHOUT_A_PAST = ("rows", "age", "gone", "new", "undated")


@dataclass(frozen=True)
class PeriodReport:
    period: str  # its start, in ISO 8601
    row_count: int
    passed: bool
    verdicts: list[Verdict]
    decides: bool  # whether a failure in it fails this run

    @property
    def checked(self) -> bool:
        """Whether any column's values could be compared with anything."""
        verdicts = (v for v in self.verdicts if v.status != "skipped")
        return not self.row_count or any(v.rule not in _WITHOUT_A_PAST for v in verdicts)


@dataclass(frozen=True, repr=False)
class Monitor(Report):
    """The periods of one run, oldest first."""

    periods: list[PeriodReport]
    verdicts: list[Verdict]  # on the table's age, where there is no period to hold them
    every: str
    group_by: str | None
    fail_on: str
    scans: int
    notes: list[Note]
    _plots: Callable[[], list[Plot]] = field(compare=False)
    time: str | None = None  # the column that gives each row its period
    is_new: bool = False  # a pattern has found the table for the first time
    _is_first_run: bool = False

    @property
    def checked(self) -> bool:
        """It is false until there is an earlier period to compare with."""
        return any(each.checked for each in self._deciding)

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, "checked": self.checked} | super().to_dict()

    @property
    def _deciding(self) -> list[PeriodReport]:
        return [each for each in self.periods if each.decides]

    def _listing(self, verdicts: list[Verdict]) -> Listing:
        return Listing(verdicts, self.fail_on, self.group_by)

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
        outcome, periods = _outcome(self.passed, self.checked), self.periods
        if not periods:
            heading = Heading(f"{outcome}: no {self.every} is complete yet")
            return [heading, *self._listing(self.verdicts).blocks()]
        span = " to ".join(dict.fromkeys([periods[0].period, periods[-1].period]))
        blocks: list[Block] = [Heading(f"{outcome} on {plural(len(periods), self.every)}: {span}")]
        blocks += self._listing(self.verdicts).blocks() if self.verdicts else []
        failed = [each for each in periods[:-1] if each.decides and not each.passed]
        detailed = [*failed[1 - _MOST_DETAILED :], periods[-1]]
        for each in detailed:
            listing, word = self._listing(each.verdicts), _outcome(each.passed, each.checked)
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
        title += " would have failed" if self._is_first_run else " failed"
        if len(failed) > _MOST_LISTED:
            title += f". These are the latest {_MOST_LISTED}"
        return [
            Heading(title),
            Grid([self.every, "rows", "on"], "<><", rows, widest_cell=52),
        ]

    def _alarms(self, period: PeriodReport) -> list[Verdict]:
        return [verdict for verdict in period.verdicts if verdict.status in ("fail", self.fail_on)]


def _outcome(passed: bool, checked: bool) -> str:
    if not passed:
        return "FAIL"
    return "PASS" if checked else "NOT CHECKED"


def _subject(verdict: Verdict) -> str:
    return verdict.rule if verdict.column is None else visible(verdict.column)
