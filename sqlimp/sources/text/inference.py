"""Settles each column's type from all of its cells."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import filterfalse

from sqlimp.common.notes import Note, NoteKind
from sqlimp.engines.duck import DUCKDB
from sqlimp.sources.text.layout import HEAD_ROWS
from sqlimp.sources.text.spellings import MISSING_MARKS, Spelling, spellings_for, without_marks
from sqlimp.sources.text.storage import STACKED, Cells, Question, Storage
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, compose, join

_FEW_STRAYS = 0.25
_FEW_CODES = 6
_MARKS = join(map(DUCKDB.literal, MISSING_MARKS))
_OPPOSITES = {".": ",", ",": ".", "dmy": "mdy", "mdy": "dmy"}
_AS_CODE = "If it is a code or a version, name the column in --categorical."
_AS_NUMBER = "If these are not codes, name it in --numeric."
_AS_MISSING = "If that means missing, name it in --null."
_APART, _MERGED = "{0} are kept apart as text.", "{0} are one number."
_EACH = "SELECT k, {} AS found FROM cells GROUP BY k"
_UNCLEAN = _EACH.format("nullif(count(odd), 0)")
_UNLIKE = _EACH.format("bool_or(CASE WHEN odd IS NOT NULL THEN {v} IS DISTINCT FROM typed END)")
_DIFFERENCE = _EACH.format("min(CASE WHEN {v} <> {rival} THEN text END)")
_MISFIT = _EACH.format("""min(CASE WHEN {x} IS NOT NULL AND {v} IS NULL
  THEN CASE WHEN lower(trim({x})) NOT IN ({marks}) THEN {x} END END)""")
# Each of these finds a cell that may not be the number or date that it is read as.
_EXPONENT = _EACH.format(r"min(odd) FILTER (regexp_full_match(odd, '\d\d+[eE]\d+'))")
_TWINS = r"""SELECT k, min(pair) AS found FROM (
  SELECT k, printf('''%s'' and ''%s''', min(text), max(text)) AS pair
  FROM (SELECT *, {v} AS v FROM cells) SEMI JOIN
    (SELECT k, {v} AS v FROM cells WHERE regexp_matches(odd, '\.\d*0$|[eE]')) USING (k, v)
  GROUP BY k, v HAVING min(trim(text)) FILTER (regexp_matches(text, '[.eE]'))
    <> max(trim(text)) FILTER (regexp_matches(text, '[.eE]'))
) GROUP BY k"""
_SHORT_YEAR = _EACH.format(r"""arg_max(
  printf('''%s'' is read as %s', trim(text), {v}::DATE::TEXT), {v}
) FILTER (NOT regexp_matches(text, '\d{{4}}'))""")


@dataclass
class TextColumn:
    """A column of `loaded`, and the spellings that may still read all of its cells."""

    name: str
    index: int
    examples: list[str]
    nested: bool = False
    fractional: bool = False  # some cells were stored as numbers, so their point is a decimal point
    candidates: list[Spelling] = field(default_factory=list)
    native_type: str | None = None
    stray: str | None = None
    is_plain: bool = False  # whether the cast to `native_type` reads it as its spelling does

    def guess(self, conventions: frozenset[str]) -> None:
        """The spellings that fit the most examples, by the user's conventions where they can."""
        cells = without_marks(self.examples)
        possible = [s for s in spellings_for(cells) if not self.fractional or s.convention != ","]
        # 01.02.2024 has the day first only where the user has not said otherwise.
        possible.sort(
            key=lambda s: not (s.noun == "numbers" or s.native or s.convention in conventions)
        )
        ruled_out = set() if self.fractional else {_OPPOSITES[each] for each in conventions}
        self._choose([s for s in possible if s.convention not in ruled_out], cells)
        # An option that settles one column must not turn a plainly different one into text.
        if ruled_out and not self.candidates:
            self._choose(possible, cells)

    def _choose(self, possible: list[Spelling], cells: list[str]) -> None:
        if self.nested or not possible:
            return
        distinct = Counter(cells)
        if cells and all(map(possible[0].fits, distinct)):  # plain whole numbers fit every way
            self.candidates = [s for s in possible if s.noun == "numbers"]
        elif whole := [s for s in possible if all(map(s.fits, distinct))]:
            self.candidates = whole
        else:
            fitting = [sum(n for text, n in distinct.items() if s.fits(text)) for s in possible]
            if (best := max(fitting)) < (1 - _FEW_STRAYS) * len(cells):
                return
            self.candidates = [s for s, n in zip(possible, fitting, strict=True) if n == best]
        self.native_type = self.candidates[0].type_name if self.candidates[0].native else None

    def cells(self, storage: Storage) -> Cells:
        return storage.cells(self.index, self.native_type)

    def value(self, spelling: Spelling, cells: Cells = STACKED) -> Sql:
        if not self.is_stored_as(spelling):
            return spelling.value(cells.text)
        if self.is_plain:
            return cells.typed
        template = "CASE WHEN {odd} IS NULL THEN {typed} ELSE {converted} END"
        return compose(template, **cells._asdict(), converted=spelling.value(cells.odd))

    def is_stored_as(self, spelling: Spelling) -> bool:
        return spelling.native and spelling.type_name == self.native_type

    def asked(self, template: str, **parts: Sql) -> Question:
        return Question(self.index, self.native_type, _statement(template, **parts))


_statement = cache(compose)  # thousands of columns share one


def clean_among(columns: list[TextColumn], storage: Storage) -> set[int]:
    """Those with no odd cell, which need no second look."""
    native = [column for column in columns if column.native_type]
    found = storage.answers([column.asked(_UNCLEAN) for column in native])
    for column, odd in zip(native, found, strict=True):
        column.is_plain = not odd
    return {column.index for column in native if column.is_plain}


def find_plain(columns: list[TextColumn], storage: Storage) -> None:
    """A cast is enough for most odd cells, such as 1.50 and NA, and costs less than a pattern."""
    native = [c for c in columns if c.candidates and c.is_stored_as(c.candidates[0])]
    asked = [c.asked(_UNLIKE, v=c.candidates[0].value(STACKED.odd)) for c in native]
    for column, unlike in zip(native, storage.answers(asked), strict=True):
        column.is_plain = not unlike


def settle(columns: list[TextColumn], storage: Storage) -> None:
    """Leave each column's first candidate one that reads every cell, or leave it none."""
    while columns := [column for column in columns if column.candidates]:
        found = storage.answers([_misfit(column, column.candidates[0]) for column in columns])
        for column, stray in zip(columns, found, strict=True):
            if stray is not None:
                column.candidates = [s for s in column.candidates[1:] if s.fits(stray)]
                column.stray = stray
        columns = [c for c, stray in zip(columns, found, strict=True) if stray is not None]


def settle_rivals(
    columns: list[TextColumn], delimiter: str, as_written: set[str], storage: Storage
) -> tuple[set[str], dict[str, str], set[str]]:
    """Read ambiguous columns as the others are written.

    Returns what those prove, the doubts, and the names of the columns that were ambiguous.
    """
    proved, rivals, ambiguous, doubts = set(), [], [], {}
    for column in columns:
        if column.candidates and (own := column.candidates[0].convention) and not column.fractional:
            opposite = [s for s in column.candidates if s.convention == _OPPOSITES[own]]
            rivals += [(column, opposite[-1])] if opposite else []  # the widest of its kind
            proved |= set() if opposite else {own}
    unrefuted = []
    for pair, misfit in zip(rivals, storage.answers([_misfit(*x) for x in rivals]), strict=True):
        if misfit is not None:
            proved.add(str(pair[0].candidates[0].convention))
        elif pair[0].name not in as_written:
            unrefuted.append(pair)
    asked = [
        c.asked(_DIFFERENCE, v=c.value(c.candidates[0]), rival=c.value(s)) for c, s in unrefuted
    ]
    for (column, rival), example in zip(unrefuted, storage.answers(asked), strict=True):
        if example is not None:
            ambiguous.append((column, (column.candidates[0], rival), example.strip()))
    for column, readings, example in ambiguous:
        start = f"In '{column.name}', '{example}' could have"
        if len(agreeing := [s for s in readings if s.convention in proved]) == 1:
            column.candidates = agreeing
        elif readings[0].noun == "dates":
            advice = "Add --date-order dmy or --date-order mdy."
            doubts[column.name] = f"{start} the day or the month first. {advice}"
        # A point is a decimal point, unless semicolons suggest a country of decimal commas.
        elif delimiter == "," or (delimiter != ";" and "," not in example):
            column.candidates = [spelling for spelling in readings if spelling.convention == "."]
        else:
            advice = "Name the decimal mark: --decimal . or --decimal ,"
            doubts[column.name] = f"{start} a decimal mark or a thousands mark. {advice}"
    return proved, doubts, {column.name for column, _, _ in ambiguous}


def stray_notes(columns: list[TextColumn], rows: int, storage: Storage) -> Iterator[Note]:
    """Note text that is mostly numbers or dates, by rows from all over the table."""
    if not (texts := [c for c in columns if not (c.candidates or c.nested)]):
        return
    spread = Rows(Sql("loaded"), (compose("rowid % {step} = 0", step=rows // HEAD_ROWS or 1),))
    outputs = {f"s{column.index}": column.cells(storage).text for column in texts}
    sample = storage.local.answer(spread.select(outputs), "Checking types")
    for column, cells in zip(texts, sample.values(), strict=True):
        again = TextColumn(column.name, column.index, [cell or "" for cell in cells.tolist()])
        again.guess(frozenset())
        if again.candidates and without_marks(again.examples):
            most, seen = again.candidates[0], [column.stray or "", *column.examples]
            misfits = filterfalse(most.fits, without_marks(seen + again.examples))
            if stray := next(misfits, column.stray):  # 2024-02-30 fits, and fails only its cast
                note = f"'{column.name}' is mostly {most.noun}, but '{stray:.40}' makes it text."
                advice = _AS_NUMBER if re.fullmatch(r"\s*0\d+\s*", stray) else _AS_MISSING
                yield Note(f"{note} {advice}", NoteKind.READING, column.name)


def code_notes(columns: list[TextColumn], strings: set[str], storage: Storage) -> Iterator[Note]:
    """Note what may be codes. A few stored `strings` stay text if numbers would merge two."""
    asked = []
    for c in filter(lambda column: column.candidates, columns):
        read_as = c.candidates[0]
        is_wanted = "%y" in read_as.conversion or c.name in strings
        cells = (is_wanted and without_marks(c.examples)) or [""]
        if "%y" in read_as.conversion and not all(re.search(r"\d{4}", x) for x in cells):
            note = "{0}. If the century is wrong, save the years with four digits."
            asked.append((c, c.asked(_SHORT_YEAR, v=c.value(read_as)), note))
        elif c.native_type and read_as.type_name == "DOUBLE":
            note = _APART if c.name in strings and len({*cells}) <= _FEW_CODES else _MERGED
            asked.append((c, c.asked(_EXPONENT), "'{0}' is read as a number."))
            number = STACKED.typed if c.is_stored_as(read_as) else c.value(read_as)
            asked.append((c, c.asked(_TWINS, v=number), note))
    found = storage.answers([question for _, question, _ in asked])
    for (column, _, note), cell in zip(asked, found, strict=True):
        if cell and note is _APART:
            column.candidates = []
        if cell:
            advice = _AS_CODE if column.candidates else _AS_NUMBER
            text = f"In '{column.name}', {note.format(cell)} {advice}"
            yield Note(text, NoteKind.READING, column.name)


def _misfit(column: TextColumn, spelling: Spelling) -> Question:
    x = STACKED.odd if column.is_stored_as(spelling) else STACKED.text
    return column.asked(_MISFIT, x=x, v=spelling.value(x), marks=_MARKS)
