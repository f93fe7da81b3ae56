"""Counts a source's rows and columns by period."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np

from sqlimp.checks.means import moments_of, summed_as_before
from sqlimp.checks.record import disguised
from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import WHOLE_NUMBERS
from sqlimp.counting.classes import count_classes
from sqlimp.counting.columns import folding_limit
from sqlimp.counting.core import count, count_parts
from sqlimp.counting.histograms import distributions
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Extent, Feature, Key
from sqlimp.dataset.target import Target
from sqlimp.monitoring.history import History
from sqlimp.monitoring.periods import Every
from sqlimp.monitoring.sketch import Sketch, repeated_share, sketched
from sqlimp.sql.text import Sql
from sqlimp.sql.values import ColumnSql
from sqlimp.stats.bins import Bins
from sqlimp.stats.sample import as_sample
from sqlimp.stats.tally import Tally

# A first run goes back at most so many periods from the latest.
MOST_PERIODS = 2000
_MOST_CLASSES = 100
_SILENCE = 28


def rows_by_period(
    dataset: Dataset, time: ColumnSql, every: Every
) -> tuple[dict[int, int], list[int], int]:
    """Each period's rows, each one's latest time, and the rows that have no time."""
    if dataset.rows.sampled:
        rows = replace(dataset.rows, weight=None, sampled=False)
        dataset = replace(dataset, rows=rows, weighted_rows=dataset.stored_rows)
    [(_, tally)] = count(dataset, [Key("", every.sql(time), "whole", Extent(time.raw, "whole"))])
    numbers = [] if tally.buckets is None else tally.buckets.tolist()
    counts = dict(zip(numbers, map(round, tally.sizes.tolist()), strict=True))
    return counts, tally.highs.tolist(), round(tally.missing.sum())


def span_of(numbers: set[int], every: Every, is_first_run: bool) -> range:
    """From the first period to the last. A first run starts after the last long silence."""
    last = max(numbers, default=-1)
    recent = sorted(number for number in numbers if number > last - MOST_PERIODS)
    silences = [
        after for before, after in pairwise(recent) if after - before > _SILENCE * every.stride
    ]
    return range(max([*recent[:1], *silences * is_first_run], default=0), last + 1)


def labelled_by(dataset: Dataset, column: Feature, history: History) -> tuple[Target, list[int]]:
    """The target, and the place in a sketch of each class and of the unlabelled rows.

    Classes that are new are added to the history's.
    """
    schema = history.schema
    was, salt = (schema.target, schema.salt) if schema else (None, None)
    if was and was.edges and not column.categorical:
        bins = Bins(column.sql.type, tuple(was.edges))
        classes = tuple(range(bins.count))
        # Its rows are not counted, so some may lack a label.
        target = Target(column, column.by_bin(bins), bins, classes, history.classes, unlabelled=1)
    else:  # values that were the classes while they were few stay so
        target = count_classes(dataset, replace(column, categorical=True) if was else column)
    target = summed_as_before(target, column, was) if was else target
    names = [name if target.bins else disguised(name, salt) for name in target.class_names]
    history.classes += [name for name in names if name not in history.classes]
    if len(history.classes) > _MOST_CLASSES:
        raise SqlimpError(
            f"monitor takes a target of at most {_MOST_CLASSES} classes. Group them first."
        )
    return target, [*(history.classes.index(name) + 1 for name in names), 0]


def sketches_by_period(
    dataset: Dataset, target: Target | None, places: list[int], part: Sql | None, salt: str | None
) -> dict[int, dict[str, Sketch]]:
    found: dict[int, dict[str, Sketch]] = defaultdict(dict)
    if target:
        class_number = target.class_number(unlabelled=len(target.classes))
        target = replace(target, classes=(*target.classes, "")).read_as(class_number)
    fold_below, maybe_keys = folding_limit(dataset), []
    for feature, parts in distributions(dataset, dataset.features, target, part, fold_below):
        for number, tally in parts.items():
            sketch = sketched(tally, feature, salt)
            if target and feature.name == target.name:
                amount = moments_of(target, as_sample(tally).counts, sketch.known)
                sketch = replace(sketch, amount=amount)
            found[number][feature.name] = replace(sketch, tally=_reclassed(sketch.tally, places))
        if feature.sql.type in WHOLE_NUMBERS and not all(t.exact for t in parts.values()):
            maybe_keys.append(feature)
    # A grid hides repeats, so its whole numbers are counted once more, by value.
    keys = [feature.by_value(fold_below) for feature in maybe_keys]
    for position, parts in count_parts(dataset, keys, None, part):
        name = maybe_keys[position].name
        for number, tally in parts.items():
            found[number][name] = replace(found[number][name], repeats=repeated_share(tally))
    return found


def _reclassed(tally: Tally, places: list[int]) -> Tally:
    table = np.zeros((len(tally.values) + 1, max(places) + 1))
    table[:, places] = tally.table()
    folded = replace(tally.folded, label=np.take(places, tally.folded.label))
    return replace(Tally.of_table(table, tally.values), highs=tally.highs, folded=folded)
