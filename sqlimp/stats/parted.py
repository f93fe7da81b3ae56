"""One tally for rows that are divided into many parts, such as the nodes of a tree."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from sqlimp.stats.amounts import Sums
from sqlimp.stats.arrays import Flags, Floats, Indices, Values, numbered, one_of_each
from sqlimp.stats.tally import Tally


@dataclass(frozen=True)
class PartedTally(Tally):
    """Rows by part, value and class. With thousands of parts, a tally for each would be slow.

    A value is a whole number, and stands once for each part that has it. The missing rows have
    such a number too, so `missing` and `folded` are empty.
    """

    part: Indices = field(default_factory=lambda: np.zeros(0, np.intp))  # of each value
    part_values: Values | None = None  # as counted: what the SQL for the part gave, for each part

    @classmethod
    def of_cells(
        cls,
        part: Indices,
        value: Indices,
        label: Indices,
        n: Floats,
        classes: int,
        sums: Floats | None = None,
    ) -> Self:
        """From each cell's part, value, class and rows, and any `sums` of an amount."""
        index = numbered(part * (value.max(initial=0) + 1) + value)
        first = one_of_each(index)
        values = value[first]
        tally = cls.of(values, values, index, label, n, np.zeros(classes))
        amounts = None if sums is None else Sums.of(index, sums, len(values))
        return replace(tally, part=part[first], amounts=amounts)

    def where(self, cells: Flags) -> Self:
        return replace(super().where(cells), part=self.part[self._values_with(cells)])

    @classmethod
    def _sum_of_rows(cls, tallies: Sequence[Self]) -> Self:
        cells = ((t.part[t.index], t.values[t.index], t.label, t.n) for t in tallies)
        part, value, label, n = map(np.concatenate, zip(*cells, strict=True))
        return cls.of_cells(part, value, label, n, tallies[0].classes)

    def _places_of(self, other: Self) -> Indices:
        width = max(self.values.max(initial=0), other.values.max(initial=0)) + 1
        own: Indices = self.part * width + self.values
        wanted: Indices = other.part * width + other.values
        return np.searchsorted(own, wanted)
