"""How well a tree predicts some rows, from their counts in each leaf."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sqlimp.common.text import amount, decimal, percent, visible
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.target import Target
from sqlimp.models.accuracy import auc, class_counts_by, tally_by
from sqlimp.sql.text import Sql
from sqlimp.stats.arrays import Floats
from sqlimp.trees import means, wording
from sqlimp.trees.model import TreeModel
from sqlimp.trees.nodes import Node
from sqlimp.trees.routes import Router


@dataclass(frozen=True)
class Accuracy:
    row_count: int
    accuracy: float
    majority_accuracy: float  # of always guessing the class that was largest in training
    recall: dict[str, float | None]
    auc: float | None  # for two classes

    @classmethod
    def of(cls, root: Node, by_leaf: Floats, classes: list[str]) -> "Accuracy":
        totals, right = by_leaf.sum(axis=0).tolist(), [0.0] * len(classes)
        for leaf, counts in zip(root.leaves(), by_leaf.tolist(), strict=True):
            right[leaf.majority] += counts[leaf.majority]
        rows = sum(totals)
        recall = {c: r / n if n else None for c, r, n in zip(classes, right, totals, strict=True)}
        area = None
        if len(totals) == 2 and all(totals):
            area = auc([leaf.counts[1] / leaf.rows for leaf in root.leaves()], by_leaf)
        return cls(round(rows), sum(right) / rows, totals[root.majority] / rows, recall, area)

    @property
    def _terms(self) -> list[str]:
        """Those of its `_lines` that a page defines."""
        return ["accuracy", "recall", "AUC"] if len(self.recall) == 2 else ["accuracy", "recall"]

    def _lines(self, model: TreeModel) -> dict[str, str]:
        largest = wording.class_name(model, model.root.majority)
        return {
            "accuracy": percent(self.accuracy),
            f"always guessing {largest}": percent(self.majority_accuracy),
            **{
                f"recall of {visible(name)}": "" if recall is None else percent(recall)
                for name, recall in self.recall.items()
            },
            **({"AUC": decimal(self.auc)} if len(self.recall) == 2 else {}),
        }


@dataclass(frozen=True)
class Errors:
    row_count: int
    rmse: float
    mean_rmse: float  # of always guessing the mean in training
    r_squared: float | None  # None where the rows do not vary

    @classmethod
    def of(cls, root: Node, by_leaf: Floats, unit: float) -> "Errors":
        filled = by_leaf[:, 0] > 0
        rows, total, squares = by_leaf[filled].T
        within = np.maximum(squares - total**2 / rows, 0).sum()
        predicted = np.array([leaf.mean for leaf in root.leaves()])[filled]
        found = predicted + unit * total / rows

        def error_of(guess: float) -> float:
            between = rows @ ((found - guess) / unit) ** 2
            return unit * math.sqrt((within + between) / rows.sum())

        rmse = unit * math.sqrt(squares.sum() / rows.sum())
        spread = error_of(found[0] + np.average(found - found[0], weights=rows))
        # Rows that do not vary still show the rounding of their errors' squares.
        r_squared = 1 - (rmse / spread) ** 2 if spread > 1e-7 * rmse else None
        return cls(round(rows.sum()), rmse, error_of(root.mean), r_squared)

    @property
    def _terms(self) -> list[str]:
        return ["RMSE", "R²"]

    def _lines(self, model: TreeModel) -> dict[str, str]:
        return {
            "RMSE": amount(self.rmse, self.rmse),
            "RMSE of guessing the mean": amount(self.mean_rmse, self.mean_rmse),
            "R²": decimal(self.r_squared),
        }


def fit_of(root: Node, target: Target, held: Dataset | None = None) -> Accuracy | Errors:
    """On the rows that were `held` out, or else on those of training."""
    unit = means.unit_of(target)
    if held:
        table = by_leaf(held, root, target)
    elif target.amount:
        table = np.array([[n.rows, 0, n.rows * (n.spread / unit) ** 2] for n in root.leaves()])
    else:
        table = np.array([leaf.counts for leaf in root.leaves()], np.float64)
    if target.amount:
        return Errors.of(root, table, unit)
    return Accuracy.of(root, table, target.class_names)


def by_leaf(dataset: Dataset, root: Node, target: Target) -> Floats:
    """A row for each leaf: its class counts, or an amount's totals around the leaf's mean."""
    leaves = root.leaves()
    router = Router(root, {feature.name: feature.sql for feature in dataset.features})
    position = router.position_among(leaves)
    if not target.amount:
        return class_counts_by(dataset, position, len(leaves), target)
    errors = means.centred(target.column.sql.value, router, leaves, target)
    one_class = replace(target, amount_sql=errors, classes=(0,)).read_as(Sql("0"))
    tally = tally_by(dataset, position, len(leaves), one_class)
    return means.totals_of(tally, tally.values, len(leaves))
