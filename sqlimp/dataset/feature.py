"""A column to count, and the keys that it can be counted by."""

from dataclasses import dataclass

from sqlimp.common.schema import Column, Number, kind_of
from sqlimp.sql.text import Sql
from sqlimp.sql.values import ColumnSql, WireType
from sqlimp.stats.bins import Bins


@dataclass(frozen=True)
class Extent:
    """For a key that numbers buckets: the value whose least and greatest each bucket reports."""

    sql: Sql
    wire_type: WireType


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


@dataclass(frozen=True)
class Bounds:
    """A column's least and greatest finite value."""

    low: Number
    high: Number
    infinite: bool = False


@dataclass(frozen=True)
class Feature:
    column: Column
    sql: ColumnSql
    categorical: bool
    bounds: Bounds | None = None
    usual_values: int | None = None  # where it is known to have few, which are then never folded

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def kind(self) -> str:
        return "categorical" if self.categorical else kind_of(self.sql.type)

    def by_value(self, fold_below: int = 0) -> Key:
        most = None
        if self.bounds and self.sql.wire_type in ("whole", "huge"):
            most = int(self.bounds.high - self.bounds.low) + 1
        if self.usual_values:
            fold_below, most = 0, self.usual_values
        return Key(self.name, self.sql.value, self.sql.wire_type, None, fold_below, most)

    def by_bin(self, bins: Bins | None) -> Key:
        """By value, if there are no bins."""
        return Key(self.name, bins.sql(self.sql), "whole") if bins else self.by_value()
