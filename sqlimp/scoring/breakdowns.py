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
from sqlimp.stats.arrays import Floats, Indices
from sqlimp.stats.cells import Cells
from sqlimp.stats.cuts import quantile_cuts
from sqlimp.stats.direction import fewest_rows, wide_enough
from sqlimp.stats.sample import as_sample
from sqlimp.stats.tally import Tally

_MOST_DRAWN = 15
_QUANTILES = 5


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


def count_table(
    column: Counted, tally: Tally, top: int, drop_missing: bool, also: int | None = None
) -> list[Line]:
    """The `top` largest values have a line each, as has the one at the position `also`."""
    listed = _listed(column, tally, top, also)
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


def _listed(column: Counted, tally: Tally, top: int, also: int | None) -> Indices:
    listed = np.argsort(-tally.sizes, kind="stable")[:top]
    if also is not None and also < len(tally.values) and also not in listed:
        listed = np.append(listed, also)
    return listed if column.feature.categorical else np.sort(listed)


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


def has_order(column: Counted) -> bool:
    """Whether it is drawn as ranges. Folded values have lost their place in the order."""
    if column.bins:
        return True
    tally = column.tally
    is_unordered = column.feature.categorical or column.is_private or len(tally.folded.n)
    return not is_unordered and len(tally.values) > 0


def in_bars(column: Counted) -> Tally:
    """The tally that a ranking draws, and that its sentences are read from.

    A number that has no cuts is shown in quantiles, and a thin bin joins its neighbour.
    """
    tally = column.tally
    if not has_order(column):
        return tally
    if len(tally.values) == 1 and column.quantiles:
        tally = column.quantiles.merged(quantile_cuts([column.quantiles], _QUANTILES)[0])
    sure_rows, bins = as_sample(tally).sure_rows(), len(tally.values)
    starts = wide_enough(sure_rows[:bins], fewest_rows(sure_rows.sum()))
    if starts and len(starts) + 1 < bins:
        tally = tally.merged(starts)
    return _joined(tally, _MOST_DRAWN)


def _joined(tally: Tally, most: int) -> Tally:
    step = math.ceil(len(tally.values) / most)
    return tally.merged([*range(step, len(tally.values), step)]) if step > 1 else tally


def page_table(
    column: Counted,
    tally: Tally,
    top: int,
    drop_missing: bool,
    join: bool = True,
    also: int | None = None,
) -> list[Line]:
    """With plain names for bins, and no private values. Past `top`, neighbours can `join`."""
    if column.is_private and not column.bins:
        return [*map(_masked, count_table(column, tally, 0, drop_missing))]
    if not (column.bins or (join and has_order(column))):
        lines = count_table(column, tally, top, drop_missing, also)
        return [*map(_masked, lines)] if column.personal else lines
    tally = _joined(tally, top)
    lines = count_table(replace(column, bins=None), tally, top, drop_missing)
    count = len(tally.values)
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
    return [breakdown(each, in_bars(each), target) for each in columns]


def breakdown(
    column: Counted,
    bars: Tally,
    target: Target,
    drop_missing: bool = False,
    also: int | None = None,
) -> Shares | Means:
    """The category at the position `also` is drawn, however small it is."""
    # With no known rows, dropping the others would leave nothing to draw.
    drops = drop_missing and bars.value_count() > 0
    lines = page_table(column, bars, _MOST_DRAWN, drops, also=also)
    return drawing(column, lines, target, target.followed)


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
