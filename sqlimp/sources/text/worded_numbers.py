"""Numbers with a few words among them. They stay text, which says how its numbers are read."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from sqlimp.common.names import find_columns, find_stored
from sqlimp.common.schema import LOOSE_MINUS, Replacements
from sqlimp.common.settings import Settings
from sqlimp.common.special import (
    MISSING_MARKS,
    MOST_WORDS,
    NUMERAL,
    Special,
    are_exceptions,
    are_labels,
    is_missing_mark,
    special_by_column,
)
from sqlimp.engines.duck import DUCKDB
from sqlimp.sources.text.cells import STACKED
from sqlimp.sources.text.column_notes import spread_samples
from sqlimp.sources.text.column_types import PER_COLUMN, TextColumn, settle
from sqlimp.sources.text.layout import HEAD_ROWS
from sqlimp.sources.text.spellings import Spelling, spellings_for
from sqlimp.sources.text.table import TextTable
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import parsed

CELLS_SEEN = 2 * len(MISSING_MARKS)  # different ones, of each sort
_CENSUS = """SELECT k, {{
  'words': min(DISTINCT trim(text), {n}) FILTER (NOT is_number),
  'numerals': min(DISTINCT text, {n}) FILTER (is_number),
  'rows': count(*) FILTER (is_number)
}} AS found FROM (SELECT k, text, {is_number} AS is_number FROM cells) GROUP BY k"""
_SIGNS = PER_COLUMN.format(
    r"string_agg(DISTINCT regexp_replace(trim(text), '[-+\w]', '', 'g'), '') FILTER ({v} NOTNULL)"
)
_MISREAD = PER_COLUMN.format("bool_or(CAST({v} AS DOUBLE) IS DISTINCT FROM {plain})")


def find_worded(
    columns: list[TextColumn], table: TextTable, settings: Settings
) -> list[TextColumn]:
    """Gives each such column its words, and the spellings that read its other cells."""
    special = special_by_column(settings.special, table.names, strict=False)
    named = {column.name: special.get(column.name, Special()).words for column in columns}
    known = find_columns(settings.numeric, table.names, strict=False)
    known |= find_stored(settings.with_words, table.names)
    _look_past_words(columns, table)
    likely = [(c, ways) for c in columns if (ways := _spellings_to_try(c, named[c.name]))]
    questions = [c.asked(_CENSUS, n=Sql(CELLS_SEEN), is_number=_fits(ways)) for c, ways in likely]
    found = []
    for (column, _), census in zip(likely, table.storage.answers(questions), strict=True):
        if words := _exceptions(census, named[column.name], column.name in known):
            _guess_from(column, [*column.examples, *census["numerals"]], words, table)
            found.append(column)
    settle(found, table.storage)
    return [column for column in found if column.candidates]


def _look_past_words(columns: list[TextColumn], table: TextTable) -> None:
    """In a sorted file, the first rows may hold no number at all."""
    texts = (each for each in columns if not (each.candidates or each.nested))
    few = [each for each in texts if len({*each.examples}) <= MOST_WORDS]
    if table.storage.added > HEAD_ROWS:
        for column, sample in zip(few, spread_samples(few, table), strict=True):
            column.examples = [*column.examples, *sample]


def _exceptions(census: Mapping[str, Any], named: Collection[str], is_known: bool) -> list[str]:
    """The column's words, if it is a number. One that `is_known` to be needs only one numeral."""
    numerals = census["numerals"] or []
    words = [word for word in census["words"] or [] if word in named or not is_missing_mark(word)]
    if not numerals or any(map(NUMERAL.fullmatch, words)):  # such as 007
        return []
    if is_known:
        return words if len({*words}.difference(named)) <= MOST_WORDS else []
    is_number = are_exceptions(words, named, len(numerals), census["rows"])
    return words if is_number and not are_labels(numerals) else []


def _spellings_to_try(column: TextColumn, named: Collection[str]) -> list[Spelling]:
    """There are none, unless its first rows have numbers and few words."""
    if column.nested or (column.candidates and not any(map(is_missing_mark, named))):
        return []
    possible = [each for each in spellings_for(column.examples) if each.noun == "numbers"]
    cells, others = {*column.examples} if possible else set(), 0
    for cell in cells:
        others += not (is_missing_mark(cell) or any(each.fits(cell) for each in possible))
        if others > MOST_WORDS + len(named):
            return []
    return possible if others < len(cells) else []


def _fits(spellings: list[Spelling]) -> Sql:
    pattern = DUCKDB.literal("|".join(each.padded for each in spellings))
    return compose("regexp_full_match(text, {pattern})", pattern=pattern)


def _guess_from(column: TextColumn, cells: list[str], words: list[str], table: TextTable) -> None:
    """On a copy, since the cells are already stored by the type of the first guess."""
    trial = replace(column, examples=[cell for cell in cells if cell.strip() not in words])
    trial.guess(table.settings.conventions)
    column.candidates = [each for each in trial.candidates if each.noun == "numbers"]
    column.words = tuple(words)


def keep_as_text(columns: list[TextColumn], table: TextTable) -> set[str]:
    """Once their spellings are settled. Gives those that any engine can read, by replacements."""
    asked = [column.asked(_SIGNS, v=_number(column)) for column in columns]
    signs = table.storage.answers(asked)
    trials = [
        (column, way)
        for column, own in zip(columns, signs, strict=True)
        for way in _ways_to_make_plain(column, own or "")
    ]
    questions = [
        column.asked(_MISREAD, v=_number(column), plain=parsed(STACKED.text, DUCKDB, way).value)
        for column, way in trials
    ]
    for (column, way), misread in zip(trials, table.storage.answers(questions), strict=True):
        column.candidates = []
        if column.numerals is None and not misread:
            column.numerals = way
    return {column.name for column in columns if column.numerals is not None}


def _number(column: TextColumn) -> Sql:
    return column.candidates[0].value(STACKED.text)


def _ways_to_make_plain(column: TextColumn, signs: str) -> list[Replacements]:
    """The simplest first. A decimal comma is replaced after any points between thousands."""
    mark = column.candidates[0].convention or "."
    plain = tuple((sign, "-" if sign in "−–(" else "") for sign in sorted(set(signs) - {mark}))
    if mark == ",":
        plain = (*plain, (",", "."))
    if column.candidates[0].native:
        return [plain]
    return [plain, (*plain, (".--", ""), (".-", ""), LOOSE_MINUS)]
