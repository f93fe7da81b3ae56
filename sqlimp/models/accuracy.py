"""How well a model's leaves or bins part the classes, in any rows."""

import numpy as np

from sqlimp.counting.core import count
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Key
from sqlimp.dataset.target import Target
from sqlimp.sql.text import Sql
from sqlimp.stats.arrays import Floats, total_by
from sqlimp.stats.tally import Tally


def tally_by(dataset: Dataset, position: Sql, positions: int, target: Target) -> Tally:
    """`position` is the number of a row's leaf or bin, as in an `Output`."""
    key = Key(dataset.features[0].name, position, "whole", most_values=positions)
    [(_, tally)] = count(dataset, [key], target)
    return tally


def class_counts_by(dataset: Dataset, position: Sql, positions: int, target: Target) -> Floats:
    """A row of counts for each leaf or bin, even one that no row reaches."""
    return by_position(tally_by(dataset, position, positions, target), positions)


def by_position(tally: Tally, positions: int) -> Floats:
    table = np.zeros((positions, tally.classes))
    table[tally.values] = tally.table()[:-1]
    return table


def auc(scores: list[float], class_counts: Floats) -> float:
    """The chance that a row of the second class has the higher score. A tie counts half."""
    rank = np.unique(scores, return_inverse=True)[1]
    first, second = (total_by(rank, counts) for counts in class_counts.T)
    return float(second @ (first.cumsum() - first / 2) / first.sum() / second.sum())
