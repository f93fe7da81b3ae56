"""Loads text files once into DuckDB, and gives their columns types."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.names import find_columns, find_stored
from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.schema import Column, ColumnType
from sqlimp.common.settings import Settings, TextSettings
from sqlimp.common.text import plural
from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.engines.type_names import type_named
from sqlimp.sources.base import ANY_COLUMN, Needs, Source
from sqlimp.sources.text import headers, inference
from sqlimp.sources.text.delimited import read_delimited
from sqlimp.sources.text.files import TextFile
from sqlimp.sources.text.inference import TextColumn
from sqlimp.sources.text.json_records import is_json, read_json
from sqlimp.sources.text.layout import HEAD_ROWS, RawTable
from sqlimp.sources.text.needs import needed, stored_names
from sqlimp.sources.text.storage import FEW_ROWS, Storage, picked
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, compose, join

_TOTAL = r"""coalesce(min({x}) FILTER (length({x}) < 40 AND regexp_full_match({x},
  '(?i) *((grand |sub-?)?totals?|sum|summe|(ins)?gesamt|totale|totaal|合计|总计|合計)( \(.*\))?:? *'
)), CASE WHEN min(rowid) FILTER ({x} = 'All') = max(rowid) THEN 'All' END)"""
# Two stray quotes make one cell of the lines between them, with all their delimiters.
_SWALLOWED = """CASE WHEN contains({joined}, chr(10)) THEN list_min(list_transform({cells},
  lambda x, k: CASE WHEN contains(x, chr(10))
    AND len(split(x, {mark})) - 1 = {gaps} * (len(split(x, chr(10))) - 1)
    THEN printf('%09d %s', k, split_part(x, chr(10), 1)) END)) END"""
_FILLED = "CASE WHEN {first} >= '!' THEN true ELSE trim({joined}) <> '' END"
_LONE = "CASE WHEN {second} IS NULL THEN {joined} = concat({first}) ELSE false END"
_LISTED = "(SELECT list_value(*COLUMNS(*)) AS cells FROM {relation})"
_SPLIT = """(SELECT cells FROM (SELECT split(c0, {mark}) AS cells FROM {lines} WHERE c0 IS NOT NULL)
  WHERE if(len(cells) = {count}, true, error('irregular')))"""
# Past this, lines are split: DuckDB's reader takes 0.2 ms and 30 kB for each column.
_MANY_COLUMNS = 200
_NO_TEXT = Sql("CAST(NULL AS VARCHAR)")
_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# Past this, a second copy of the table costs more than converting cells at each reading.
_MOST_ROWS_COPIED = 1_000_000
_LONG_COLUMN = 20_000  # bytes, which is a few thousand rows


def open_text(
    files: dict[str, Path], every_setting: Settings, local: DuckDB, needs: Needs
) -> Source:
    settings = every_setting.text
    # Jobs that write a file for each day or worker leave some empty.
    empty = [name for name, path in files.items() if not path.stat().st_size]
    filled = {name: path for name, path in files.items() if name not in empty} or files
    texts = [TextFile(*file, settings.codec) for file in filled.items()]
    parts = [_cells(file, settings, local) for file in texts]
    names = [*dict.fromkeys(name for part in parts for name in part.names)]
    used = needed(names, every_setting, needs)
    # The first columns show totals and footnotes.
    read = used | {*names[:3], *(part.names[0] for part in parts)}
    columns = {
        n: _column(n, k, parts, settings) for k, n in enumerate(filter(read.__contains__, names))
    }
    more_names = headers.more_names(parts[0])
    every = (columns.get(name) or _column(name, -1, parts, settings) for name in names)
    doubt = headers.doubt(parts[0], every) + more_names
    size = sum(f.path.stat().st_size * (1 if f.compression == "none" else 5) for f in texts)
    storage = Storage(local, is_long=size > _LONG_COLUMN * len(names))
    for part in parts:
        _load(part, [*columns.values()], names, parts[0], settings, storage)
        headers.footnotes(part, columns[part.names[0]], settings.skip_footer is None, storage)

    of_parts = [note for part in parts for note in part.notes]
    dropped = [note for note in of_parts[5:] if note.kind is NoteKind.DROPPED_ROWS]
    notes = [*of_parts[:5], *dropped, *doubt]
    if empty:
        notes.append(f"Left out empty files: {some(empty)}.")
    if lacking := [name for name in names if any(name not in part.positions for part in parts)]:
        notes.append(f"Some files lack these columns, which are missing there: {some(lacking)}.")
    loaded = [*columns.values()]
    clean = inference.clean_among(loaded, storage)
    label = compose("coalesce({cells})", cells=join(c.cells(storage).odd for c in loaded[:3]))
    odd = {"rows": Sql("count(*)"), "headers": Sql("count_if(is_header)")}
    odd |= {"total": compose(_TOTAL, x=label), "swallowed": Sql("substr(min(swallowed), 11)")}
    found = local.row(Rows(Sql("loaded")).select(odd), "Checking types")
    rows = found["rows"]
    if found["total"]:
        advice = "If it sums others, leave it out with --skip-footer or --where."
        notes.append(f"A row with '{found['total']}' counts as data. {advice}")
    if (start := found["swallowed"]) is not None:
        advice = "If its quotes are stray, add --quote none."
        notes.append(f"The quoted cell from '{start:.40}' seems to hold whole rows. {advice}")
    if found["headers"]:
        storage.drop(Sql("is_header"))
        notes.append(f"Left out {plural(found['headers'], 'row')} repeating the header.")
    unclean = [column for column in loaded if column.index not in clean]
    inference.settle(unclean, storage)
    known_text = bool(every_setting.as_written)
    if known_text:
        as_written = find_stored(every_setting.as_written, names)
    else:
        as_written = find_columns(every_setting.categorical, names, strict=False)
    said = as_written | find_columns(every_setting.numeric, names, strict=False)
    proved, doubts, ambiguous = inference.settle_rivals(
        loaded, parts[0].delimiter, as_written, storage
    )
    if ambiguous & used and len(loaded) < len(names):  # any other column may settle it
        return open_text(files, every_setting, local, ANY_COLUMN)
    unsure = [column for column in unclean if column.name not in said]
    strays = [] if more_names else [*inference.stray_notes(unsure, rows, storage)]
    codes = [*inference.code_notes(unsure, {n for part in parts for n in part.strings}, storage)]
    inference.find_plain(unclean, storage)
    ways = {"date_order": proved & {"dmy", "mdy"}, "decimal": proved & {".", ","}}
    return replace(
        _typed(names, columns, as_written, known_text, rows, storage),
        notes=[*map(Note, notes), *strays, *codes],
        doubts=doubts,
        settled={option: way.pop() for option, way in ways.items() if len(way) == 1},
    )


def _cells(file: TextFile, settings: TextSettings, local: DuckDB) -> RawTable:
    if file.starts_with(*_WORKBOOKS):
        from sqlimp.sources.text.workbooks import read_workbook

        return read_workbook(file, settings, local.scratch)
    if settings.sheet is not None:
        raise SqlimpError(f"--sheet is only for workbooks, and '{file.name}' is not one.")
    start = next(file.chunks(), "")
    if "\0" in start[:1000]:
        raise file.not_text("has a NUL byte to remove, or is not")
    if is_json(file, start):
        return read_json(file, start, local)
    return read_delimited(file, settings, local.scratch)


def _column(name: str, index: int, parts: list[RawTable], settings: TextSettings) -> TextColumn:
    holding = [(part.head, part.positions[name]) for part in parts if name in part.positions]
    cells = (row[at] for head, at in holding for row in head if at < len(row))
    idle = {name, *settings.nulls}
    examples = [x for x in islice(cells, 2 * HEAD_ROWS) if x.strip() not in idle]
    column = TextColumn(name, index, examples, any(name in part.nested for part in parts))
    column.fractional = any(name in part.fractional for part in parts)
    column.guess(settings.conventions)
    return column


def _load(
    part: RawTable,
    columns: list[TextColumn],
    names: list[str],
    first: RawTable,
    settings: TextSettings,
    storage: Storage,
) -> None:
    """Add a file's rows to `loaded`, in the first way that can read them."""
    nulls, count = join(map(DUCKDB.literal, settings.nulls)), len(part.names)
    places = [part.positions.get(column.name, count) for column in columns]

    def value(x: Sql) -> Sql:
        template = "CASE WHEN trim({x}) NOT IN ({nulls}) THEN {x} END" if nulls else "{x}"
        return compose(template, x=x, nulls=nulls)

    def add(relation: Sql, is_split: bool = False) -> None:
        # A list takes no planning for each column, and separate cells take no copying.
        cell = "nullif({}, '')" if is_split else "{}"
        if is_split or not storage.is_long:
            relation = relation if is_split else compose(_LISTED, relation=relation)
            cells = [Sql(cell.format(f"cells[{at + 1}]")) for at in range(count)]
            row, joined = Sql("cells"), Sql("coalesce(array_to_string(cells, ''), '')")
        else:
            cells = [Sql(f"c{at}") for at in range(count)]
            row, joined = Sql(f"[{join(cells)}]"), Sql(f"concat({join(cells)})")
        cells.append(_NO_TEXT)  # for the columns that this file lacks
        flags = {"is_header": headers.repeated(part, cells), "swallowed": _NO_TEXT}
        lone = _LONE if count > 1 else "false"
        flags["is_lone"] = compose(lone, first=cells[0], second=cells[1], joined=joined)
        if first.may_stray and not part.lines and (gaps := len(names) - 1):
            every = picked(row, [part.positions.get(name, count) for name in names])
            mark = DUCKDB.literal(first.delimiter)
            flags["swallowed"] = compose(
                _SWALLOWED, joined=joined, cells=every, mark=mark, gaps=gaps
            )
        rows = Rows(relation, (compose(_FILLED, first=cells[0], joined=joined),))
        if storage.is_long:
            texts = [
                (value(cells[at]), c.native_type) for at, c in zip(places, columns, strict=True)
            ]
            storage.add_long(rows, flags, texts)
        else:
            each = value(Sql(cell.format("x")))
            storage.add_short(
                rows, flags, Sql(f"list_transform({picked(row, places)}, lambda x: {each})")
            )

    if (
        part.lines
        and count > _MANY_COLUMNS
        and not (storage.is_long and len(columns) == len(names))
    ):
        with suppress(SqlimpError):
            mark = DUCKDB.literal(part.delimiter)
            return add(compose(_SPLIT, lines=part.lines, mark=mark, count=count), is_split=True)
    try:
        add(part.relation)
    except SqlimpError:
        if part.repaired is None:
            raise
        add(part.repaired())


def _typed(
    names: list[str],
    columns: dict[str, TextColumn],
    as_written: set[str],
    known_text: bool,
    rows: int,
    storage: Storage,
) -> Source:
    """The relation `source`, with users' names and settled types.

    `known_text` says that the columns `as_written` were text in a stored model or baseline.
    """
    described, outputs, converts = [], [], not storage.is_long
    for name, stored_as in zip(names, stored_names(names), strict=True):
        if (column := columns.get(name)) is None:  # its name is known, but a use of it would fail
            described.append(Column(name, ColumnType.UNSUPPORTED, "skipped column", stored_as))
            continue
        cells = column.cells(storage)
        value, type_name = cells.text, "VARCHAR"
        if column.candidates:
            spelling = column.candidates[0]
            value, type_name = column.value(spelling, cells), spelling.type_name
            if name in as_written and (known_text or type_name != "BIGINT"):
                # 1.10 is not 1.1 then. NA is missing only beside numbers.
                template = "CASE WHEN {v} IS NOT NULL THEN trim({x})"
                template += " WHEN (SELECT count({v}) = 0 FROM loaded) THEN {x}" * known_text
                value = compose(template + " END", v=value, x=cells.text)
                type_name = "VARCHAR"
        converts |= bool(column.candidates) and value != cells.typed
        outputs.append(compose("{x} AS {name}", x=value, name=DUCKDB.identifier(stored_as)))
        column_type = (not column.nested and type_named(type_name)) or ColumnType.UNSUPPORTED
        declared = "JSON" if column.nested else type_name
        described.append(Column(name, column_type, declared, stored_as))
    kind = Sql("TABLE" if rows <= (_MOST_ROWS_COPIED if converts else FEW_ROWS) else "VIEW")
    statement = "CREATE {kind} source AS SELECT {outputs} FROM loaded"
    storage.local.answer(compose(statement, kind=kind, outputs=join(outputs)), "Reading")
    return Source(storage.local, Sql("source"), described)
