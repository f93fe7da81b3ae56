"""Finds the column that says when each row came, where `--time` does not name it."""

import re
from dataclasses import dataclass, replace

import numpy as np

from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.names import find_column
from sqlimp.common.schema import TEMPORAL, ColumnType
from sqlimp.quality.every import EVERY
from sqlimp.quality.plan import Plan
from sqlimp.quality.stored.history import History, LastRun, Subject
from sqlimp.quality.time_column import RowsByPeriod, main_span, rows_by_period, time_of
from sqlimp.session import Session

# One look at a table cannot show that a column changes, or which of two was filled first.
_CHANGES_LATER = re.compile(r"updat|modif|chang|edited|(^|_)last|birth|(^|_)dob$", re.I)
_ARRIVAL = re.compile(
    r"_*(creat(ed?|ion)|insert(ed)?|load(ed)?|ingest(ed|ion)?)_?(at|on|date|time|timestamp|ts|dt)?",
    re.I,
)
_MOST_UNDATED, _MOST_IN_THE_FUTURE = 0.05, 0.005
_FEWEST_ROWS = 10  # on a usual day; with fewer, the whole table is the better sample
_RECENT_DAYS = 28
_A_LIFETIME = 25 * 365
_SOON_AFTER = 14  # days, as from an order to its delivery


@dataclass(frozen=True)
class _Candidate:
    name: str
    last_day: int
    mean_day: float


def with_time_chosen(plan: Plan, session: Session, history: History, is_listed: bool) -> Plan:
    """The plan, with a time column or a period. Of a pattern's tables, some may lack `--time`."""
    if plan.period is not None:
        return plan
    names = [column.name for column in session.source.columns]
    is_there = str(plan.time).casefold() in map(str.casefold, names)
    subject = history.subject or Subject()
    is_listed |= subject.is_snapshot and bool(plan.accept)  # then --table picks one of them
    if plan.time is not None and (is_there or not is_listed):
        return replace(plan, time=find_column(str(plan.time), names))
    if subject.time:
        return replace(plan, time=find_column(subject.time, names))
    if history.periods and not subject.is_snapshot:
        raise SqlimpError("Give --time COLUMN or, for one night's file, --period DATE.")
    # A young table has too few days to show which column dates its rows.
    if len(history.periods) < history.every.fewest and (time := _found_time(session)):
        history.periods, history.last_run = {}, LastRun()
        session.note(f"Chose '{time}' as the time of each row. To choose another, give --time.")
        return replace(plan, time=time)
    if not history.periods:
        session.survey(replace(session.choose(), features=[]))  # an empty table shows nothing yet
        session.note("No column says when the rows came, so each run counts the whole table.")
    today = history.every.number(history.every.now())
    return replace(plan, time=None, period=today, is_snapshot=True)


def _found_time(session: Session) -> str | None:
    """None for a table that has no such column, and is to be watched as a snapshot."""
    names = [
        column.name
        for column in session.source.columns
        if column.type in TEMPORAL - {ColumnType.TIME} and not _CHANGES_LATER.search(column.name)
    ]
    found = [each for name in names if (each := _candidate(session, name))]
    newest = max((each.last_day for each in found), default=0)
    found = [each for each in found if each.last_day >= newest - _RECENT_DAYS]
    found = [each for each in found if _ARRIVAL.fullmatch(each.name)] or found
    if not found:
        return None
    first = min(found, key=lambda each: each.mean_day)
    if any(each.mean_day > first.mean_day + _SOON_AFTER for each in found):
        raise SqlimpError(
            f"It is unclear which of {some([each.name for each in found])} says when a row came."
            " Name it with --time, or give --time none to watch the table as a snapshot."
        )
    return first.name


def _candidate(session: Session, name: str) -> _Candidate | None:
    source, day = session.source, EVERY["day"]
    time = time_of(source, name)
    counted = rows_by_period(source, session.choose(), time, day, None)
    today = day.number(day.now(time))
    if not _dates_every_row(counted, today):
        return None
    span = main_span(counted.rows, day)
    days = np.array(sorted(number for number in counted.rows if number in span))
    rows = np.array([counted.rows[number] for number in days])
    is_of_births = days[-1] < today - _RECENT_DAYS and _spans_a_lifetime(counted)
    if len(days) < 2 or np.median(rows[-_RECENT_DAYS:]) < _FEWEST_ROWS or is_of_births:
        return None
    return _Candidate(name, int(days[-1]), float(np.average(days, weights=rows)))


def _dates_every_row(counted: RowsByPeriod, today: int) -> bool:
    """A date of shipping is missing until then, and a due date lies ahead."""
    total = counted.undated + sum(counted.rows.values())
    ahead = sum(rows for number, rows in counted.rows.items() if number > today + 1)
    return counted.undated <= _MOST_UNDATED * total and ahead <= _MOST_IN_THE_FUTURE * total


def _spans_a_lifetime(counted: RowsByPeriod) -> bool:
    days, rows = [*counted.rows], [*counted.rows.values()]
    centre = np.average(days, weights=rows)
    spread = np.sqrt(np.average((np.array(days) - centre) ** 2, weights=rows))
    return bool(4 * spread > _A_LIFETIME)
