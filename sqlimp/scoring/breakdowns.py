"""A column's values or bins, each with its rows by class."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sqlimp.common.personal import masked
from sqlimp.common.text import amount, plural, visible
from sqlimp.counting.columns import Counted
from sqlimp.dataset.target import Target
from sqlimp.output.document import Means, MeansRow, Shares, SharesRow
from sqlimp.scoring.columns import Scored
from sqlimp.scoring.layout import row_name
from sqlimp.scoring.runs import run_name
from sqlimp.sql.labels import value_label
from sqlimp.stats.arrays import Floats
from sqlimp.stats.cells import Cells
from sqlimp.stats.tally import Tally

_MOST_DRAWN = 15


@dataclass(frozen=True)
class Line:
    """Of the count table. `name` is None for the missing rows."""

    name: str | None
    cells: Cells
    is_rest: bool = False
    sums: Floats | None = None  # of an amount

    @property
    def rows(self) -> float:
        return float(self.cells.n @ self.cells.repeats)


def count_table(column: Counted, tally: Tally, top: int, drop_missing: bool) -> list[Line]:
    listed = np.argsort(-tally.sizes, kind="stable")[:top]
    if not column.feature.categorical:
        listed.sort()
    bins = column.bins.names() if column.bins else []
    amounts, special = tally.amounts, _special_lines(column, tally)
    lines = [
        Line(
            bins[p] if bins else value_label(tally.values.item(p), column.feature.sql.type),
            Cells.of_one_value(tally.class_counts(p)),
            sums=amounts.named[p] if amounts else None,
        )
        for p in listed.tolist()
    ]
    is_listed = np.isin(tally.index, listed)
    is_rest = np.concatenate([~is_listed, np.ones(len(tally.folded.n), np.bool_)])
    if is_rest.any():
        others = tally.value_count() - len(listed) - len(special)
        noun = "bin" if bins else "value"
        name = plural(others, f"other {noun}" if lines else noun)
        sums = np.delete(amounts.named, listed, 0).sum(0) + amounts.folded[:2] if amounts else None
        cells = Cells.joined([tally.cells_in_order(), tally.folded])
        lines.append(Line(name, cells.where(is_rest), True, sums))
    lines += special
    if tally.missing.any() and not drop_missing:
        lines.append(
            Line(None, Cells.of_one_value(tally.missing), sums=amounts.missing if amounts else None)
        )
    return lines


def _special_lines(column: Counted, tally: Tally) -> list[Line]:
    if not (special := tally.special):
        return []
    return [
        Line(
            value_label(column.feature.special[number], column.feature.sql.type),
            Cells.of_one_value(special.class_counts(k)),
            sums=special.amounts.named[k] if special.amounts else None,
        )
        for k, number in enumerate(special.values.tolist())
    ]


def page_table(
    column: Counted, tally: Tally, top: int, drop_missing: bool, join: bool = True
) -> list[Line]:
    """With plain names for bins, and no private values. Past `top`, neighbours can `join`."""
    if column.is_private and not column.bins:
        return [*map(_masked, count_table(column, tally, 0, drop_missing))]
    is_ordered = not column.feature.categorical and not len(tally.folded.n)
    if not (column.bins or (join and is_ordered and len(tally.values))):
        lines = count_table(column, tally, top, drop_missing)
        return [*map(_masked, lines)] if column.personal else lines
    step = math.ceil(len(tally.values) / top)
    tally = tally.merged([*range(step, len(tally.values), step)])
    lines, count = count_table(column, tally, top, drop_missing), len(tally.values)
    for k in range(count):
        name = run_name(tally, range(k, k + 1), column.feature.sql.type)
        lines[k] = replace(
            lines[k], name=f"range {k + 1} of {count}" if column.is_private else name
        )
    return [*map(_masked, lines)] if column.personal else lines


def _masked(line: Line) -> Line:
    return replace(line, name=line.name and masked(line.name))


def breakdowns(scored: list[Scored], target: Target) -> Callable[[], list[Shares | Means]]:
    """Each column's class shares or means, worked out only if they are drawn."""
    return partial(_breakdowns, [s.counted.without_histogram() for s in scored], target)


def _breakdowns(columns: list[Counted], target: Target) -> list[Shares | Means]:
    return [
        drawing(each, page_table(each, each.tally, _MOST_DRAWN, False), target, target.followed)
        for each in columns
    ]


def drawing(
    column: Counted, lines: list[Line], target: Target, followed: int | None
) -> Shares | Means:
    """Categories go from the highest mean, or rate of the class `followed`, to the lowest."""
    classes = sorted(range(len(target.classes)), key=lambda k: k != followed)

    def counts(line: Line) -> list[float]:
        return [*line.cells.class_counts(len(classes))[classes].tolist()]

    def place(line: Line) -> float:
        if line.name is None or line.is_rest:
            return math.inf
        return -(counts(line)[0] if line.sums is None else line.sums[0]) / line.rows

    if column.feature.categorical and (target.amount or followed is not None):
        lines = sorted(lines, key=place)
    titles = visible(column.feature.name), visible(target.name)
    names = [row_name(line.name, line.is_rest) for line in lines]
    if not target.amount:
        class_names = [visible(target.class_names[k]) for k in classes]
        return Shares(*titles, class_names, [*map(SharesRow, names, map(counts, lines))])
    sizes, sums = [line.rows for line in lines], np.array([line.sums for line in lines])
    mean, deviation = target.amount.mean, target.amount.deviation
    rows = [*map(MeansRow, names, sizes, map(mean, sizes, sums), map(deviation, sizes, sums))]
    whole = sum(sizes), sums.sum(axis=0)
    return Means(*titles, mean(*whole), rows, partial(amount, spread=deviation(*whole)))
