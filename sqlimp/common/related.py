"""How a column comes from a related table, in the form that models and baselines store."""

from dataclasses import dataclass, field
from typing import Literal

from sqlimp.common.pieces import Piece
from sqlimp.common.schema import ColumnType, Number, Replacements
from sqlimp.common.writing import Writing

Statistic = Literal[
    "value", "count", "sum", "mean", "least", "greatest", "latest", "share", "first", "last"
]


@dataclass(frozen=True)
class KeyPair:
    own: str
    theirs: str
    type: ColumnType  # of theirs


@dataclass(frozen=True)
class Join:
    """Which of a table's rows belong to each of the source's."""

    name: str  # with which its columns' names start
    table: str  # as it was given, or empty for a frame
    keys: tuple[KeyPair, ...]
    is_summarised: bool
    time: str | None = None  # the related table's
    time_type: ColumnType | None = None
    as_of: str | None = None  # the source's time, before which `time` must lie
    is_fixed: bool = False  # `as_of` is a number, such as 0, and no column
    windows: tuple[str, ...] = ()
    in_database: bool = False
    beside: str = ""  # its path from the source's folder, if it lay in there
    # How it was read, if it was a text file.
    nulls: tuple[str, ...] = ()
    writing: Writing = field(default_factory=Writing)

    def __post_init__(self) -> None:
        if not self.keys or (self.as_of and not self.time) or (self.time and not self.time_type):
            raise ValueError(f"it does not say how to join '{self.name}'")

    @property
    def own_columns(self) -> list[str]:
        time = [self.as_of] if self.as_of and not self.is_fixed else []
        return [*(key.own for key in self.keys), *time]


@dataclass(frozen=True)
class Category:
    """The related rows in which a column has one value."""

    column: str
    type: ColumnType
    value: str | int


@dataclass(frozen=True)
class Field:
    """A column of the related table that is taken from inside a nested one."""

    name: str
    column: str
    piece: Piece


@dataclass(frozen=True)
class Related:
    """A related table's `column` as it is, which is the statistic `value`, or a summary of it.

    `first` and `last` are the time since the first and the last related row.
    """

    join: Join
    statistic: Statistic
    column: str | None = None
    type: ColumnType | None = None  # of that column
    codes: tuple[Number, ...] = ()  # its numbers that are no measurements
    numerals: Replacements | None = None  # where it held numbers as text, how they are made plain
    category: Category | None = None
    window: str | None = None
    fields: tuple[Field, ...] = ()  # those among the names that it reads

    def __post_init__(self) -> None:
        has_column = self.statistic not in ("count", "share", "first", "last")
        needs_as_of = self.window or self.statistic in ("first", "last")
        faults = (
            has_column != bool(self.column is not None and self.type),
            self.join.is_summarised == (self.statistic == "value"),
            self.statistic == "share" and not self.category,
            self.statistic == "latest" and not self.join.time,
            needs_as_of and not self.join.as_of,
            self.window and self.window not in self.join.windows,
        )
        if any(faults):
            raise ValueError(f"it does not say how to summarise '{self.join.name}'")

    @property
    def columns(self) -> dict[str, ColumnType]:
        """Those of the related table that it reads, beside the keys and the time."""
        read = {self.category.column: self.category.type} if self.category else {}
        return read | ({self.column: self.type} if self.column is not None and self.type else {})

    @property
    def names_read(self) -> set[str]:
        """With the keys and the time."""
        keys = (key.theirs for key in self.join.keys)
        return {*keys, *self.columns, *filter(None, [self.join.time])}

    @property
    def within(self) -> frozenset[str]:
        """The names that stand for it in `--columns` and `--exclude`, as `calls.minutes` does."""
        own = (each for each in self.fields if each.name in self.columns)
        places = {place for each in own for place in each.piece.places_in(each.column)}
        names = places - {self.column} if self.statistic == "value" else places | {*self.columns}
        return frozenset(f"{self.join.name}.{name}" for name in names)

    @property
    def result_type(self) -> ColumnType:
        if self.statistic == "value" and self.type:
            return self.type
        return ColumnType.WHOLE if self.statistic == "count" else ColumnType.REAL
