"""What a column's bars show, as facts that a sentence can be made from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from sqlimp.common.pieces import items_named
from sqlimp.common.schema import ColumnType, truth_of
from sqlimp.common.text import amount, rate, visible
from sqlimp.dataset.target import Target
from sqlimp.sql.conditions import KNOWN_VALUES, ORDINARY_VALUES

_LONGEST_NAME = 30
_WHOLE_RANGES = {KNOWN_VALUES: "known", ORDINARY_VALUES: "an ordinary number"}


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

    @property
    def words(self) -> str:
        return self.noun or f"the share of rows where {self.clause}"

    def stated(self, figure: str, column: str, place: "Place") -> str:
        """`the rate of yes is 7.5% for pro`, or `grade is 3 in 7.5% of the rows where…`."""
        if self.noun:
            return f"{self.noun} is {figure} {place.where(column)}"
        return f"{self.clause} in {figure} of the rows where {_called(column)} is {place.words}"

    def compared(self, sign: int) -> str:
        """`the rate of yes is higher`, or `grade is 3 more often`."""
        start = f"{self.noun} is" if self.noun else self.clause
        return f"{start} {self.way(sign)}"

    def way(self, sign: int) -> str:
        up, down = ("higher", "lower") if self.noun else ("more often", "less often")
        return up if sign > 0 else down

    @cached_property
    def noun(self) -> str | None:
        """None for a class such as 3 or `false`, which would not read as one by itself."""
        target, name = self.target, short(self.target.name)
        if (label := self.class_name) is None:
            return f"the mean {name}"
        is_condition = target.column.sql.type is ColumnType.BOOLEAN
        if is_condition and truth_of(label):
            return f"the rate of {name}"
        if target.column.sql.wire_type == "text" and not (is_condition or _is_number(label)):
            return f"the {'rate' if len(target.classes) == 2 else 'share'} of {short(label)}"
        return None

    @property
    def clause(self) -> str:
        return f"{short(self.target.name)} is {short(str(self.class_name))}"


@dataclass(frozen=True)
class Place:
    """One bar, or a level stretch of them. `name` is None for the missing rows."""

    name: str | None
    rows: int
    figure: float
    is_range: bool = False
    is_pooled: bool = False  # its bars have other figures than its own

    @property
    def words(self) -> str:
        """What follows "where it is"."""
        if self.name is None:
            return "missing"
        return _WHOLE_RANGES.get(self.name, self.name) if self.is_range else visible(self.name)

    def where(self, column: str) -> str:
        """`for pro`, or `where months is up to 9`."""
        if self.name is None or self.is_range or needs_column(self.name):
            return f"where {_called(column)} is {self.words}"
        return f"for {short(self.name)}"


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


def is_item(column: str) -> bool:
    """Whether it is a test such as `note has 'refund'`."""
    return any(items_named([column]))


def _called(column: str) -> str:
    return "it" if is_item(column) else short(column)


def needs_column(value: str) -> bool:
    """In "the rate of yes is 30% for yes", nothing would say whose value the second is."""
    return truth_of(value) is not None or any(map(str.isdigit, value))


def _is_number(text: str) -> bool:
    return text.removeprefix("-").replace(".", "", 1).isdigit()
