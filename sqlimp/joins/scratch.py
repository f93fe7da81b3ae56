"""Rows that sqlimp's own DuckDB works out once, and keeps in temporary Parquet files.

Files keep memory flat, where a table in memory would grow with the rows.
"""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from sqlimp.common.schema import Column
from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.joins.statement import Statement
from sqlimp.sources import paths
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, compose, join

_CELLS_IN_A_GROUP = 1_000_000
# A summary's aggregates take some 50 bytes for each key and time, until its statement ends.
_SUMMARIES_AT_ONCE = 2_000_000
_MOST_SLICES = 64  # each reads the related table again
_LOST_IN_PARQUET = re.compile(r"U?HUGEINT|BIGNUM|INTERVAL|BIT|TIME WITH TIME ZONE")
_COPY = """COPY (\n{rows}\n) TO {path} (FORMAT parquet, COMPRESSION uncompressed,
  ROW_GROUP_SIZE {group}, DICTIONARY_SIZE_LIMIT 1000, WRITE_BLOOM_FILTER false)"""
_READ = "read_parquet([{files}], hive_partitioning = false, can_have_nan = true)"
_PLACE = "sqlimp_place_in_source"


def copy_of(relation: Sql, origin: DuckDB, local: DuckDB) -> Sql:
    """Another DuckDB's relation, for `local` to read."""
    return _kept([relation], origin, local)


def joined_once(statement: Statement, local: DuckDB, moments: int, in_order: bool) -> Sql:
    """`moments` is how many keys and times the source has. A join alone would shuffle its rows."""
    link = statement.link
    summaries = moments * len(statement.wanted) if link.join.is_summarised else 0
    slices = min(summaries // _SUMMARIES_AT_ONCE + 1, _MOST_SLICES)
    if slices > 1 and not in_order:
        moment = join(link.own_outputs.values())
        number = compose("hash(hash({x})) % {slices}", x=moment, slices=slices)  # once is uneven
        parts = (statement.sliced(compose("{n} = {k}", n=number, k=k)) for k in range(slices))
        return _kept([part.relation for part in parts], local, local, statement.helpers)
    numbered = link.own.rows.select({"*": Sql("*"), _PLACE: Sql("row_number() OVER ()")})
    relation = statement.over(compose("(\n{rows}\n  )", rows=numbered)).written().relation
    ordered = compose("(FROM {rows} ORDER BY {place})", rows=relation, place=Sql(_PLACE))
    return _kept([ordered], local, local, [*statement.helpers, _PLACE])


def _kept(parts: Sequence[Sql], origin: DuckDB, local: DuckDB, but: Collection[str] = ()) -> Sql:
    columns = [column for column in origin.describe(parts[0]) if column.name not in but]
    outputs = {str(DUCKDB.identifier(column.name)): _storable(column) for column in columns}
    group = min(max(_CELLS_IN_A_GROUP // len(columns), 2048), 122_880)
    files = [local.scratch / f"{os.urandom(6).hex()}.parquet" for _ in parts]
    statements = [
        compose(_COPY, rows=Rows(part).select(outputs), path=_literal(path), group=group)
        for part, path in zip(parts, files, strict=True)
    ]
    [*origin.run(statements, "Joining")]
    return _typed_again(compose(_READ, files=join(map(paths.literal, files))), columns, local)


def _literal(path: Path) -> Sql:
    return DUCKDB.literal(str(path))


def _storable(column: Column) -> Sql:
    x = DUCKDB.identifier(column.name)
    return DUCKDB.as_text(x) if _LOST_IN_PARQUET.fullmatch(column.type_name) else x


def _typed_again(files: Sql, columns: list[Column], local: DuckDB) -> Sql:
    casts = [
        compose(
            "CAST({x} AS {type}) AS {x}", x=DUCKDB.identifier(was.name), type=Sql(was.type_name)
        )
        for was, now in zip(columns, local.describe(files), strict=True)
        if was.type_name not in (now.type_name, '"NULL"')
    ]
    if casts:
        files = compose("(SELECT * REPLACE ({casts}) FROM {files})", casts=join(casts), files=files)
    return compose("{files} AS source", files=files)
