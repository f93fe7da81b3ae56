"""How near a column comes to giving the target away."""

import numpy as np
from msgspec.structs import replace

from sqlimp.counting.columns import Counted
from sqlimp.quality.summary import NEAR_LEAK, Summary
from sqlimp.scoring.catalogue import MEASURES
from sqlimp.scoring.columns import Scored
from sqlimp.stats.chance import shuffled_gains
from sqlimp.stats.impurity import TINY, entropy
from sqlimp.stats.purity import highest_purity
from sqlimp.stats.significance import TO_CHI_SQUARED
from sqlimp.stats.stack import Stack
from sqlimp.stats.tally import Tally


def by_its_buckets(summary: Summary) -> Summary:
    """This is much quicker than scoring a column, and finds all but a leak of a very rare class."""
    table = summary.counts[:, 1:][:, summary.class_counts > 0]
    if table.shape[1] < 2:
        return summary
    tally, rows = Tally.of_table(table), table.sum()
    bits = float(entropy(table.sum(axis=0)))
    gain = bits - float(entropy(table.T).sum())
    given_away = 0.0
    if gain > NEAR_LEAK * bits:
        by_chance = shuffled_gains(Stack.of_tallies([tally])).item() * rows
        if by_chance < 0.9 * bits:
            given_away = max(gain - by_chance, 0) / (bits - by_chance)
    return replace(summary, given_away=given_away, purity=highest_purity(tally))


def with_rough_score(summary: Summary) -> Summary:
    table = summary.counts[:, 1:]
    if not (bits := float(entropy(table.sum(axis=0)))):
        return summary
    by_chance = (np.count_nonzero(table.any(axis=1)) - 1) * (table.shape[1] - 1) / TO_CHI_SQUARED
    return replace(summary, scores={"explained": 1 - (entropy(table.T).sum() + by_chance) / bits})


def purity_of(unbinned: Tally, binned: Counted) -> float:
    return max(highest_purity(unbinned), highest_purity(binned.tally))


def with_scores(summary: Summary, scored: Scored) -> Summary:
    score = scored.score
    explainable = scored.measures["target_entropy"] - scored.evidence.shuffled
    given_away = np.clip(score.adjusted_gain / max(explainable, TINY), 0, 1)
    return replace(
        summary,
        given_away=float(given_away) if scored.is_real else 0.0,
        scores={name: getattr(score, name) for name in MEASURES},
        flags=[*summary.flags, *score.flags],
    )
