"""The rows of an Iceberg table, through pyiceberg."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import expressions
from pyiceberg.io.pyarrow import ArrowScan, PyArrowFileIO
from pyiceberg.serializers import Compressor, FromByteStream
from pyiceberg.table import DataScan

from sqlimp.engines.duck import DuckDB
from sqlimp.sources.base import Source
from sqlimp.sources.streams import INT96_UNIT, open_stream

if TYPE_CHECKING:
    from sqlimp.sources.pushdown import Comparison

_TESTS: dict[str, Any] = {
    "=": expressions.EqualTo,
    "<": expressions.LessThan,
    "<=": expressions.LessThanOrEqual,
    ">": expressions.GreaterThan,
    ">=": expressions.GreaterThanOrEqual,
    "in": expressions.In,
}


def files_at(properties: Mapping[str, str]) -> Any:
    """Unlike StaticTable, this lets no property in a table choose a server or code to import."""
    return PyArrowFileIO(dict(properties))


def metadata_in(file: str, io: Any) -> Any:
    # Of Iceberg's two names for a compressed file, the library knows only the first.
    usual = file.replace(".metadata.json.gz", ".gz.metadata.json")
    with io.new_input(file).open() as stream:
        return FromByteStream.table_metadata(stream, compression=Compressor.get_compressor(usual))


def relocated(io: Any, metadata: Any, folder: str) -> Any:
    """Metadata names each file by its whole path, which a table that was copied no longer has."""
    home = metadata.location.rstrip("/") + "/"

    def here(path: str) -> Any:
        return io.new_input(
            f"{folder}/{path.removeprefix(home)}" if path.startswith(home) else path
        )

    snapshot = metadata.current_snapshot()
    return _serving(here, io) if snapshot and here(snapshot.manifest_list).exists() else io


def open_iceberg(metadata: Any, io: Any, local: DuckDB) -> Source:
    """Metadata never changes, so it pins the snapshot."""

    def read(columns: list[str], comparisons: "list[Comparison]") -> Iterator[Any]:
        scan, wanted = DataScan(metadata, io), metadata.schema().select(*columns)
        for name, operator, value in comparisons:
            scan = scan.filter(_TESTS[operator](name, value))
        # Given all the files at once, it would hold them all in memory.
        for task in scan.plan_files():
            files = _without_int96(task.file, wanted, metadata, io)
            rows = ArrowScan(metadata, files, wanted, expressions.AlwaysTrue())
            yield from rows.to_record_batches([task])

    return open_stream(metadata.schema().as_arrow(), read, local)


def _without_int96(file: Any, wanted: Any, metadata: Any, io: Any) -> Any:
    """An `io` that has a plain copy of the wanted columns, if the file has Spark's old timestamps.

    pyiceberg reads those as nanoseconds, and cannot be told otherwise.
    """
    if file.file_format != "PARQUET" or "timestamp" not in str(wanted.as_struct()):
        return io
    with io.new_input(file.file_path).open() as stream:
        stored = pq.ParquetFile(stream, coerce_int96_timestamp_unit=INT96_UNIT, pre_buffer=True)
        if not any(column.physical_type == "INT96" for column in stored.schema):
            return io
        rows = stored.read(_names_in_file(stored.schema_arrow, wanted, metadata) or None)
    pq.write_table(rows, sink := pa.BufferOutputStream(), compression="none")
    copy = SimpleNamespace(open=partial(pa.BufferReader, sink.getvalue()))
    return _serving(lambda path: copy if path == file.file_path else io.new_input(path), io)


def _names_in_file(schema: Any, wanted: Any, metadata: Any) -> list[str]:
    """A column is known by its id. In a file that was adopted, the table maps its name to one."""
    ids = {name: each.field_id for each in metadata.name_mapping() or () for name in each.names}
    for field in schema:
        if own := (field.metadata or {}).get(b"PARQUET:field_id"):
            ids[field.name] = int(own)
    wanted_ids = {field.field_id for field in wanted.fields}
    return [name for name in schema.names if ids.get(name) in wanted_ids]


def _serving(new_input: Callable[[str], Any], io: Any) -> Any:
    """As much of a FileIO as reading needs."""
    return SimpleNamespace(new_input=new_input, properties=io.properties)
