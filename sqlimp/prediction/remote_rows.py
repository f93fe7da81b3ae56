"""Brings another engine's rows to DuckDB, as text in a scratch file."""

import csv
import json
import re
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from sqlimp.common.decimals import Digits, decimal_type, digits_of
from sqlimp.common.errors import SqlimpError, no_temporary_room
from sqlimp.common.schema import Column, T
from sqlimp.engines.type_names import DECIMAL
from sqlimp.sources import paths
from sqlimp.sources.base import Source
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, compose

_DUCKDB_TYPES = {
    T.WHOLE: "BIGINT",
    T.HUGE: "DECIMAL(38, 0)",
    T.REAL: "DOUBLE",
    T.DECIMAL: "DOUBLE",
    T.BOOLEAN: "BOOLEAN",
    T.DATE: "DATE",
    T.TIMESTAMP: "TIMESTAMP",
    T.INSTANT: "TIMESTAMPTZ",
}


class _Download(NamedTuple):
    row_count: int
    digits: dict[int, Digits]  # that exact numbers need, by their column's position


def fetched(source: Source, rows: Rows, outputs: dict[str, Sql], path: Path, as_text: bool) -> Sql:
    """A SELECT of the same `outputs` for DuckDB: the source's columns, then some whole numbers.

    With `as_text`, the source's columns stay as the driver wrote them, with a decimal's digits.
    """
    columns = source.columns
    expected = int(source.engine.row(rows.select({"n": Sql("COUNT(*)")}), "Counting rows")["n"])
    exact = [] if as_text else [k for k, column in enumerate(columns) if _may_be_exact(column)]
    row_count, digits = _download(source, rows.select(outputs), exact, path)
    if row_count < expected:
        raise SqlimpError(
            f"Only {row_count:,} of {expected:,} rows arrived. Lift the connection's limit on"
            " rows, or run again if the table was changing."
        )
    types = ["VARCHAR" if as_text else _type_of(c, digits.get(k)) for k, c in enumerate(columns)]
    types += ["BIGINT"] * (len(outputs) - len(columns))
    return _read_back(path, dict(zip(outputs, types, strict=True)), source.dialect)


def _may_be_exact(column: Column) -> bool:
    """A column of floats may hold whole numbers too, as in SQLite, and is still of floats."""
    if column.type is T.REAL:
        return bool(re.match(DECIMAL, column.type_name))
    return column.type in (T.HUGE, T.DECIMAL)


def _download(source: Source, select: Sql, exact: list[int], path: Path) -> _Download:
    row_count, digits = 0, dict[int, Digits]()
    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            for batch in source.engine.stream(select):
                writer.writerows(map(_cell, row) for row in batch)
                row_count += len(batch)
                for k in exact:
                    if numbers := [row[k] for row in batch if isinstance(row[k], Decimal | int)]:
                        digits[k] = digits_of(numbers, digits.get(k))
    except OSError as error:
        raise no_temporary_room(error.strerror) from None
    return _Download(row_count, digits)


def _cell(value: object) -> str | None:
    """A first letter tells '' from NULL."""
    if isinstance(value, bytes | bytearray):
        value = "\\x" + value.hex()
    elif isinstance(value, bool | list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    elif isinstance(value, Decimal):
        value = f"{value:f}"
    return None if value is None else f"v{value}"


def _type_of(column: Column, digits: Digits | None) -> str:
    found = _DUCKDB_TYPES.get(column.type) if digits is None else decimal_type(*digits)
    return found or "VARCHAR"


def _read_back(path: Path, types: dict[str, str], dialect: Dialect) -> Sql:
    relation = compose(
        "read_csv({path}, auto_detect = false, header = false, max_line_size = 64000000,"
        " new_line = '\\r\\n', columns = {{{columns}}})",
        path=paths.literal(path),
        columns=Sql(", ".join(f"{name}: 'VARCHAR'" for name in types)),
    )
    return Rows(relation).select({name: _cast(name, to, dialect) for name, to in types.items()})


def _cast(name: str, to: str, dialect: Dialect) -> Sql:
    if not to.startswith(("DATE", "TIMESTAMP")):
        return Sql(f"CAST({name}[2:] AS {to})")
    # DuckDB would pass over a BC at the end.
    text = rf"regexp_replace({name}[2:], '^(\S+)(.*) BC$', '\1 (BC)\2')"
    cast = "TRY_CAST" if dialect.dates_can_be_invalid else "CAST"
    return Sql(f"{cast}({text} AS {to})")
