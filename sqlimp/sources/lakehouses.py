"""Delta and Iceberg tables, whose folders also hold rows that are no longer in the table."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote, urlsplit

from sqlimp.common.errors import SqlimpError
from sqlimp.common.notes import Note
from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.engines.urls import driver
from sqlimp.sources.arrays import Kind, kinds_of
from sqlimp.sources.base import Source
from sqlimp.sources.library_errors import reading

if TYPE_CHECKING:
    from sqlimp.sources.pushdown import Comparison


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
                    " deleted rows. Name the table's folder, and choose rows with --where."
                )


def _hudi(folder: str) -> SqlimpError:
    return SqlimpError(
        f"'{folder}' is a Hudi table, whose files also hold old and deleted rows."
        " Read it through Spark or Trino, or export it as Parquet."
    )


def _delta(table: Any, local: DuckDB) -> Source:
    """A DeltaTable stays at the version that it loaded."""
    arrow = driver("pyarrow", "delta")
    from sqlimp.sources.streams import open_stream

    if not hasattr(table, "scan"):
        raise SqlimpError("This deltalake is too old. Run: pip install --upgrade deltalake")

    def literal(value: object) -> str:
        if isinstance(value, list):
            return f"({', '.join(map(literal, value))})"
        if isinstance(value, date):
            return f"DATE '{value}'"
        return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)

    def read(columns: list[str], comparisons: "list[Comparison]") -> Any:
        tests = (
            f"{DUCKDB.identifier(name)} {operator} {literal(value)}"
            for name, operator, value in comparisons
            # The log cuts a file's latest time to the millisecond, so a live row could be skipped.
            if not isinstance(value[0] if operator == "in" else value, datetime)
        )
        return table.scan(columns, " AND ".join(tests) or None)

    found = open_stream(arrow.schema(table.schema().to_arrow()), read, local)
    return replace(found, files=_on_disk(table.table_uri))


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


def _iceberg_at(file: str, place: Place, local: DuckDB, oldest: str | None = None) -> Source:
    driver("pyiceberg", "iceberg")
    driver("pyarrow", "iceberg")
    from pyiceberg.io.pyarrow import PyArrowFileIO
    from pyiceberg.serializers import FromInputFile

    with reading(f"the Iceberg table '{file}'"):
        # Unlike StaticTable, this lets no property in the file choose a server or code to import.
        io = PyArrowFileIO(dict(place.iceberg))

        def metadata_in(name: str) -> Any:
            return local.call(lambda: FromInputFile.table_metadata(io.new_input(name)), "Opening")

        metadata, folder = metadata_in(file), os.path.dirname(file)
        if oldest and metadata_in(f"{folder}/{oldest}").table_uuid != metadata.table_uuid:
            raise _rivals(folder)
        found, here = _iceberg(metadata, io, local), _on_disk(os.path.dirname(folder))
    if not here or here == found.files:
        return found
    note = f"The table's rows were read from '{metadata.location}', where its metadata places them."
    return replace(found, files=found.files + here, notes=[Note(note)])


def _iceberg(metadata: Any, io: Any, local: DuckDB) -> Source:
    """Metadata never changes, so it pins the snapshot."""
    driver("pyarrow", "iceberg")
    from pyiceberg import expressions
    from pyiceberg.io.pyarrow import ArrowScan
    from pyiceberg.table import DataScan

    from sqlimp.sources.streams import open_stream

    tests: dict[str, Any] = {
        "=": expressions.EqualTo,
        "<": expressions.LessThan,
        "<=": expressions.LessThanOrEqual,
        ">": expressions.GreaterThan,
        ">=": expressions.GreaterThanOrEqual,
        "in": expressions.In,
    }

    def read(columns: list[str], comparisons: "list[Comparison]") -> Iterator[Any]:
        scan = DataScan(metadata, io)
        for name, operator, value in comparisons:
            scan = scan.filter(tests[operator](name, value))
        rows = ArrowScan(metadata, io, metadata.schema().select(*columns), expressions.AlwaysTrue())
        # Given all the files at once, it would hold them all in memory.
        for task in scan.plan_files():
            yield from rows.to_record_batches([task])

    found = open_stream(metadata.schema().as_arrow(), read, local)
    return replace(found, files=_on_disk(metadata.location))
