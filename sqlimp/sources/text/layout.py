"""Where a table starts in a file, and what its columns are called."""

import statistics
from collections import Counter
from collections.abc import Callable, Sequence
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
    # Gives a relation that DuckDB can read where it refuses the first, or says what is broken.
    repaired: Callable[[], Sql] | None = None

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}


def width(row: Row) -> int:
    """Without the empty cells at its end."""
    filled = len(row)
    while filled and not row[filled - 1].strip():
        filled -= 1
    return filled


def table_start(rows: Sequence[Row]) -> int:
    """The first row that is neither empty nor a title: much narrower than the rows below."""
    filled = [(position, row) for position, row in enumerate(rows) if width(row)]
    if not filled:
        return 0
    typical = statistics.median_high(width(row) for _, row in filled[len(filled) // 2 :])
    for position, row in filled[:-1][:_MOST_TITLE_ROWS]:
        cells = sum(bool(cell.strip()) for cell in row)
        lone = cells == 1 and (typical > 2 or bool(row[0].strip()))
        remark = row[0].startswith("# ") and width(row) != typical
        before_gap = width(row) < typical and not width(rows[position + 1])
        if typical == 1 or not (lone or remark or before_gap or 2 * width(row) <= typical):
            return position
    return filled[0][0]


def laid_out(file_name: str, rows: Sequence[Row], settings: TextSettings) -> RawTable:
    """The names and first rows of the table."""
    start = table_start(rows) if settings.skip_rows is None else settings.skip_rows
    while start < len(rows) and not width(rows[start]):
        start += 1
    if start >= len(rows):
        skipped = bool((rows and start) or settings.skip_footer)
        raise NoRows(f"'{file_name}' has no rows{' past --skip-rows or --skip-footer' * skipped}.")
    above, notes = start + settings.header_rows, []
    header, head = _joined(rows[start:above]), [row for row in rows[above:] if width(row)]
    # R fills every cell, and its row names are distinct words, or numbers from 1.
    full = {*map(len, head), *map(width, head)} == {len(header) + 1}
    labels = [row[0] for row in head] if header and full else []
    if len(set(labels)) == len(labels) > 1 and (labels[0] == "1" or not labels[0].isdigit()):
        header = ["", *header]
        notes.append(
            f"'{file_name}' has one name too few, so its rows start with row names, as in R."
        )
    # Trailing delimiters add no column, but a column may have data and no name.
    columns = max(width(header), *(min(width(row), len(header) or len(row)) for row in head), 1)
    written = [*(name.strip() for name in header), *[""] * columns][:columns]
    names = distinct_names(written)
    titles = [" ".join(row).strip() for row in rows[:start] if width(row)]
    if titles and settings.skip_rows is None:
        notes.append(
            f"Skipped {plural(len(titles), 'title row')} at the top of '{file_name}', from"
            f" '{titles[0]:.40}'. If that is wrong, set --skip-rows."
        )
    if renamed := [new for old, new in zip(written, names, strict=True) if header and old != new]:
        advice = " If the names go on below, set --header-rows." * (len(renamed) > 1)
        notes.append(f"Columns with an empty or repeated name are called: {some(renamed)}.{advice}")
    return RawTable(
        file_name, names, head, Sql(""), header[:columns], above, notes=[*map(Note, notes)]
    )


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
