"""Weighs each split against what the search for it would have found in noise.

Figures are on the scale of a chi-squared, where chance gives about 1 for each degree of freedom.
"""

import math
from typing import NamedTuple

import numpy as np

from sqlimp.stats.arrays import Floats
from sqlimp.stats.impurity import TINY
from sqlimp.stats.significance import TO_CHI_SQUARED
from sqlimp.trees.splits import Candidates


class Weighed(NamedTuple):
    """By column and node."""

    trust: Floats  # the share of the split's gain that the search does not account for
    surplus: Floats  # what is left of its evidence once the choice of column is paid for too


def weigh(offers: list[Candidates], measured: dict[str, Floats], rows: Floats) -> Weighed:
    if "gain" in measured:
        costs = np.array([offer.cost for offer in offers])
        per_row = TO_CHI_SQUARED * (measured["gain"] + costs)
    else:
        per_row = measured["variance_explained"]
    evidence = per_row * rows * np.array([[offer.axis.worth] for offer in offers])
    search = np.array([_search(offer, len(rows)) for offer in offers])
    # Akaike's price of one more figure, and about the most that so many useless columns show.
    price = 2 + 2 * math.log(len(offers))
    return Weighed(1 - search / np.maximum(evidence, TINY), evidence - search - price)


def _search(offer: Candidates, nodes: int) -> Floats:
    """Each further category adds as much again. Thresholds are so alike that they add little."""
    values = np.maximum(np.bincount(offer.tally.part, minlength=nodes), 2)
    return np.asarray(values - 2.0 if offer.axis.feature.categorical else np.log(values - 1))
