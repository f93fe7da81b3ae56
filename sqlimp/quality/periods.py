"""Hours, days and weeks, numbered from a Monday."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import ColumnType
from sqlimp.quality.summary import Slice
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import ColumnSql

_ORIGIN = datetime(1969, 12, 29)
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
# Stands for the table itself, among the columns that failed.
THE_TABLE = ""


class Period(Slice, kw_only=True):
    number: int
    failed: set[str] = msgspec.field(default_factory=set)  # columns
    accepted: set[str] = msgspec.field(default_factory=set)

    def is_normal(self, name: str) -> bool:
        return name in self.accepted or name not in self.failed

    def starts_anew(self, name: str) -> bool:
        return name in self.accepted and name in self.failed


@dataclass(frozen=True)
class Every:
    name: str
    length: timedelta
    stride: int  # a period is compared with those that are a multiple of this before it
    season: int  # after so many periods, the rows tend to come as before
    fewest: int  # periods to compare with, before anything is learned
    kept: int  # periods in a history

    def start(self, number: int) -> datetime:
        return _ORIGIN + number * self.length

    def number(self, moment: datetime) -> int:
        return (moment - _ORIGIN) // self.length

    def label(self, number: int) -> str:
        start = self.start(number)
        return start.isoformat(timespec="minutes") if self.name == "hour" else str(start.date())

    def parse(self, option: str, given: object) -> int:
        """The number of the period that a date or time is in."""
        try:
            moment = datetime.fromisoformat(str(given).strip())
        except ValueError:
            example = self.label(self.number(datetime(2024, 1, 29, 15)))
            raise SqlimpError(f"{option} takes a date such as {example}, not '{given}'.") from None
        return self.number(moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment)

    def sql(self, time: ColumnSql) -> Sql:
        """The number of a row's period."""
        unit = _unit(time)
        number = compose(
            "FLOOR(({x} + {shift}) / {length})",
            x=time.dialect.as_double(time.value),
            shift=(_EPOCH - _ORIGIN) // unit,
            length=self.length // unit,
        )
        return compose(time.dialect.whole, x=number)

    def condition(self, time: ColumnSql, first: int | None, last: int | None = None) -> list[Sql]:
        """On the stored column itself, so that an engine can skip partitions."""
        ends = ((">=", first), ("<", None if last is None else last + 1))
        return [
            time.compared(operator, (self.start(number) - _EPOCH) // _unit(time))
            for operator, number in ends
            if number is not None
        ]


EVERY = {
    "hour": Every("hour", timedelta(hours=1), stride=24, season=168, fewest=14, kept=24 * 35),
    "day": Every("day", timedelta(days=1), stride=1, season=7, fewest=14, kept=120),
    "week": Every("week", timedelta(weeks=1), stride=1, season=1, fewest=8, kept=120),
}


def moment_of(value: int, time: ColumnSql) -> datetime:
    """The latest moment that a value of the time column can stand for."""
    return _EPOCH + (value + (time.type is ColumnType.DATE)) * _unit(time)


def _unit(time: ColumnSql) -> timedelta:
    return timedelta(days=1) if time.type is ColumnType.DATE else _MICROSECOND


def clock(time: ColumnSql | None) -> datetime:
    """Now: in UTC for a column with a zone, and else as this machine has it."""
    is_zoned = time is not None and time.type is ColumnType.INSTANT
    return datetime.now(UTC if is_zoned else None).replace(tzinfo=None)
