"""How sure it is that each column tells anything, and how much it may tell."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from sqlimp.common.settings import Scoring
from sqlimp.counting.columns import Counted
from sqlimp.stats.arrays import Floats, Indices
from sqlimp.stats.bins import Bins
from sqlimp.stats.chance import shuffled_gains, weighting_factors
from sqlimp.stats.cuts import quantile_cuts
from sqlimp.stats.intervals import gain_intervals
from sqlimp.stats.purity import FEWEST_ROWS_TO_JUDGE
from sqlimp.stats.significance import FALSE_DISCOVERY_RATE, p_values, p_values_of_cuts, q_values
from sqlimp.stats.stack import Stack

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
    with_missing = not scoring.drop_missing
    tested = [(each.quantiles or each.tally).effective() for each in columns]
    p = p_values(tested, [bool(each.quantiles) for each in columns], with_missing)
    cuts = np.array([len(c.bins.cuts) * scoring.needs_target if c.bins else 0 for c in columns])
    if chosen := [*compress(columns, cuts)]:
        stack = Stack.of([each.tally.effective().cells(with_missing) for each in chosen])
        of_cuts = p_values_of_cuts(stack, cuts[cuts > 0].tolist(), [c.thresholds for c in chosen])
        p[cuts > 0] = np.minimum(p[cuts > 0], of_cuts)
    q = np.empty_like(p)
    for family in range(families.max() + 1):
        q[families == family] = q_values(p[families == family])

    # In one bin a number explains nothing, so its interval is about the bins that it could get.
    cut = [_in_few_bins(each) if left_uncut(each, scoring) else each for each in columns]
    if scoring.method == "auto":
        columns = [
            cut[k]
            if p[k] <= FALSE_DISCOVERY_RATE and tested[k].total >= FEWEST_ROWS_TO_JUDGE
            else c
            for k, c in enumerate(columns)
        ]
    shuffled, low, high, rows = _chance(cut, with_missing, cuts)
    if uncut := [k for k, each in enumerate(columns) if each is not cut[k]]:
        shuffled[uncut], _, _, rows[uncut] = _chance(
            [columns[k] for k in uncut], with_missing, cuts[uncut]
        )
    figures = p, q, shuffled, low, high, rows
    return columns, [*map(Evidence, *(each.tolist() for each in figures))]


def left_uncut(column: Counted, scoring: Scoring) -> bool:
    by_mdl = scoring.method in ("auto", "mdl")
    return by_mdl and column.thresholds > 0 and len(column.tally.values) == 1


def _in_few_bins(column: Counted) -> Counted:
    tally = column.quantiles or column.tally
    few = len(tally.values) <= _FEW_BINS
    starts = [*range(1, len(tally.values))] if few else quantile_cuts(tally, _FEW_BINS)
    bins = Bins.before(tally, starts, column.feature.sql.type)
    return replace(column, bins=bins, tally=tally.merged(starts))


def _chance(columns: list[Counted], with_missing: bool, chosen_cuts: Indices) -> list[Floats]:
    cells = [each.tally.effective().cells(with_missing) for each in columns]
    stack, shuffled, factor = Stack.of(cells), shuffled_gains(cells), np.ones(len(cells))
    if columns[0].tally.squares:
        factor = weighting_factors(Stack.of([c.tally.cells(with_missing) for c in columns]), stack)
    bits = shuffled, *gain_intervals(stack, shuffled, chosen_cuts)
    return [*(factor * each for each in bits), stack.rows / factor]
