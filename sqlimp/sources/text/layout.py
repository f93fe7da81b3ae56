"""One file's table, and what its columns are called."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from sqlimp.common.errors import NoRows, SqlimpError, some
from sqlimp.common.notes import Note
from sqlimp.common.settings import TextSettings
from sqlimp.common.text import plural
from sqlimp.sources.text.rows import Row, padded, width
from sqlimp.sources.text.table_start import MOST_TITLE_ROWS, past_a_preamble, table_start
from sqlimp.sql.text import Sql

HEAD_ROWS = 300


@dataclass
class RawTable:
    """One file as a relation of text columns `c0`, `c1`..., in which empty cells are NULL."""

    file_name: str
    names: list[str]
    head: list[Row]
    relation: Sql
    header: Row = ()  # as written, where there is one
    above: int = 0  # the rows before its data
    head_at: list[int] = field(default_factory=list)  # how many rows stand above each of `head`
    delimiter: str = ","
    # Where quotes were taken to enclose cells unasked: whether it is a table with them as text too.
    reads_unquoted: Callable[[], bool] | None = None
    # For a format that can have a footer: how many lines so many of its last rows take.
    lines_of_last: Callable[[int], int] | None = None
    stored: range = range(0)  # the rowids that it was given
    rows: range = range(0)  # those without its footnotes
    # Where no cell is quoted, a relation of whole lines, as `c0`.
    lines: Sql | None = None
    nested: frozenset[str] = frozenset()
    # Columns with fractions stored as numbers, whose point is no matter of convention.
    fractional: frozenset[str] = frozenset()
    strings: frozenset[str] = frozenset()  # columns stored as text, where numbers could have been
    short: list[int] = field(default_factory=list)  # the lines with too few cells
    notes: list[Note] = field(default_factory=list)
    doubts: dict[str, str] = field(default_factory=dict)  # why a column cannot be used
    settled: dict[str, str] = field(default_factory=dict)  # options that a later run must repeat
    # Gives a relation that DuckDB can read where it refuses the first, or says what is broken.
    repaired: Callable[[], Sql] | None = None

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def places_of(self, names: Iterable[str]) -> list[int]:
        """A column that this file lacks is placed past its last."""
        return [self.positions.get(name, len(self.names)) for name in names]

    def unsure_of_last(self, rows: int, found: str) -> SqlimpError:
        return unsure_of_footer(found, self.lines_of_last(rows) if self.lines_of_last else rows)

    def first_cells(self, name: str) -> list[str]:
        at = self.positions.get(name)
        return [] if at is None else [row[at] for row in self.head if at < len(row)]


def unsure_of_footer(found: str, lines: int) -> SqlimpError:
    advice = f"Add --skip-footer {lines} to end the table above, or --skip-footer 0 to read it all."
    return SqlimpError(f"{found} {advice}")


def laid_out(file_name: str, rows: Sequence[Row], settings: TextSettings) -> RawTable:
    """The names and first rows of the table. Its reader adds the relation."""
    start = _header_start(file_name, rows, settings)
    above = start + settings.header_rows
    head_at = [at for at in range(above, len(rows)) if width(rows[at])]
    header, head = _joined(rows[start:above]), [rows[at] for at in head_at]
    notes = []
    if _has_row_names(header, head):
        header = ["", *header]
        text = f"'{file_name}' has one name too few, so its rows start with row names, as in R."
        notes.append(Note(text))
    written = _written_names(header, head)
    names = distinct_names(written)
    if settings.skip_rows is None:
        notes += _notes_on_titles(file_name, rows[:start])
    if header:
        notes += _notes_on_renaming(written, names)
    header = header[: len(names)]
    return RawTable(file_name, names, head, Sql(""), header, above, head_at, notes=notes)


def _header_start(file_name: str, rows: Sequence[Row], settings: TextSettings) -> int:
    start = table_start(rows) if settings.skip_rows is None else settings.skip_rows
    if settings.skip_rows is None and settings.header_rows == 1:
        start = _past_a_short_preamble(file_name, rows, start)
    while start < len(rows) and not width(rows[start]):
        start += 1
    if start < len(rows):
        return start
    if (rows and start) or settings.skip_footer:
        raise NoRows(f"'{file_name}' has no rows past --skip-rows or --skip-footer.")
    raise NoRows(f"'{file_name}' has no rows.")


def _past_a_short_preamble(file_name: str, rows: Sequence[Row], start: int) -> int:
    """One that outweighs the table may be a table itself."""
    at = past_a_preamble(rows, start)
    above, below = (sum(width(row) > 0 for row in run) for run in (rows[start:at], rows[at:]))
    if above > min(below, MOST_TITLE_ROWS):
        raise SqlimpError(
            f"A wider table starts in row {at + 1} of '{file_name}'."
            f" To read it, add --skip-rows {at}."
        )
    return at


def _has_row_names(header: Row, head: list[Row]) -> bool:
    """R fills every cell, and its row names are distinct words, or numbers from 1."""
    if not header or {*map(len, head), *map(width, head)} != {len(header) + 1}:
        return False
    labels = [row[0] for row in head]
    return len(set(labels)) == len(labels) > 1 and (labels[0] == "1" or not labels[0].isdigit())


def _written_names(header: Row, head: list[Row]) -> list[str]:
    """Trailing delimiters add no column, but a column may have data and no name."""
    count = max(width(header), *(min(width(row), len(header) or len(row)) for row in head), 1)
    return padded([name.strip() for name in header], count)


def _notes_on_titles(file_name: str, skipped: Sequence[Row]) -> list[Note]:
    if not (titles := [" ".join(row).strip() for row in skipped if width(row)]):
        return []
    first = f"{titles[0]:.40}"
    text = (
        f"Skipped {plural(len(titles), 'title row')} at the top of '{file_name}', from"
        f" '{first}'. If that is wrong, set --skip-rows."
    )
    return [Note(text, quotes=[first])]


def _notes_on_renaming(written: list[str], names: list[str]) -> list[Note]:
    if not (renamed := [new for old, new in zip(written, names, strict=True) if old != new]):
        return []
    advice = " If the names go on below, set --header-rows." if len(renamed) > 1 else ""
    return [Note(f"Columns with an empty or repeated name are called: {some(renamed)}.{advice}")]


def _joined(rows: Sequence[Row]) -> Row:
    """The top row names a column. Where it spans several, the rows below tell them apart."""
    if len(rows) < 2:
        return rows[0] if rows else ()
    *upper, last = ([*map(str.strip, row), *[""] * max(map(len, rows))] for row in rows)
    spread = (accumulate(row, lambda left, x: x or left, initial="") for row in upper)
    stacks = [*zip(*spread, ["", *last], strict=False)][1 : max(map(width, rows)) + 1]
    tops = Counter(stack[0] for stack in stacks)
    return [s[0] if s[0] and tops[s[0]] == 1 else " ".join(filter(None, s)) for s in stacks]


def distinct_names(written: Row) -> list[str]:
    names: list[str] = []
    taken, seen = set(written), Counter[str]()
    for position, name in enumerate(written, 1):
        seen[name] += 1
        if not name or seen[name] > 1:
            name = f"{name}_{seen[name]}" if name else f"column{position}"
            while name in taken:
                name += "_"
            taken.add(name)
        names.append(name)
    return names


def stored_names(names: list[str]) -> list[str]:
    """DuckDB takes `a` and `A` for one name."""
    folded = distinct_names([name.lower() for name in names])
    return [name if name.lower() == x else x for name, x in zip(names, folded, strict=True)]
