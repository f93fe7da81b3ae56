"""A column to count, and the keys that it can be counted by."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from sqlimp.common.schema import Column, Number, Value, kind_of
from sqlimp.sql.text import Sql, case
from sqlimp.sql.values import ColumnSql, WireType, comparable, sql_for
from sqlimp.stats.bins import Bins


@dataclass(frozen=True)
class Extent:
    """For a key that numbers buckets: the value whose least and greatest each bucket reports."""

    sql: Sql
    wire_type: WireType
    # Writes the key for a copy of the value, where the value alone decides its bucket.
    bucket: Callable[[ColumnSql], Sql] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Key:
    """Something to count by."""

    column: str
    sql: Sql
    wire_type: WireType
    extent: Extent | None = None
    # Values with fewer rows may come back folded, without their names.
    fold_below: int = 0
    most_values: int | None = None
    special: Mapping[Number, Value] = field(default_factory=dict, hash=False)  # by what is counted
    is_for_repeats: bool = False  # nearly every row may be a group, and no name is wanted


@dataclass(frozen=True)
class Bounds:
    """A column's least and greatest finite value."""

    low: Number
    high: Number
    infinite: bool = False


@dataclass(frozen=True)
class Guesses:
    """What a column's counts may yet change about it, since no option or stored file settles it."""

    number: bool = False  # text may be numbers with a few words
    categories: bool = False  # whole numbers may be categories
    codes: bool = False  # a number may have codes that nobody named
    words: tuple[str, ...] = ()  # those that --special names, which it may have


@dataclass(frozen=True)
class Feature:
    column: Column
    sql: ColumnSql
    categorical: bool
    bounds: Bounds | None = None
    usual_values: int | None = None  # where it is known to have few, which are then never folded
    codes: tuple[Number, ...] = ()  # the numbers that are no measurements
    guesses: Guesses = Guesses()
    is_found_categorical: bool = False  # by its counts, against its type

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def kind(self) -> str:
        return "categorical" if self.categorical else kind_of(self.sql.type)

    @property
    def special(self) -> tuple[Value, ...]:
        """A number's words and codes. Each has a bin of its own, and no place in the order."""
        return () if self.categorical else (*self.sql.words, *self.codes)

    @property
    def special_by_key(self) -> dict[Number, Value]:
        if not self.special:
            return {}
        stand_ins = self.sql.stand_ins
        return {stand_ins[each] if isinstance(each, str) else each: each for each in self.special}

    def guessing(self, **which: bool) -> "Feature":
        return replace(self, guesses=replace(self.guesses, **which))  # type: ignore[arg-type]

    def with_codes(self, codes: Iterable[Number]) -> "Feature":
        return replace(self, codes=(*self.codes, *codes))

    def as_number(self) -> "Feature":
        """Of text."""
        sql = sql_for(self.column, self.sql.dialect, as_number=True)
        return replace(self, sql=sql, categorical=False, usual_values=None)

    def as_categories(self) -> "Feature":
        """With the values as they are stored."""
        sql = sql_for(self.column, self.sql.dialect)
        bounds = None if self.sql.text else self.bounds
        return Feature(self.column, sql, True, bounds)

    def renamed(self, names: Mapping[Value, Value | None]) -> "Feature":
        """With each of these values read as another, or for None as missing."""
        if not names:
            return self
        sql = comparable(self.sql)
        is_text = sql.wire_type == "text"
        arms = [
            (sql.among([old]), Sql("NULL") if new is None else sql.dialect.literal(new))
            for old, new in names.items()
        ]
        sql = replace(sql, stored=case(arms, sql.value if is_text else sql.stored))
        return replace(self, sql=replace(sql, conversion="{x}") if is_text else sql)

    def by_value(self, fold_below: int = 0) -> Key:
        sql, most = self.sql, None
        if self.usual_values:
            fold_below, most = 0, self.usual_values
        elif self.bounds and sql.wire_type in ("whole", "huge"):
            most = int(self.bounds.high - self.bounds.low) + 1
        x, special = sql.counted(sql.value), self.special_by_key
        return Key(self.name, x, sql.wire_type, None, fold_below, most, special)

    def by_bin(self, bins: Bins | None) -> Key:
        """By value, if there are no bins."""
        return Key(self.name, bins.sql(self.sql), "whole") if bins else self.by_value()
