"""JSON that is one object around its list of records, as APIs and GeoJSON write it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlimp.common.errors import NoRows, SqlimpError, some, unknown
from sqlimp.sources.text.files import TextFile

_Object = dict[str, Any]

# No string holds a line end, so this is never part of one object.
_NEXT_RECORD = re.compile(r"\}\s*\n\s*\{")
_LINES_SUFFIX = re.compile(r"(?i)\.(ndjson|jsonl)(\.gz|\.zst)?$")
_USUAL_NAMES = {"data", "records", "results", "rows", "features", "value", "hits"}
_THE_OBJECT = "."


@dataclass(frozen=True)
class Unwrapped:
    key: str  # of the list, with a dot after each object that it is in
    records: list[Any]

    def lines(self) -> Iterator[str]:
        return (json.dumps(record) + "\n" for record in self.records)


def unwrapped(file: TextFile, wanted: str | int | None) -> Unwrapped | None:
    """None where the file's own objects are the records. `wanted` is what `--sheet` names."""
    if wanted == _THE_OBJECT or (wanted is None and _LINES_SUFFIX.search(file.name)):
        return None
    if (wrapper := _only_object(file)) is None:
        return None
    fields = dict(_fields(wrapper))
    lists = {key: value for key, value in fields.items() if isinstance(value, list)}
    key = _likeliest(file, lists, len(fields)) if wanted is None else str(wanted)
    if key is None:
        return None
    if key not in lists:
        raise unknown("list", key, [*lists, _THE_OBJECT])
    if not lists[key]:
        raise NoRows(f"'{file.name}' has no rows in '{key}'.")
    return Unwrapped(key, lists[key])


def _only_object(file: TextFile) -> _Object | None:
    pieces = [""]
    for piece in file.chunks():
        if _NEXT_RECORD.search(pieces[-1][-100:] + piece):
            return None
        pieces.append(piece)
    try:
        found = json.loads("".join(pieces))
    except (ValueError, RecursionError):  # the reader of records says where the fault is
        return None
    return found if isinstance(found, dict) else None


def _fields(record: _Object, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _likeliest(file: TextFile, lists: dict[str, list[Any]], fields: int) -> str | None:
    """One record may have a list too, as an order has its items, so in doubt the user chooses."""
    tables = [key for key, items in lists.items() if items and isinstance(items[0], dict | list)]
    empty = [key for key, items in lists.items() if not items]
    usual = [key for key in tables or empty if key.rpartition(".")[2].lower() in _USUAL_NAMES]
    if len(usual) == 1:
        return usual[0]
    if not tables:
        return None
    if len(tables) == 1 and len(lists[tables[0]]) >= fields:
        return tables[0]
    longest = max(tables, key=lambda key: len(lists[key]))
    raise SqlimpError(
        f"'{file.name}' is one object, with records in {some(tables)}. Name the list to read, as"
        f" in --sheet {longest}, or add --sheet {_THE_OBJECT} to read the object as one row."
    )
