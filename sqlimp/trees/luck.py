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

    trust: Floats  # the share of the split's gain that counts, or NaN if it must not be made
    surplus: Floats  # what is left of its evidence once the choice of column is paid for too


def weigh(
    offers: list[Candidates], measured: dict[str, Floats], rows: Floats, doubts_all: bool
) -> Weighed:
    """Unless it `doubts_all`, only columns whose rows come in groups lose any trust.

    Their splits must each be beyond luck, since no pruning sees how few groups a leaf has.
    """
    if "gain" in measured:
        costs = np.array([offer.cost for offer in offers])
        per_row = TO_CHI_SQUARED * (measured["gain"] + costs)
    else:
        per_row = measured["variance_explained"]
    evidence = per_row * rows * np.array([[offer.axis.worth] for offer in offers])
    search = np.array([_search(offer, len(rows)) for offer in offers])
    # Akaike's price of one more figure, and about the most that so many useless columns show.
    price = 2 + 2 * math.log(len(offers))
    surplus = evidence - search - price
    is_grouped = np.array([[offer.axis.is_grouped] for offer in offers])
    trust = np.where(is_grouped | doubts_all, 1 - search / np.maximum(evidence, TINY), 1).clip(0)
    return Weighed(np.where(is_grouped & (surplus <= 0), np.nan, trust), surplus)


def _search(offer: Candidates, nodes: int) -> Floats:
    """Each further category adds as much again. Thresholds are so alike that they add little."""
    values = np.maximum(np.bincount(offer.tally.part, minlength=nodes), 2)
    return np.asarray(values - 2.0 if offer.axis.feature.categorical else np.log(values - 1))
