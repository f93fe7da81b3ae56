"""For a database in this process that groups slowly, sqlimp's DuckDB does the grouping.

The database still works out every condition, value and class, so each means what its own SQL says.
The outcome waits in temporary Parquet files, so that memory does not grow with the rows.
"""

import glob
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sqlimp.common.schema import T
from sqlimp.counting.scan import Scan
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Key
from sqlimp.engines.base import Filled
from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.sql.rows import Rows, select_from
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import ColumnSql, WireType

_CELLS_IN_A_FILE = 1_000_000
_SHARED = "sqlimp_streamed"
_COPY = """COPY ({rows}) TO {path} (FORMAT parquet, COMPRESSION uncompressed,
  DICTIONARY_SIZE_LIMIT 1000, WRITE_BLOOM_FILTER false)"""

Columns = dict[str, Filled]


class Streamed(NamedTuple):
    """The same count, of a copy in DuckDB."""

    dataset: Dataset
    scan: Scan
    keys: list[Key]


def streamed(
    dataset: Dataset, scan: Scan, keys: Sequence[Key], local: DuckDB, folder: Path
) -> Streamed:
    """Reads the rows once, into files in `folder`."""
    types = _wire_types(scan, keys)
    _write_files(dataset.engine.stream_arrays(scan.keyed(keys), types), types, folder, local)
    files = DUCKDB.literal(str(Path(glob.escape(str(folder)), "*.parquet")))
    relation = compose("read_parquet({files}, hive_partitioning = false)", files=files)
    rows = Rows(relation, weight=scan.rows.weight and Sql("w"), sampled=scan.rows.sampled)
    if target := scan.target:
        label = replace(target.key, sql=Sql("label"))
        target = replace(target, key=label, amount_sql=target.amount_sql and Sql("y"))
    return Streamed(
        replace(dataset, engine=local, dialect=DUCKDB, rows=rows),
        replace(scan, dialect=DUCKDB, rows=rows, target=target, part=scan.part and Sql("part")),
        [_as_copied(key, index) for index, key in enumerate(keys)],
    )


def _as_copied(key: Key, index: int) -> Key:
    sql, extent = Sql(f"k{index}"), key.extent and replace(key.extent, sql=Sql(f"v{index}"))
    if extent and extent.bucket:
        kind = T.REAL if extent.wire_type == "real" else T.WHOLE
        sql = extent.bucket(ColumnSql(DUCKDB, kind, extent.wire_type, extent.sql))
    return replace(key, sql=sql, extent=extent)


def _wire_types(scan: Scan, keys: Sequence[Key]) -> dict[str, WireType]:
    """The columns of `keyed` to copy. Buckets are left out, since DuckDB finds them sooner."""
    copied = (index for index, key in enumerate(keys) if not (key.extent and key.extent.bucket))
    types = {f"k{index}": keys[index].wire_type for index in copied}
    types |= {f"v{index}": key.extent.wire_type for index, key in enumerate(keys) if key.extent}
    label = scan.target.key.wire_type if scan.target else "text"
    common: dict[str, WireType] = {"part": scan.part_type, "label": label, "w": "real", "y": "real"}
    return types | {name: common[name] for name in scan.common}


def _write_files(
    batches: Iterator[Columns], types: dict[str, WireType], folder: Path, local: DuckDB
) -> None:
    """Each file is written while the next one's rows are read."""
    with ThreadPoolExecutor(1, "sqlimp") as writer:
        writing = writer.submit(lambda: None)
        for number, held in enumerate(_files(batches)):
            writing.result()
            writing = writer.submit(_write, held, types, folder / f"{number}.parquet", local)
        writing.result()


def _files(batches: Iterator[Columns]) -> Iterator[list[Columns]]:
    """The batches of each file."""
    held: list[Columns] = []
    cells = 0
    for batch in batches:
        if cells >= _CELLS_IN_A_FILE:
            yield held
            held, cells = [], 0
        held.append(batch)
        cells += sum(len(column.values) for column in batch.values())
    yield held


def _write(batches: list[Columns], types: dict[str, WireType], path: Path, local: DuckDB) -> None:
    """NULLs are marked in arrays of their own, so that DuckDB has no type to guess."""
    arrays, outputs = {}, {}
    for name, wire_type in types.items():
        arrays[name] = np.concatenate([batch[name].values for batch in batches])
        arrays[f"no_{name}"] = np.concatenate([batch[name].missing for batch in batches])
        value = Sql(f"CASE WHEN NOT no_{name} THEN {name} END")
        outputs[name] = DUCKDB.as_text(value) if wire_type == "text" else value
    local.share(_SHARED, arrays)
    rows = select_from(_SHARED, outputs)
    local.answer(compose(_COPY, rows=rows, path=DUCKDB.literal(str(path))), "Counting")
