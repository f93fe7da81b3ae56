"""The outcome of one check, as users see it."""

from dataclasses import dataclass

from sqlimp.quality.finding import Move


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

    @property
    def is_alarm(self) -> bool:
        return self.status in ("fail", "warn")
