"""Finds the column that says when each row came, where `--time` does not name it."""

import re
import shlex
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from sqlimp.common.errors import NoRows, SqlimpError, some
from sqlimp.common.names import find_column
from sqlimp.common.schema import DATED, Column, ColumnType
from sqlimp.common.settings import Settings
from sqlimp.quality.every import EVERY
from sqlimp.quality.plan import Plan
from sqlimp.quality.stored.history import History, LastRun, Subject
from sqlimp.quality.time_column import NotATime, RowsByPeriod, main_span, rows_by_period, time_of
from sqlimp.session import Session

# One look at a table cannot show that a column changes, or which of two was filled first.
_CHANGES_LATER = re.compile(r"updat|modif|(?<!ex)chang|\bedited|\blast|birth|\bdob$", re.I)
_OF_A_TIME = re.compile(r"date|time|\b(at|on|day|ts|dt|created)$", re.I)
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
    subject = history.subject or Subject()
    if plan.period is not None:
        _refuse_snapshot_among_days(plan, subject, session.settings)
        return plan
    is_listed |= subject.is_snapshot and bool(plan.accept)  # then --table picks one of them
    if plan.time is not None and (_has(session, plan.time) or not is_listed):
        return replace(plan, time=_named_time(str(plan.time), session, history))
    if subject.time:
        if not _has(session, subject.time):
            raise SqlimpError(
                f"The time column '{subject.time}' has gone. If it was renamed, run once with"
                f" {_on_this_table(session)}--time and its new name."
            )
        return replace(plan, time=_named_time(subject.time, session, history))
    if history.periods and not subject.is_snapshot:
        raise SqlimpError("Give --time COLUMN or, for one night's file, --period DATE.")
    if time := _chosen_time(session, history):
        return replace(plan, time=time)
    today = history.every.number(history.every.now())
    return replace(plan, time=None, period=today, is_snapshot=True)


def _refuse_snapshot_among_days(plan: Plan, subject: Subject, settings: Settings) -> None:
    if plan.is_snapshot and subject.time and settings.table and not settings.where:
        raise SqlimpError(
            f"The history goes by '{subject.time}', so it cannot hold a snapshot. Leave out"
            " --time none or --period, or start a new --history."
        )


def _has(session: Session, name: object) -> bool:
    return any(each.name.casefold() == str(name).casefold() for each in session.source.columns)


def _on_this_table(session: Session) -> str:
    """With a pattern, `--time` alone would be for all of its tables."""
    table = session.settings.table
    return f"--table {shlex.quote(table)} " if table else ""


def _named_time(name: str, session: Session, history: History) -> str:
    time = find_column(name, [column.name for column in session.source.columns])
    subject = history.subject or Subject()
    if subject.time and not _has(session, subject.time):
        history.subject = msgspec.structs.replace(subject, time=time)
    elif subject.is_snapshot and subject.table and not subject.time:
        session.note(f"The history starts again, by '{time}' in place of snapshots.")
        _forget_snapshots(history)
    return time


def _forget_snapshots(history: History) -> None:
    """Each has the whole table, so no day can be compared with them."""
    history.periods, history.last_run = {}, LastRun()


def _chosen_time(session: Session, history: History) -> str | None:
    """None for a table that is to be watched as a snapshot."""
    # A young table has too few days to show which column dates its rows.
    times = _likely_times(session) if len(history.periods) < history.every.fewest else []
    if len(times) == 1:
        _forget_snapshots(history)
        session.note(f"Chose '{times[0]}' as the time of each row. To choose another, give --time.")
        return times[0]
    if times and not history.periods:
        raise SqlimpError(
            f"It is unclear which of {some(times)} says when a row came. Run once with"
            f" {_on_this_table(session)}--time and its name, or none to watch it as a snapshot."
        )
    if not history.periods:
        session.survey(replace(session.choose(), features=[]))  # an empty table shows nothing yet
        session.note(
            f"Found no date with {_FEWEST_ROWS} new rows on a usual day, so each run counts the"
            " whole table. To go by a date, give --time."
        )
    return None


def _likely_times(session: Session) -> list[str]:
    """There are several only where the choice is unclear."""
    names = [each.name for each in session.source.columns if _may_be_the_time(each)]
    found = [each for name in names if (each := _candidate(session, name))]
    newest = max((each.last_day for each in found), default=0)
    found = [each for each in found if each.last_day >= newest - _RECENT_DAYS]
    found = [each for each in found if _ARRIVAL.fullmatch(each.name)] or found
    if not found:
        return []
    first = min(found, key=lambda each: each.mean_day)
    is_unclear = any(each.mean_day > first.mean_day + _SOON_AFTER for each in found)
    return [each.name for each in found] if is_unclear else [first.name]


def _may_be_the_time(column: Column) -> bool:
    """Text takes a scan to tell, so only its name can make it worth one."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", column.name)
    is_text = column.type is ColumnType.TEXT and bool(_OF_A_TIME.search(words))
    return (column.type in DATED or is_text) and not _CHANGES_LATER.search(words)


def _candidate(session: Session, name: str) -> _Candidate | None:
    source, day = session.source, EVERY["day"]
    try:
        time = time_of(source, name)
        counted = rows_by_period(source, session.choose(), time, day, None)
    except (NoRows, NotATime):
        return None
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
