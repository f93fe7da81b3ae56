"""Bins and their weights as a model: plain data, which is also their stored form."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, NamedTuple, Self

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import CATEGORIES, Number, Value
from sqlimp.models.inputs import Input, Inputs
from sqlimp.models.model import Data, Format, Output
from sqlimp.models.reading import AS_IT_IS, Reading
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import ColumnSql
from sqlimp.stats.arrays import Floats
from sqlimp.stats.bins import Bins
from sqlimp.stats.optimal_bins import information_values, weights_of_evidence


class ClassRows(NamedTuple):
    others: Number
    positives: Number


def textbook_weights(table: Floats, categorical: bool) -> Floats:
    """From the counts of a column's bins, in the order that `Weighted` has them."""
    weights = weights_of_evidence(table, table.sum(axis=0))
    if categorical:
        weights[-2] = 0  # the values that are too rare to judge
    return weights


@dataclass(frozen=True)
class Weighted(Input):
    """`counts` and `weights` have an item for each bin, and a last one for missing.

    A category in none of the `groups` falls in the bin after them, whose weight is 0. A number's
    `special` values have a bin each, after its ranges.
    """

    cuts: tuple[Number, ...]
    groups: tuple[tuple[Value, ...], ...]
    counts: list[ClassRows]
    weights: list[float]
    flags: list[str]

    def __post_init__(self) -> None:
        """A file may have been damaged or edited."""
        if not len(self.counts) == len(self.weights) == self.bins.count + 1:
            raise ValueError(f"the weights of '{self.name}' do not fit its bins")
        if any(low >= high for low, high in pairwise(self.cuts)) or not all(self.groups):
            raise ValueError(f"the bins of '{self.name}' are out of order or empty")
        cuts_text = self.type in CATEGORIES and not self.categorical
        if cuts_text or not all(map(self.can_hold, self.categories)):
            raise ValueError(f"the bins of '{self.name}' do not fit its type")
        if not all(map(math.isfinite, self.weights)):
            raise ValueError(f"a weight of '{self.name}' is not finite")

    @property
    def categories(self) -> list[Value]:
        return [value for group in self.groups for value in group]

    @property
    def bins(self) -> Bins:
        if self.categorical:
            return Bins(self.type, groups=self.groups)
        return Bins(self.type, self.cuts, special=self.special)

    @property
    def output(self) -> str:
        return f"{self.name}_woe"

    @property
    def table(self) -> Floats:
        return np.array(self.counts, np.float64)

    @property
    def weights_of_evidence(self) -> Floats:
        """By the textbook, where `weights` may have been shrunk."""
        return textbook_weights(self.table, self.categorical)

    @property
    def information_value(self) -> float:
        """The values that are too rare to judge add nothing."""
        return self._value_of(self.weights_of_evidence)

    @property
    def adjusted_information_value(self) -> float:
        """What `weights` can be expected to tell about new rows."""
        return self._value_of(np.array(self.weights))

    def _value_of(self, weights: Floats) -> float:
        """Both factors of a bin's term shrink with its weight."""
        table, textbook = self.table, self.weights_of_evidence
        left = weights / np.where(textbook, textbook, np.inf)
        return float(information_values(table, table.sum(axis=0)) @ left**2)


@dataclass(frozen=True)
class Scorecard:
    FORMAT: ClassVar[Format] = Format("bins", 2, "Make one with sqlimp bins --save.")

    target: str
    positive: str
    columns: list[Weighted]
    reading: Reading = AS_IT_IS

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.columns, {c.name: c.categories for c in self.columns}, self.reading)

    def outputs(self, columns: Mapping[str, ColumnSql]) -> list[Output]:
        return [
            Output(c.output, c.bins.sql(columns[c.name], missing=c.bins.count), c.weights)
            for c in self.columns
        ]

    def to_sql(self, dialect: Dialect) -> Sql:
        """A select list, with a CASE for each column."""
        exported, selected = self.inputs.exported(dialect), []
        enclosed, added = self.reading.enclosing(dialect), {d.name for d in self.reading.derived}
        for column in self.columns:
            weights = [*map(dialect.literal, column.weights)]
            x = column.bins.case(exported[column.name], weights, margin=0)
            x = enclosed(x) if column.name in added else x
            selected.append(compose("{x} AS {name}", x=x, name=_alias(column.output, dialect)))
        return join(selected, ",\n")

    def scoring(self, name: object) -> Self:
        raise SqlimpError("Bins have no classes to score. Leave out --score.")

    def content(self) -> Data:
        return {"target": self.target, "positive": self.positive, "columns": self.columns}


def _alias(name: str, dialect: Dialect) -> Sql:
    """A plain name goes without quotes, so that later SQL needs none. No keyword ends in _woe."""
    return Sql(name) if re.fullmatch(r"[a-z][a-z0-9_]*", name) else dialect.identifier(name)
