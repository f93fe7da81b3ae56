"""Spreadsheets, whose cells are written out as text and then read like any other."""

import datetime as dt
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from sqlimp.common import activity
from sqlimp.common.errors import NoRows, SqlimpError, first_line, some, unknown
from sqlimp.common.notes import Note
from sqlimp.common.settings import TextSettings
from sqlimp.sources.text.delimited import write_regular
from sqlimp.sources.text.files import TextFile
from sqlimp.sources.text.layout import HEAD_ROWS, RawTable, laid_out, width


class _Merged(NamedTuple):
    """A range of merged cells, from 0, with its last row and column included."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass(frozen=True)
class _Sheet:
    """Its columns are counted from the first that has a cell, which is often B or later."""

    name: str
    number: int  # from 1
    margin: int  # the empty columns before that first one
    values: list[list[Any]]
    merged: list[_Merged]
    others: list[str]  # the sheets that could have been read in its place


def read_workbook(file: TextFile, settings: TextSettings, scratch: Path) -> RawTable:
    activity.report("Reading")
    sheet = _read_sheet(file, settings)
    rows = [[*map(_text, row)] for row in sheet.values]
    table = laid_out(file.name, rows[: (settings.skip_rows or 0) + HEAD_ROWS], settings)
    columns = len(table.names)
    _fill_merged(rows, sheet.merged, table)
    for line, row in enumerate(rows[table.above :], table.above + 1):
        if width(row) > columns:
            raise file.broken(line, "has a cell outside the table", "Clear it, or name its column.")
    return replace(
        table,
        relation=write_regular((row[:columns] for row in rows[table.above :]), columns, scratch),
        fractional=_with_fractions(table.names, sheet.values[table.above :]),
        notes=[*table.notes, *map(Note, _notes(file, sheet, table.names))],
    )


def _read_sheet(file: TextFile, settings: TextSettings) -> _Sheet:
    try:
        with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            names = _candidate_sheets(book, settings.sheet)
            if (sheet := _first_with_a_table(book, names)) is None:
                raise NoRows(f"'{file.name}' has no rows.")
            margin = sheet.start[1] if sheet.start else 0
            values = sheet.to_python(skip_empty_area=False)
            if settings.skip_footer:
                del values[-settings.skip_footer :]
            for row in values:
                del row[:margin]
            merged = [
                _Merged(top, left - margin, bottom, right - margin)
                for (top, left), (bottom, right) in sheet.merged_cell_ranges or []
            ]
            number = book.sheet_names.index(sheet.name) + 1
    except CalamineError as error:
        raise SqlimpError(
            f"'{file.name}' cannot be read as a workbook: {first_line(error)}."
            " Save it again as .xlsx or, if it is a zip archive, unpack it."
        ) from None
    others = [name for name in names if name != sheet.name]
    return _Sheet(sheet.name, number, margin, values, merged, others)


def _first_with_a_table(book: CalamineWorkbook, names: list[str]) -> CalamineSheet | None:
    """A sheet of one row or one column is a cover, unless there is nothing else."""
    for least in (2, 1):
        for sheet in map(book.get_sheet_by_name, names):
            if min(sheet.height, sheet.width) >= least:
                return sheet
    return None


def _fill_merged(rows: list[list[str]], merged: list[_Merged], table: RawTable) -> None:
    """Only the first of some merged cells holds their value."""
    columns = len(table.names)
    for top, left, bottom, right in merged:
        if not (table.above <= top < len(rows) and 0 <= left < columns):
            continue
        if right > left and sum(map(bool, rows[top])) == 1:
            continue  # a heading or a footnote, not a value
        span = slice(left, min(right + 1, columns))
        for row in rows[top : bottom + 1]:
            row[span] = [rows[top][left]] * len(row[span])


def _with_fractions(names: list[str], values: list[list[Any]]) -> frozenset[str]:
    return frozenset(
        name
        for position, name in enumerate(names)
        if any(isinstance(cell := row[position], float) and cell % 1 for row in values)
    )


def _notes(file: TextFile, sheet: _Sheet, names: list[str]) -> Iterator[str]:
    if unsaved := [names[at] for at in _unsaved(file, sheet) if 0 <= at < len(names)]:
        yield (
            f"Formulas in {some(unsaved)} have no saved result, so they count as missing or 0."
            f" Open '{file.name}' in a spreadsheet program and save it again."
        )
    if sheet.others:
        yield f"Read the sheet '{sheet.name}'. --sheet chooses another: {some(sheet.others)}."


def _unsaved(file: TextFile, sheet: _Sheet) -> list[int]:
    """The columns with formulas that a program wrote and none has worked out."""
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(file.path) as book:
        # XlsxWriter stores 0 for each result, and asks that all be worked out on opening.
        zero = b"0?" if b"fullCalcOnLoad" in book.read("xl/workbook.xml") else b""
        formula = rb'<c r="([A-Z]+)(?![^>]*"str")[^>]*><f[^<]*(?:</f>)?'
        cell = formula + b"(?:<v ?/>|<v>%s</v>)?</c>" % zero
        found = set(re.findall(cell, book.read(f"xl/worksheets/sheet{sheet.number}.xml")))
        return sorted(_column_position(letters) - sheet.margin for letters in found)
    return []


def _column_position(letters: bytes) -> int:
    """A is 0, and AA is 26."""
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0) - 1


def _candidate_sheets(book: CalamineWorkbook, wanted: str | int | None) -> list[str]:
    names = book.sheet_names
    if wanted is None:
        return [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    by_key = {str(number): name for number, name in enumerate(names, 1)}
    by_key |= {name.casefold(): name for name in names}
    if str(wanted).casefold() not in by_key:
        raise unknown("sheet", str(wanted), names)
    return [by_key[str(wanted).casefold()]]


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, dt.timedelta):
        value = value.total_seconds()
    if not isinstance(value, float):
        return str(value)
    # Spreadsheets show 15 digits, but programs store whole numbers of 16.
    return f"{value:.16g}" if value.is_integer() else f"{value:.15g}"
