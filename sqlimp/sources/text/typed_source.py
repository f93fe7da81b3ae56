"""The last step in reading text: the relation `source`, with users' names and settled types."""

from typing import NamedTuple

from sqlimp.common.schema import JSON_TEXT, Column, ColumnType
from sqlimp.engines.duck import DUCKDB
from sqlimp.engines.type_names import type_named
from sqlimp.sources.base import Source
from sqlimp.sources.text.cells import Cells
from sqlimp.sources.text.column_types import TextColumn, store_converted
from sqlimp.sources.text.layout import stored_names
from sqlimp.sources.text.storage import FEW_ROWS
from sqlimp.sources.text.table import TextTable
from sqlimp.sql.text import Sql, compose, join

# Past this, a copy of the table would take too much memory.
_MOST_ROWS_COPIED = 1_000_000
# A mark such as NA is missing only beside numbers.
_AS_WRITTEN = "CASE WHEN {v} IS NOT NULL THEN trim({x}) END"
_AS_KNOWN_TEXT = """CASE WHEN {v} IS NOT NULL THEN trim({x})
  WHEN (SELECT count({v}) = 0 FROM loaded) THEN {x} END"""


class _Value(NamedTuple):
    sql: Sql
    type_name: str


def typed_source(table: TextTable, as_written: set[str], was_text: bool) -> Source:
    """`was_text` says that the columns `as_written` were text in a stored model or baseline.

    A small table is copied into memory, as is a larger one whose cells need converting. Any other
    is a view of stored values.
    """
    storage = table.storage
    if storage.is_long and storage.added > _MOST_ROWS_COPIED:
        store_converted(table.columns, storage)
    described, outputs, converts = [], [], not storage.is_long
    for name, stored_as in zip(table.names, stored_names(table.names), strict=True):
        column = table.by_name.get(name)
        if column is None:  # its name is known, but a use of it would fail
            described.append(Column(name, ColumnType.UNSUPPORTED, "skipped column", stored_as))
            continue
        cells = column.cells(storage)
        value = _value(column, cells, name in as_written, was_text)
        converts |= bool(column.candidates) and value.sql != cells.typed
        outputs.append(compose("{x} AS {name}", x=value.sql, name=DUCKDB.identifier(stored_as)))
        described.append(_described(column, value.type_name, stored_as))
    is_copied = storage.added <= (_MOST_ROWS_COPIED if converts else FEW_ROWS)
    statement = compose(
        "CREATE {kind} source AS SELECT {outputs} FROM loaded",
        kind=Sql("TABLE" if is_copied else "VIEW"),
        outputs=join(outputs),
    )
    storage.local.answer(statement, "Reading")
    return Source(storage.local, Sql("source"), described)


def _value(column: TextColumn, cells: Cells, as_written: bool, was_text: bool) -> _Value:
    if not column.candidates:
        return _Value(cells.text, "VARCHAR")
    spelling = column.candidates[0]
    value = column.value(spelling, cells)
    # Whole numbers lose nothing by their type, but 1.10 is not the category 1.1.
    if as_written and (was_text or spelling.type_name != "BIGINT"):
        template = _AS_KNOWN_TEXT if was_text else _AS_WRITTEN
        return _Value(compose(template, v=value, x=cells.text), "VARCHAR")
    return _Value(value, spelling.type_name)


def _described(column: TextColumn, type_name: str, stored_as: str) -> Column:
    if column.nested:
        return Column(column.name, ColumnType.UNSUPPORTED, JSON_TEXT, stored_as)
    column_type = type_named(type_name) or ColumnType.UNSUPPORTED
    return Column(column.name, column_type, type_name, stored_as, numerals=column.numerals)
