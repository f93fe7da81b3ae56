"""A table's past as summaries, which is also its stored form."""

import dataclasses

import msgspec

from sqlimp.quality.every import EVERY, Every
from sqlimp.quality.period import Period
from sqlimp.quality.schema import Schema
from sqlimp.quality.stored.incidents import Incidents
from sqlimp.quality.zones import zone_named


class Subject(msgspec.Struct, frozen=True, omit_defaults=True):
    """Which rows a history is about. SQL is kept as a hash, since it may quote values."""

    table: str | None = None
    time: str | None = None
    where: str = ""
    query: str = ""
    is_snapshot: bool = False  # each period is the whole table, on the day of its run


class Loads(msgspec.Struct, omit_defaults=True):
    """What earlier runs saw of the way in which rows come and go. Times are in periods."""

    undated: int | None = None  # the rows with no time that could be right
    undated_share: float = 0
    lags: list[int] = []  # how far behind it was at its last runs, while it was up to date
    last_grown: int | None = None  # when a run after the first last found a new period
    lateness: int = 0  # the furthest back that a stored period has changed
    depth: int = 0  # how far back the table had rows, as far as was looked
    is_gone: bool = False  # its pattern no longer found the table at the last run
    is_retired: bool = False  # and that has been accepted


class LastRun(msgspec.Struct, omit_defaults=True):
    periods: list[int] = []  # that decided it
    is_reported: bool = True


class History(msgspec.Struct, kw_only=True):
    period_length: str = msgspec.field(name="every")
    timezone: str | None = None
    group_by: str | None = None
    subject: Subject | None = None
    schema: Schema | None = None  # until a period has had rows
    loads: Loads = msgspec.field(default_factory=Loads)
    last_run: LastRun = msgspec.field(default_factory=LastRun)
    incidents: Incidents = msgspec.field(default_factory=Incidents)
    periods: dict[int, Period] = {}  # by number

    def __post_init__(self) -> None:
        if self.period_length not in EVERY:
            raise ValueError("its periods are of no known length")
        for number, period in self.periods.items():
            self._require_fit(number, period)

    def _require_fit(self, number: int, period: Period) -> None:
        try:
            EVERY[self.period_length].start(number)
        except OverflowError:
            raise ValueError("a period is out of range") from None
        if number != period.number or period.row_count < 0 or (period.columns and not self.schema):
            raise ValueError("its periods are mixed up")
        if self.schema:
            period.require_fit(self.schema)
        for group in period.groups.values():
            self._require_fit(number, group)

    @property
    def every(self) -> Every:
        zone = zone_named(self.timezone) if self.timezone else None
        return dataclasses.replace(EVERY[self.period_length], zone=zone)

    def forget(self, names: set[str]) -> None:
        if self.schema:
            kept = [column for column in self.schema.columns if column.name not in names]
            self.schema = msgspec.structs.replace(self.schema, columns=kept)
        for whole in self.periods.values():
            for period in (whole, *whole.groups.values()):
                period.columns = {n: each for n, each in period.columns.items() if n not in names}
                period.failed -= names

    def trimmed(self) -> "History":
        """The latest periods, and older sound ones where a fault or rare loads leave too few."""
        numbers, most = sorted(self.periods), self.every.kept
        periods = (self.periods[number] for number in numbers)
        sound = [each.number for each in periods if each.row_count and each.failed <= each.accepted]
        kept = {*numbers[-most:], *sound[-most // 2 :], *self.last_run.periods}
        periods_kept = {number: self.periods[number] for number in numbers if number in kept}
        return msgspec.structs.replace(self, periods=periods_kept)
