"""How near a column comes to giving the target away."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from sqlimp.counting.columns import Counted
from sqlimp.quality.summary import NEAR_LEAK, Summary
from sqlimp.scoring.catalogue import MEASURES
from sqlimp.scoring.columns import Scored
from sqlimp.stats.chance import shuffled_gains
from sqlimp.stats.impurity import TINY, entropy
from sqlimp.stats.purity import highest_purities
from sqlimp.stats.significance import TO_CHI_SQUARED
from sqlimp.stats.stack import Stack
from sqlimp.stats.tally import Tally


def by_their_buckets(summaries: Sequence[Summary]) -> list[Summary]:
    """This is much quicker than scoring a column, and finds all but a leak of a very rare class."""
    found = [*summaries]
    alike: dict[tuple[int, ...], list[int]] = defaultdict(list)  # by the classes that they have
    for k, summary in enumerate(summaries):
        alike[tuple(summary.class_counts.nonzero()[0].tolist())].append(k)
    for classes, places in alike.items():
        if len(classes) > 1:
            columns = np.array(classes) + 1
            tallies = [Tally.of_table(found[k].counts.take(columns, axis=1)) for k in places]
            figures = zip(places, _given_away(tallies), highest_purities(tallies), strict=True)
            for k, given_away, purity in figures:
                found[k] = replace(found[k], given_away=given_away, purity=purity)
    return found


def _given_away(tallies: list[Tally]) -> list[float]:
    stack = Stack.of_tallies(tallies)
    entropies = stack.total(stack.n * np.log2(stack.rows[stack.table] / stack.class_n))
    gains, found = stack.g / TO_CHI_SQUARED, np.zeros(len(tallies))
    if len(large := np.flatnonzero(gains > NEAR_LEAK * entropies)):
        by_chance = (
            shuffled_gains(Stack.of_tallies([tallies[k] for k in large])) * stack.rows[large]
        )
        shares = (gains[large] - by_chance) / np.maximum(entropies[large] - by_chance, TINY)
        found[large] = np.where(by_chance < 0.9 * entropies[large], shares.clip(0, 1), 0)
    listed: list[float] = found.tolist()
    return listed


def with_rough_score(summary: Summary) -> Summary:
    table = summary.counts[:, 1:]
    if not (bits := float(entropy(table.sum(axis=0)))):
        return summary
    by_chance = (np.count_nonzero(table.any(axis=1)) - 1) * (table.shape[1] - 1) / TO_CHI_SQUARED
    return replace(summary, scores={"explained": 1 - (entropy(table.T).sum() + by_chance) / bits})


def purity_of(unbinned: Tally, binned: Counted) -> float:
    return max(highest_purities([unbinned, binned.tally]))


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
