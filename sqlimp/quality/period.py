"""What a history keeps of one hour, day, week or month."""

import msgspec

from sqlimp.quality.reading import Reading
from sqlimp.quality.summary import Slice
from sqlimp.quality.verdict import Verdict

# Stands for the table itself, among the columns that failed.
THE_TABLE = ""


class Lost(msgspec.Struct, frozen=True):
    """The rows of a period when it was counted, and at the last look."""

    had: int
    has: int


class Undated(msgspec.Struct, frozen=True):
    """The rows that came with a period, but whose time puts them in none."""

    column: str
    rows: int  # with no time, or one such as 1970-01-01
    among: int  # all the rows that came
    usual_share: float
    strays: int = 0  # dated long after all the others


class Period(Slice, kw_only=True, omit_defaults=True):
    number: int
    groups: dict[str, "Period"] = msgspec.field(default_factory=dict)
    # Sets of columns. A failure before there was a past to learn from may be excused later.
    failed: set[str] = msgspec.field(default_factory=set)
    accepted: set[str] = msgspec.field(default_factory=set)
    provisional: set[str] = msgspec.field(default_factory=set)
    alarms: list[Verdict] = msgspec.field(default_factory=list)  # as they were last reported
    # By column and check, as they were last judged.
    readings: dict[str, dict[str, Reading]] = msgspec.field(default_factory=dict)
    # What later runs found, which its own counts do not show.
    lost: Lost | None = None
    undated: Undated | None = None

    def is_normal(self, name: str) -> bool:
        return name in self.accepted or name not in self.failed

    def starts_anew(self, name: str) -> bool:
        return name in self.accepted and name in self.failed
