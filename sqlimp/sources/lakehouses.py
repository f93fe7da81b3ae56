"""Delta and Iceberg tables, whose folders also hold rows that are no longer in the table."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from sqlimp.common.errors import SqlimpError
from sqlimp.common.notes import Note
from sqlimp.engines.duck import DuckDB
from sqlimp.engines.urls import driver
from sqlimp.sources.arrays import Kind, kinds_of
from sqlimp.sources.base import Source
from sqlimp.sources.library_errors import reading


class _Mark(NamedTuple):
    """How a format's folder is known."""

    inner_folder: str
    name_pattern: str  # for some name in that folder


# A table that is published in several formats belongs to the first.
_MARKS = {
    "Hudi": _Mark(".hoodie", r".+"),
    "Delta": _Mark("_delta_log", r".+"),
    "Iceberg": _Mark("metadata", r"[^.].*\.metadata\.json(\.gz)?"),
}


def _local_names(folder: str) -> list[str]:
    return os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []


@dataclass(frozen=True)
class Place:
    """This machine's disks, or an object store."""

    names_in: Callable[[str], list[str]] = _local_names
    # How each library reaches it.
    delta: Mapping[str, str] = field(default_factory=dict)
    iceberg: Mapping[str, str] = field(default_factory=dict)
    way_to_a_table: str = "Name the table's folder"

    def format_of(self, folder: str) -> str | None:
        for kind, (inner, pattern) in _MARKS.items():
            if any(re.fullmatch(pattern, name) for name in self.names_in(f"{folder}/{inner}")):
                return kind
        return None


def is_table(source: object) -> bool:
    return bool(kinds_of(source) & {Kind("deltalake", "DeltaTable"), Kind("pyiceberg", "Table")})


def open_table(table: Any, local: DuckDB) -> Source:
    with reading("the table"):
        if hasattr(table, "io"):
            return _iceberg(table.metadata, table.io, local)
        return _delta(table, local)


def open_path(path: str, place: Place, local: DuckDB) -> Source | None:
    """None unless the path is a table's folder, or one of Iceberg's metadata files."""
    folder, name = os.path.split(path)
    if os.path.basename(folder) == "metadata" and re.fullmatch(
        _MARKS["Iceberg"].name_pattern, name
    ):
        return _iceberg_at(path, place, local)
    kind = local.call(lambda: place.format_of(path), "Opening")
    if kind == "Hudi":
        raise _hudi(path)
    if kind == "Delta":
        library = driver("deltalake", "delta")
        driver("pyarrow", "delta")
        with reading(f"the Delta table '{path}'"):
            options = dict(place.delta) or None
            table = local.call(lambda: library.DeltaTable(path, storage_options=options), "Opening")
            return _delta(table, local)
    if kind == "Iceberg":
        versions = _metadata_versions(f"{path}/metadata", place)
        oldest, newest = versions[0], versions[-1]
        found = _iceberg_at(f"{path}/metadata/{newest}", place, local, oldest)
        if newest.startswith("v"):  # without a catalog, writing this file is the commit
            return found
        note = f"Read Iceberg's newest metadata, {newest}. Only its catalog knows if it is current."
        return replace(found, notes=[*found.notes, Note(note)])
    return None


def refuse_parts(name: str, files: Iterable[str], place: Place) -> None:
    """Only a table's log knows which of its files and rows are live."""
    seen = set()
    for folder in files:
        while (folder := folder.rpartition("/")[0]) not in seen and folder[-1:] not in "/:":
            seen.add(folder)
            if (kind := place.format_of(folder)) == "Hudi":
                raise _hudi(folder)
            if kind:
                raise SqlimpError(
                    f"'{name}' takes in files of the {kind} table '{folder}', which may hold"
                    f" deleted rows. {place.way_to_a_table}, and choose rows with --where."
                )


def _hudi(folder: str) -> SqlimpError:
    return SqlimpError(
        f"'{folder}' is a Hudi table, whose files also hold old and deleted rows."
        " Read it through Spark or Trino, or export it as Parquet."
    )


def _delta(table: Any, local: DuckDB) -> Source:
    driver("deltalake", "delta")
    driver("pyarrow", "delta")
    from sqlimp.sources.delta import open_delta

    return replace(open_delta(table, local), files=_on_disk(table.table_uri))


def _on_disk(location: str) -> list[Path]:
    """The table's folder, if it is on this machine, so that no output is written into it."""
    path = unquote(urlsplit(location).path) if location.startswith("file:") else location
    return [Path(path).resolve()] if os.path.isdir(path) else []


def _metadata_versions(folder: str, place: Place) -> list[str]:
    """The names of the metadata files, the oldest first."""
    versions = {
        name: int(number[1]) if (number := re.match(r"v?(\d+)[-.]", name)) else 0
        for name in place.names_in(folder)
        if re.fullmatch(_MARKS["Iceberg"].name_pattern, name)
    }
    # A commit that lost a race repeats a number, and a table that was made again repeats the first.
    files = Counter(versions.values())
    if files[max(files)] > 1 or files[min(files)] > 1:
        raise _rivals(folder)
    return sorted(versions, key=versions.__getitem__)


def _rivals(folder: str) -> SqlimpError:
    return SqlimpError(
        f"'{folder}' holds rival versions of an Iceberg table, and only its catalog knows the"
        " current one. Name that .metadata.json file, or give Python the catalog's table."
    )


def _iceberg_reader() -> ModuleType:
    driver("pyiceberg", "iceberg")
    driver("pyarrow", "iceberg")
    from sqlimp.sources import iceberg

    return iceberg


def _iceberg_at(file: str, place: Place, local: DuckDB, oldest: str | None = None) -> Source:
    iceberg, folder = _iceberg_reader(), os.path.dirname(file)
    with reading(f"the Iceberg table '{file}'"):
        io = iceberg.files_at(place.iceberg)

        def metadata_in(name: str) -> Any:
            return local.call(lambda: iceberg.metadata_in(name, io), "Opening")

        metadata, here = metadata_in(file), os.path.dirname(folder)
        if oldest and metadata_in(f"{folder}/{oldest}").table_uuid != metadata.table_uuid:
            raise _rivals(folder)
        moved = local.call(lambda: iceberg.relocated(io, metadata, here), "Opening")
        found = _iceberg(metadata, moved, local)
    return replace(found, files=[*{*found.files, *_on_disk(here)}])


def _iceberg(metadata: Any, io: Any, local: DuckDB) -> Source:
    found: Source = _iceberg_reader().open_iceberg(metadata, io, local)
    return replace(found, files=_on_disk(metadata.location))
