"""A baseline as plain data, which is also its stored form."""

import math
from typing import Literal

import msgspec

from sqlimp.quality.schema import Schema
from sqlimp.quality.summary import Slice


class Group(Slice, kw_only=True):
    name: str | None  # None for the rows where the grouping column is missing


class Entity(msgspec.Struct, frozen=True):
    """The column that groups the rows. None of its values is stored here."""

    name: str
    rows_per_member: float  # of the member that a row has, on average
    likeness: dict[str, float]  # by column: 1 if it never differs within a member


class BaselineRecord(msgspec.Struct, frozen=True, kw_only=True):
    schema: Schema
    whole: Slice
    bins: Literal["mdl", "auto"] = "auto"  # that the scores were made in
    group_by: str | None = None
    groups: list[Group] = []
    entity: Entity | None = None

    def __post_init__(self) -> None:
        if not self.schema.columns:
            raise ValueError("it has no columns")
        for rows in (self.whole, *self.groups):
            rows.require_fit(self.schema)
        for column in self.schema.columns_and_target:
            summary = self.whole.columns.get(column.name)
            if summary is None or not self._adds_up(summary.rows):
                raise ValueError(f"the counts of '{column.name}' do not add up")

    def _adds_up(self, rows: float) -> bool:
        """With sample weights, the counts are of fewer, effective rows."""
        if self.schema.sample_weight:
            return rows > 0
        return rows > 0 and math.isclose(rows, self.whole.row_count, abs_tol=0.5)
