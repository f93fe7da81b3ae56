"""The century of a year that is written with two digits.

Such a year lies between 1969 and 2068, unless that puts it far in the future. Then the other years
of its column decide: people born in 55, 62 and 85 were all born in one century.
"""

import datetime as dt
import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

from sqlimp.common.names import find_stored
from sqlimp.common.notes import Note, NoteKind
from sqlimp.sources.text.column_types import PER_COLUMN, TextColumn
from sqlimp.sources.text.spellings import without_marks
from sqlimp.sources.text.table import TextTable

_USUAL_LAST_YEAR = 2068
_NEAR_FUTURE = 15  # years, which covers most contracts and dates of expiry
_IS_SHORT = r"NOT regexp_matches({x}, '\d\d\d\d')"
_YEARS = PER_COLUMN.format(
    "string_agg(DISTINCT year({v})::VARCHAR) FILTER (" + _IS_SHORT.format(x="text") + ")"
)


@dataclass
class Centuries:
    last_years: dict[str, int] = field(default_factory=dict)  # where one was given or worked out
    notes: list[Note] = field(default_factory=list)
    doubts: dict[str, str] = field(default_factory=dict)

    @property
    def options(self) -> dict[str, list[str]]:
        """For a later run, whose few rows may not show as much."""
        named = [f"{name}={year}" for name, year in self.last_years.items()]
        return {"last_year": named} if named else {}


def settle_centuries(columns: list[TextColumn], table: TextTable) -> Centuries:
    dated = [*filter(_may_have_short_years, columns)]
    asked = [column.asked(_YEARS, v=column.value(column.candidates[0])) for column in dated]
    found = Centuries()
    for column, listed in zip(dated, table.storage.answers(asked), strict=True):
        if not listed:
            continue
        name, years = column.name, sorted(map(int, listed.split(",")))
        if given := _given(name, table):
            found.last_years[name] = given
        elif years[-1] <= dt.date.today().year + _NEAR_FUTURE:
            continue
        elif last_year := _last_year(years):
            found.last_years[name] = last_year
            found.notes.append(_note(name, years, last_year))
        else:
            found.doubts[name] = _doubt(name, years[-1])
            continue
        _end_at(found.last_years[name], column)
    return found


def _may_have_short_years(column: TextColumn) -> bool:
    if not (column.candidates and "%y" in column.candidates[0].conversion):
        return False
    return not all(re.search(r"\d{4}", cell) for cell in without_marks(column.examples) or [""])


def _given(name: str, table: TextTable) -> int | None:
    """By `--last-year` for this column, or for all, or else by a model's training file."""
    given = dict(table.settings.last_years)
    own = (year for named, year in given.items() if find_stored([named], [name]))
    return next(own, given.get("")) or table.settings.trained.last_years.get(name.casefold())


def _last_year(years: list[int]) -> int | None:
    """The middle of the one long gap, around the century, in which the column has no dates."""
    if years[0] >= 2000:  # no year is surely of the last century
        return None
    around = pairwise([*years, years[0] + 100])
    gaps = sorted((later - year, year) for year, later in around if later > 2000)
    (second, _), (longest, after) = gaps[-2:]
    return max(after + longest // 2, 1999) if longest >= 2 * second else None


def _end_at(last_year: int, column: TextColumn) -> None:
    spelling = column.candidates[0]
    date, is_short = f"({spelling.conversion})", _IS_SHORT.format(x="{x}")
    centuries = f"if({is_short}, floor(({last_year} - year({date})) / 100)::INT, 0)"
    column.candidates = [replace(spelling, conversion=f"{date} + to_years(100 * {centuries})")]


def _note(name: str, years: list[int], last_year: int) -> Note:
    read = sorted(year - 100 if year > last_year else year for year in years)
    first, last = str(read[0]), str(read[-1])
    text = (
        f"In '{name}', years of two digits are read as {first} to {last}."
        " If that is wrong, set --last-year."
    )
    return Note(text, NoteKind.READING, name, quotes=[first, last])


def _doubt(name: str, year: int) -> str:
    return (
        f"In '{name}', the year {year % 100:02} could be {year - 100} or {year}. Name the latest"
        f" year that it can hold: --last-year {dt.date.today().year} for dates in the past, or"
        f" --last-year {_USUAL_LAST_YEAR}."
    )
