"""Many count tables in one set of arrays, so that a wide table costs few NumPy calls."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sqlimp.stats.arrays import Floats, Indices, numbered, total_by
from sqlimp.stats.cells import Cells
from sqlimp.stats.impurity import TINY
from sqlimp.stats.parted import PartedTally


class Stack:
    """Arrays have an item for each cell, or for each table."""

    def __init__(self, cells: Cells, table: Indices, tables: int) -> None:
        self.n, self.value_n, self.repeats = cells.n, cells.value_n, cells.repeats
        self.table, self._tables = table, tables
        self.rows = self.total(cells.n)
        self._class = numbered(table, cells.label)
        self.class_n = self.within_class(cells.n)

    @classmethod
    def of(cls, tables: Sequence[Cells]) -> "Stack":
        table = np.repeat(np.arange(len(tables)), [len(each.n) for each in tables])
        return cls(Cells.joined(tables), table, len(tables))

    @classmethod
    def of_parts(cls, tally: PartedTally) -> "Stack":
        return cls(tally.cells(), tally.part[tally.index], tally.part[-1] + 1)

    def total(self, per_cell: Floats) -> Floats:
        return total_by(self.table, self.repeats * per_cell, self._tables)

    def mean(self, per_row: Floats) -> Floats:
        return self.total(self.n * per_row) / np.maximum(self.rows, TINY)

    def within_class(self, per_cell: Floats) -> Floats:
        """For each cell, the total over its class in its table."""
        return total_by(self._class, self.repeats * per_cell)[self._class]

    @cached_property
    def log_lift(self) -> Floats:
        """Per cell, in nats. Its mean is the gain."""
        return np.asarray(np.log(self.n * self.rows[self.table] / (self.value_n * self.class_n)))

    @property
    def g(self) -> Floats:
        """2 N ln 2 times the gain, which by chance is about chi-squared."""
        return np.maximum(2 * self.total(self.n * self.log_lift), 0)
