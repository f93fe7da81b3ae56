"""Where a table starts in a file, and what its columns are called."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from sqlimp.common.errors import NoRows, some
from sqlimp.common.notes import Note
from sqlimp.common.settings import TextSettings
from sqlimp.common.text import plural
from sqlimp.sql.text import Sql

Row = Sequence[str]

HEAD_ROWS = 300
_MOST_TITLE_ROWS = 30


@dataclass
class RawTable:
    """One file as a relation of text columns `c0`, `c1`..., in which empty cells are NULL."""

    file_name: str
    names: list[str]
    head: list[Row]
    relation: Sql
    header: Row = ()  # as written, where there is one
    above: int = 0  # the rows before its data
    delimiter: str = ","
    may_stray: bool = False  # whether quotes were taken to enclose cells, unasked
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

    def first_cells(self, name: str) -> list[str]:
        at = self.positions.get(name)
        return [] if at is None else [row[at] for row in self.head if at < len(row)]


def width(row: Row) -> int:
    """Without the empty cells at its end."""
    filled = len(row)
    while filled and not row[filled - 1].strip():
        filled -= 1
    return filled


def padded(row: list[str], count: int) -> list[str]:
    """Cut or filled out to so many cells."""
    return (row + [""] * (count - len(row)))[:count]


def _is_lone_cell(row: Row, below: Row, usual_width: int) -> bool:
    """Of two columns, the first may have no name."""
    is_lone = sum(bool(cell.strip()) for cell in row) == 1
    return is_lone and (usual_width > 2 or bool(row[0].strip()))


def _is_remark(row: Row, below: Row, usual_width: int) -> bool:
    return row[0].startswith("# ") and width(row) != usual_width


def _is_narrow_above_a_gap(row: Row, below: Row, usual_width: int) -> bool:
    return width(row) < usual_width and not width(below)


def _is_half_as_wide(row: Row, below: Row, usual_width: int) -> bool:
    return 2 * width(row) <= usual_width


# A row at the top of a file is a title, and not the header, if any of these holds.
_TITLE_RULES = (_is_lone_cell, _is_remark, _is_narrow_above_a_gap, _is_half_as_wide)


def table_start(rows: Sequence[Row]) -> int:
    """The first row that is neither empty nor a title."""
    filled = [position for position, row in enumerate(rows) if width(row)]
    if not filled:
        return 0
    usual_width = statistics.median_high(width(rows[at]) for at in filled[len(filled) // 2 :])
    if usual_width > 1:
        for at in filled[:-1][:_MOST_TITLE_ROWS]:
            if not any(is_title(rows[at], rows[at + 1], usual_width) for is_title in _TITLE_RULES):
                return at
    return filled[0]


def laid_out(file_name: str, rows: Sequence[Row], settings: TextSettings) -> RawTable:
    """The names and first rows of the table. Its reader adds the relation."""
    start = _header_start(file_name, rows, settings)
    above = start + settings.header_rows
    header, head = _joined(rows[start:above]), [row for row in rows[above:] if width(row)]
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
    return RawTable(file_name, names, head, Sql(""), header[: len(names)], above, notes=notes)


def _header_start(file_name: str, rows: Sequence[Row], settings: TextSettings) -> int:
    start = table_start(rows) if settings.skip_rows is None else settings.skip_rows
    while start < len(rows) and not width(rows[start]):
        start += 1
    if start < len(rows):
        return start
    if (rows and start) or settings.skip_footer:
        raise NoRows(f"'{file_name}' has no rows past --skip-rows or --skip-footer.")
    raise NoRows(f"'{file_name}' has no rows.")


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
    text = (
        f"Skipped {plural(len(titles), 'title row')} at the top of '{file_name}', from"
        f" '{titles[0]:.40}'. If that is wrong, set --skip-rows."
    )
    return [Note(text)]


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
