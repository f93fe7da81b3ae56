"""The rows of the tables that `explain` shows."""

from dataclasses import dataclass

from sqlimp.findings.portrait import Direction
from sqlimp.scoring.catalogue import ColumnScore
from sqlimp.scoring.columns import TargetSummary


@dataclass(frozen=True)
class ValueRow:
    """A value, a bin, the missing rows (`value` is None), or the rest with their mean impurity."""

    value: str | None
    is_rest: bool
    distinct_values: int
    row_count: int
    counts: dict[str, int]
    entropy: float
    gini_impurity: float
    rate: float | None
    lift: float | None
    weight_of_evidence: float | None
    # Where the target is an amount.
    mean: float | None = None
    standard_deviation: float | None = None


@dataclass(frozen=True)
class ClassRow:
    """How mixed the column is inside one class."""

    name: str
    row_count: int
    entropy: float
    gini_impurity: float


@dataclass(frozen=True)
class GroupRow:
    """The column in one group. `name` is None for the rows where the grouping column is missing."""

    name: str | None
    target: TargetSummary
    column: ColumnScore
    direction: Direction | None  # None where it tells no more than chance would
    values: list[ValueRow]
