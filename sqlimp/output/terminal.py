"""Documents as plain aligned text."""

from collections.abc import Iterable, Iterator

from rich.cells import cell_len, chop_cells, set_cell_size

from sqlimp.common.text import printable
from sqlimp.output.document import (
    Block,
    Branch,
    Definitions,
    Drawing,
    Findings,
    Grid,
    Heading,
    Outline,
)

WIDTH = 80
_GAP = "  "
_NARROWEST_TEXT = 14
_WIDEST_CELL = 24
_WIDEST_NAME = 48


def render(blocks: list[Block], width: int = WIDTH, styled: bool = False) -> str:
    def bold(line: str) -> str:
        return f"\x1b[1m{line}\x1b[0m" if styled else line

    parts: list[list[str]] = []
    for block in blocks:
        if isinstance(block, Grid):
            parts += [[bold(header), *rows] for header, *rows in _panels(block, width)]
        elif isinstance(block, Definitions):
            parts.append([*_definitions(block, width)])
        elif isinstance(block, Findings):
            parts.append([line for text in block.lines for line in _hanging(text, width)])
        elif isinstance(block, Outline):
            parts.append([*_outline(block.root, "", "", width)])
        elif not isinstance(block, Drawing):
            lines = wrap(block.text, width)
            parts.append([*map(bold, lines)] if isinstance(block, Heading) else lines)
    return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"


def wrap(text: str, width: int) -> list[str]:
    """Lines by the cells that they take up, so that Chinese text fits too."""
    lines = [""]
    for word in printable(text).split(" "):
        for piece in chop_cells(word, width) or [""]:
            if lines[-1] and cell_len(lines[-1]) + 1 + cell_len(piece) > width:
                lines.append("")
            lines[-1] += f" {piece}" if lines[-1] else piece
    return [line.replace("\xa0", " ") for line in lines]


def _hanging(text: str, width: int) -> list[str]:
    if len(whole := wrap(text, width)) == 1:
        return whole
    first, *rest = wrap(text, width - len(_GAP))
    return [first, *(_GAP + line for line in rest)]


def _outline(branch: Branch, start: str, indent: str, width: int) -> Iterator[str]:
    """A long line goes on below itself, its figures in one piece."""
    text = branch.text + ("" if branch.outcome is None else f" →\xa0{branch.outcome}")
    if not (start and branch.children):
        text += " \xa0(" + branch.detail.replace(" ", "\xa0") + ")"
    first, *rest = wrap(text, max(width - len(indent) - 1, 2 * _WIDEST_CELL))
    yield start + first
    yield from (indent + ("│ " if branch.children else " ") + line.lstrip() for line in rest)
    for child in branch.children:
        joint, below = ("└ ", "  ") if child is branch.children[-1] else ("├ ", "│ ")
        yield from _outline(child, indent + joint, indent + below, width)


def _definitions(block: Definitions, width: int) -> Iterator[str]:
    margin = max((cell_len(term) for term, _ in block.entries), default=0) + len(_GAP)
    for term, text in block.entries:
        for line in text.split("\n"):
            for piece in wrap(line, width - margin):
                yield set_cell_size(term, margin) + piece
                term = ""


def _panels(grid: Grid, width: int) -> Iterator[list[str]]:
    """The grid's lines. Columns that do not fit go to another panel, beside the names again."""
    rows = [[printable(str(cell)) for cell in row] for row in grid.lines()]
    longest = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    widths = [longest[0], *(min(each, grid.widest_cell) for each in longest[1:])]
    room = max(
        width - _telling_width([row[0] for row in rows], grid.name_width),
        _NARROWEST_TEXT + len(_GAP),
    )
    spare = room - _with_gaps(each for each in widths[1:] if each)
    if spare < 0 and grid.align[-1] == "<" and widths[-1] + spare >= _NARROWEST_TEXT:
        widths[-1] += spare  # shortening the last text saves a panel
    for panel in _columns_by_panel(grid, widths, room):
        widths[0] = min(longest[0], width - _with_gaps(widths[c] for c in panel))
        yield [_line(row, [0, *panel], widths, grid.align) for row in rows]


def _telling_width(names: list[str], least: int) -> int:
    """How far the names may be shortened, so that no two look alike."""
    longest, different = max(map(cell_len, names)), {*names}
    for width in range(min(least, longest), min(longest, _WIDEST_NAME)):
        if len({_fitted(name, width, "<") for name in different}) == len(different):
            return width
    return min(longest, max(least, _WIDEST_NAME))


def _columns_by_panel(grid: Grid, widths: list[int], room: int) -> list[list[int]]:
    """Without the first, which has the names, and without those that are empty."""
    panels: list[list[int]] = [[]]
    for run in grid.runs():
        filled = [column for column in run if widths[column]]
        if filled and panels[-1] and _with_gaps(widths[c] for c in panels[-1] + filled) > room:
            panels.append([])
        panels[-1] += filled
    return panels


def _with_gaps(widths: Iterable[int]) -> int:
    return sum(each + len(_GAP) for each in widths)


def _line(row: list[str], columns: list[int], widths: list[int], align: str) -> str:
    return _GAP.join(_fitted(row[c], widths[c], align[c]) for c in columns).rstrip()


def _fitted(text: str, width: int, align: str) -> str:
    if (length := cell_len(text)) > width:
        # Long names often differ only at the end.
        tail = set_cell_size(text[::-1], width // 2).rstrip()[::-1]
        text = set_cell_size(text, width - 1 - cell_len(tail)).rstrip() + "…" + tail
        length = cell_len(text)
    padding = " " * (width - length)
    return padding + text if align == ">" else text + padding
