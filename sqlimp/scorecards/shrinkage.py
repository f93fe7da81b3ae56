"""Draws the rates of a column's bins towards the overall rate, as far as chance explains them.

The true rates are taken to follow a beta distribution around the overall one. So each bin gets
some added rows at the overall rate, and the counts themselves say how many are likely.

A table has a row for each bin or category, and a column for each of the two classes.
"""

import math
from dataclasses import dataclass

import numpy as np

from sqlimp.counting.columns import Counted
from sqlimp.stats.arrays import Floats
from sqlimp.stats.sample import as_sample

# So many numbers of added rows are weighed, from one to as many as the table has.
_STEPS = 24
_log_gamma = np.vectorize(math.lgamma, otypes=[np.float64])


@dataclass(frozen=True)
class Shrinker:
    totals: Floats  # each class's rows
    worth: Floats  # what a row of each class is worth as evidence

    @classmethod
    def of(cls, column: Counted, classes: list[int]) -> "Shrinker":
        sample = as_sample(column.tally, column.effect.at_worst).evened
        totals, evidence = (t.cells().class_counts(2)[classes] for t in (column.tally, sample))
        return cls(totals, evidence / totals)

    def counts(self, table: Floats, inflation: float = 1) -> Floats:
        """What new rows would give. A search for bins has multiplied chance by `inflation`."""
        worth = self.worth / inflation
        seen, whole = table * worth, self.totals * worth
        rows, shares = seen.sum(axis=1, keepdims=True), whole / whole.sum()
        added = np.geomspace(1, max(whole.sum(), 1), _STEPS)
        trust = rows / (rows + added) @ _chances(seen, added[:, None] * shares)
        expected: Floats = rows * shares
        return np.asarray((expected + trust[:, None] * (seen - expected)) / worth)


def _chances(seen: Floats, priors: Floats) -> Floats:
    """How likely each prior is, given the counts. A prior is the added rows of each class."""
    kinds, repeats = np.unique(seen, axis=0, return_counts=True)
    logs = repeats @ (_log_beta(kinds[:, None] + priors) - _log_beta(priors))
    chances: Floats = np.exp(logs - logs.max())
    return chances / float(chances.sum())


def _log_beta(pairs: Floats) -> Floats:
    return np.asarray(_log_gamma(pairs).sum(axis=-1) - _log_gamma(pairs.sum(axis=-1)))


def in_order_of(rates: Floats, weights: Floats) -> Floats:
    """A thin bin is drawn in no further than a milder one, so the weights keep the rates' shape."""
    ordered, rising = weights.copy(), np.argsort(rates, kind="stable")
    above, below = rising[weights[rising] > 0], rising[weights[rising] < 0][::-1]
    ordered[above] = np.maximum.accumulate(weights[above])
    ordered[below] = np.minimum.accumulate(weights[below])
    return ordered
