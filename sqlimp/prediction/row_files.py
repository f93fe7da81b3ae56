"""Copies a source's rows to a file, with columns added. DuckDB writes it, whatever the engine."""

from pathlib import Path
from typing import Literal, NamedTuple

from sqlimp.common.decimals import decimal_type
from sqlimp.common.schema import TEXTS, Column, T
from sqlimp.engines.duck import DUCKDB
from sqlimp.models.model import Output
from sqlimp.output import records
from sqlimp.prediction.remote_rows import fetched
from sqlimp.session import Session
from sqlimp.sources.base import Source
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, compose, join

FileKind = Literal["csv", "parquet"]


class _Field(NamedTuple):
    """A column of the file."""

    name: str
    sql: Sql
    is_text: bool


def write_rows(
    session: Session, rows: Rows, added: list[Output], path: Path, kind: FileKind
) -> None:
    source, engine = session.source, session.source.engine
    own = {f"c{k}": _selected(column, source.dialect) for k, column in enumerate(source.columns)}
    # A tree's outputs have the same position, which is then computed once.
    aliases = {output.position: Sql(f"item{k}") for k, output in enumerate(added)}
    selected = own | {str(alias): position for position, alias in aliases.items()}
    if source.dialect.reads_files:
        select = rows.select(selected)
    else:
        scratch, engine = session.local.scratch / "rows", session.local
        select = fetched(source, rows, selected, scratch, as_text=kind == "csv")

    fields = []
    for column, x in zip(source.columns, map(Sql, own), strict=True):
        if source.dialect.reads_files and kind == "parquet":
            x = _unrounded(source, rows, column, x)
        fields.append(_Field(column.name, x, column.type in TEXTS))
    fields += [_looked_up(output, aliases[output.position]) for output in added]
    if kind == "csv":
        fields = [*map(_inert, fields)]
    engine.answer(_copy(fields, select, path, kind), "Writing")


def _selected(column: Column, dialect: Dialect) -> Sql:
    x = dialect.identifier(column.stored_name)
    return dialect.as_text(x) if column.type in dialect.fetched_as_text else x


def _unrounded(source: Source, rows: Rows, column: Column, x: Sql) -> Sql:
    """DuckDB would write its widest integers to Parquet as doubles, and no negative duration."""
    stored = DUCKDB.identifier(column.stored_name)
    if column.type is T.DURATION:
        least = rows.select({"n": compose("MIN(epoch({x}))", x=stored)})
        is_negative = (source.engine.row(least, "Checking values")["n"] or 0) < 0
        return DUCKDB.as_text(x) if is_negative else x
    if not column.type_name.upper().endswith("HUGEINT"):
        return x
    widest = rows.select({"n": compose("MAX(length(ltrim({x}, '-')))", x=DUCKDB.as_text(stored))})
    to = decimal_type(source.engine.row(widest, "Checking values")["n"] or 0, 0) or "VARCHAR"
    return Sql(f"CAST({x} AS {to})")


def _looked_up(output: Output, position: Sql) -> _Field:
    listed = join(map(DUCKDB.literal, output.values))
    x = compose("[{listed}][{position} + 1]", listed=listed, position=position)
    if isinstance(output.values[0], float):
        x = DUCKDB.as_double(x)
    return _Field(output.name, x, isinstance(output.values[0], str))


def _inert(field: _Field) -> _Field:
    """So that a spreadsheet takes no text for a formula."""
    name = records.inert(field.name)
    if not field.is_text:
        return field._replace(name=name)
    x = compose(
        "CASE WHEN regexp_matches({x}, {formula}) AND NOT regexp_matches({x}, {number})"
        " THEN '''' || {x} ELSE {x} END",
        x=DUCKDB.as_text(field.sql),
        formula=DUCKDB.literal(records.FORMULA),
        number=DUCKDB.literal(records.NEGATIVE_NUMBER),
    )
    return field._replace(name=name, sql=x)


def _copy(fields: list[_Field], select: Sql, path: Path, kind: FileKind) -> Sql:
    named = (compose("{x} AS {name}", x=f.sql, name=DUCKDB.identifier(f.name)) for f in fields)
    return compose(
        "COPY (SELECT {outputs} FROM (\n{select}\n)) TO {path} (FORMAT {kind}, USE_TMP_FILE false)",
        outputs=join(named),
        select=select,
        path=DUCKDB.literal(str(path.absolute())),
        kind=Sql(kind),
    )
