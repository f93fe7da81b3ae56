"""Columns whose type may be a surprise: numbers that one word makes text, and codes."""

import re
from collections.abc import Iterator
from itertools import filterfalse
from typing import NamedTuple

from sqlimp.common.notes import Note, NoteKind
from sqlimp.sources.text.cells import STACKED
from sqlimp.sources.text.column_types import PER_COLUMN, TextColumn
from sqlimp.sources.text.layout import HEAD_ROWS
from sqlimp.sources.text.spellings import without_marks
from sqlimp.sources.text.storage import Question
from sqlimp.sources.text.table import TextTable
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, compose

_FEW_CODES = 6
_AS_CODE = "If it is a code or a version, name the column in --categorical."
_AS_NUMBER = "If these are not codes, name it in --numeric."
_AS_MISSING = "If that means missing, name it in --null."
_CODE_WITH_E = r"\d\d+[eE]\d+"
_EXPONENT = PER_COLUMN.format(f"min(odd) FILTER (regexp_full_match(odd, '{_CODE_WITH_E}'))")
_VERSION = re.compile(r"\s*\d+\.[1-3]?\d\s*")  # it counts on from 1.9 to 1.10, and has no 1.05
_LONG_VERSION = re.compile(r"\s*\d+\.\d\.\d\d\s*")
_TWINS = r"""SELECT k, min(pair) AS found FROM (
  SELECT k, printf('''%s'' and ''%s''', min(text), max(text)) AS pair
  FROM (SELECT *, {v} AS v FROM cells) SEMI JOIN
    (SELECT k, {v} AS v FROM cells WHERE regexp_matches(odd, '\.\d*0$|[eE]')) USING (k, v)
  GROUP BY k, v HAVING min(trim(text)) FILTER (regexp_matches(text, '[.eE]'))
    <> max(trim(text)) FILTER (regexp_matches(text, '[.eE]'))
) GROUP BY k"""
_DOTTED = PER_COLUMN.format("min(trim(text)) FILTER ({v} IS NOT NULL)")


def stray_notes(columns: list[TextColumn], table: TextTable) -> list[Note]:
    """Note text that is mostly numbers or dates, by rows from all over the table."""
    texts = [column for column in columns if not (column.candidates or column.nested)]
    return [*filter(None, map(_stray_note, texts, spread_samples(texts, table)))]


def spread_samples(columns: list[TextColumn], table: TextTable) -> list[list[str]]:
    """Each column's cells in rows from all over the table."""
    if not columns:
        return []
    storage = table.storage
    step = storage.added // HEAD_ROWS or 1
    spread = Rows(Sql("loaded"), (compose("rowid % {step} = 0", step=step),))
    outputs = {f"s{column.index}": column.cells(storage).text for column in columns}
    sample = storage.local.answer(spread.select(outputs), "Checking types")
    return [[cell or "" for cell in cells.tolist()] for cells in sample.values()]


def _stray_note(column: TextColumn, sample: list[str]) -> Note | None:
    sampled = TextColumn(column.name, column.index, sample)
    sampled.guess(frozenset())
    if not (sampled.candidates and without_marks(sample)):
        return None
    usual, seen = sampled.candidates[0], [column.stray or "", *column.examples, *sample]
    # 2024-02-30 fits its spelling, and fails only its cast.
    if not (stray := next(filterfalse(usual.fits, without_marks(seen)), column.stray)):
        return None
    advice = _AS_NUMBER if re.fullmatch(r"\s*0\d+\s*", stray) else _AS_MISSING
    text = f"'{column.name}' is mostly {usual.noun}, but '{stray:.40}' makes it text. {advice}"
    return Note(text, NoteKind.READING, column.name, quotes=[f"{stray:.40}"])


class _Suspicion(NamedTuple):
    """That a column is not the numbers or dates that it is read as."""

    column: TextColumn
    question: Question  # finds the cells that bear it out
    wording: str  # with {} for those
    makes_text: bool = False  # if it is borne out


def _dotted(column: TextColumn, _: TextTable) -> Iterator[_Suspicion]:
    """A version such as 1.2.10."""
    if column.candidates[0].noun == "dates" and any(map(_LONG_VERSION.fullmatch, column.examples)):
        question = column.asked(_DOTTED, v=column.value(column.candidates[0]))
        yield _Suspicion(column, question, "'{}' is read as a date.")


def _exponents(column: TextColumn, _: TextTable) -> Iterator[_Suspicion]:
    """A code such as 12E5, which no program writes for a number."""
    if not _holds_reals(column):
        return
    cells = without_marks(column.examples)
    if 2 * sum(bool(re.fullmatch(_CODE_WITH_E, cell)) for cell in cells) > len(cells):
        yield _Suspicion(column, column.asked(_EXPONENT), "'{}' is text.", makes_text=True)
    else:
        yield _Suspicion(column, column.asked(_EXPONENT), "'{}' is read as a number.")


def _twins(column: TextColumn, table: TextTable) -> Iterator[_Suspicion]:
    """1.1 and 1.10 are kept apart among versions, or a few codes that the file stores as text."""
    if not _holds_reals(column):
        return
    spelling = column.candidates[0]
    number = STACKED.typed if column.is_stored_as(spelling) else column.value(spelling)
    question = column.asked(_TWINS, v=number)
    is_stored_as_text = any(column.name in part.strings for part in table.parts)
    cells = {*without_marks(column.examples)}
    are_versions = any(".1" in cell for cell in cells) and all(map(_VERSION.fullmatch, cells))
    if are_versions or (is_stored_as_text and len(cells) <= _FEW_CODES):
        yield _Suspicion(column, question, "{} are kept apart as text.", makes_text=True)
    else:
        yield _Suspicion(column, question, "{} are one number.")


def _holds_reals(column: TextColumn) -> bool:
    return bool(column.native_type) and column.candidates[0].type_name == "DOUBLE"


# Each is given a column of numbers or dates.
_SUSPICIONS = (_dotted, _exponents, _twins)


def settle_codes(columns: list[TextColumn], table: TextTable) -> list[Note]:
    """Note the columns that may be codes, and make text of those that surely are."""
    typed = [column for column in columns if column.candidates]
    suspicions = [each for column in typed for rule in _SUSPICIONS for each in rule(column, table)]
    answers = table.storage.answers([each.question for each in suspicions])
    notes = []
    for suspicion, cells in zip(suspicions, answers, strict=True):
        if not cells:
            continue
        column = suspicion.column
        if suspicion.makes_text:
            column.candidates = []
        advice = _AS_CODE if column.candidates else _AS_NUMBER
        text = f"In '{column.name}', {suspicion.wording.format(cells)} {advice}"
        notes.append(Note(text, NoteKind.READING, column.name, quotes=[cells]))
    return notes
