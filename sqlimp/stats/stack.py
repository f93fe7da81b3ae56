"""Many count tables in one set of arrays, so that a wide table costs few NumPy calls."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sqlimp.stats.arrays import Floats, Indices, numbered, total_by
from sqlimp.stats.cells import Cells
from sqlimp.stats.impurity import TINY
from sqlimp.stats.parted import PartedTally
from sqlimp.stats.runs import Runs
from sqlimp.stats.tally import Chain, Tally


class Stack:
    """Arrays have an item for each cell, or for each table."""

    def __init__(self, cells: Cells, tables: Runs) -> None:
        self.cells, self.tables, self.table = cells, tables, tables.owner
        self.n, self.value_n, self.repeats = cells.n, cells.value_n, cells.repeats
        self._has_repeats = bool((cells.repeats != 1).any())
        self.rows = self.total(cells.n)

    @classmethod
    def of(cls, tables: Sequence[Cells]) -> "Stack":
        return cls(Cells.joined(tables), Runs.of(each.n for each in tables))

    @classmethod
    def in_order(cls, tallies: Sequence[Tally]) -> "Stack":
        """Of each tally's `cells_in_order`."""
        chain = Chain.of(tallies)
        return cls(chain.cells_in_order(), chain.cells)

    @classmethod
    def of_tallies(cls, tallies: Sequence[Tally], with_missing: bool = True) -> "Stack":
        """Of each tally's `cells`."""
        named = cls.in_order(tallies)
        apart = [(k, each) for k, t in enumerate(tallies) for each in t.cells_apart(with_missing)]
        if not apart:
            return named
        owners, parts = zip(*apart, strict=True)
        table = np.append(named.table, Runs.of(each.n for each in parts).spread(np.array(owners)))
        order = table.argsort(stable=True)
        cells = Cells.joined([named.cells, *parts]).where(order)
        return cls(cells, Runs.of_owners(table[order], len(tallies)))

    @classmethod
    def of_parts(cls, tally: PartedTally) -> "Stack":
        return cls(tally.cells(), Runs.of_owners(tally.part[tally.index], tally.part[-1] + 1))

    def total(self, per_cell: Floats) -> Floats:
        return self.tables.totals(self._repeated(per_cell))

    def mean(self, per_row: Floats) -> Floats:
        return self.total(self.n * per_row) / np.maximum(self.rows, TINY)

    def within_class(self, per_cell: Floats) -> Floats:
        """For each cell, the total over its class in its table."""
        return total_by(self._class, self._repeated(per_cell))[self._class]

    def _repeated(self, per_cell: Floats) -> Floats:
        return self.repeats * per_cell if self._has_repeats else per_cell

    @cached_property
    def _class(self) -> Indices:
        label = self.cells.label
        return numbered(self.table * (label.max(initial=0) + 1) + label)

    @cached_property
    def class_n(self) -> Floats:
        return self.within_class(self.n)

    @cached_property
    def log_lift(self) -> Floats:
        """Per cell, in nats. Its mean is the gain."""
        return np.asarray(np.log(self.n * self.rows[self.table] / (self.value_n * self.class_n)))

    @property
    def g(self) -> Floats:
        """2 N ln 2 times the gain, which by chance is about chi-squared."""
        return np.maximum(2 * self.total(self.n * self.log_lift), 0)
