"""The days on which a table is not expected to have its usual rows."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from sqlimp.common.errors import SqlimpError
from sqlimp.quality.every import Every

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


@dataclass(frozen=True)
class DaysOff:
    every: Every
    listed: frozenset[str] = frozenset()  # dates, days of any year such as 12-25, and weekdays

    @classmethod
    def parse(cls, every: Every, given: Sequence[str]) -> "DaysOff":
        days = (day for text in given for day in text.split(","))
        return cls(every, frozenset(map(_checked, days)))

    def __contains__(self, number: object) -> bool:
        """An hour that the clocks skip or repeat counts too."""
        if not isinstance(number, int) or self.every.name not in ("hour", "day"):
            return False
        day = self.every.start(number).date()
        spellings = {str(day), f"{day:%m-%d}", _WEEKDAYS[day.weekday()]}
        return bool(spellings & self.listed) or self.every.has_clock_change(number)


def _checked(text: str) -> str:
    if (day := text.strip().lower()) in _WEEKDAYS:
        return day
    if re.fullmatch(r"(\d{4}-)?\d\d-\d\d", day):
        with suppress(ValueError):
            date.fromisoformat(day if day[5:] else f"2024-{day}")
            return day
    raise SqlimpError(f"days_off takes days such as 2024-03-29, 12-25 or Sunday, not '{text}'.")
