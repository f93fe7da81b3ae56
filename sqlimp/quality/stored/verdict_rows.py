"""Verdicts as the plain rows that a database keeps for charts."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sqlimp.common.text import printable
from sqlimp.quality.period import Period
from sqlimp.quality.stored.history import History
from sqlimp.quality.verdict import Verdict

COLUMNS = {
    "table_name": "TEXT NOT NULL",
    "period": "TIMESTAMP NOT NULL",
    "row_count": "BIGINT",
    "run_at": "TIMESTAMP NOT NULL",
    "status": "TEXT NOT NULL",
    "check_name": "TEXT NOT NULL",
    "column_name": "TEXT",
    "group_name": "TEXT",
    "expected": "TEXT",
    "found": "TEXT",
    "summary": "TEXT",
    "where_sql": "TEXT",
    "figure": "DOUBLE PRECISION",
    "figure_limit": "DOUBLE PRECISION",
}


class VerdictRows(NamedTuple):
    """They replace any earlier ones on the same period."""

    period: str  # its start
    row_count: int | None  # None for those on the table at the time of a run, such as on its age
    verdicts: list[Verdict]

    def rows(self, table: str, run_at: str) -> Iterator[tuple[object, ...]]:
        """In the order of `COLUMNS`."""
        for v in self.verdicts:
            texts = v.status, v.rule, v.column, v.group, v.expected, v.found, v.summary, v.where
            # PostgreSQL's text cannot hold a NUL.
            storable = (printable(text) if text and "\0" in text else text for text in texts)
            yield table, self.period, self.row_count, run_at, *storable, v.figure, v.limit


def outlines(history: History) -> dict[int, object]:
    """Enough of each period to tell whether a run has changed it."""
    return {number: _outline(period) for number, period in history.periods.items()}


def changed_verdicts(
    history: History,
    judged: Mapping[Period, list[Verdict]],
    on_the_run: list[Verdict],
    before: Mapping[int, object],
) -> list[VerdictRows]:
    """A period that was only looked at again keeps its rows, which say where its faults lay."""
    every, deciding = history.every, history.last_run.periods
    changed = [
        VerdictRows(str(every.start(period.number)), period.row_count, verdicts)
        for period, verdicts in judged.items()
        if period.number in deciding or before.get(period.number) != _outline(period)
    ]
    return [*changed, VerdictRows(str(every.start(every.number(every.now()))), None, on_the_run)]


def stored_alarms(history: History) -> list[VerdictRows]:
    start, periods = history.every.start, history.periods.values()
    return [VerdictRows(str(start(each.number)), each.row_count, each.alarms) for each in periods]


def _outline(period: Period) -> object:
    return period.row_count, {(v.status, v.rule, v.column, v.group) for v in period.alarms}
