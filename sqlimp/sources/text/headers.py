"""Header rows that are really data, and first rows of data that are really names.

Neither can be told for sure, so such a file is refused with the options that settle it.
"""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.common.notes import Note
from sqlimp.sources.text.layout import RawTable
from sqlimp.sources.text.rows import Row, cells_at, shares_a_value, width, words_above_figures
from sqlimp.sources.text.spellings import is_figure
from sqlimp.sources.text.table import TextTable
from sqlimp.sources.text.table_start import MOST_TITLE_ROWS, are_all_names

_MOST_ROWS_OF_NAMES = 6
# What SurveyMonkey and Qualtrics write in the last row of a header.
_SURVEY = re.compile(r'(Open-Ended )?Response$|\{"ImportId":')
_IN_PLACE_OF_A_FIGURE = re.compile(
    r"(?i)unknown|refused|pending|don.t know|not? \w+|tb[acd]|n\.?d\.?|[<>≤≥]=? ?[\d.,]+"
)
_YEAR = re.compile(r"(1[89]|2[01])\d\d")


class _Likeness(NamedTuple):
    """How like the cells below it each name of the header is."""

    figures: list[str]  # the names that are numbers or dates, as their columns are
    recurs: list[bool]  # for columns of text: whether the name is among the values


def check_headers(table: TextTable) -> list[Note]:
    """Any `--header-rows` is taken at its word."""
    if not table.settings.as_options().keys() & {"header_rows", "no_header"}:
        for part in (part for part in table.parts if part.header):
            _refuse_names_as_data(part)
            _refuse_a_later_header(part)
            _refuse_data_as_names(part, table)
    first = table.first
    if len(first.header) == 1 and all(" " in row[0].strip() for row in [first.header, *first.head]):
        return [
            Note(f"'{first.file_name}' has one column. If spaces part it, add --delimiter space.")
        ]
    return []


def _refuse_data_as_names(part: RawTable, table: TextTable) -> None:
    if not (likeness := _likeness(part, table)):
        return
    figures, recurs = likeness
    is_data = 2 * sum(recurs) > len(recurs)
    if figures:
        is_data = any(recurs) or not _are_labels(figures)
    if is_data:
        raise SqlimpError(
            f"The first row of '{part.file_name}' looks like data, not names. Add --no-header,"
            " which calls the columns column1, column2 and so on, or else --header-rows 1."
        )


def _likeness(part: RawTable, table: TextTable) -> _Likeness | None:
    """None where a word stands above figures, which only a name does."""
    found, rows = _Likeness([], []), _without(part.header, part.head)
    for position, cell in enumerate(map(str.strip, part.header)):
        if not cell:
            continue
        column = table.guess_for(part.names[position])
        if column.candidates and any(column.examples):
            if not any(spelling.fits(cell) for spelling in column.candidates):
                return None
            found.figures.append(cell)
        else:
            found.recurs.append(cell in cells_at(position, rows))
    return found


def _are_labels(figures: list[str]) -> bool:
    """Years name columns, and so do even steps, such as positions or wavelengths."""
    if all(map(_YEAR.fullmatch, figures)):
        return True
    if not all(map(str.isdecimal, figures)):
        return False
    steps = {int(right) - int(left) for left, right in pairwise(figures)}
    return figures in (["0"], ["0", "1"]) or (
        len(figures) > 2 and len(steps) == 1 and 0 not in steps
    )


def _without(repeated: Row, rows: Sequence[Row]) -> list[Row]:
    """Files that were joined end to end have their headers again."""
    names = [cell.strip() for cell in repeated]
    return [
        row for row in rows if any(x.strip() != name for x, name in zip(row, names, strict=False))
    ]


def _refuse_names_as_data(part: RawTable) -> None:
    """The last of the first rows with no figure that holds names ends the header."""
    wordy = [*takewhile(lambda row: not any(map(is_figure, row)), part.head[:_MOST_ROWS_OF_NAMES])]
    for index in reversed(range(len(wordy))):
        below = part.head[index + 1 :]
        marks = [cell for cell in wordy[index] if _SURVEY.match(cell)]
        is_survey = marks and not any({*marks} & {*row} for row in below[:1])
        words = marks if is_survey else _names_in(wordy[index], below, part)
        if words:
            first, at = part.above - 1, part.head_at[index]
            raise SqlimpError(
                f"'{words[0]:.40}' in '{part.file_name}' looks like a name, not data. Add"
                f" --header-rows {at - first + 1} if the header goes on, --skip-rows {at} if the"
                " names are in that row, or --header-rows 1 if it is data."
            )


def _refuse_a_later_header(part: RawTable) -> None:
    """As below a preamble that is as wide as the table."""
    for index, row in enumerate(part.head[:MOST_TITLE_ROWS]):
        is_whole = width(row) == len(part.names) and are_all_names(row)
        if is_whole and len(words := _names_in(row, part.head[index + 1 :], part)) > 1:
            raise SqlimpError(
                f"The row with '{words[0]:.40}' in '{part.file_name}' looks like a header. Add"
                f" --skip-rows {part.head_at[index]} if the table starts there, or --header-rows 1"
                " if it is data."
            )


def _names_in(row: Row, below: Sequence[Row], part: RawTable) -> list[str]:
    """Its words above figures, unless any of its cells is a value that other rows have too."""
    if not _without(part.header, [row]):
        return []
    others = _without(part.header, below)
    if len(others) < len(below):  # it may come again with the header
        others = _without(row, others)
    words = words_above_figures(row, others)
    is_data = all(map(_IN_PLACE_OF_A_FIGURE.fullmatch, words)) or shares_a_value(row, others)
    return [] if is_data else words
