"""The outcome of one check, as users see it."""

from dataclasses import dataclass

from sqlimp.quality.finding import Move


@dataclass(frozen=True)
class CloseUp:
    """A figure of just the rows that an alarm is confined to."""

    rows: int
    figure: str  # the `typical` value, or the share of rows that are `missing` or have `grown`
    before: float
    after: float
    period: str | None  # whose same rows `before` is of. Without one, it is of all earlier rows.


@dataclass(frozen=True)
class Verdict:
    status: str
    rule: str
    column: str | None
    group: str | None
    expected: str
    found: str
    moved: list[Move]
    figure: float | None = None  # what was measured, and the limit that it was held to
    limit: float | None = None
    where: str | None = None  # a SQL condition, where the fault is confined to some rows
    advice: str | None = None  # what to look at, and how to accept the change
    summary: str | None = None  # what changed, in plain words
    close_up: CloseUp | None = None

    @property
    def is_alarm(self) -> bool:
        return self.status in ("fail", "warn")
