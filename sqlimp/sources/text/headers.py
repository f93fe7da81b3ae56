"""Header rows that are really data, and data rows that are really names, sums or footnotes."""

import re
from collections.abc import Iterable

from sqlimp.common.errors import SqlimpError
from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.text import plural
from sqlimp.engines.duck import DUCKDB
from sqlimp.sources.text.inference import TextColumn
from sqlimp.sources.text.layout import RawTable
from sqlimp.sources.text.spellings import is_figure, without_marks
from sqlimp.sources.text.storage import Storage
from sqlimp.sql.text import Sql, compose, join

_CELLS_COMPARED = 20
_CODE = re.compile(r"\s*\S*\d\S*\s*")  # such as 85+ or A21
_LAST_ROWS = "SELECT rowid AS row, {text} AS text FROM loaded WHERE rowid > {full} ORDER BY row"


def doubt(part: RawTable, columns: Iterable[TextColumn]) -> list[str]:
    """Refuse a first row that is surely data, and note one that may be."""
    header = [cell.strip() for cell in part.header]
    rows = [[cell.strip() for cell in row] for row in part.head]
    rows = [row for row in rows if row[: len(header)] != header]
    typed, recurring = [], []
    for position, (cell, column) in enumerate(zip(header, columns, strict=False)):
        if cell and column.candidates and any(column.examples):
            typed.append(any(spelling.fits(cell) for spelling in column.candidates))
            if not typed[-1]:  # one name above figures settles it
                break
        elif cell:
            recurring.append(any(row[position : position + 1] == [cell] for row in rows))
    # Years or positions may well be names; but then no name should turn up among its own values.
    if typed and all(typed) and any(recurring):
        raise SqlimpError(
            f"The first row of '{part.file_name}' is data, not names. Add --no-header,"
            " which calls the columns column1, column2 and so on."
        )
    if all(typed) if typed else 2 * sum(recurring) > len(recurring):
        return [f"The first row of '{part.file_name}' looks like data. If it is, add --no-header."]
    if len(header) == 1 and all(" " in row[0] for row in [header, *rows]):
        return [f"'{part.file_name}' has one column. If spaces part it, add --delimiter space."]
    return []


def more_names(part: RawTable) -> list[str]:
    """Note first rows that have words, and no figure, above columns of figures."""
    count = next((n for n, row in enumerate(part.head[:6]) if any(map(is_figure, row))), 0)
    for position in range(len(part.names) if count else 0):
        cells = ["".join(row[position : position + 1]) for row in part.head]
        words, below = without_marks(cells[:count]), without_marks(cells[count:])
        survey = words in (["Response"], ["Open-Ended Response"])  # as SurveyMonkey writes
        if survey or (words and len(below) > 1 and all(map(is_figure, below))):
            return [
                f"'{words[0]:.40}' in '{part.file_name}' looks like a name, not data. If the header"
                f" goes on, add --header-rows {count + 1}; below a title, --skip-rows {part.above}."
            ]
    return []


def footnotes(part: RawTable, first: TextColumn, may_drop: bool, storage: Storage) -> None:
    """Last rows of one cell go if they are words below figures. Others may be data."""
    words = []
    if (full := storage.last_full) is not None and full + 1 < storage.added:
        statement = compose(_LAST_ROWS, text=first.cells(storage).text, full=full)
        last = storage.local.answer(statement, "Reading")
        words = without_marks([text or "" for text in last["text"].tolist()])
    if words and not part.strings and len(part.names) > 1:
        rows = f"'{part.file_name}' ends in {plural(len(last['row']), 'row')} of one cell"
        advice = "If they are footnotes, count their lines in --skip-footer."
        kind = NoteKind.GENERAL
        like_data = [is_figure(word) or _CODE.fullmatch(word) for word in words]
        if may_drop and first.candidates and len(part.names) > 2 and not any(like_data):
            storage.drop(Sql(f"rowid BETWEEN {last['row'][0]} AND {last['row'][-1]}"))
            del part.short[-len(last["row"]) :]
            advice = "They were left out as footnotes. --skip-footer 0 keeps them."
            kind = NoteKind.DROPPED_ROWS
        if not all(like_data):
            part.notes.append(Note(f"{rows}, from '{words[0]:.40}'. {advice}", kind))
    if part.short:
        text = (
            f"'{part.file_name}' has {plural(len(part.short), 'row')} with fewer than"
            f" {len(part.names)} cells, first at line {part.short[0]}. Absent cells are missing."
        )
        part.notes.append(Note(text))


def repeated(part: RawTable, cells: list[Sql]) -> Sql:
    """Whether a row is the header again, as where files were joined end to end."""
    named = [(position, cell) for position, cell in enumerate(part.header) if cell.strip()]
    if len(named) < 2:
        return Sql("false")
    # Joined files may bring their byte order marks along.
    test = "{x} IN ({cell}, chr(65279) || {cell})"
    compared = named[-_CELLS_COMPARED:]
    tests = [compose(test, x=cells[at], cell=DUCKDB.literal(cell)) for at, cell in compared]
    return compose("CASE WHEN {last} THEN {all} END", last=tests[-1], all=join(tests, " AND "))
