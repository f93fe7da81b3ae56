"""Spreadsheets, whose cells are written out as text and then read like any other."""

import datetime as dt
import re
import zipfile
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from sqlimp.common import activity
from sqlimp.common.errors import NoRows, SqlimpError, first_line, some, unknown
from sqlimp.common.notes import Note
from sqlimp.common.settings import TextSettings
from sqlimp.sources.text.delimited import write_regular
from sqlimp.sources.text.files import TextFile
from sqlimp.sources.text.layout import HEAD_ROWS, RawTable, laid_out, width


def read_workbook(file: TextFile, settings: TextSettings, scratch: Path) -> RawTable:
    activity.report("Reading")
    try:
        with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            sheets = _candidate_sheets(book, settings.sheet)
            # A sheet of one row or one column is a cover, unless there is nothing else.
            tried = ((s, least) for least in (2, 1) for s in map(book.get_sheet_by_name, sheets))
            if not (sheet := next((s for s, n in tried if min(s.height, s.width) >= n), None)):
                raise NoRows(f"'{file.name}' has no rows.")
            values = sheet.to_python(skip_empty_area=False)[: -(settings.skip_footer or 0) or None]
            merged, number = sheet.merged_cell_ranges or [], book.sheet_names.index(sheet.name) + 1
    except CalamineError as error:
        raise SqlimpError(
            f"'{file.name}' cannot be read as a workbook: {first_line(error)}."
            " Save it again as .xlsx or, if it is a zip archive, unpack it."
        ) from None
    # Sheets are often laid out from column B or later.
    margin = sheet.start[1] if sheet.start else 0
    rows = [[_text(value) for value in row[margin:]] for row in values]
    cells = laid_out(file.name, rows[: (settings.skip_rows or 0) + HEAD_ROWS], settings)
    columns, above = len(cells.names), cells.above
    for (top, left), (bottom, right) in merged:
        if above <= top < len(rows) and 0 <= left - margin < columns:
            if right > left and sum(map(bool, rows[top])) == 1:
                continue  # a heading or a footnote, not a value
            span = slice(left - margin, min(right + 1 - margin, columns))
            for row in rows[top : bottom + 1]:
                row[span] = [rows[top][span.start]] * len(row[span])
    for line, row in enumerate(rows[above:], above + 1):
        if width(row) > columns:
            raise file.broken(line, "has a cell outside the table", "Clear it, or name its column.")
    if unsaved := [cells.names[at] for at in _unsaved(file, number, margin) if 0 <= at < columns]:
        cells.notes.append(
            Note(
                f"Formulas in {some(unsaved)} have no saved result, so they count as missing or 0."
                f" Open '{file.name}' in a spreadsheet program and save it again."
            )
        )
    cells.relation = write_regular((row[:columns] for row in rows[above:]), columns, scratch)
    cells.fractional = frozenset(
        name
        for position, name in enumerate(cells.names, margin)
        if any(isinstance(cell := row[position], float) and cell % 1 for row in values[above:])
    )
    if others := some(other for other in sheets if other != sheet.name):
        cells.notes.append(
            Note(f"Read the sheet '{sheet.name}'. --sheet chooses another: {others}.")
        )
    return cells


def _unsaved(file: TextFile, sheet: int, margin: int) -> list[int]:
    """The columns with formulas that a program wrote and none has worked out."""
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(file.path) as book:
        # XlsxWriter stores 0 for each result, and asks that all be worked out on opening.
        zero = b"0?" * (b"fullCalcOnLoad" in book.read("xl/workbook.xml"))
        formula = rb'<c r="([A-Z]+)(?![^>]*"str")[^>]*><f[^<]*(?:</f>)?'
        cell = formula + b"(?:<v ?/>|<v>%s</v>)?</c>" % zero
        found = set(re.findall(cell, book.read(f"xl/worksheets/sheet{sheet}.xml")))
        return sorted(reduce(lambda n, c: 26 * n + c - 64, each, 0) - 1 - margin for each in found)
    return []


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
