"""Settles each column's type from all of its cells.

The first rows only suggest a type, and SQL then proves it on every cell. A cell that DuckDB would
write back unchanged after a cast needs no further proof, so patterns are tried only on the others,
which are called odd.
"""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache

from sqlimp.common.schema import Replacements
from sqlimp.common.special import MISSING_MARKS
from sqlimp.engines.duck import DUCKDB
from sqlimp.sources.text.cells import STACKED, Cells, Stored
from sqlimp.sources.text.spellings import (
    OPPOSITES,
    Spelling,
    spellings_for,
    without_marks,
)
from sqlimp.sources.text.storage import LongColumn, Question, Storage
from sqlimp.sql.text import Sql, compose, join

# A question that is one aggregate over each column's cells.
PER_COLUMN = "SELECT k, {} AS found FROM cells GROUP BY k"

_FEW_STRAYS = 0.25
# Converting one column in each of a command's scans costs as much as copying so many columns.
_COPIES_FOR_A_CONVERSION = 15
_MARKS = join(map(DUCKDB.literal, MISSING_MARKS))
_UNCLEAN = "SELECT k, count(*) AS found FROM cells WHERE odd IS NOT NULL GROUP BY k"
_UNLIKE = PER_COLUMN.format(
    "bool_or(CASE WHEN odd IS NOT NULL THEN {v} IS DISTINCT FROM typed END)"
)
_MISFIT = PER_COLUMN.format("""min(CASE WHEN {x} IS NOT NULL AND {v} IS NULL
  THEN CASE WHEN lower(trim({x})) NOT IN ({marks}) THEN {x} END END)""")


@dataclass
class TextColumn:
    """A column of `loaded`, and the spellings that may still read all of its cells."""

    name: str
    index: int
    examples: list[str]
    nested: bool = False
    fractional: bool = False  # some cells were stored as numbers, so their point is a decimal point
    candidates: list[Spelling] = field(default_factory=list)
    stored: Stored | None = None  # without it, only the text is stored
    stray: str | None = None
    is_plain: bool = False  # whether the cast to `native_type` reads it as its spelling does
    # Of numbers with a few words: those words, and how the numbers are made plain.
    words: tuple[str, ...] = ()
    numerals: Replacements | None = None

    @property
    def native_type(self) -> str | None:
        """The type that its cells are cast to, as the first rows suggest."""
        return self.stored.type_name if self.stored and not self.stored.spelling else None

    @property
    def convention(self) -> str | None:
        """What its spelling assumes about cells that could be read another way."""
        return self.candidates[0].convention if self.candidates and not self.fractional else None

    def guess(self, conventions: frozenset[str]) -> None:
        """The spellings that fit the most examples, by the user's conventions where they can."""
        if self.nested:
            return
        cells = without_marks(self.examples)
        possible = self._worth_trying(cells, conventions)
        ruled_out = set() if self.fractional else {OPPOSITES[each] for each in conventions}
        self.candidates = _best_fits([s for s in possible if s.convention not in ruled_out], cells)
        # An option that settles one column must not turn a plainly different one into text.
        if ruled_out and not self.candidates:
            self.candidates = _best_fits(possible, cells)
        if self.candidates and self.candidates[0].native:
            self.stored = Stored(self.candidates[0].type_name)

    def _worth_trying(self, cells: list[str], conventions: frozenset[str]) -> list[Spelling]:
        def comes_first(spelling: Spelling) -> bool:
            """01.02.2024 has the day first only where the user has not said otherwise."""
            is_asked_for = spelling.convention in conventions
            return spelling.noun == "numbers" or spelling.native or is_asked_for

        possible = [s for s in spellings_for(cells) if not self.fractional or s.convention != ","]
        return sorted(possible, key=comes_first, reverse=True)

    def expect_many_rows(self) -> None:
        """Store it in the way that takes longer to plan, and less time for each cell."""
        if self.native_type == "DOUBLE":
            self.stored = Stored("DOUBLE", through_json=True)
        elif self.candidates and not self.stored:
            self.stored = Stored.converted(self.candidates[0])

    def cells(self, storage: Storage) -> Cells:
        return storage.cells(self.index, self.stored)

    def value(self, spelling: Spelling, cells: Cells = STACKED) -> Sql:
        if self.stored and self.stored.spelling == spelling:
            return cells.typed
        if not self.is_stored_as(spelling):
            return spelling.value(cells.text)
        if self.is_plain:
            return cells.typed
        template = "CASE WHEN {odd} IS NULL THEN {typed} ELSE {converted} END"
        return compose(template, **cells._asdict(), converted=spelling.value(cells.odd))

    def is_stored_as(self, spelling: Spelling) -> bool:
        return spelling.native and spelling.type_name == self.native_type

    def asked(self, template: str, **parts: Sql) -> Question:
        return Question(self.index, self.stored, _statement(template, **parts))

    def misfit_of(self, spelling: Spelling) -> Question:
        """Finds a cell that is neither in this spelling nor a mark for a missing value."""
        x, v = STACKED.text, self.value(spelling)
        if self.is_stored_as(spelling):
            x, v = STACKED.odd, spelling.value(STACKED.odd)
        marks = join([_MARKS, *(DUCKDB.literal(word.lower()) for word in self.words)])
        return self.asked(_MISFIT, x=x, v=v, marks=marks)


_statement = cache(compose)  # thousands of columns share one


def _best_fits(possible: list[Spelling], cells: list[str]) -> list[Spelling]:
    """The spellings that fit the most cells, unless many are left over."""
    if not possible:
        return []
    distinct = Counter(cells)
    if cells and all(map(possible[0].fits, distinct)):  # plain whole numbers fit every way
        return [each for each in possible if each.noun == "numbers"]
    if fit_all := [each for each in possible if all(map(each.fits, distinct))]:
        return fit_all
    fitting = [_cells_in(each, distinct) for each in possible]
    if (best := max(fitting)) < (1 - _FEW_STRAYS) * len(cells):
        return []
    return [each for each, count in zip(possible, fitting, strict=True) if count == best]


def _cells_in(spelling: Spelling, cells: Counter[str]) -> int:
    return sum(count for text, count in cells.items() if spelling.fits(text))


def unclean_among(columns: list[TextColumn], storage: Storage) -> list[TextColumn]:
    """Those that need a second look. The others have no odd cell, and are marked as plain."""
    native = [column for column in columns if column.native_type]
    found = storage.answers([column.asked(_UNCLEAN) for column in native])
    for column, odd in zip(native, found, strict=True):
        column.is_plain = not odd
    return [column for column in columns if not column.is_plain]


def find_plain(columns: list[TextColumn], storage: Storage) -> None:
    """A cast is enough for most odd cells, such as 1.50 and NA, and costs less than a pattern."""
    native = [c for c in columns if c.candidates and c.is_stored_as(c.candidates[0])]
    asked = [c.asked(_UNLIKE, v=c.candidates[0].value(STACKED.odd)) for c in native]
    for column, unlike in zip(native, storage.answers(asked), strict=True):
        column.is_plain = not unlike


def store_converted(columns: list[TextColumn], storage: Storage) -> None:
    """Write the table again where its first rows misled, so that no later scan has to convert.

    `columns` are all that are stored.
    """
    forms = {}
    for column in columns:
        if not column.candidates or column.is_stored_as(column.candidates[0]):
            continue
        stored = Stored.converted(column.candidates[0])
        if stored and stored != column.stored:
            forms[column.index] = stored
    if len(forms) * _COPIES_FOR_A_CONVERSION < len(columns):
        return
    changed = {k: LongColumn(columns[k].cells(storage).text, stored) for k, stored in forms.items()}
    for k, stored in forms.items():
        columns[k].stored = stored
    storage.store_again([column.stored for column in columns], changed)


def settle(columns: list[TextColumn], storage: Storage) -> None:
    """Leave each column's first candidate one that reads every cell, or leave it none."""
    while columns := [column for column in columns if column.candidates]:
        found = storage.answers([column.misfit_of(column.candidates[0]) for column in columns])
        for column, stray in zip(columns, found, strict=True):
            if stray is not None:
                column.candidates = [s for s in column.candidates[1:] if s.fits(stray)]
                column.stray = stray
        columns = [c for c, stray in zip(columns, found, strict=True) if stray is not None]
