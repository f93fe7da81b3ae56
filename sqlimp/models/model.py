"""What a tree and a scorecard both offer, so that each is stored and applied by the same code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

from sqlimp.common.schema import Value
from sqlimp.models.inputs import Inputs
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql
from sqlimp.sql.values import ColumnSql

Data = dict[str, Any]


@dataclass(frozen=True)
class Output:
    """A column that a model adds.

    The engine only finds a row's leaf or bin, so no engine can round or retype the value.
    """

    name: str
    position: Sql  # of a row's value among `values`
    values: Sequence[Value]


@dataclass(frozen=True)
class Format:
    """Of a model's file."""

    kind: str
    version: int
    remedy: str  # for a file that cannot be read
    # What turns an earlier version's data into that of the next, where defaults are not enough.
    migrations: Mapping[int, Callable[[Data], Data]] = field(default_factory=dict)


class Model(Protocol):
    """A dataclass, whose fields are the keys of its `content` and a `reading`."""

    FORMAT: ClassVar[Format]

    @property
    def inputs(self) -> Inputs:
        """The columns that it reads, and how they were read in training."""

    def outputs(self, columns: Mapping[str, ColumnSql]) -> list[Output]:
        """What `predict` adds, given the SQL for each of its inputs."""

    def to_sql(self, dialect: Dialect) -> Sql:
        """For users to paste into their own query."""

    def scoring(self, name: object) -> Self:
        """With the probability of this class among its outputs. It may raise `SqlimpError`."""

    def content(self) -> Data:
        """What its file holds, beside the format and the reading."""
