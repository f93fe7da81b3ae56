"""A table's past as summaries, which is also its stored form."""

import msgspec

from sqlimp.quality.periods import EVERY, Every, Period
from sqlimp.quality.schema import Schema


class History(msgspec.Struct, kw_only=True):
    period_length: str = msgspec.field(name="every")
    schema: Schema | None = None  # until a period has had rows
    periods: dict[int, Period] = {}  # by number

    def __post_init__(self) -> None:
        if self.period_length not in EVERY:
            raise ValueError("its periods are of no known length")
        for number, period in self.periods.items():
            if number != period.number or (period.columns and not self.schema):
                raise ValueError("its periods are mixed up")
            if self.schema:
                period.require_fit(self.schema)

    @property
    def every(self) -> Every:
        return EVERY[self.period_length]

    def before(self, number: int) -> list[Period]:
        """Those that a period can be compared with, oldest first."""
        earlier = (n for n in self.periods if n < number and not (number - n) % self.every.stride)
        return [self.periods[n] for n in sorted(earlier)]

    def forget(self, names: set[str]) -> None:
        if self.schema:
            kept = [column for column in self.schema.columns if column.name not in names]
            self.schema = msgspec.structs.replace(self.schema, columns=kept)
        for period in self.periods.values():
            period.columns = {n: each for n, each in period.columns.items() if n not in names}
            period.failed -= names

    def trimmed(self) -> "History":
        """The latest periods, and older sound ones where a long fault would leave too few."""
        numbers, most = sorted(self.periods), self.every.kept
        sound = [n for n in numbers if self.periods[n].failed <= self.periods[n].accepted]
        kept = sorted({*numbers[-most:], *sound[-most // 2 :]})
        return msgspec.structs.replace(self, periods={n: self.periods[n] for n in kept})
