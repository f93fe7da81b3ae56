"""What the checks are given: today's summaries, each beside its reference."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

import numpy as np

from sqlimp.common.text import plural
from sqlimp.quality.finding import Finding
from sqlimp.quality.references.learned import Learned
from sqlimp.quality.references.past import Past
from sqlimp.quality.references.pinned import Pinned
from sqlimp.quality.rules import Rulebook
from sqlimp.quality.schema import KnownColumn
from sqlimp.quality.summary import Summary
from sqlimp.stats.usual import median

FEWEST_LABELLED = 100

Reference = Pinned | Learned


@dataclass
class ColumnCase:
    reference: Reference
    rules: Rulebook
    target: KnownColumn | None  # of the table
    is_grouping: bool = False  # it parts the table, so its summary has only the groups' rows
    # What the earlier checks found, so that one fault is said once.
    findings: dict[str, Finding] = field(default_factory=dict)

    @property
    def column(self) -> KnownColumn:
        return self.reference.column

    @property
    def now(self) -> Summary:
        return self.reference.now

    @property
    def is_target(self) -> bool:
        return self.target is not None and self.target.name == self.column.name

    @property
    def is_new(self) -> bool:
        return isinstance(self.reference, Pinned) and not self.reference.summaries

    def usual(self, figure: Callable[[Summary], float | None]) -> float:
        """The baseline's figure, or the median of the past."""
        found = [x for x in map(figure, self.reference.summaries) if x is not None]
        return float(median(np.array(found))) if found else 0.0

    def allowed(self, check: str) -> float | None:
        return self.rules.allowed(check, self.column.name)

    def has_failed(self, check: str) -> bool:
        found = self.findings.get(check)
        return found is not None and found.sound is False and not found.mild

    def lacks_values(self) -> Finding | None:
        """Why there is no past to judge its values by."""
        return self.reference.lacks_values() if isinstance(self.reference, Learned) else None

    def lacks_labels(self, fewest: int = FEWEST_LABELLED, classes: int = 2) -> str | None:
        labelled = self.now.class_counts
        if labelled.sum() < fewest:
            return f"{plural(int(labelled.sum()), 'labelled row')}, under {fewest}"
        was = self.reference.was if isinstance(self.reference, Pinned) else None
        if was and was.rows and was.class_counts.sum() < fewest:
            return f"under {fewest} labelled rows in the baseline"
        return "only one class" if np.count_nonzero(labelled) < classes else None


@dataclass(frozen=True)
class Changes:
    """How today's columns differ from those that are known."""

    expected: Sequence[str] = ()
    gone: Mapping[str, str | None] = field(default_factory=dict)  # with why it cannot be made
    changed: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # what it was, and is
    new: Sequence[str] = ()


@dataclass(frozen=True)
class Turnover:
    """The rows of each group in the baseline and today."""

    column: str
    before: Mapping[str, float]
    after: Mapping[str, float]
    has_own_pasts: bool


@dataclass(frozen=True)
class Age:
    latest: timedelta | None  # of the latest row
    most: timedelta


@dataclass(frozen=True)
class TableCase:
    """A table, or one group or period of it. A check is silent where what it needs is not here."""

    rules: Rulebook
    row_count: int | None = None
    columns: Sequence[ColumnCase] = ()
    group: str | None = None
    changes: Changes = field(default_factory=Changes)
    past: Past | None = None  # of the table's rows
    turnover: Turnover | None = None
    age: Age | None = None


@dataclass(frozen=True)
class Check:
    name: str
    look_at: str  # after an alarm
    judge: Callable[[TableCase], Iterable[Finding]]
    severity: str = "fail"
    takes_max: bool = False
    needs_reference: bool = True

    @classmethod
    def on_each_column(
        cls,
        name: str,
        look_at: str,
        judge: Callable[[ColumnCase], Finding | None],
        takes_max: bool = False,
        applies: Callable[[ColumnCase], bool] = lambda case: not (case.is_new or case.is_grouping),
    ) -> "Check":
        def judge_each(table: TableCase) -> Iterator[Finding]:
            for case in filter(applies, table.columns):
                if found := judge(case):
                    case.findings[name] = found
                    yield replace(found, column=case.column.name)

        return cls(name, look_at, judge_each, takes_max=takes_max)
