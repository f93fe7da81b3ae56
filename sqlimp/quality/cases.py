"""What the checks are given: today's summaries, each beside its reference."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np

from sqlimp.common.text import plural
from sqlimp.quality.finding import Finding
from sqlimp.quality.references.learned import Learned
from sqlimp.quality.references.past import Past
from sqlimp.quality.references.pinned import Pinned
from sqlimp.quality.rules import Rulebook
from sqlimp.quality.schema import KnownColumn
from sqlimp.quality.summary import Slice, Summary
from sqlimp.stats.usual import median

FEWEST_LABELLED = 100

Reference = Pinned | Learned


@dataclass
class ColumnCase:
    reference: Reference
    rules: Rulebook
    target: KnownColumn | None  # of the table
    group: str | None = None
    is_time: bool = False  # it gives rows their period, so it cannot lack a sound value in one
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

    @property
    def is_early(self) -> bool:
        """The history is too short to learn its limits from."""
        return isinstance(self.reference, Pinned) and self.reference.is_pooled

    def usual(self, figure: Callable[[Summary], float | None]) -> float:
        """The baseline's figure, or the median of the past."""
        found = [x for x in map(figure, self.reference.summaries) if x is not None]
        return float(median(np.array(found))) if found else 0.0

    def allowed(self, check: str) -> float | None:
        return self.rules.allowed(check, self.column.name, self.group)

    def allows_drift(self) -> bool:
        """Whether a rule lets its values move as far as they have."""
        allowed = self.allowed("drift")
        return allowed is not None and self.reference.mix.known_only().psi() <= allowed

    def has_failed(self, *checks: str) -> bool:
        for check in checks:
            if (found := self.findings.get(check)) and found.sound is False and not found.mild:
                return True
        return False

    @property
    def lump(self) -> float:
        return self.reference.lump if isinstance(self.reference, Learned) else 0

    def lacks_values(self) -> Finding | None:
        """Why there is no past to judge its values by."""
        return self.reference.lacks_values() if isinstance(self.reference, Learned) else None

    def lacks_labels(self, fewest: int = FEWEST_LABELLED, classes: int = 2) -> str | None:
        if self.now.labelled < fewest:
            return f"{plural(int(self.now.labelled), 'labelled row')}, under {fewest}"
        was = self.reference.was if isinstance(self.reference, Pinned) else None
        if was and was.rows and was.labelled < fewest:
            return f"under {fewest} labelled rows in the baseline"
        return "only one class" if np.count_nonzero(self.now.class_counts) < classes else None


@dataclass(frozen=True)
class Changes:
    """How today's columns and periods differ from those that are known."""

    expected: Sequence[str] = ()
    gone: Mapping[str, str | None] = field(default_factory=dict)  # with why it cannot be made
    changed: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # what it was, and is
    new: Sequence[str] = ()
    shortened_by: int = 0  # the oldest periods that the table has lost at once
    is_table_gone: bool = False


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
    most: timedelta | None  # by --max-age. Without it, the table's rhythm sets the limit.
    behind: int = 0  # the periods since then that should have had rows
    usual_lag: int | None = None  # None if it was never up to date
    unit: str = "period"


@dataclass(frozen=True)
class TableCase:
    """A table, or one group or period of it. A check is silent where what it needs is not here."""

    rules: Rulebook
    row_count: int | None = None
    columns: Sequence[ColumnCase] = ()
    group: str | None = None
    changes: Changes = field(default_factory=Changes)
    today: Slice | None = None
    earlier: Sequence[Slice] = ()  # the baseline, or the normal periods
    past: Past | None = None  # of the table's rows
    lump: float = 0  # the share of its rows that may be one large order
    turnover: Turnover | None = None
    age: Age | None = None
    is_whole: bool = False  # each period is a snapshot of the whole table, and not a day's load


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
                    found.column, case.findings[name] = case.column.name, found
                    yield found

        return cls(name, look_at, judge_each, takes_max=takes_max)
