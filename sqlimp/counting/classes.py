"""The target's classes and, for a number, its centre."""

from dataclasses import replace

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.common.notes import Note
from sqlimp.common.schema import value_name
from sqlimp.common.text import percent, plural, rounded
from sqlimp.counting.core import count
from sqlimp.counting.histograms import distributions, first_key
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.target import Target, WildValues
from sqlimp.stats.amounts import Amount
from sqlimp.stats.arrays import Floats
from sqlimp.stats.bins import Bins
from sqlimp.stats.cuts import full_quantile_cuts
from sqlimp.stats.tally import Tally

MOST_CLASSES = 1000
MOST_NUMBERS_AS_CLASSES = 20
_QUANTILES = 10
_RARE_SHARE = 0.05
# Wild values are at most so many rows, or so small a share of a large table.
_FEW_ROWS, _FEW_SHARE, _FEWEST_TO_TELL = 5, 0.001, 100


def count_classes(
    dataset: Dataset, column: Feature, as_amount: bool = False, histogram: Tally | None = None
) -> Target:
    """A number is an amount if it has many values or fractions, or if that is asked for."""
    histogram = tally = histogram or histogram_of(dataset, column)
    bins, classes = None, tuple(tally.values.tolist())
    if not column.categorical and len(classes) > MOST_NUMBERS_AS_CLASSES:
        starts = full_quantile_cuts(tally, _QUANTILES)
        bins, tally = Bins.before(tally, starts, column.sql.type), tally.merged(starts)
        classes = tuple(range(bins.count))
    names = bins.names() if bins else [value_name(each, column.sql.type) for each in classes]
    # Sample weights average 1 among the labelled rows, and may be anything among the others.
    rows = dataset.stored_rows if dataset.rows.sampled else dataset.weighted_rows
    unlabelled = round(rows - tally.n.sum())
    target = Target(column, column.by_bin(bins), bins, classes, names, tally.sizes, unlabelled)
    if column.kind != "numeric" or not classes:
        return target
    return _with_amount(target, histogram, as_amount)


def histogram_of(dataset: Dataset, column: Feature) -> Tally:
    """The target's rows by value, from the survey's scan where that will do."""
    surveyed = dataset.surveyed.get((dataset.rows, column.sql.value))
    # Quantiles are cut on the grid, where there is one, so that every engine finds the same.
    by_value = column.categorical or not first_key(column).extent
    if surveyed and (by_value or len(surveyed.values) <= MOST_NUMBERS_AS_CLASSES):
        return surveyed
    if column.categorical:
        [(_, tally)] = count(dataset, [column.by_value()], limit=MOST_CLASSES + 2)
        return tally
    return next(distributions(dataset, [column], None)).parts[0]


def _with_amount(target: Target, histogram: Tally, is_asked_for: bool) -> Target:
    middles = _finite_middles(histogram, target.name)
    if not (is_asked_for or target.bins or (middles % 1).any()):
        return target
    amount = Amount.around(middles, histogram.sizes)
    wild = _wild_values((middles - amount.centre) / amount.unit, histogram)
    return replace(target, wild=wild).as_amount(amount)


def _finite_middles(tally: Tally, name: str) -> Floats:
    middles = tally.middles
    if rows := tally.sizes[~np.isfinite(middles)].sum():
        raise SqlimpError(
            f"The target '{name}' is infinite in {plural(rows, 'row')}, as after a division by"
            " zero, so it has no mean. Leave those rows out with --where."
        )
    return middles


def _wild_values(centred: Floats, tally: Tally) -> WildValues | None:
    """The fewest rows that carry most of the variance, if they are few."""
    sizes = tally.sizes
    distances = (centred - np.average(centred, weights=sizes)) ** 2
    order = np.argsort(-distances)
    squares, rows = (distances * sizes)[order].cumsum(), sizes[order].cumsum()
    last = int(np.searchsorted(squares, squares[-1] / 2, "right"))
    if rows[-1] < _FEWEST_TO_TELL or last == len(rows):
        return None
    if rows[last] > max(min(_FEW_ROWS, rows[-1] / _FEWEST_TO_TELL), _FEW_SHARE * rows[-1]):
        return None
    end = tally.highs if centred[order[0]] > 0 else tally.values
    return WildValues(float(rows[last]), float(squares[last] / squares[-1]), end.item(order[0]))


def require_amount(column: Feature) -> None:
    if column.kind != "numeric":
        advice = ", or name this one in --numeric" if column.categorical else ""
        raise SqlimpError(
            f"The target '{column.name}' is {column.kind}, so it has no mean or variance."
            f" Choose a number{advice}."
        )


def require_classes(found: Target) -> None:
    target, names = found.name, found.class_names
    if len(names) > MOST_CLASSES:
        raise SqlimpError(
            f"The target '{target}' has over {MOST_CLASSES:,} classes, which is the limit."
            " Choose another target, or group its values first."
        )
    if len(names) < 2:
        held = f"only one class ('{names[0]}')" if names else "no values"
        raise SqlimpError(
            f"The target '{target}' has {held}, so there is nothing to tell apart."
            " Choose another target or other rows."
        )


def quantile_note(target: Target) -> list[str]:
    if not target.bins:
        return []
    return [
        f"The target '{target.name}' has over {MOST_NUMBERS_AS_CLASSES} values, so it was cut into"
        f" {len(target.classes)} quantile classes. Name it in --categorical to keep each value."
    ]


def class_notes(target: Target, by_means: bool, with_scores: bool) -> list[str]:
    """Those that bear on a result: one with an amount's means, or with scores, or with neither."""
    notes = [] if by_means else quantile_note(target)
    if target.unlabelled:
        notes.append(f"Left out {plural(target.unlabelled, 'row')} with no '{target.name}'.")
    if (wild := target.wild) and (by_means or with_scores):
        text = (
            f"{percent(wild.share)} of the variance of '{target.name}' comes from"
            f" {plural(wild.rows, 'row')}, with values as far out as {rounded(wild.furthest)}."
            " Means and variance explained lean on them, and the other measures do not."
            " If they are faults, leave them out with --where."
        )
        notes.append(Note(text, quotes=[rounded(wild.furthest)]))
    rarest = int(np.argmin(target.class_counts))
    share = target.class_counts[rarest] / target.class_counts.sum()
    is_rare = share < min(_RARE_SHARE, 1 / len(target.classes) / 4)
    if is_rare and with_scores and not (by_means or target.bins):
        text = (
            f"The class '{target.class_names[rarest]}' is only {100 * share:.2g}% of the rows, so"
            " gains in bits look small. Go by the percentages."
        )
        notes.append(Note(text, quotes=[target.class_names[rarest]]))
    return notes
