"""The rows of the two tables that `explain` shows."""

from dataclasses import dataclass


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
