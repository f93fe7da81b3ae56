"""What one check found, before any rule says how much that matters."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.quality.reading import Reading
from sqlimp.quality.summary import Summary
from sqlimp.sql.text import Sql


@dataclass(frozen=True)
class Move:
    """A value's or bin's share of the rows."""

    value: str
    before: float
    after: float


@dataclass(frozen=True)
class Affected:
    """The rows that show a fault, for the search for where it lies."""

    # Their condition on today's column, or None if they cannot be named to the engine.
    condition: Callable[[Dataset, Feature], Sql | None]
    usual_share: float = 0
    # For a shift in a mix of values: what the rows are, as a clause. The other rows must then be
    # shown not to have shifted too.
    shift: str | None = None
    share: Callable[[Summary], float] | None = None  # theirs, among any rows


@dataclass(slots=True)
class Finding:
    sound: bool | None  # None where the rows or the history cannot tell
    expected: str
    found: str
    figure: float | None = None
    limit: float | None = None
    # The rest matters only if it is not sound.
    change: str | None = None  # it follows the column's name, as in "is missing in 9% of rows"
    moved: list[Move] = field(default_factory=list)
    mild: bool = False  # it only warns
    affected: Affected | None = None
    involves: list[str] = field(default_factory=list)  # other columns that are not normal either
    column: str | None = None
    group: str | None = None
    why_unsure: str | None = None  # a sentence
    reading: Reading | None = None  # for plots, whether it is sound or not


def needs(what: str, has: str) -> Finding:
    """For a check that cannot be made yet."""
    return Finding(None, what, has, why_unsure=f"It needs {what}, and has {has}.")
