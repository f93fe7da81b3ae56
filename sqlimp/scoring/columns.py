"""From counted columns to their scores and flags."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from operator import itemgetter

import numpy as np

from sqlimp.common.settings import Scoring
from sqlimp.counting.columns import Counted
from sqlimp.dataset.target import Target
from sqlimp.engines.duck import DuckDB
from sqlimp.scoring.catalogue import AMOUNT_MEASURES, ColumnScore
from sqlimp.scoring.evidence import Evidence, weigh_evidence
from sqlimp.scoring.measures import Measures, measure, measure_stack
from sqlimp.stats.cells import Cells
from sqlimp.stats.design import INDEPENDENT, DesignEffect
from sqlimp.stats.purity import (
    FEWEST_ROWS_TO_JUDGE,
    LEAK_SHARE,
    are_suspect,
    decides_class,
    may_decide_class,
)
from sqlimp.stats.sample import as_sample
from sqlimp.stats.significance import FALSE_DISCOVERY_RATE
from sqlimp.stats.stack import Stack
from sqlimp.stats.tally import Chain

_FIELDS_OF_A_SCORE = itemgetter(*ColumnScore.__annotations__)
_OF_THE_TARGET = ("classes", "target_entropy", "target_gini")
_NO_AMOUNTS: Measures = dict.fromkeys(AMOUNT_MEASURES)


@dataclass(frozen=True)
class TargetSummary:
    name: str
    row_count: int
    classes: int
    entropy: float
    gini_impurity: float
    # Where the target is an amount.
    mean: float | None = None
    standard_deviation: float | None = None


@dataclass(frozen=True)
class Scored:
    score: ColumnScore
    counted: Counted
    measures: Measures
    evidence: Evidence
    threshold_cost: float

    @property
    def is_real(self) -> bool:
        """Whether there are rows enough to say that it tells something."""
        judged = round(self.measures["row_count"]) >= FEWEST_ROWS_TO_JUDGE
        return judged and not self.counted.flags and "noise" not in self.score.flags


def target_summaries(
    target: Target, columns: list[Scored], scoring: Scoring, local: DuckDB
) -> list[TargetSummary]:
    """One for the rows that each column was counted in."""
    tallies, measured = [each.counted.tally for each in columns], [c.measures for c in columns]
    if scoring.drop_missing:  # its own measures then leave some of those rows out
        classes = [Cells.of_one_value(tally.cells().class_counts()) for tally in tallies]
        measured = measure(local, classes, _OF_THE_TARGET)
    return [
        TargetSummary(
            target.name,
            round(tally.total),
            int(m["classes"]),
            m["target_entropy"],
            m["target_gini"],
            *target.moments(tally.total, tally.amount_totals()),
        )
        for tally, m in zip(tallies, measured, strict=True)
    ]


def score_columns(
    columns: list[Counted], scoring: Scoring, local: DuckDB, groups: Sequence[int] = ()
) -> list[Scored]:
    """`groups` numbers the group of rows that each column was counted in, if there are several."""
    if not columns:
        return []
    columns, evidence = weigh_evidence(columns, scoring, np.array(groups or [0] * len(columns)))
    counted, with_missing = Chain.of([c.tally for c in columns]), not scoring.drop_missing
    tallies = counted.unless_changed([as_sample(tally).counts for tally in counted])
    amounts = [sums for t in tallies if (sums := t.amount_totals(with_missing)) is not None]
    measured = measure_stack(local, Stack.of_tallies(tallies, with_missing), amounts=amounts)
    found = zip(columns, measured, evidence, _suspects(columns, counted, evidence), strict=True)
    return [_scored(*each, scoring) for each in found]


def _suspects(columns: list[Counted], tallies: Chain, evidence: list[Evidence]) -> list[bool]:
    suspect = are_suspect(tallies)
    for k in compress(range(len(columns)), may_decide_class(tallies)):
        is_real = not columns[k].flags and evidence[k].q_value <= FALSE_DISCOVERY_RATE
        if is_real and not suspect[k]:
            suspect[k] = decides_class(columns[k].sample.counts)
    return suspect


def _scored(
    column: Counted, measures: Measures, evidence: Evidence, is_suspect: bool, scoring: Scoring
) -> Scored:
    cost = 0.0
    if scoring.method == "best-split" and column.thresholds:
        cost = math.log2(column.thresholds) * column.effect.factor / measures["row_count"]
    adjusted = measures["gain"] - evidence.shuffled - cost
    adjusted = adjusted if abs(adjusted) > 1e-14 else 0.0
    entropy = measures["target_entropy"] or math.inf
    explained = max(adjusted, 0.0) / entropy
    own: Measures = {
        "name": column.feature.name,
        "kind": column.kind,
        "distinct_values": int(measures["distinct_values"]),
        "missing": round(column.tally.missing.sum()) if column.tally.has_missing else 0,
        "cuts": column.bins.spelled() if column.bins and not column.personal else None,
        "special": [] if column.personal else column.shown_special,
        "exact": column.exact,
        "flags": _flags(column, measures, adjusted, evidence, is_suspect),
        "adjusted_gain": adjusted,
        "explained": explained,
        "p_value": evidence.p_value,
        "q_value": evidence.q_value,
        "explained_low": min(evidence.low / entropy, explained),
        "explained_high": max(min(evidence.high / entropy, 1.0), explained),
    }
    if column.effect is not INDEPENDENT:
        measures = measures | _adjusted_for_groups(measures, column.effect)
    score = ColumnScore(*_FIELDS_OF_A_SCORE(_NO_AMOUNTS | measures | own))
    return Scored(score, column, measures, evidence, cost)


def _adjusted_for_groups(measures: Measures, effect: DesignEffect) -> Measures:
    """SQL takes off what chance gives independent rows. Groups move an amount's mean most."""
    factors = {"gini_gain": effect.factor, "variance_explained": effect.at_worst}
    return {
        f"adjusted_{name}": plain - factor * (plain - measures[f"adjusted_{name}"])
        for name, factor in factors.items()
        if factor > 1 and (plain := measures.get(name)) is not None
    }


def _flags(
    column: Counted, measures: Measures, adjusted: float, evidence: Evidence, is_suspect: bool
) -> list[str]:
    if column.flags or round(measures["row_count"]) < FEWEST_ROWS_TO_JUDGE:
        return column.flags
    noise = evidence.q_value > FALSE_DISCOVERY_RATE
    if not noise and adjusted >= LEAK_SHARE * (measures["target_entropy"] - evidence.shuffled):
        return ["leak"]
    flags = ["suspect"] if is_suspect else []
    return [*flags, "noise"] if noise else flags
