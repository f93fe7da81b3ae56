"""Lays out a ranking's groups: a table of their scores, and what holds within them."""

from sqlimp.common.text import percent, plural, sparkline, visible
from sqlimp.findings.by_group import GROUPS_SHOWN, ByGroup, ColumnByGroup
from sqlimp.findings.pattern import short
from sqlimp.findings.sentences import line
from sqlimp.output.document import Block, Cell, Definitions, Findings, Grid, Heading
from sqlimp.ranking.series import writer

_COLUMNS_SHOWN = 5


def group_blocks(found: ByGroup, measure: str, on_page: bool) -> list[Block]:
    title = f"{measure.replace('_', ' ').capitalize()}, by {visible(found.group_by)}"
    blocks: list[Block] = [
        Heading(f"{title}: {plural(len(found.names), 'group')}"),
        _table(found, measure, on_page),
    ]
    names = found.shown_names(on_page)
    for column in _worth_telling(found):
        name = visible(column.score.name)
        sure = [group for group in found.largest if column.groups[group].is_real]
        entries = [(short(names[k]), line(column.portrait(k).pattern)) for k in sure]
        if not column.contrast.is_reversed:
            blocks.append(Findings([f"{name}: {found.text(column, on_page)}"]))
        elif entries:  # what holds in them all is among the findings
            blocks.append(Findings([f"{name}, in each group where it tells more than chance:"]))
        blocks.append(Definitions(entries))
    return blocks


def _worth_telling(found: ByGroup) -> list[ColumnByGroup]:
    """Those that tell most, over all rows or within the groups."""
    columns = [each for each in found.columns if each.is_real or each.tells_within]
    columns.sort(key=lambda each: -max(each.score.explained, each.explained))
    return columns[:_COLUMNS_SHOWN]


def _table(found: ByGroup, measure: str, on_page: bool) -> Grid:
    write, names = writer(measure), found.shown_names(on_page)
    few = len(names) <= GROUPS_SHOWN
    rows: list[list[Cell]] = []
    for column in found.columns:
        values = [getattr(group.score, measure) or 0.0 for group in column.groups]
        ends = [f"{write(v)} {names[values.index(v)]}" for v in (min(values), max(values))]
        cells = [*map(write, values)] if few else [*ends, sparkline(values)]
        rows.append([visible(column.score.name), percent(column.explained), *cells])
    within = "within groups" if measure == "explained" else "explained within"
    header = ["column", within, *(names if few else ["lowest", "highest", "first to last"])]
    if few:
        sizes = [target.row_count for target in found.targets]
        rows.append(["(rows)", *(f"{size:,}" for size in (sum(sizes), *sizes))])
    return Grid(header, "<>".ljust(len(header), ">" if few else "<"), rows)
