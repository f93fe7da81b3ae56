"""What the results of `tree` and `bins` can both do with their model."""

from dataclasses import dataclass, field
from typing import Generic

from sqlimp.common.options import PathName
from sqlimp.engines.registry import dialect_named
from sqlimp.joins.export import Export
from sqlimp.models import storage
from sqlimp.models.holdout import HeldOut
from sqlimp.models.storage import M
from sqlimp.output import files
from sqlimp.output.document import Block, Paragraph
from sqlimp.output.result import Judged, Result
from sqlimp.sql.text import Sql


@dataclass(frozen=True, repr=False)
class ModelResult(Result, Judged, Generic[M]):
    _model: M
    _dialect: str
    _export: Export | None = field(default=None, compare=False, kw_only=True)  # of its joins
    held_out: HeldOut | None = field(default=None, kw_only=True)

    @property
    def _of_its_rows(self) -> str:
        """For a heading. After a holdout, the table's count of entities is not that of training."""
        return "" if self.held_out else self._grouping

    def _held_out_blocks(self) -> list[Block]:
        return [Paragraph(str(self.held_out))] if self.held_out else []

    def save(self, path: PathName) -> None:
        """Store the model for `predict`."""
        files.write_text(path, storage.as_json(self._model))

    def to_sql(self, dialect: str | None = None) -> str:
        """What to paste after SELECT: one CASE for a tree, or one for each column of bins.

        A model that reads a related table gives the whole SELECT. By default it is in the source's
        dialect.
        """
        there = dialect_named(dialect or self._dialect)
        sql = self._model.to_sql(there)
        if self._export is None:
            return str(sql)
        title = "The last SELECT can list any other column of the source too."
        return str(self._export.select(there, title, [], [self._named(sql)]))

    def _named(self, sql: Sql) -> Sql:
        """The model's SQL as the outputs of a SELECT."""
        return sql

    def render(self, format: str = "table") -> str:
        return self.to_sql() + "\n" if format == "sql" else super().render(format)
