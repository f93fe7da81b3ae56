"""Hours, days and weeks, numbered from a Monday, and months, numbered from January 1970."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import ColumnType
from sqlimp.quality.zones import local_time_sql
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import ColumnSql
from sqlimp.stats.bins import Bins

_ORIGIN = datetime(1969, 12, 29)
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_MOST_MONTHS = 480


@dataclass(frozen=True)
class Every:
    """Moments are as the clocks of `zone` show them. A column with no zone is in that time too."""

    name: str
    length: timedelta | None  # None for a month
    stride: int  # a period is compared with those that are a multiple of this before it
    season: int  # after so many periods, the rows tend to come as before
    fewest: int  # periods to compare with, before anything is learned
    kept: int  # periods in a history
    recounted: int  # the stored periods that every run counts again, at the least
    zone: ZoneInfo | None = None

    def start(self, number: int) -> datetime:
        if self.length is None:
            return datetime(1970 + number // 12, number % 12 + 1, 1)
        return _ORIGIN + number * self.length

    def number(self, moment: datetime) -> int:
        if self.length is None:
            return 12 * (moment.year - 1970) + moment.month - 1
        return (moment - _ORIGIN) // self.length

    def label(self, number: int) -> str:
        start = self.start(number)
        return start.isoformat(timespec="minutes") if self.name == "hour" else str(start.date())

    def parse(self, option: str, given: object) -> int:
        """The number of the period that a date or time is in."""
        text = str(given).strip()
        if text.lower() == "today":
            return self.number(self.now())
        try:
            moment = datetime.fromisoformat(f"{text}-01" if len(text) == len("2024-01") else text)
        except ValueError:
            example = self.label(self.number(datetime(2024, 1, 29, 15)))
            raise SqlimpError(f"{option} takes a date such as {example}, not '{given}'.") from None
        if moment.tzinfo:
            moment = moment.astimezone(self.zone or UTC).replace(tzinfo=None)
        return self.number(moment)

    def now(self, time: ColumnSql | None = None) -> datetime:
        """With no `zone`: in UTC for a column that has a zone, and else as this machine has it."""
        is_zoned = time is not None and time.type is ColumnType.INSTANT
        return datetime.now(self.zone or (UTC if is_zoned else None)).replace(tzinfo=None)

    def moment_of(self, value: int, time: ColumnSql) -> datetime:
        """The latest moment that a value of the time column can stand for."""
        if time.type is ColumnType.DATE:
            return _EPOCH + timedelta(days=value + 1)
        moment = _EPOCH + value * _MICROSECOND
        if self.zone and time.type is ColumnType.INSTANT:
            return moment.replace(tzinfo=UTC).astimezone(self.zone).replace(tzinfo=None)
        return moment

    def has_clock_change(self, number: int) -> bool:
        """Whether it is an hour that the clocks skip or repeat."""
        start = self.start(number).replace(tzinfo=self.zone)
        return self.name == "hour" and start.utcoffset() != start.replace(fold=1).utcoffset()

    def sql(self, time: ColumnSql) -> Sql:
        """The number of a row's period."""
        if self.length is None:
            return self._month_sql(time)
        local, unit = time.dialect.as_double(time.value), _unit(time)
        if self.zone and time.type is ColumnType.INSTANT:
            local = local_time_sql(local, self.zone)
        number = compose(
            "FLOOR(({x} + {shift}) / {length})",
            x=local,
            shift=(_EPOCH - _ORIGIN) // unit,
            length=self.length // unit,
        )
        return compose(time.dialect.whole, x=number)

    def condition(self, time: ColumnSql, first: int | None, last: int | None = None) -> list[Sql]:
        """On the stored column itself, so that an engine can skip partitions."""
        ends = ((">=", first), ("<", None if last is None else last + 1))
        return [
            time.compared(sign, self._first_value(n, time)) for sign, n in ends if n is not None
        ]

    def _month_sql(self, time: ColumnSql) -> Sql:
        """Months differ in length, so a row is looked up among their ends."""
        last = self.number(self.now(time)) + 1
        first = last - _MOST_MONTHS
        ends = tuple(self._first_value(number, time) - 1 for number in range(first + 1, last + 1))
        place = Bins(time.type, ends).sql(time)
        return compose(
            time.dialect.whole, x=compose("({place}) + {first}", place=place, first=first)
        )

    def _first_value(self, number: int, time: ColumnSql) -> int:
        start = self.start(number)
        if self.zone and time.type is ColumnType.INSTANT:
            start = start.replace(tzinfo=self.zone).astimezone(UTC).replace(tzinfo=None)
        return (start - _EPOCH) // _unit(time)


EVERY = {
    each.name: each
    for each in (
        Every("hour", timedelta(hours=1), 24, season=168, fewest=14, kept=24 * 35, recounted=48),
        Every("day", timedelta(days=1), 1, season=7, fewest=14, kept=120, recounted=7),
        Every("week", timedelta(weeks=1), 1, season=1, fewest=8, kept=120, recounted=2),
        Every("month", None, 1, season=1, fewest=6, kept=120, recounted=2),
    )
}


def _unit(time: ColumnSql) -> timedelta:
    return timedelta(days=1) if time.type is ColumnType.DATE else _MICROSECOND
