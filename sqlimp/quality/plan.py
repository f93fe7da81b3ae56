"""What is asked of `monitor`, checked against the history."""

import hashlib
import re
import secrets
from collections.abc import Container
from dataclasses import dataclass
from datetime import timedelta

from msgspec.structs import replace

from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import find_column
from sqlimp.common.options import as_list, one_of
from sqlimp.common.settings import Settings
from sqlimp.quality.days_off import DaysOff
from sqlimp.quality.every import EVERY, Every
from sqlimp.quality.period import THE_TABLE
from sqlimp.quality.request import Request
from sqlimp.quality.stored.history import History, Subject

# In --accept, it stands for the table's rows in place of a column.
ROWS = "(rows)"
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_ACCEPTANCE = (
    r"(?s)(today|\d{4}-\d\d(?:-\d\d(?:[T ]\d\d(?::\d\d){0,2}(?:Z|[-+]\d\d:\d\d)?)?)?):(.+)"
)


class _Everything:
    def __contains__(self, _name: object) -> bool:
        return True


@dataclass(frozen=True)
class Plan:
    """Periods are given by their numbers."""

    time: str | None
    period: int | None
    is_snapshot: bool
    since: int | None
    accept: dict[int, Container[str]]  # the columns to accept in each period
    max_age: timedelta | None
    delay: timedelta
    days_off: DaysOff
    salt: str | None  # for a new history

    @classmethod
    def of(cls, request: Request, history: History) -> "Plan":
        every, has_no_time = history.every, request.time == "none"
        time, period = (None, "today") if has_no_time else (request.time, request.period)
        if request.time is not None and request.period is not None:
            raise SqlimpError("Give --time COLUMN or --period DATE, but not both.")
        if period is not None and (request.since or request.delay):
            option = "--since" if request.since else "--delay"
            raise SqlimpError(f"{option} needs --time. To count a file again, give its --period.")
        return cls(
            time=time,
            period=None if period is None else every.parse("--period", period),
            is_snapshot=str(period).strip().casefold() == "today",
            since=None if request.since is None else every.parse("--since", request.since),
            accept=_acceptances(as_list(request.accept), every, history),
            max_age=_duration("--max-age", request.max_age),
            delay=_duration("--delay", request.delay) or timedelta(),
            days_off=DaysOff.parse(every, as_list(request.days_off)),
            salt=secrets.token_hex(16) if request.hide_values else None,
        )


def new_history(request: Request) -> History:
    every = one_of("period for --every", request.every or "day", (*EVERY,))
    return History(period_length=every, timezone=request.timezone, group_by=request.group_by)


def require_fit(history: History, request: Request, path: object) -> None:
    """What is not given is taken from the history."""
    if request.every and new_history(request).period_length != history.period_length:
        raise SqlimpError(f"'{path}' counts by the {history.period_length}. Start a new --history.")
    target = history.schema.target if history.schema else None
    stored = {"time zone": history.timezone, "--group-by": history.group_by}
    given = {"time zone": request.timezone, "--group-by": request.group_by}
    if history.schema:
        stored["target"], given["target"] = target.name if target else None, request.target
    for what, asked in given.items():
        if asked is not None and str(asked).casefold() != (stored[what] or "").casefold():
            raise SqlimpError(f"The history's {what} is not '{asked}'. Start a new --history.")
    if request.hide_values and history.schema and not history.schema.salt:
        raise SqlimpError(f"'{path}' holds values already. Start a new --history to hide them.")


def subject_of(settings: Settings, plan: Plan, filtered_by: set[str]) -> Subject:
    """A --where on the time alone chooses among periods, and leaves the others as they are."""
    chooses_periods = plan.time is not None and filtered_by == {plan.time.casefold()}
    where, query = _digest(None if chooses_periods else settings.where), _digest(settings.query)
    return Subject(settings.table, plan.time, where, query, plan.is_snapshot)


def same_subject(stored: Subject | None, today: Subject) -> Subject:
    """A file may stand in for a table, and --period for --time."""
    if stored is None:
        return today
    for option in ("table", "time"):
        was, now = getattr(stored, option), getattr(today, option)
        if was and now and was.casefold() != now.casefold():
            raise SqlimpError(
                f"The history was made with --{option} {was}, not {now}. Give that, or start a new"
                " --history."
            )
    # A query for one night's rows names its date.
    for option in ("where", "query") if today.time else ():
        if stored.time and getattr(stored, option) != getattr(today, option):
            raise SqlimpError(
                f"The history was made with another --{option}, so it is about other rows. Give"
                " the same again, or start a new --history."
            )
    kept = stored if stored.time or not today.time else today
    return replace(kept, table=stored.table or today.table, is_snapshot=today.is_snapshot)


def _digest(sql: str | None) -> str:
    """Short enough to tell nothing of a value in it."""
    return hashlib.sha256(" ".join(sql.split()).encode()).hexdigest()[:6] if sql else ""


def _acceptances(given: list[str], every: Every, history: History) -> dict[int, Container[str]]:
    known = [c.name for c in history.schema.columns_and_target] if history.schema else []
    columns: dict[int, set[str]] = {}
    whole: dict[int, Container[str]] = {}
    for text in given:
        parts = re.fullmatch(_ACCEPTANCE, text)
        if not parts or (parts[2] not in known and re.fullmatch(r"[\d:.+Z-]+", parts[2])):
            whole[every.parse("--accept", text)] = _Everything()
        else:
            name = THE_TABLE if parts[2] == ROWS else _column(parts[2], known, history)
            columns.setdefault(every.parse("--accept", parts[1]), set()).add(name)
    return {**columns, **whole}


def _column(name: str, known: list[str], history: History) -> str:
    time = history.subject.time if history.subject else None
    return (
        find_column(name, [*known, time] if time and time not in known else known)
        if known
        else name
    )


def _duration(option: str, given: object) -> timedelta | None:
    if given is None or isinstance(given, timedelta):
        return given
    if not (parts := re.fullmatch(r"(\d{1,4}(?:\.\d+)?) ?([mhdw])", str(given).strip().lower())):
        raise SqlimpError(f"{option} takes a time such as 90m, 36h or 2d, not '{given}'.")
    return timedelta(**{_UNITS[parts[2]]: float(parts[1])})
