"""The first and last steps of a command that makes a model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from sqlimp.common.options import PathName
from sqlimp.common.settings import Settings
from sqlimp.engines.registry import dialect_named
from sqlimp.models import storage
from sqlimp.models.result import ModelResult
from sqlimp.session import Session, Top, opened
from sqlimp.sources.arrays import with_target
from sqlimp.sources.base import Needs
from sqlimp.sql.dialect import Dialect

R = TypeVar("R", bound=ModelResult[Any])


@dataclass(frozen=True)
class Training:
    session: Session
    target: str
    dialect: Dialect  # of the SQL to export
    save: PathName | None

    def deliver(self, result: R, shown: Top | None = None) -> R:
        """Write the result to `--output` and its model to `--save`: both, or neither."""
        inputs = result._model.inputs
        if any(each.related for each in inputs.reading.derived):
            export = self.session.export([each.name for each in inputs.columns])
            result = replace(result, _export=export)
        saved = {self.save: storage.as_json(result._model)} if self.save else None
        return self.session.deliver(result, saved, shown)


@contextmanager
def training(
    source: object,
    target: object,
    settings: Settings,
    formats: Sequence[str],
    save: PathName | None,
) -> Iterator[Training]:
    """Opens the source. `target` may be the values themselves, for a frame or an array."""
    asked = dialect_named(settings.dialect) if settings.dialect else None
    source, name = with_target(source, target)
    with opened(source, settings, formats, needs=Needs([name], grouping=True)) as session:
        session.require_room_for(save)
        yield Training(session, name, asked or dialect_named(session.source.dialect.name), save)
