"""The bins of highest information value, for two classes.

Counts have the classes on their last axis: the other class first, then the positive one.
"""

import numpy as np

from sqlimp.stats.arrays import Floats, Indices
from sqlimp.stats.cuts import best_cuts, quantile_cuts
from sqlimp.stats.impurity import TINY, gini
from sqlimp.stats.tally import Tally

# The search takes time in the square of the places that it may cut at.
_MOST_PLACES = 100
_ROUNDING = 1e-12

# The ways in which the rate may run from bin to bin: up is 1, and down is -1.
RISING = ((1,),)
MONOTONE = ((1,), (-1,))
ONE_TURN = ((1, -1), (-1, 1))
Shapes = tuple[tuple[int, ...], ...]


def weights_of_evidence(counts: Floats, totals: Floats) -> Floats:
    """The log of a bin's share of the positive rows over its share of the others."""
    shares = _shares(counts, totals)
    weights = np.log(shares[..., 1] / shares[..., 0])
    # Half a row of a rare class can outweigh a small bin, which is no evidence for that class.
    return np.where(np.where(weights > 0, counts[..., 1], counts[..., 0]) > 0, weights, 0.0)


def information_values(counts: Floats, totals: Floats) -> Floats:
    """Each bin's term of the column's information value."""
    shares = _shares(counts, totals)
    return (shares[..., 1] - shares[..., 0]) * weights_of_evidence(counts, totals)


def _shares(counts: Floats, totals: Floats) -> Floats:
    """Half a row stands in for none, as it does in the measure `information_value`."""
    return np.where(counts > 0, counts, 0.5) / totals


def optimal_cuts(
    counts: Floats, totals: Floats, least_rows: float, most_bins: int, shapes: Shapes
) -> list[int]:
    """From a row of counts for each value, in order. A cut is the position of the next one."""
    places = np.arange(1, len(counts))
    if len(counts) > _MOST_PLACES:
        [even] = quantile_cuts([Tally.of_table(np.vstack([counts, [0, 0]]))], _MOST_PLACES // 2)
        places = np.union1d(even, _tree_cuts(counts, least_rows))
    edges = np.concatenate([[0], places, [len(counts)]]).astype(np.intp)
    running = np.vstack([[0, 0], counts.cumsum(axis=0)])[edges]
    # At [i, j] stands the bin that runs from edge i to edge j.
    inside = np.maximum(running[None] - running[:, None], 0)
    rows = inside.sum(axis=-1)
    is_allowed = (rows >= least_rows * (1 - _ROUNDING)) & (rows > 0)
    terms = np.where(is_allowed, information_values(inside, totals), -np.inf)
    rates = (inside[..., 1] / np.maximum(rows, TINY)).round(12)
    steps = {way: _Step(way * rates) for shape in shapes for way in shape}
    found = (_search(terms, [steps[way] for way in shape], most_bins) for shape in shapes)
    _, chosen = max(found, key=lambda each: (round(each[0], 12), -len(each[1])))
    return [int(edges[k]) for k in chosen]


def _tree_cuts(counts: Floats, least_rows: float) -> Indices:
    """Where a tree on this one column cuts. It finds the sharp edges that quantiles miss."""
    cuts, none_missing = np.zeros(0, np.intp), np.zeros(len(counts), np.bool_)
    while len(cuts) < _MOST_PLACES // 4:
        node = np.searchsorted(cuts, np.arange(len(counts)), "right")
        least = np.full(len(cuts) + 1, max(least_rows * (1 - _ROUNDING), TINY))
        goes_right, choices = best_cuts(node, none_missing, counts, least, gini)
        [found] = (goes_right[1:] & ~goes_right[:-1] & (choices[node[1:]] > 0)).nonzero()
        if not len(found):
            break
        cuts = np.union1d(cuts, found + 1)
    return cuts


class _Step:
    """Finds, for each bin, the best of the bins that end where it starts and have a lower rate."""

    def __init__(self, rates: Floats) -> None:
        self.rates = rates
        self.order = np.argsort(rates.T, axis=1, kind="stable")
        ascending = np.take_along_axis(rates.T, self.order, axis=1)
        self.lower: Indices = np.array([*map(np.searchsorted, ascending, rates)])

    def best_before(self, values: Floats) -> Floats:
        best = np.maximum.accumulate(np.take_along_axis(values.T, self.order, axis=1), axis=1)
        return np.where(self.lower, np.take_along_axis(best, self.lower - 1, axis=1), -np.inf)


def _search(terms: Floats, stages: list[_Step], most_bins: int) -> tuple[float, list[int]]:
    """Dynamic programming over the count of bins, the stage of the shape, and the last bin."""
    first = np.full_like(terms, -np.inf)
    first[0] = terms[0]
    # layers[k][s] has the best value of k + 1 bins whose steps keep to the stages up to s.
    layers = [np.array([first] * len(stages))]
    while len(layers) < most_bins and np.isfinite(layers[-1]).any():
        stepped = [step.best_before(own) for step, own in zip(stages, layers[-1], strict=True)]
        layers.append(np.maximum.accumulate(stepped) + terms)
    values = np.array([layer[-1, :, -1].max() for layer in layers])
    if not np.isfinite(values.max()):
        return 0.0, []
    cuts = int((values >= values.max() - _ROUNDING).argmax())
    stage, start, end = len(stages) - 1, int(layers[cuts][-1, :, -1].argmax()), len(terms) - 1
    chosen = []
    for layer in reversed(layers[:cuts]):
        chosen.append(start)
        before = [
            np.where(step.rates[:, start] < step.rates[start, end], own[:, start], -np.inf)
            for step, own in zip(stages[: stage + 1], layer, strict=False)
        ]
        end, (stage, start) = start, divmod(int(np.argmax(before)), len(terms))
    return float(values[cuts]), chosen[::-1]
