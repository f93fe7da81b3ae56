"""Parquet files in an object store. Arrow fetches them, under the rules that hold on a disk."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import and_
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.sources import paths
from sqlimp.sources.base import Source
from sqlimp.sources.streams import FOOTERS_AT_ONCE, INT96_UNIT, open_stream
from sqlimp.sql.text import compose, join

if TYPE_CHECKING:
    from sqlimp.sources.pushdown import Comparison

_FORMAT = ds.ParquetFileFormat(coerce_int96_timestamp_unit=INT96_UNIT)
_READ_FOLDERS = """COPY (SELECT * EXCLUDE ("=")
  FROM read_parquet([{files}], hive_partitioning = true) ORDER BY "=") TO {values}"""


class _Partitions(NamedTuple):
    schema: Any
    conditions: list[Any]  # for each file, the values of its partitions, as Arrow's expression


class _Alike(NamedTuple):
    """Files that spell their columns the same way."""

    dataset: Any
    names: dict[str, str]  # their spelling of each column of the table


def open_stored_parquet(store: Any, root: str, files: Sequence[str], local: DuckDB) -> Source:
    """`store` is Arrow's file system. Only folders below `root` are Hive partitions."""
    partitions = _partitions([PurePosixPath(file).relative_to(root) for file in files], local)
    fragments = [
        _FORMAT.make_fragment(file, store, partition_expression=condition)
        for file, condition in zip(files, partitions.conditions, strict=True)
    ]
    with ThreadPoolExecutor(FOOTERS_AT_ONCE) as pool:
        footers = [pool.submit(lambda each: each.physical_schema, each) for each in fragments]
        try:
            schemas = [local.call(footer.result, "Opening") for footer in footers]
        finally:
            pool.shutdown(cancel_futures=True)
    schema = _united(schemas, partitions.schema)
    spellings = defaultdict(list)
    for fragment, own in zip(fragments, schemas, strict=True):
        spellings[tuple(own.names)].append(fragment)
    groups = [
        _alike(own, names, schema, partitions.schema.names) for names, own in spellings.items()
    ]

    def read(columns: list[str], comparisons: "list[Comparison]") -> Iterator[Any]:
        for dataset, names in groups:
            tests = [(names[name], operator, value) for name, operator, value in comparisons]
            yield from dataset.to_batches(
                columns={name: ds.field(names[name]) for name in columns},
                filter=pq.filters_to_expression(tests) if tests else None,
            )

    return open_stream(schema, read, local)


def _identities(names: Sequence[str]) -> list[tuple[str, int]]:
    """Case does not count between files. In one file, `a` and `A` are the first and the second."""
    seen, found = Counter[str](), []
    for name in map(str.lower, names):
        seen[name] += 1
        found.append((name, seen[name]))
    return found


def _united(schemas: Sequence[Any], partitions: Any) -> Any:
    """Every file's columns, as they are first spelled. A partition takes its namesake's place."""
    replacing = {(field.name.lower(), 1): field for field in partitions}
    spellings: dict[tuple[str, int], str] = {}
    respelled = [
        pa.schema(
            replacing.get(identity, field).with_name(spellings.setdefault(identity, field.name))
            for field, identity in zip(schema, _identities(schema.names), strict=True)
        )
        for schema in dict.fromkeys(each.remove_metadata() for each in [*schemas, partitions])
    ]
    return pa.unify_schemas(respelled, promote_options="permissive")


def _alike(
    fragments: list[Any], spelled: Sequence[str], schema: Any, partitions: Sequence[str]
) -> _Alike:
    own = dict(zip(_identities(spelled), spelled, strict=True))
    own |= {(name.lower(), 1): _partition(name) for name in partitions}
    names = {
        name: own.get(identity, f"absent/{name}")
        for name, identity in zip(schema.names, _identities(schema.names), strict=True)
    }
    fields = pa.schema(field.with_name(names[field.name]).with_nullable(True) for field in schema)
    return _Alike(ds.FileSystemDataset(fragments, fields, _FORMAT), names)


def _partition(name: str) -> str:
    """A name for it that no file's own column has."""
    return f"partition/{name}"


def _partitions(files: Sequence[PurePosixPath], local: DuckDB) -> _Partitions:
    """DuckDB reads them from a copy of the folders, so that its rules alone say what each means."""
    folders = [tuple(part for part in file.parent.parts if "=" in part) for file in files]
    if not any(folders):
        return _Partitions(pa.schema([]), [None] * len(files))
    distinct = {folder: number for number, folder in enumerate(dict.fromkeys(folders))}
    copies = [local.scratch.joinpath("folders", *folder, "number") for folder in distinct]
    for number, copy in enumerate(copies):
        copy.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"=": [number]}), copy)  # no partition can have that name
    values, listed = local.scratch / "partitions.parquet", join(map(paths.literal, copies))
    statement = compose(_READ_FOLDERS, files=listed, values=DUCKDB.literal(str(values)))
    local.answer(statement, "Opening")
    found = pq.ParquetFile(values).read()
    conditions = [
        reduce(and_, map(_holding, found.column_names, row))
        for row in zip(*found.columns, strict=True)
    ]
    return _Partitions(found.schema, [conditions[distinct[folder]] for folder in folders])


def _holding(name: str, value: Any) -> Any:
    field = ds.field(_partition(name))
    return field == value if value.is_valid else field.is_null()
