"""Lays out a ranking's groups: a table of their scores, and what holds within them."""

from collections.abc import Sequence

from sqlimp.common.text import percent, plural, sparkline, visible
from sqlimp.findings.by_group import GROUPS_SHOWN, ByGroup, ColumnByGroup
from sqlimp.findings.pattern import needs_column, short
from sqlimp.findings.sentences import as_sentence, line
from sqlimp.output.document import (
    LEAST_SCALE_OF_SHARES,
    Bar,
    Block,
    Cell,
    Definitions,
    Findings,
    Grid,
    Heading,
    Paragraph,
)
from sqlimp.ranking.series import writer

_COLUMNS_SHOWN = 5


def group_blocks(
    found: ByGroup, measure: str, on_page: bool, under_table: Sequence[Block] = ()
) -> list[Block]:
    title = f"{_title(measure)}, by {visible(found.group_by)}"
    are_many = len(found.names) > GROUPS_SHOWN
    blocks: list[Block] = [
        Heading(f"{title}: {plural(len(found.names), 'group')}"),
        (_extremes if are_many else _side_by_side)(found, measure, on_page),
        *under_table,
    ]
    by = short(found.group_by)
    names = [f"{by} {n}" if needs_column(n) else short(n) for n in found.shown_names(on_page)]
    for column in _worth_telling(found):
        name = visible(column.score.name)
        sure = [group for group in found.largest if column.groups[group].is_real]
        entries = [(names[k], line(column.portrait(k).pattern)) for k in sure]
        if on_page:
            text = as_sentence(found.text(column, on_page))
            blocks += [Heading(f"{name}, by {visible(found.group_by)}"), Paragraph(text)]
        elif not column.contrast.is_reversed:
            blocks.append(Findings([f"{name}: {found.text(column, on_page)}"]))
        elif entries:  # what holds in them all is among the findings
            blocks.append(Findings([f"{name}, in each group where it tells more than chance:"]))
        blocks.append(Definitions(entries))
    return [*blocks, *(_group_by_group(found, measure) if are_many and on_page else [])]


def _worth_telling(found: ByGroup) -> list[ColumnByGroup]:
    """Those that tell most, over all rows or within the groups."""
    columns = [each for each in found.columns if each.is_real or each.tells_within]
    columns.sort(key=lambda each: -max(each.score.explained, each.explained))
    return columns[:_COLUMNS_SHOWN]


def _side_by_side(found: ByGroup, measure: str, on_page: bool) -> Grid:
    write, sizes = writer(measure), [target.row_count for target in found.targets]
    rows: list[list[Cell]] = [
        [*_start(column), *map(write, _figures(column, measure))] for column in found.columns
    ]
    rows.append(["(rows)", *(f"{size:,}" for size in (sum(sizes), *sizes))])
    header = ["column", _within(measure), *found.shown_names(on_page)]
    return Grid(header, "<".ljust(len(header), ">"), rows)


def _extremes(found: ByGroup, measure: str, on_page: bool) -> Grid:
    """A page has room to draw each group under its name, so it needs no sparkline."""
    write, names = writer(measure), found.shown_names(on_page)
    rows: list[list[Cell]] = []
    for column in found.columns:
        figures = _figures(column, measure)
        ends = [f"{write(v)} ({names[figures.index(v)]})" for v in (min(figures), max(figures))]
        rows.append([*_start(column), *ends, *([] if on_page else [sparkline(figures)])])
    chart = [] if on_page else [f"{names[0]} to {names[-1]}"]
    header = ["column", _within(measure), "lowest", "highest", *chart]
    return Grid(header, "<>".ljust(len(header), "<"), rows)


def _group_by_group(found: ByGroup, measure: str) -> list[Block]:
    """A row for each group, with a bar for each of the leading columns. All are on one scale."""
    columns = _worth_telling(found) or found.columns[:_COLUMNS_SHOWN]
    write, figures = writer(measure), [_figures(column, measure) for column in columns]
    longest = max(*map(max, figures), LEAST_SCALE_OF_SHARES)
    rows: list[list[Cell]] = []
    for group, name in enumerate(found.shown_names(on_page=True)):
        rows.append([name, f"{found.targets[group].row_count:,}"])
        for own in figures:
            rows[-1] += [write(own[group]), Bar(max(own[group], 0) / longest)]
    titles = (title for column in columns for title in (visible(column.score.name), ""))
    header = [visible(found.group_by), "rows", *titles]
    bars = frozenset(range(3, len(header), 2))
    grid = Grid(header, "<>" + "><" * len(columns), rows, tied=bars)
    title = f"{_title(measure)} in each {visible(found.group_by)}, for the leading columns"
    return [Heading(title), grid]


def _figures(column: ColumnByGroup, measure: str) -> list[float]:
    return [getattr(group.score, measure) or 0.0 for group in column.groups]


def _start(column: ColumnByGroup) -> list[str]:
    return [visible(column.score.name), percent(column.explained)]


def _title(measure: str) -> str:
    return measure.replace("_", " ").capitalize()


def _within(measure: str) -> str:
    return "within groups" if measure == "explained" else "explained within"
