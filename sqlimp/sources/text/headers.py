"""Header rows that are really data, and first rows of data that are really names."""

from typing import NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.common.notes import Note
from sqlimp.sources.text.layout import RawTable
from sqlimp.sources.text.spellings import is_figure, without_marks
from sqlimp.sources.text.table import TextTable

_MOST_ROWS_OF_NAMES = 6


class _Likeness(NamedTuple):
    """How like the cells below it each name of the header is."""

    fits: list[bool]  # for columns of numbers or dates: whether the name is one too
    recurs: list[bool]  # for columns of text: whether the name is among the values


def _one_row_of_names(table: TextTable) -> str | None:
    """Refuse a first row that is surely data, and note one that may be, or that is not parted."""
    name, (header, *rows) = table.first.file_name, _header_and_rows(table.first)
    fits, recurs = _likeness(header, rows, table)
    # Years or positions may well be names; but then no name should turn up among its own values.
    if fits and all(fits) and any(recurs):
        raise SqlimpError(
            f"The first row of '{name}' is data, not names. Add --no-header,"
            " which calls the columns column1, column2 and so on."
        )
    looks_like_data = all(fits) if fits else 2 * sum(recurs) > len(recurs)
    if looks_like_data:
        return f"The first row of '{name}' looks like data. If it is, add --no-header."
    if len(header) == 1 and all(" " in row[0] for row in [header, *rows]):
        return f"'{name}' has one column. If spaces part it, add --delimiter space."
    return None


def _header_and_rows(part: RawTable) -> list[list[str]]:
    """Trimmed, and without the rows that repeat the header."""
    header, *rows = ([cell.strip() for cell in row] for row in [part.header, *part.head])
    return [header, *(row for row in rows if row[: len(header)] != header)]


def _likeness(header: list[str], rows: list[list[str]], table: TextTable) -> _Likeness:
    found = _Likeness([], [])
    for position, cell in enumerate(header):
        if not cell:
            continue
        column = table.guess_for(table.names[position])
        if column.candidates and any(column.examples):
            found.fits.append(any(spelling.fits(cell) for spelling in column.candidates))
            if not found.fits[-1]:  # one name above figures settles it
                break
        else:
            found.recurs.append(any(row[position : position + 1] == [cell] for row in rows))
    return found


def more_names(table: TextTable) -> str | None:
    """Note first rows that have words, and no figure, above columns of figures."""
    part = table.first
    first_rows = enumerate(part.head[:_MOST_ROWS_OF_NAMES])
    count = next((number for number, row in first_rows if any(map(is_figure, row))), 0)
    for position in range(len(part.names) if count else 0):
        cells = ["".join(row[position : position + 1]) for row in part.head]
        words, below = without_marks(cells[:count]), without_marks(cells[count:])
        survey = words in (["Response"], ["Open-Ended Response"])  # as SurveyMonkey writes
        if survey or (words and len(below) > 1 and all(map(is_figure, below))):
            return (
                f"'{words[0]:.40}' in '{part.file_name}' looks like a name, not data. If the header"
                f" goes on, add --header-rows {count + 1}; below a title, --skip-rows {part.above}."
            )
    return None


# Each looks at the first file's first rows, and may give a note or refuse the file.
_RULES = (_one_row_of_names, more_names)


def header_notes(table: TextTable) -> list[Note]:
    return [Note(text) for rule in _RULES if (text := rule(table))]
