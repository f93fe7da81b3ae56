"""What the results of `tree` and `bins` can both do with their model."""

from dataclasses import dataclass
from typing import Generic

from sqlimp.common.options import PathName
from sqlimp.engines.registry import dialect_named
from sqlimp.models import storage
from sqlimp.models.storage import M
from sqlimp.output import files
from sqlimp.output.result import Judged, Result


@dataclass(frozen=True, repr=False)
class ModelResult(Result, Judged, Generic[M]):
    _model: M
    _dialect: str

    def save(self, path: PathName) -> None:
        """Store the model for `predict`."""
        files.write_text(path, storage.as_json(self._model))

    def to_sql(self, dialect: str | None = None) -> str:
        """What to paste after SELECT: one CASE for a tree, or one for each column of bins.

        By default it is in the source's dialect.
        """
        return str(self._model.to_sql(dialect_named(dialect or self._dialect)))

    def render(self, format: str = "table") -> str:
        return self.to_sql() + "\n" if format == "sql" else super().render(format)
