"""How well each column's weights order some rows."""

from dataclasses import dataclass

import numpy as np

from sqlimp.counting.core import count
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Key
from sqlimp.dataset.target import Target
from sqlimp.models.accuracy import auc, by_position
from sqlimp.scorecards.model import Scorecard
from sqlimp.stats.arrays import Floats


@dataclass(frozen=True)
class Fit:
    row_count: int
    auc: dict[str, float | None]  # by column, and None if the rows have only one class

    @classmethod
    def of(cls, model: Scorecard, tables: list[Floats]) -> "Fit":
        """Each column has a table with a row for each bin, and the positive class last."""
        areas = {
            column.name: auc(column.weights, table) if table.any(axis=0).all() else None
            for column, table in zip(model.columns, tables, strict=True)
        }
        return cls(round(tables[0].sum()), areas)


def fit_on(held: Dataset, model: Scorecard, target: Target, classes: list[int]) -> Fit:
    """`classes` has the other class, then the positive one."""
    outputs = model.outputs({feature.name: feature.sql for feature in held.features})
    keys = [
        Key(column.name, output.position, "whole", most_values=len(output.values))
        for column, output in zip(model.columns, outputs, strict=True)
    ]
    tables = [np.zeros(0)] * len(keys)
    for k, tally in count(held, keys, target):
        tables[k] = by_position(tally, len(outputs[k].values))[:, classes]
    return Fit.of(model, tables)
