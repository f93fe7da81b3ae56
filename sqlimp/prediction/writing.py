"""Copies a source's rows to a file, with columns added. DuckDB writes it, whatever the engine."""

import csv
import json
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path

from sqlimp.common.decimals import Digits, decimal_type, digits_of
from sqlimp.common.errors import SqlimpError, no_temporary_room
from sqlimp.common.schema import Column, T, Value
from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.engines.type_names import DECIMAL
from sqlimp.output import records
from sqlimp.sources import paths
from sqlimp.sources.base import Source
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, compose, join

_DUCKDB_TYPES = {
    **{T.WHOLE: "BIGINT", T.HUGE: "DECIMAL(38, 0)", T.REAL: "DOUBLE", T.DECIMAL: "DOUBLE"},
    **{T.BOOLEAN: "BOOLEAN", T.DATE: "DATE", T.TIMESTAMP: "TIMESTAMP", T.INSTANT: "TIMESTAMPTZ"},
}


def write_rows(
    source: Source,
    local: DuckDB,
    rows: Rows,
    added: Mapping[str, tuple[Sql, Sequence[Value]]],
    path: Path,
    kind: str,
) -> None:
    """Each added column takes, for a row, the item of its list whose position its SQL gives."""
    columns, engine = source.columns, source.engine
    outputs = {f"c{k}": _selected(column, source.dialect) for k, column in enumerate(columns)}
    aliases = {number: Sql(f"item{k}") for k, (number, _) in enumerate(added.values())}
    select = rows.select(outputs | {alias: number for number, alias in aliases.items()})
    read = [*map(Sql, outputs)]
    if not source.dialect.reads_files:
        select, engine = (
            _fetched(source, rows, select, [*aliases.values()], local.scratch / "rows", kind),
            local,
        )
    elif kind == "parquet":
        read = [_unrounded(source, rows, *each) for each in zip(columns, read, strict=True)]
    values = [(c.name, x, c.type in (T.TEXT, T.CODE)) for c, x in zip(columns, read, strict=True)]
    for name, (number, items) in added.items():
        listed = compose(
            "[{items}][{item} + 1]", items=join(map(DUCKDB.literal, items)), item=aliases[number]
        )
        listed = DUCKDB.as_double(listed) if isinstance(items[0], float) else listed
        values.append((name, listed, isinstance(items[0], str)))
    if kind == "csv":
        values = [(records.inert(name), _inert(x) if text else x, text) for name, x, text in values]
    named = (compose("{x} AS {name}", x=x, name=DUCKDB.identifier(name)) for name, x, _ in values)
    statement = compose(
        "COPY (SELECT {outputs} FROM (\n{select}\n)) TO {path} (FORMAT {kind}, USE_TMP_FILE false)",
        outputs=join(named),
        select=select,
        path=DUCKDB.literal(str(path.absolute())),
        kind=Sql(kind),
    )
    engine.answer(statement, "Writing")


def _selected(column: Column, dialect: Dialect) -> Sql:
    x = dialect.identifier(column.stored_name)
    return dialect.as_text(x) if column.type in dialect.fetched_as_text else x


def _unrounded(source: Source, rows: Rows, column: Column, x: Sql) -> Sql:
    """DuckDB would write its widest integers to Parquet as doubles."""
    if not column.type_name.upper().endswith("HUGEINT"):
        return x
    stored = DUCKDB.identifier(column.stored_name)
    widest = rows.select({"n": compose("MAX(length(ltrim({x}, '-')))", x=DUCKDB.as_text(stored))})
    to = decimal_type(source.engine.row(widest, "Checking values")["n"] or 0, 0) or "VARCHAR"
    return Sql(f"CAST({x} AS {to})")


def _written(value: object) -> str | None:
    if isinstance(value, bytes | bytearray):
        value = "\\x" + value.hex()
    elif isinstance(value, bool | list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    elif isinstance(value, Decimal):
        value = f"{value:f}"
    return None if value is None else f"v{value}"


def _inert(x: Sql) -> Sql:
    return compose(
        "CASE WHEN regexp_matches({x}, {formula}) AND NOT regexp_matches({x}, {number})"
        " THEN '''' || {x} ELSE {x} END",
        x=DUCKDB.as_text(x),
        formula=DUCKDB.literal(records.FORMULA),
        number=DUCKDB.literal(records.NEGATIVE_NUMBER),
    )


def _fetched(
    source: Source, rows: Rows, select: Sql, numbers: list[Sql], path: Path, kind: str
) -> Sql:
    """The rows pass through a scratch file as text. A first letter tells '' from NULL."""
    expected = source.engine.row(rows.select({"n": Sql("COUNT(*)")}), "Counting rows")["n"]
    fetched = 0
    precise = [k for k, c in enumerate(source.columns) if c.type in (T.HUGE, T.REAL, T.DECIMAL)]
    digits: dict[int, Digits] = {}
    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            for batch in source.engine.stream(select):
                writer.writerows(map(_written, row) for row in batch)
                fetched += len(batch)
                for k in precise if kind == "parquet" else ():
                    if exact := [row[k] for row in batch if isinstance(row[k], Decimal | int)]:
                        digits[k] = digits_of(exact, digits.get(k))
    except OSError as error:
        raise no_temporary_room(error.strerror) from None
    if fetched < int(expected):
        raise SqlimpError(
            f"Only {fetched:,} of {int(expected):,} rows arrived. Lift the connection's limit on"
            " rows, or run again if the table was changing."
        )
    names = [*(f"c{k}" for k in range(len(source.columns))), *numbers]
    types = [_DUCKDB_TYPES.get(column.type, "VARCHAR") for column in source.columns]
    for k, found in digits.items():
        # A column of floats may hold whole numbers too, as in SQLite.
        if source.columns[k].type is not T.REAL or re.match(DECIMAL, source.columns[k].type_name):
            types[k] = decimal_type(*found) or "VARCHAR"
    if kind == "csv":  # as the driver wrote them, which keeps a decimal's digits
        types = ["VARCHAR"] * len(source.columns)
    types += ["BIGINT"] * len(numbers)
    relation = compose(
        "read_csv({path}, auto_detect = false, header = false, max_line_size = 64000000,"
        " new_line = '\\r\\n', columns = {{{columns}}})",
        path=paths.literal(path),
        columns=Sql(", ".join(f"{name}: 'VARCHAR'" for name in names)),
    )
    typed = zip(names, types, strict=True)
    return Rows(relation).select({name: _cast(name, to, source.dialect) for name, to in typed})


def _cast(name: str, to: str, dialect: Dialect) -> Sql:
    if not to.startswith(("DATE", "TIMESTAMP")):
        return Sql(f"CAST({name}[2:] AS {to})")
    # DuckDB would pass over a BC at the end.
    text = rf"regexp_replace({name}[2:], '^(\S+)(.*) BC$', '\1 (BC)\2')"
    return Sql(f"{'TRY_' * dialect.dates_can_be_invalid}CAST({text} AS {to})")
