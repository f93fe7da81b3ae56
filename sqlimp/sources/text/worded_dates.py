"""Dates, times or durations with a few words among them, such as `pending`, which are missing."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sqlimp.common.errors import some
from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.special import MOST_WORDS, are_exceptions, is_missing_mark
from sqlimp.sources.text.column_types import TextColumn, settle
from sqlimp.sources.text.table import TextTable
from sqlimp.sources.text.worded_numbers import CELLS_SEEN
from sqlimp.sql.text import Sql

# A cell with a digit may be a date that is written otherwise, so it is never a word.
_DIGIT = re.compile(r"\d")
_CENSUS = r"""SELECT k, {{
  'words': min(DISTINCT trim(text), {n}) FILTER (NOT has_digit),
  'dates': min(DISTINCT text, {n}) FILTER (has_digit),
  'rows': count(*) FILTER (has_digit)
}} AS found FROM (SELECT k, text, regexp_matches(text, '\d') AS has_digit FROM cells) GROUP BY k"""


def settle_worded_dates(
    columns: list[TextColumn], table: TextTable, known: set[str], sql: str
) -> list[Note]:
    """One that is `known` to hold dates needs only one. One stays text if `sql` names its words."""
    likely = [(each, trial) for each in columns if (trial := _as_dates(each, table))]
    questions = [column.asked(_CENSUS, n=Sql(CELLS_SEEN)) for column, _ in likely]
    found = []
    for (column, trial), census in zip(likely, table.storage.answers(questions), strict=True):
        words = _exceptions(census, column.name in known)
        if words and not any(f"'{word}" in sql for word in words):
            column.candidates, column.words = trial.candidates, tuple(words)
            found.append(column)
    settle(found, table.storage)
    return [_note(column) for column in found if column.candidates]


def _exceptions(census: Mapping[str, Any], is_known: bool) -> list[str]:
    words = [word for word in census["words"] or [] if not is_missing_mark(word)]
    if is_known:
        return words if len(words) <= MOST_WORDS else []
    return words if are_exceptions(words, (), len(census["dates"] or []), census["rows"]) else []


def _as_dates(column: TextColumn, table: TextTable) -> TextColumn | None:
    """A copy with the spellings of its first rows, if those are dates and a few words."""
    if column.candidates or column.nested:
        return None
    dates = [*filter(_DIGIT.search, column.examples)]
    if not dates or len({*column.examples}.difference(dates)) > CELLS_SEEN:
        return None
    trial = replace(column, examples=dates)
    trial.guess(table.settings.conventions)
    return trial if trial.candidates and trial.candidates[0].noun != "numbers" else None


def _note(column: TextColumn) -> Note:
    cells = [f"{word:.40}" for word in column.words]
    listed = some(f"'{cell}'" for cell in cells)
    text = (
        f"Taken for missing among the {column.candidates[0].noun} of '{column.name}': {listed}."
        " --categorical keeps the column as text."
    )
    return Note(text, NoteKind.READING, column.name, quotes=cells)
