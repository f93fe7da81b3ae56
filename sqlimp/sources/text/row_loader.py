"""Copies one file's rows into storage, with the flags that show odd rows.

Only the needed columns are stored, but every row is parsed and checked whole.
"""

from contextlib import suppress
from dataclasses import dataclass

from sqlimp.common.errors import SqlimpError
from sqlimp.engines.duck import DUCKDB
from sqlimp.sources.text.as_trained import without_trained_nulls
from sqlimp.sources.text.layout import RawTable
from sqlimp.sources.text.storage import LongColumn, picked
from sqlimp.sources.text.table import TextTable
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, compose, join

# Past this, lines are split in SQL: DuckDB's reader takes 0.2 ms and 30 kB for each column.
MANY_COLUMNS = 200
_HEADER_CELLS_COMPARED = 20
_NO_TEXT = Sql("CAST(NULL AS VARCHAR)")
_LISTED = "(SELECT list_value(*COLUMNS(*)) AS cells FROM {relation})"
_SPLIT = """(SELECT cells FROM (SELECT split(c0, {mark}) AS cells FROM {lines} WHERE c0 IS NOT NULL)
  WHERE if(len(cells) = {count}, true, error('irregular')))"""
_FILLED = "CASE WHEN {first} >= '!' THEN true ELSE trim({joined}) <> '' END"
_LONE = "CASE WHEN {second} IS NULL THEN {joined} = concat({first}) ELSE false END"
_SWALLOWED = """CASE WHEN contains({joined}, chr(10)) THEN list_min(list_transform({cells},
  lambda x, k: CASE WHEN contains(x, chr(10))
    AND len(split(x, {mark})) - 1 = {gaps} * (len(split(x, chr(10))) - 1)
    THEN printf('%09d %s', k, split_part(x, chr(10), 1)) END)) END"""


@dataclass(frozen=True)
class _RowSql:
    """A file's rows, and the SQL for the parts of one."""

    relation: Sql
    cells: list[Sql]  # each by itself, NULL where it is empty
    listed: Sql  # all of them as a list
    joined: Sql  # all of them as one text
    item: Sql  # the cell that is `x` in that list, NULL where it is empty

    def cell(self, position: int) -> Sql:
        """Past the last one, that of a column which the file lacks."""
        return self.cells[position] if position < len(self.cells) else _NO_TEXT


def load_rows(part: RawTable, table: TextTable) -> None:
    """In the first way that can read them."""
    count, is_long = len(part.names), table.storage.is_long
    if part.lines and count > MANY_COLUMNS and not (is_long and table.has_every_column):
        mark = DUCKDB.literal(part.delimiter)
        split = compose(_SPLIT, lines=part.lines, mark=mark, count=count)
        with suppress(SqlimpError):
            return _store(_from_list(split, count, "nullif({x}, '')"), part, table)
    try:
        _store(_from_columns(part.relation, count, is_long), part, table)
    except SqlimpError:
        if part.repaired is None:
            raise
        _store(_from_columns(part.repaired(), count, is_long), part, table)


def _from_columns(relation: Sql, count: int, is_long: bool) -> _RowSql:
    """A list takes no planning for each column, and separate cells take no copying."""
    if not is_long:
        return _from_list(compose(_LISTED, relation=relation), count, "{x}")
    cells = [Sql(f"c{at}") for at in range(count)]
    every = join(cells)
    return _RowSql(relation, cells, Sql(f"[{every}]"), Sql(f"concat({every})"), Sql("x"))


def _from_list(relation: Sql, count: int, as_cell: str) -> _RowSql:
    """Of a relation with one list, `cells`. `as_cell` reads its item {x}."""
    cells = [Sql(as_cell.format(x=f"cells[{at + 1}]")) for at in range(count)]
    joined = Sql("coalesce(array_to_string(cells, ''), '')")
    return _RowSql(relation, cells, Sql("cells"), joined, Sql(as_cell.format(x="x")))


def _store(row: _RowSql, part: RawTable, table: TextTable) -> None:
    nulls = join(map(DUCKDB.literal, table.settings.nulls))

    def value(x: Sql, position: Sql | int) -> Sql:
        template = "CASE WHEN trim({x}) NOT IN ({nulls}) THEN {x} END" if nulls else "{x}"
        return without_trained_nulls(compose(template, x=x, nulls=nulls), position, table)

    filled = Rows(row.relation, (compose(_FILLED, first=row.cell(0), joined=row.joined),))
    flags = {
        "is_header": _is_header(row, part),
        "swallowed": _swallowed(row, part, table),
        "is_lone": _is_lone(row),
    }
    places = part.places_of(column.name for column in table.columns)
    if table.storage.is_long:
        pairs = zip(places, table.columns, strict=True)
        columns = [LongColumn(value(row.cell(at), c.index + 1), c.stored) for at, c in pairs]
        table.storage.add_long(filled, flags, columns)
    else:
        cell = value(row.item, Sql("k"))
        texts = Sql(f"list_transform({picked(row.listed, places)}, lambda x, k: {cell})")
        table.storage.add_short(filled, flags, texts)


def _is_header(row: _RowSql, part: RawTable) -> Sql:
    """Whether a row is the header again, as where files were joined end to end."""
    named = [position for position, name in enumerate(part.header) if name.strip()]
    if len(named) < 2:
        return Sql("false")
    # Joined files may bring their byte order marks along.
    test = "{x} IN ({name}, chr(65279) || {name})"
    tests = [
        compose(test, x=row.cell(at), name=DUCKDB.literal(part.header[at]))
        for at in named[-_HEADER_CELLS_COMPARED:]
    ]
    return compose(
        "CASE WHEN {last} THEN {all} ELSE false END", last=tests[-1], all=join(tests, " AND ")
    )


def _swallowed(row: _RowSql, part: RawTable, table: TextTable) -> Sql:
    """Two stray quotes make one cell of the lines between them, with all their delimiters.

    This is the first line of such a cell, after its column's number in nine digits and a space.
    """
    gaps = len(table.names) - 1
    if not (table.first.reads_unquoted and gaps) or part.lines:
        return _NO_TEXT
    cells = picked(row.listed, part.places_of(table.names))
    mark = DUCKDB.literal(table.first.delimiter)
    return compose(_SWALLOWED, joined=row.joined, cells=cells, mark=mark, gaps=gaps)


def _is_lone(row: _RowSql) -> Sql:
    """Whether only a row's first cell is filled."""
    if len(row.cells) == 1:
        return Sql("false")
    return compose(_LONE, first=row.cell(0), second=row.cell(1), joined=row.joined)
