"""The rows of a Delta table, through deltalake."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, datetime
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake.fs import DeltaStorageHandler

from sqlimp.common.errors import SqlimpError
from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.sources.base import Source
from sqlimp.sources.streams import FOOTERS_AT_ONCE, open_stream

if TYPE_CHECKING:
    from sqlimp.sources.pushdown import Comparison


def open_delta(table: Any, local: DuckDB) -> Source:
    """A DeltaTable stays at the version that it loaded."""
    schema = pa.schema(table.schema().to_arrow())
    respelled = cache(lambda condition: _respelled(table, schema, condition))

    def read(columns: list[str], comparisons: "list[Comparison]") -> Any:
        condition = _condition(comparisons)
        for name, spelled in respelled(condition).items():
            if name in columns:
                raise SqlimpError(
                    f"Some files spell '{name}' as '{spelled}', which deltalake would read as"
                    " missing. Read the table through Spark, or write it again."
                )
        return table.scan(columns, condition)

    return open_stream(schema, read, local)


def _condition(comparisons: "list[Comparison]") -> str | None:
    tests = (
        f"{DUCKDB.identifier(name)} {operator} {_literal(value)}"
        for name, operator, value in comparisons
        # The log cuts a file's latest time to the millisecond, so a live row could be skipped.
        if not isinstance(value[0] if operator == "in" else value, datetime)
    )
    return " AND ".join(tests) or None


def _literal(value: object) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(_literal, value))})"
    if isinstance(value, date):
        return f"DATE '{value}'"
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)


def _respelled(table: Any, schema: Any, condition: str | None) -> dict[str, str]:
    """The columns that some file has in another case, as after Spark's CONVERT TO DELTA."""
    files = DeltaStorageHandler.from_table(table._table, table._storage_options)

    def names_in(path: str) -> tuple[str, ...]:
        with suppress(OSError, ValueError):  # the scan will name the fault
            return tuple(pq.read_schema(files.open_input_file(path)).names)
        return ()

    with ThreadPoolExecutor(FOOTERS_AT_ONCE) as pool:
        headers = set(pool.map(names_in, _paths(table, condition)))
    stored = {_stored_name(field).lower(): field for field in schema}
    return {
        field.name: name
        for names in headers
        for name in names
        if (field := stored.get(name.lower())) and _stored_name(field) not in names
        if field.name not in table.metadata().partition_columns
    }


def _paths(table: Any, condition: str | None) -> list[str]:
    """Inside the table's folder. The library lists those on a disk as paths, and not as URLs."""
    root = table.table_uri.rstrip("/") + "/"
    if root.startswith("file:"):
        root = url2pathname(urlsplit(root).path)
    listed = table.file_uris(file_pruning_predicate=condition)
    return [each.removeprefix(root) for each in listed if each.startswith(root)]


def _stored_name(field: Any) -> str:
    physical = (field.metadata or {}).get(b"delta.columnMapping.physicalName")
    return str(physical.decode() if physical else field.name)
