"""A model's file. It is written in the current version, and an older one is migrated at load."""

from functools import partial
from typing import TypeVar

from sqlimp.common import stored
from sqlimp.common.options import PathName
from sqlimp.models.model import Data, Format, Model
from sqlimp.output import records

M = TypeVar("M", bound=Model)


def as_data(model: Model) -> Data:
    content = model.content() | vars(model.inputs.reading)
    return stored.as_data(content, model.FORMAT.kind, model.FORMAT.version)


def as_json(model: Model) -> str:
    return records.to_json(as_data(model))


def load(path: PathName, *kinds: type[M]) -> M:
    """As whichever of these kinds the file holds. If none, the first says what is wrong."""
    kind = next((each for each in kinds if stored.holds(path, each.FORMAT.kind)), kinds[0])
    own = kind.FORMAT
    return stored.load(path, own.kind, own.version, kind, own.remedy, partial(_as_fields, own))


def _as_fields(own: Format, data: Data) -> Data:
    written_in = data["version"]
    for version, migrate in sorted(own.migrations.items()):
        if version >= written_in:
            data = migrate(data)
    # In the file, the reading's keys stand beside the model's own.
    return data | {"reading": data}
