"""Says in plain words which way each real column points."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sqlimp.common.personal import masked
from sqlimp.common.pieces import items_named
from sqlimp.common.schema import ColumnType, truth_of
from sqlimp.common.text import amount, rate, visible
from sqlimp.counting.columns import Counted
from sqlimp.dataset.target import Target
from sqlimp.scoring.runs import run_name
from sqlimp.sql.labels import value_label
from sqlimp.stats.cuts import quantile_cuts
from sqlimp.stats.direction import fewest_rows, point, wide_enough
from sqlimp.stats.sample import as_sample
from sqlimp.stats.significance import means_differ
from sqlimp.stats.tally import Tally

_LONGEST_NAME = 30


@dataclass(frozen=True)
class Direction:
    """The `rate` of the class `label` in one `group` of rows, beside its rate in all of them.

    For a rise or a fall, `group` is where it starts and `end_group` where it ends. The shape is
    "scattered", with no group, if no value has rows enough to trust, and "spread" if an amount's
    mean changes no more than by chance.
    """

    name: str
    shape: str
    text: str
    label: str | None = None
    overall_rate: float | None = None
    group: str | None = None  # None for the missing rows
    row_count: int | None = None
    rate: float | None = None
    end_group: str | None = None
    end_row_count: int | None = None
    end_rate: float | None = None
    # For an amount, these take the place of the rates.
    overall_mean: float | None = None
    mean: float | None = None
    end_mean: float | None = None


def direction(column: Counted, target: Target, with_missing: bool) -> Direction:
    name, binned = column.feature.name, _trusted(column)
    tally = binned.flattened()
    if column.is_finely_cut_time:
        return Direction(name, "scattered", "it tells through single periods of the past")
    if column.is_private:
        return Direction(name, "scattered", "its values look like personal data, and are not shown")
    table, sure_rows = tally.table(), as_sample(tally).sure_rows(with_missing)
    table[-1] *= with_missing
    sizes, overall = table.sum(axis=1), tally.cells(with_missing).class_counts(tally.classes)
    rows, followed, totals = overall.sum(), target.followed, tally.amount_totals(with_missing)
    usual, spread = target.moments(rows, totals)
    if tally.amounts and target.amount and totals is not None:
        unit = (spread or 1) / target.amount.unit
        table, overall, followed = tally.amounts.table()[:, :1] / unit, totals[:1] / unit, 0
        table[-1] *= with_missing
        share = (totals[2] / rows - (totals[0] / rows) ** 2) / unit**2
        if not means_differ(share, tally.value_count() + bool(sizes[-1]), sure_rows.sum()):
            return Direction(name, "spread", _on_spread(target), overall_mean=usual)
    if any(items_named([name])) and "true" in tally.values:  # the rows without it say little
        sure_rows = np.where(np.append(tally.values == "true", False), sure_rows, 0)
    found = point(table, sizes, sure_rows, overall / rows, _in_order(column, binned), followed)
    if found is None:
        return Direction(name, "scattered", "it tells through many values, each with few rows")

    def figure(at: range) -> float:
        if tally.amounts and target.amount:
            return target.amount.mean(sizes[at].sum(), tally.amounts.table()[at].sum(axis=0))
        return float(table[at, found.label].sum() / sizes[at].sum())

    groups = [(_name(column, binned, at), round(sizes[at].sum())) for at in found.groups]
    figures, places = [*map(figure, found.groups)], [at for at, _ in groups]
    facts: dict[str, Any] = {"name": name, "shape": found.shape}
    for prefix, (group, size), own in zip(("", "end_"), groups, figures, strict=False):
        key = "rate" if usual is None else "mean"
        facts |= {f"{prefix}group": group, f"{prefix}row_count": size, prefix + key: own}
    if usual is None:
        usual, label = float(overall[found.label] / rows), target.class_names[found.label]
        written, subject = [*map(rate, [*figures, usual])], _class_words(target, found.label)
        text = _sentence(name, found.shape, subject, f"{written[0]} {subject}", places, written)
        return Direction(text=text, label=label, overall_rate=usual, **facts)
    written = [amount(each, spread) for each in (*figures, usual)]
    subject = f"mean {_short(visible(target.name))}"
    text = _sentence(name, found.shape, subject, f"{subject} is {written[0]}", places, written)
    return Direction(text=text, overall_mean=usual, **facts)


def _in_order(column: Counted, tally: Tally) -> int:
    """How many of its values are a number's ranges."""
    return len(tally.values) if column.bins else 0


def _on_spread(target: Target) -> str:
    what = _short(visible(target.name))
    if target.wild:
        return f"a few wild values hide what it does to the mean {what}"
    return f"it changes how {what} is spread, but its mean no more than chance would"


def _name(column: Counted, tally: Tally, rows: range) -> str | None:
    """For these rows of the flattened tally's table. None stands for the missing values."""
    column_type, past = column.feature.sql.type, rows.start - len(tally.values)
    if past >= len(column.special):
        return None
    if past >= 0:
        name = value_label(column.special[past], column_type)
    else:
        name = run_name(tally, rows, column_type)
    return masked(name) if column.personal else name


def mean_range(column: Counted, target: Target, with_missing: bool) -> tuple[float, float] | None:
    """The lowest and the highest mean among the values or bins that have rows enough."""
    tally = _trusted(column).flattened()
    if not tally.amounts or not target.amount:
        return None
    sizes, sure_rows = tally.table().sum(axis=1), as_sample(tally).sure_rows(with_missing)
    [sure] = np.nonzero(sure_rows >= max(fewest_rows(sure_rows.sum()), 1))
    if len(sure) < 2:
        return None
    sums = tally.amounts.table()
    low, *_, high = sure[np.argsort(sums[sure, 0] / sizes[sure])]
    return target.amount.mean(sizes[low], sums[low]), target.amount.mean(sizes[high], sums[high])


def _sentence(
    name: str, shape: str, subject: str, first: str, places: list[str | None], figures: list[str]
) -> str:
    """`figures` has one for each place, then the overall one. `first` is the first in words."""
    ranges = [at if " " in str(at) else f"at {at}" for at in places]
    against = f"against {figures[-1]} overall"
    if shape == "group":
        at = "missing values" if places[0] is None else _short(visible(places[0]))
        # "30% Yes for Yes" would not say which is the column's.
        is_flag = truth_of(at) is not None or at.removeprefix("-").isdigit()
        subject = "it" if any(items_named([name])) else _short(visible(name))
        place = f"where {subject} is" if is_flag else "for"
        return f"{first} {place} {at}, {against}"
    if len(places) == 1:
        return f"{subject} {shape} at {figures[0]} ({ranges[0]}), {against}"
    return f"{subject} {shape} from {figures[0]} ({ranges[0]}) to {figures[1]} ({ranges[1]})"


def _trusted(column: Counted) -> Tally:
    """A number in its own bins or, where those are too few or too small, in quantiles."""
    if not column.bins or not column.quantiles:
        return column.tally
    for tally in (column.tally, column.quantiles.merged(quantile_cuts(column.quantiles, 5))):
        sure_rows = as_sample(tally).sure_rows()
        if starts := wide_enough(sure_rows[: len(tally.values)], fewest_rows(sure_rows.sum())):
            return tally.merged(starts)
    return column.tally.merged([])


def _class_words(target: Target, label: int) -> str:
    """A number by itself would not read as a class."""
    name = visible(target.class_names[label])
    if target.column.sql.type is ColumnType.BOOLEAN and truth_of(name):
        return _short(visible(target.name))
    if target.column.sql.wire_type == "text":
        return _short(name)
    return f"{_short(visible(target.name))} {'' if target.bins else '= '}{name}"


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"
