"""Today's target, with its classes named as a baseline or a history names them."""

from dataclasses import dataclass, replace

import numpy as np

from sqlimp.counting.classes import count_classes
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.target import Target
from sqlimp.quality.amounts import summed_as_before
from sqlimp.quality.privacy import label_of, rounded
from sqlimp.quality.schema import KnownColumn, Schema
from sqlimp.stats.bins import Bins


@dataclass(frozen=True)
class Labels:
    target: Target
    classes: list[str]  # the schema's, then any that are new
    places: list[int]  # for each of the target's classes, its column in a summary's counts


def find_labels(dataset: Dataset, column: Feature, schema: Schema) -> Labels:
    target = _as_before(dataset, column, schema.target, schema.classes)
    if schema.salt and target.bins and not schema.target:
        target = _in_rounded_classes(target, target.bins)
    names = target.class_names
    if not target.bins:
        names = [label_of(name, schema.salt) for name in names]
    classes = [*dict.fromkeys([*schema.classes, *names])]
    place = {name: k for k, name in enumerate(classes, 1)}
    return Labels(target, classes, [place[name] for name in names])


def _in_rounded_classes(target: Target, bins: Bins) -> Target:
    cuts = np.array(bins.cuts, np.float64)
    bins = Bins(bins.type, tuple(np.unique(rounded(cuts, cuts[-1] - cuts[0])).tolist()))
    numbers, key = tuple(range(bins.count)), target.column.by_bin(bins)
    return replace(target, key=key, bins=bins, classes=numbers, class_names=bins.names())


def _as_before(
    dataset: Dataset, column: Feature, was: KnownColumn | None, classes: list[str]
) -> Target:
    if was is None:
        return count_classes(dataset, column)
    if was.class_cuts and not column.categorical:
        bins = Bins(column.sql.type, tuple(was.class_cuts))
        numbers = tuple(range(bins.count))
        # Its rows are not counted, so some may lack a label.
        target = Target(column, column.by_bin(bins), bins, numbers, classes, unlabelled=1)
    else:  # values that were the classes while they were few stay so
        target = count_classes(dataset, replace(column, categorical=True))
    return summed_as_before(target, column, was)
