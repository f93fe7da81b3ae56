"""Spreadsheets, whose cells are written out as text and then read like any other."""

import datetime as dt
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from sqlimp.common import activity
from sqlimp.common.errors import NoRows, SqlimpError, first_line, some, unknown
from sqlimp.common.notes import Note
from sqlimp.common.settings import TextSettings
from sqlimp.sources.text.delimited import write_regular
from sqlimp.sources.text.files import TextFile
from sqlimp.sources.text.layout import HEAD_ROWS, RawTable, laid_out
from sqlimp.sources.text.rows import width
from sqlimp.sources.text.sheet_xml import Merged, merged_in_ods, unsaved_in_xlsx

# The day that a spreadsheet shows for 0, by the year in which its calendar starts.
_DAY_ZERO = {1900: dt.datetime(1899, 12, 31), 1904: dt.datetime(1904, 1, 1)}


@dataclass(frozen=True)
class _Sheet:
    """Its columns are counted from the first that has a cell, which is often B or later."""

    name: str
    number: int  # from 1
    margin: int  # the empty columns before that first one
    values: list[list[Any]]
    merged: list[Merged]
    others: list[str]  # the sheets that could have been read in its place


def read_workbook(file: TextFile, settings: TextSettings, scratch: Path) -> RawTable:
    activity.report("Reading")
    sheet = _read_sheet(file, settings)
    _spell_durations(sheet.values)
    rows = [[*map(_text, row)] for row in sheet.values]
    table = laid_out(file.name, rows[: (settings.skip_rows or 0) + HEAD_ROWS], settings)
    columns = len(table.names)
    _fill_merged(rows, sheet.merged, table)
    for line, row in enumerate(rows[table.above :], table.above + 1):
        if width(row) > columns:
            raise file.broken(line, "has a cell outside the table", "Clear it, or name its column.")
    filled = [at for at, row in enumerate(rows) if width(row)]
    return replace(
        table,
        relation=write_regular((row[:columns] for row in rows[table.above :]), columns, scratch),
        fractional=_with_fractions(table.names, sheet.values[table.above :]),
        lines_of_last=lambda count: len(rows) - filled[-count],
        notes=[*table.notes, *_notes(sheet)],
        doubts=_without_results(file, sheet, table),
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
            number = book.sheet_names.index(sheet.name) + 1
            merged = [
                Merged(top, left - margin, bottom, right - margin)
                for top, left, bottom, right in _merged(sheet, file, number)
            ]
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
        for sheet in (_loaded(book, name) for name in names):
            if min(sheet.height, sheet.width) >= least:
                return sheet
    return None


def _loaded(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _merged(sheet: CalamineSheet, file: TextFile, number: int) -> list[Merged]:
    try:
        return [Merged(*first, *last) for first, last in sheet.merged_cell_ranges]
    except MergedCellsNotSupported:
        return [*merged_in_ods(file.path, number)]


def _spell_durations(values: list[list[Any]]) -> None:
    """Past 24 hours, a cell that is formatted as a time comes as one of the first dates."""
    for position, cells in enumerate(zip(*values, strict=True)):
        kinds = set(map(type, cells))
        if not kinds & {dt.time, dt.datetime}:
            continue
        years = {cell.year for cell in cells if isinstance(cell, dt.date)}
        if years == {1900} or (dt.time in kinds and years == {1904}):
            for row in values:
                if isinstance(row[position], dt.date | dt.time):
                    row[position] = f"PT{_duration(row[position]).total_seconds():.6f}S"


def _duration(cell: dt.date | dt.time) -> dt.timedelta:
    if isinstance(cell, dt.time):
        return dt.datetime.combine(dt.date.min, cell) - dt.datetime.min
    moment = cell if isinstance(cell, dt.datetime) else dt.datetime.combine(cell, dt.time())
    leap_days = 1 if cell.year == 1900 and cell.month > 2 else 0  # Excel has a 29 February 1900
    return moment - _DAY_ZERO[cell.year] + dt.timedelta(leap_days)


def _fill_merged(rows: list[list[str]], merged: list[Merged], table: RawTable) -> None:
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


def _notes(sheet: _Sheet) -> list[Note]:
    text = f"Read the sheet '{sheet.name}'. --sheet chooses another: {some(sheet.others)}."
    return [Note(text)] if sheet.others else []


def _without_results(file: TextFile, sheet: _Sheet, table: RawTable) -> dict[str, str]:
    unsaved = unsaved_in_xlsx(file.path, sheet.number, range(table.above, len(sheet.values)))
    return {
        name: f"The formulas in '{name}' have no saved results. Open '{file.name}' in a spreadsheet"
        " program and save it again, or leave the column out with --exclude."
        for position, name in enumerate(table.names, sheet.margin)
        if position in unsaved
    }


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
