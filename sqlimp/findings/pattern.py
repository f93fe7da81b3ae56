"""What a column's bars show, as facts that a sentence can be made from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from sqlimp.common.schema import ColumnType, truth_of
from sqlimp.common.text import amount, rate, visible
from sqlimp.dataset.target import Target

_LONGEST_NAME = 30


@dataclass(frozen=True)
class Subject:
    """The figure that a sentence is about: the rate of the class `label`, or else the mean."""

    target: Target
    label: int | None
    spread: float | None = None  # of an amount, which decides how many digits a mean has

    @property
    def class_name(self) -> str | None:
        return None if self.label is None else self.target.class_names[self.label]

    @property
    def written(self) -> Callable[[float], str]:
        return rate if self.label is not None else lambda mean: amount(mean, self.spread)

    @cached_property
    def words(self) -> str:
        """A number or `false` by itself would not read as a class."""
        target, name = self.target, short(self.target.name)
        if (label := self.class_name) is None:
            return f"the mean {name}"
        is_condition = target.column.sql.type is ColumnType.BOOLEAN
        if is_condition and truth_of(label):
            return f"the rate of {name}"
        if target.column.sql.wire_type == "text" and not (is_condition or is_number(label)):
            return f"the {'rate' if len(target.classes) == 2 else 'share'} of {short(label)}"
        return f"the share of rows where {name} is {short(label)}"


@dataclass(frozen=True)
class Place:
    """One bar, or a level stretch of them. `name` is None for the missing rows."""

    name: str | None
    rows: int
    figure: float
    is_range: bool = False
    is_pooled: bool = False  # its bars have other figures than its own


@dataclass(frozen=True)
class Pattern:
    """`places` has the group that stands out, or a number's start, any turn, and its end.

    With no places there is nothing simple to say, and `reason` says why.
    """

    column: str
    shape: str
    subject: Subject | None = None
    overall: float | None = None
    places: tuple[Place, ...] = ()
    is_uneven: bool = False
    beside: Place | None = None  # a special value or the missing one, beyond all the places
    is_time: bool = False
    whole: str = "overall"  # the rows that `overall` is about, in words
    reason: str = ""


def short(text: str) -> str:
    text = visible(text)
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"


def is_number(text: str) -> bool:
    return text.removeprefix("-").replace(".", "", 1).isdigit()
