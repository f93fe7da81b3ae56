"""A row of cells as a file has it, before anything is known of its columns."""

from collections.abc import Sequence

from sqlimp.sources.text.spellings import is_figure, without_marks

Row = Sequence[str]

_COLUMNS_COMPARED = 100


def width(row: Row) -> int:
    """Without the empty cells at its end."""
    filled = len(row)
    while filled and not row[filled - 1].strip():
        filled -= 1
    return filled


def padded(row: list[str], count: int) -> list[str]:
    """Cut or filled out to so many cells."""
    return (row + [""] * (count - len(row)))[:count]


def cells_at(position: int, rows: Sequence[Row]) -> list[str]:
    """Those that hold a value."""
    return without_marks([row[position].strip() for row in rows if position < len(row)])


def shares_a_value(row: Row, others: Sequence[Row]) -> bool:
    return any({*cells_at(k, [row])} & {*cells_at(k, others)} for k in range(len(row)))


def words_above_figures(row: Row, below: Sequence[Row]) -> list[str]:
    """Of a row with no figure, the cells whose columns go on with only numbers or dates."""
    words = []
    for position in range(min(len(row), _COLUMNS_COMPARED)):
        cells = cells_at(position, below)
        if cells and all(map(is_figure, cells)):
            words += cells_at(position, [row])
    return words
