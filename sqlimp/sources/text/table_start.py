"""Which row of a file is the header, below any comments, titles and preamble."""

import re
import statistics
from collections.abc import Sequence

from sqlimp.sources.text.rows import Row, shares_a_value, width, words_above_figures
from sqlimp.sources.text.spellings import is_figure

MOST_TITLE_ROWS = 30
# Unlike #1, #ff0000 or a column that is called #.
COMMENT = re.compile(r"#+\s+\S|##")


def table_start(rows: Sequence[Row]) -> int:
    """The first row that is neither empty, a comment nor a title."""
    filled = [position for position, row in enumerate(rows) if width(row)]
    if not filled:
        return 0
    filled = filled[_comments([rows[at] for at in filled]) :]
    usual_width = statistics.median_high(width(rows[at]) for at in filled[len(filled) // 2 :])
    if usual_width > 1:
        for at in filled[:-1][:MOST_TITLE_ROWS]:
            if not any(is_title(rows[at], rows[at + 1], usual_width) for is_title in _TITLE_RULES):
                return at
    return filled[0]


def past_a_preamble(rows: Sequence[Row], start: int) -> int:
    """A later row is the header if it is the first to be as wide as the table, and holds names."""
    widths = [
        0 if row and at > start and COMMENT.match(row[0]) else width(row)
        for at, row in enumerate(rows[start:], start)
    ]
    at = start + widths.index(max(widths)) if widths else start
    if at == start:
        return start
    below = [row for row in rows[at + 1 :] if width(row)]
    return at if are_all_names(rows[at]) and words_above_figures(rows[at], below) else start


def are_all_names(row: Row) -> bool:
    names = [cell.strip() for cell in row[: width(row)]]
    return all(names) and len({*names}) == len(names) and not any(map(is_figure, names))


def _comments(rows: Sequence[Row]) -> int:
    """How many of the first rows are comments. A header may start with # too, as NumPy's does."""
    for count, row in enumerate(rows[:-1]):
        if not row[0].startswith("#"):
            return count
        below = rows[count + 1]
        is_lone = width(row) == 1 < width(rows[-1]) or "".join(row).strip() == "#"
        is_shaped_as_data = len(row) == len(below) or width(row) == width(below)
        is_above_data = not COMMENT.match(below[0]) and _is_data(below, rows[count + 2 :])
        if not is_lone and (not COMMENT.match(row[0]) or (is_shaped_as_data and is_above_data)):
            return count
    return len(rows) - 1


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Names are no figures, and do not come again in their columns."""
    if any(map(is_figure, row)):
        return True
    return not words_above_figures(row, below) and shares_a_value(row, below)


def _is_lone_cell(row: Row, below: Row, usual_width: int) -> bool:
    """Of two columns, the first may have no name."""
    is_lone = sum(bool(cell.strip()) for cell in row) == 1
    return is_lone and (usual_width > 2 or bool(row[0].strip()))


def _is_narrow_above_a_gap(row: Row, below: Row, usual_width: int) -> bool:
    return width(row) < usual_width and not width(below)


def _is_half_as_wide(row: Row, below: Row, usual_width: int) -> bool:
    return 2 * width(row) <= usual_width


# A row at the top of a file is a title, and not the header, if any of these holds.
_TITLE_RULES = (_is_lone_cell, _is_narrow_above_a_gap, _is_half_as_wide)
