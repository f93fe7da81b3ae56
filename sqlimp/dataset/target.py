"""What the columns are to tell about."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import find_class
from sqlimp.common.schema import Column, ColumnType, Number, Value, truth_of
from sqlimp.dataset.feature import Feature, Key
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import ColumnSql
from sqlimp.stats.amounts import Amount
from sqlimp.stats.arrays import Floats
from sqlimp.stats.bins import Bins

_NEARLY_EVEN = 0.4


@dataclass(frozen=True)
class WildValues:
    """A few rows that carry most of an amount's variance."""

    rows: float
    share: float  # of the variance
    furthest: Number


@dataclass(frozen=True)
class Target:
    column: Feature
    key: Key  # what a row's class is counted by
    bins: Bins | None = None  # where the classes are quantiles of a number
    classes: tuple[Value, ...] = ()  # the key's values
    class_names: list[str] = field(default_factory=list)
    class_counts: Floats = field(default_factory=lambda: np.zeros(0))
    unlabelled: int = 0
    is_stored_number: bool = False  # a small whole number in a copy, which is cheap to group by
    # Where it is a number whose mean matters: how it is summed, and the SQL for what is summed.
    amount: Amount | None = None
    amount_sql: Sql | None = None
    wild: WildValues | None = None
    renamed: Mapping[Value, Value | None] = field(default_factory=dict)  # as `column` already is
    chosen: int | None = None  # the class that `--positive` named

    @classmethod
    def meeting(cls, condition: Sql, dialect: Dialect, name: str = "condition") -> "Target":
        """The rows that meet a condition, as class 1, against all the others, as class 0.

        A row for which it is NULL does not meet it. No scan is made, so there are no
        `class_counts`: `count_classes` on its `column` gives a target that has them.
        """
        number = compose("CASE WHEN {x} THEN 1 ELSE 0 END", x=condition)
        sql = ColumnSql(dialect, ColumnType.WHOLE, "whole", number)
        column = Feature(Column(name, ColumnType.WHOLE, "integer"), sql, categorical=True)
        return cls(column, column.by_value(), classes=(0, 1), class_names=["0", "1"])

    @property
    def name(self) -> str:
        return self.column.name

    def positive(self, wanted: object) -> int | None:
        """Of two classes, the one that is `wanted`, or else the rarer."""
        if (classes := len(self.class_names)) != 2:
            if wanted is not None:
                raise SqlimpError(f"--positive needs two classes, but '{self.name}' has {classes}.")
            return None
        if wanted is None:
            return int(self.class_counts[1] <= self.class_counts[0])
        return find_class(wanted, self.class_names)

    def following(self, wanted: object) -> "Target":
        """With the class that is `wanted`, if any, as the one whose rate is given."""
        return self if wanted is None else replace(self, chosen=self.positive(wanted))

    @property
    def followed(self) -> int | None:
        """Of two classes: the one that says yes, where that is the question, or else the rarer."""
        if self.chosen is not None:
            return self.chosen
        names, counts = self.class_names, self.class_counts
        yes = [k for k, name in enumerate(names) if name == "1" or truth_of(name)]
        is_condition = self.column.sql.type is ColumnType.BOOLEAN
        if len(names) == 2 and yes and (is_condition or counts.min() > _NEARLY_EVEN * counts.sum()):
            return yes[0]
        return self.positive(None)

    def class_number(self, unlabelled: int | None = None) -> Sql:
        bins = self.bins or Bins.apart(self.classes, self.column.sql.type)
        return bins.sql(self.column.sql, unlabelled)

    def as_amount(self, amount: Amount | None) -> "Target":
        """With None, only its classes are counted."""
        if amount is None:
            return replace(self, amount=None, amount_sql=None)
        dialect = self.column.sql.dialect
        template = "({x} - {centre})" if amount.centre >= 0 else "({x} + {centre})"
        sql = compose(
            template if amount.unit == 1 else template + " / {unit}",
            x=dialect.as_double(self.column.sql.value),
            centre=dialect.literal(abs(amount.centre)),
            unit=dialect.literal(amount.unit),
        )
        return replace(self, amount=amount, amount_sql=sql)

    def moments(self, rows: float, sums: Floats | None) -> tuple[float | None, float | None]:
        """The mean and standard deviation of some rows, if it is an amount."""
        if self.amount is None or sums is None or not rows:
            return None, None
        return self.amount.mean(rows, sums), self.amount.deviation(rows, sums)

    def read_as(self, class_number: Sql, stored: bool = False) -> "Target":
        key, classes = Key(self.name, class_number, "whole"), tuple(range(len(self.classes)))
        return replace(self, key=key, classes=classes, is_stored_number=stored)
