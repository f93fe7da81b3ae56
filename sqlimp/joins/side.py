"""One of the two tables of a join."""

from dataclasses import dataclass

from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import find_column
from sqlimp.common.schema import Column, ColumnType
from sqlimp.dataset.dataset import Dataset
from sqlimp.engines.base import Engine
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql


@dataclass(frozen=True)
class Side:
    title: str  # in messages
    relation: Sql
    columns: list[Column]
    dialect: Dialect
    engine: Engine | None = None  # SQL that is only written out has none to ask

    @property
    def rows(self) -> Rows:
        names = (c.stored_name for c in self.columns if self.dialect.aliases_hide_columns)
        return Rows(self.relation, hidden_by_alias=frozenset(names))

    @property
    def dataset(self) -> Dataset | None:
        return Dataset(self.engine, self.dialect, self.rows) if self.engine else None

    def column(self, name: str) -> Column:
        columns = {column.name: column for column in self.columns}
        try:
            return columns[find_column(name, [*columns])]
        except SqlimpError as error:
            raise SqlimpError(f"In {self.title}: {error}") from None

    def is_empty(self, column: Column) -> bool:
        """Whether it has no value at all, so that its type was a guess."""
        return bool(self.dataset and self.dataset.empty_among([column]))

    def described(self, column: Column) -> str:
        return f"'{column.name}' is {column.type_name.lower()} in {self.title}"

    def null(self, column_type: ColumnType) -> Sql:
        from sqlimp.sql.expressions import null_of  # sqlglot is slow to import

        return null_of(column_type, self.dialect)
