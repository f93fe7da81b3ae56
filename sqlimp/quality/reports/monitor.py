"""The result of `monitor`."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from sqlimp.common.errors import some
from sqlimp.common.notes import Note
from sqlimp.common.text import plural, visible
from sqlimp.output import junit
from sqlimp.output.document import Block, Cell, Grid, Heading, Plots, Strip
from sqlimp.quality.reports.listing import Listing
from sqlimp.quality.reports.plots import plots
from sqlimp.quality.reports.report import Report, with_warnings
from sqlimp.quality.reports.track import Key, Track, key_of
from sqlimp.quality.verdict import Verdict

_MOST_LISTED, _MOST_DETAILED = 20, 3
_WITHOUT_A_PAST = ("rows", "age", "gone", "new", "undated")
_OF_THE_RUN = {"age": "the loads are overdue", "gone": "the table has gone"}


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
    _track: Track = field(compare=False)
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

    @property
    def _outcome(self) -> str:
        return _outcome(self.passed, self.checked or self._track.history.loads.is_retired)

    @property
    def _on_the_run(self) -> Listing:
        """Those on the table's age are kept with the last period, but say nothing against it."""
        last = self.periods[-1].verdicts if self.periods else []
        return self._listing(self.verdicts + [v for v in last if v.rule == "age" and v.is_alarm])

    def _on(self, period: PeriodReport) -> Listing:
        own = [v for v in period.verdicts if not (v.rule == "age" and v.is_alarm)]
        spell = partial(self._track.spell, period.period)
        return replace(self._listing(own), spell=spell, unit=self.every)

    def _failing(self) -> list[PeriodReport]:
        """The periods that fail this run, latest first. Each has a fault that no later one has."""
        failing: list[PeriodReport] = []
        seen: set[Key] = set()
        for period in reversed(self._deciding):
            alarms = (v for v in period.verdicts if v.status in ("fail", self.fail_on))
            if keys := {key_of(v) for v in alarms if v.rule != "age"} - seen:
                failing.append(period)
                seen |= keys
        return failing

    def _gist(self) -> str:
        if not self.passed:
            return self._faults()
        if self._track.history.loads.is_retired:
            return "the table has gone, which was accepted"
        if not (self.periods or self._track.history.subject):
            return "it has no rows yet"
        if not self.periods:
            return f"it has no complete {self.every} yet"
        last = self.periods[-1]
        warned = self._on(last).warned() + self._on_the_run.warned()
        return f"{last.period}, {plural(last.row_count, 'row')}{with_warnings(warned)}"

    def _remarks(self) -> list[str]:
        subject = self._track.history.subject
        remarks = ["new"] if self.is_new else []
        if self.time:
            return [*remarks, f"by {visible(self.time)}"]
        return [*remarks, "snapshot"] if subject and subject.is_snapshot else remarks

    def _faults(self) -> str:
        """Such as `price on 2024-03-25; size since 2024-03-21`."""
        by_time: dict[str, dict[str, None]] = defaultdict(dict)
        for entry in self._on_the_run.failing():
            by_time[""][_OF_THE_RUN.get(entry.name, entry.name)] = None
        for period in self._failing():
            for entry in self._on(period).failing():
                first, when = entry.spell.first if entry.spell else period.period, period.period
                if first == when:
                    when = f" on {when}"
                else:
                    when = (
                        f" since {first}"
                        if period is self.periods[-1]
                        else f" from {first} to {when}"
                    )
                by_time[when][entry.name] = None
        said = [some(names, 3) + when for when, names in by_time.items()]
        return "; ".join(said[:_MOST_DETAILED]) + ("; and more" if said[_MOST_DETAILED:] else "")

    def _strip(self) -> Strip | None:
        return self._track.strip(fails_now=not self._on_the_run.passed)

    def _headline(self) -> str:
        if not (self.passed and self.periods):
            return f"{self._outcome}: {self._gist()}"
        headline = f"{self._outcome} on {self.periods[-1].period}"
        if self._is_first_run and len(self.periods) > 1:
            headline += f", the latest of {plural(len(self.periods), self.every)}"
        return headline

    def _body(self) -> list[Block]:
        """What fails now comes first, and the latest period before those that went before it."""
        run, failing = self._on_the_run, self._failing()[:_MOST_DETAILED]
        detailed = [*failing, *(each for each in self.periods[-1:] if each not in failing)]
        of_run = run.blocks() if any(each.is_alarm for each in run.verdicts) else []
        blocks: list[Block] = [Heading(self._headline()), *filter(None, [self._strip()])]
        blocks += [] if run.passed else of_run
        for each in detailed:
            listing = self._on(each)
            word, rows = _outcome(listing.passed, each.checked), plural(each.row_count, "row")
            blocks += [
                Heading(f"{each.period}: {word} on {rows}: {listing.tally()}"),
                *listing.blocks(),
            ]
        blocks += of_run if run.passed else []
        if self.periods:
            blocks.append(Plots(partial(plots, self._track, {each.period for each in detailed})))
        return [*blocks, *self._earlier([p for p in self.periods if not p.passed], detailed)]

    def _earlier(self, failed: list[PeriodReport], shown: list[PeriodReport]) -> list[Block]:
        if not (failed := [each for each in reversed(failed) if each not in shown]):
            return []
        rows: list[list[Cell]] = [
            [
                each.period,
                f"{each.row_count:,}",
                some((entry.name for entry in self._listing(each.verdicts).failing()), 3),
            ]
            for each in failed[:_MOST_LISTED]
        ]
        title = plural(len(failed), f"earlier {self.every}")
        title += " would have failed" if self._is_first_run else " failed"
        if len(failed) > _MOST_LISTED:
            title += f". These are the latest {_MOST_LISTED}"
        return [
            Heading(title),
            Grid([self.every, "rows", "on"], "<><", rows, widest_cell=52),
        ]


def _outcome(passed: bool, checked: bool) -> str:
    if not passed:
        return "FAIL"
    return "PASS" if checked else "NOT CHECKED"
