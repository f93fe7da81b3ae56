"""How sure it is that each column tells anything, and how much it may tell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from sqlimp.common.settings import Scoring
from sqlimp.counting.columns import Counted
from sqlimp.stats.arrays import Floats, Indices
from sqlimp.stats.bins import Bins
from sqlimp.stats.chance import Chance, chance_of
from sqlimp.stats.cuts import quantile_cuts
from sqlimp.stats.purity import FEWEST_ROWS_TO_JUDGE
from sqlimp.stats.sample import as_sample
from sqlimp.stats.significance import (
    FALSE_DISCOVERY_RATE,
    p_values,
    p_values_far_out,
    p_values_of_cuts,
    q_values,
)
from sqlimp.stats.tally import Chain, Tally

# A weak number gets so many bins: enough for a peak, and few enough to be sure of each.
_FEW_BINS = 5


@dataclass(frozen=True)
class Evidence:
    p_value: float
    q_value: float
    # In bits: the gain's mean over shuffles, and its 95% interval.
    shuffled: float
    low: float
    high: float
    rows: float  # the plain rows that would make the gain as sure


def weigh_evidence(
    columns: list[Counted], scoring: Scoring, families: Indices
) -> tuple[list[Counted], list[Evidence]]:
    """The columns, with bins for the weak numbers, and the evidence for each.

    Columns with the same number in `families` share one false discovery rate.
    """
    cuts = np.array([_chosen_cuts(column, scoring) for column in columns])
    with_missing = not scoring.drop_missing
    p = _p_values(columns, cuts, with_missing)
    # Words have a rate of their own, so that thousands of them make no other column noise.
    among = np.array([column.feature.column.chosen_among for column in columns])
    if (is_word := among > 0).any():
        samples = [column.sample for column in compress(columns, is_word)]
        p[is_word] = np.maximum(p[is_word], p_values_far_out(samples, with_missing))
    q, families = np.empty_like(p), 2 * families + is_word
    for family in np.unique(families):
        own = families == family
        q[own] = q_values(p[own], tried=among[own].max())

    # In one bin a number explains nothing, so its interval is about the bins that it could get.
    uncut = [k for k, column in enumerate(columns) if left_uncut(column, scoring)]
    columns, wider = [*columns], {}
    for k, starts, tally in zip(uncut, *_few_bins([columns[k] for k in uncut]), strict=True):
        if scoring.method == "auto" and _earns_bins(columns[k], p[k]):
            columns[k] = _with_bins(columns[k], starts, tally)
        else:
            wider[k] = tally
    chance = _chance(columns, wider, cuts, with_missing)
    figures = p, q, chance.shuffled, chance.low, chance.high, chance.rows
    return columns, [*map(Evidence, *(each.tolist() for each in figures))]


def _chosen_cuts(column: Counted, scoring: Scoring) -> int:
    """How many of its cuts the target chose."""
    return len(column.bins.cuts) if column.bins and scoring.needs_target else 0


def _p_values(columns: list[Counted], chosen_cuts: Indices, with_missing: bool) -> Floats:
    """From each column's quantiles or categories, or from its chosen cuts if those are surer."""
    ordered = [column.quantiles is not None for column in columns]
    samples = [as_sample(column.quantiles or column.tally) for column in columns]
    p = p_values(samples, ordered, with_missing, [column.effect for column in columns])
    is_cut = chosen_cuts > 0
    if cut := [*compress(columns, is_cut)]:
        samples, cuts = [as_sample(each.tally) for each in cut], chosen_cuts[is_cut].tolist()
        thresholds, effects = [each.thresholds for each in cut], [each.effect for each in cut]
        of_cuts = p_values_of_cuts(samples, cuts, thresholds, with_missing, effects)
        p[is_cut] = np.minimum(p[is_cut], of_cuts)
    return p


def _earns_bins(column: Counted, p_value: float) -> bool:
    if p_value > FALSE_DISCOVERY_RATE:
        return False
    return as_sample(column.quantiles or column.tally).evened.total >= FEWEST_ROWS_TO_JUDGE


def left_uncut(column: Counted, scoring: Scoring) -> bool:
    by_mdl = scoring.method in ("auto", "mdl")
    return by_mdl and column.thresholds > 0 and len(column.tally.values) == 1


def _few_bins(columns: list[Counted]) -> tuple[list[list[int]], Sequence[Tally]]:
    """For each, where its few bins start among its quantiles, and its tally in them."""
    if not columns:
        return [], []
    tallies = Chain.of([column.quantiles or column.tally for column in columns])
    starts = [
        cuts if len(tally.values) > _FEW_BINS else [*range(1, len(tally.values))]
        for tally, cuts in zip(tallies, quantile_cuts(tallies, _FEW_BINS), strict=True)
    ]
    return starts, tallies.merged(starts)


def _with_bins(column: Counted, starts: list[int], tally: Tally) -> Counted:
    feature = column.feature
    bins = Bins.before(column.quantiles or column.tally, starts, feature.sql.type, feature.special)
    return replace(column, bins=bins, tally=tally)


def _chance(
    columns: list[Counted], wider: dict[int, Tally], chosen_cuts: Indices, with_missing: bool
) -> Chance:
    """Of each column as it is scored, except that the `wider` tallies give the intervals."""
    tallies = [wider.get(k, column.tally) for k, column in enumerate(columns)]
    effects = [column.effect for column in columns]
    samples = [as_sample(t, effect.factor) for t, effect in zip(tallies, effects, strict=True)]
    chance = chance_of(samples, chosen_cuts, with_missing)
    if uncut := [*wider]:
        own = chance_of([columns[k].sample for k in uncut], chosen_cuts[uncut], with_missing)
        chance.shuffled[uncut], chance.rows[uncut] = own.shuffled, own.rows
    if grouped := [k for k, effect in enumerate(effects) if effect.at_worst > 1]:
        # What a column tells may lie just where chance has most room.
        samples = [as_sample(tallies[k], effects[k].at_worst) for k in grouped]
        worst = chance_of(samples, chosen_cuts[grouped], with_missing)
        chance.low[grouped] = np.minimum(chance.low[grouped], worst.low)
        chance.high[grouped] = np.maximum(chance.high[grouped], worst.high)
        chance.rows[grouped] *= [effects[k].corrections[0].evenness for k in grouped]
    return chance
