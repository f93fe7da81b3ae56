"""Text files and workbooks as a source: read once into DuckDB, with a type for each column.

| What is odd | Where its rules are |
|---|---|
| Comments, titles or a preamble above the header | `table_start` |
| The header itself | `headers` |
| Rows that are not data | `odd_rows`, `footnotes` and `totals` |
| How a number or date is written | `spellings` and `centuries` |
| Words among numbers or dates | `worded_numbers` and `worded_dates` |
| A cell that may not be what it is read as | `column_notes` |
"""

from dataclasses import replace
from pathlib import Path

from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.names import find_columns, find_stored
from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.settings import Settings, TextSettings
from sqlimp.engines.duck import DuckDB
from sqlimp.sources.base import ANY_COLUMN, Needs, Source
from sqlimp.sources.text import column_types
from sqlimp.sources.text.as_trained import keep_month_first, writing_of
from sqlimp.sources.text.centuries import settle_centuries
from sqlimp.sources.text.column_notes import settle_codes, stray_notes
from sqlimp.sources.text.delimited import read_delimited
from sqlimp.sources.text.files import TextFile
from sqlimp.sources.text.footnotes import settle_footnotes
from sqlimp.sources.text.headers import check_headers
from sqlimp.sources.text.json_records import is_json, read_json
from sqlimp.sources.text.layout import RawTable
from sqlimp.sources.text.needed_columns import given_sql, needed_columns, only_copied
from sqlimp.sources.text.odd_rows import notes_on_short_rows, settle_odd_rows
from sqlimp.sources.text.rivals import settle_rivals
from sqlimp.sources.text.row_loader import load_rows
from sqlimp.sources.text.storage import Storage, unpacked_size
from sqlimp.sources.text.table import TextTable, names_in
from sqlimp.sources.text.totals import find_suspects, settle_totals
from sqlimp.sources.text.typed_source import typed_source
from sqlimp.sources.text.units import admit_late_units, mixed_percentages
from sqlimp.sources.text.worded_dates import settle_worded_dates
from sqlimp.sources.text.worded_numbers import find_worded, keep_as_text

_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MOST_NOTES_ON_FILES = 5


def open_text(paths: dict[str, Path], settings: Settings, local: DuckDB, needs: Needs) -> Source:
    """`paths` are given by their names in messages."""
    files = _filled(paths, settings.text)
    parts = [_raw_table(file, settings.text, local) for file in files]
    names = names_in(parts)
    needed = needed_columns(names, settings, needs, any(part.nested for part in parts))
    storage = Storage(local, unpacked_size(files) / (len(names) or 1))
    table = TextTable.of(parts, needed, settings.text, storage)

    notes = _load(table) + _notes_on_gaps(table, [*paths])
    notes += settle_odd_rows(table)
    if suspects := find_suspects(table):
        if not table.has_every_column:  # the rows must not depend on the columns that are chosen
            return open_text(paths, settings, local, ANY_COLUMN)
        notes += settle_totals(suspects, table, [settings.where, settings.query])

    keep_month_first(table)
    unclean = column_types.unclean_among(table.columns, table.storage)
    column_types.settle(unclean, table.storage)
    admit_late_units(unclean, table)
    as_written = _as_written(settings, names)
    figures = [each for each in unclean if each.name not in as_written]
    worded = find_worded(figures, table, settings)
    copied = only_copied(names, settings, needs)
    notes += _settle_dates(
        [each for each in figures if each.name not in copied], table, settings, needs
    )
    rivals = settle_rivals(
        table.columns, table.first.delimiter, as_written, table.storage, settings.text.trained
    )
    if rivals.ambiguous & needed and not table.has_every_column:  # any other may settle it
        return open_text(paths, settings, local, ANY_COLUMN)
    centuries = settle_centuries(figures, table)
    notes += centuries.notes
    doubts = mixed_percentages(figures, table) | centuries.doubts | rivals.doubts
    for name in copied & doubts.keys():  # its cells can be written out as they are
        table.by_name[name].candidates = []
        as_written.add(name)
        del doubts[name]
    writing = writing_of(table, centuries.last_years)
    declared = as_written | find_columns(settings.numeric, names, strict=False)
    declared |= keep_as_text(worded, table)
    notes += _check_types([each for each in unclean if each.name not in declared], table)
    column_types.find_plain(unclean, table.storage)

    source = typed_source(table, as_written, was_text=bool(settings.as_written))
    settled: dict[str, str | list[str]]
    settled = {**table.first.settled, **rivals.options, **centuries.options}
    return replace(
        source, notes=notes, doubts=table.doubts | doubts, settled=settled, writing=writing
    )


def _filled(paths: dict[str, Path], settings: TextSettings) -> list[TextFile]:
    """Jobs that write a file for each day or worker leave some empty."""
    filled = {name: path for name, path in paths.items() if path.stat().st_size} or paths
    return [TextFile(name, path, settings.codec) for name, path in filled.items()]


def _raw_table(file: TextFile, settings: TextSettings, local: DuckDB) -> RawTable:
    if file.starts_with(*_WORKBOOKS):
        from sqlimp.sources.text.workbooks import read_workbook

        return read_workbook(file, settings, local.scratch)
    start = next(file.chunks(), "")
    if "\0" in start[:1000]:
        raise file.not_text("has a NUL byte to remove, or is not")
    if is_json(file, start):
        return read_json(file, start, settings, local)
    if settings.sheet is not None:
        raise SqlimpError(f"--sheet is only for workbooks and JSON, and '{file.name}' is neither.")
    return read_delimited(file, settings, local.scratch)


def _load(table: TextTable) -> list[Note]:
    """Check the header, and store every file's rows. Returns the notes on both."""
    on_header = check_headers(table)
    for part in table.parts:
        start = table.storage.added
        load_rows(part, table)
        part.rows = part.stored = range(start, table.storage.added)
        settle_footnotes(part, table)
        part.notes += notes_on_short_rows(part)
    # Many files would repeat one note, but rows are never left out in silence.
    on_files = [note for part in table.parts for note in part.notes]
    first, rest = on_files[:_MOST_NOTES_ON_FILES], on_files[_MOST_NOTES_ON_FILES:]
    return [*first, *(note for note in rest if note.kind is NoteKind.DROPPED_ROWS), *on_header]


def _notes_on_gaps(table: TextTable, files: list[str]) -> list[Note]:
    notes, read = [], {part.file_name for part in table.parts}
    if empty_files := [name for name in files if name not in read]:
        notes.append(f"Left out empty files: {some(empty_files)}.")
    if lacking := [n for n in table.names if any(n not in p.positions for p in table.parts)]:
        notes.append(f"Some files lack these columns, which are missing there: {some(lacking)}.")
    return [*map(Note, notes)]


def _as_written(settings: Settings, names: list[str]) -> set[str]:
    """The columns that stay text, however much they look like numbers."""
    if settings.as_written:
        return find_stored(settings.as_written, names)
    return find_columns(settings.categorical, names, strict=False)


def _settle_dates(
    columns: list[column_types.TextColumn], table: TextTable, settings: Settings, needs: Needs
) -> list[Note]:
    known = find_stored([*settings.with_words, *settings.text.with_trained_nulls], table.names)
    return settle_worded_dates(columns, table, known, given_sql(settings, needs))


def _check_types(columns: list[column_types.TextColumn], table: TextTable) -> list[Note]:
    """Notes on the columns whose type may be a surprise."""
    return stray_notes(columns, table) + settle_codes(columns, table)
