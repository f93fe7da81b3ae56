"""Counts without the names of their values, which is all that the measures need."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from sqlimp.common.schema import Value
from sqlimp.stats.arrays import Flags, Floats, Indices, numbered, one_of_each, total_by


@dataclass(frozen=True)
class Cells:
    """A cell says that `repeats` values each have `value_n` rows, `n` of them in class `label`."""

    label: Indices = field(default_factory=lambda: np.zeros(0, np.intp))
    n: Floats = field(default_factory=lambda: np.zeros(0))
    value_n: Floats = field(default_factory=lambda: np.zeros(0))
    repeats: Floats = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def of_one_value(cls, class_counts: Floats) -> Self:
        label = class_counts.nonzero()[0]
        ones = np.ones(len(label))
        return cls(label, class_counts[label], ones * class_counts.sum(), ones)

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> Self:
        columns = zip(*((p.label, p.n, p.value_n, p.repeats) for p in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def where(self, wanted: Flags | Indices) -> "Cells":
        return Cells(self.label[wanted], self.n[wanted], self.value_n[wanted], self.repeats[wanted])

    def times(self, factor: float) -> Self:
        return replace(self, n=self.n * factor, value_n=self.value_n * factor)

    def folded(self) -> "Cells":
        """With equal cells as one."""
        alike = numbered(self.label, self.value_n, self.n)
        return replace(self.where(one_of_each(alike)), repeats=total_by(alike, self.repeats))

    def class_counts(self, classes: int = 0) -> Floats:
        return total_by(self.label, self.n * self.repeats, classes)


@dataclass(frozen=True)
class Folded(Cells):
    """The small values of a large column, which the engine sent back without their names."""

    commonest: Value | None = None  # the one name that it did send
    examples: tuple[str, ...] = ()  # of text: for each cell, one of its values
