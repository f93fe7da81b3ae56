"""Finds the summaries of related tables that say again what a better one says."""

from dataclasses import replace

from sqlimp.counting.pairs import PairCounter
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.target import Target
from sqlimp.ranking.order import DEFAULT_SORT, place
from sqlimp.scoring.columns import Scored
from sqlimp.scoring.conditional import Together, gain_alone, measure_together
from sqlimp.session import Session

_MOST_LEADERS = 10  # each takes a scan
_LEFT_OF_A_REPEAT = 0.25
_RISK = 0.001


def with_repeats_flagged(
    session: Session, dataset: Dataset, target: Target, scored: list[Scored]
) -> list[Scored]:
    """From the best summary down, each one that stays is counted beside all that are left."""
    made = session.source.definitions
    names = {each.name for each in made if each.is_summary}
    real = [each for each in scored if each.score.name in names and each.is_real]
    if len(real) < 2 or session.settings.scoring.drop_missing:
        return scored
    real.sort(key=lambda each: place(each.score, DEFAULT_SORT, None))
    is_local = dataset.engine is session.local
    counter = PairCounter(dataset, target, [each.counted for each in real], is_local)
    left, repeats = [*range(len(real))], set[str]()
    for _ in range(_MOST_LEADERS):
        if len(left) < 2:
            break
        leader = real[first := left.pop(0)]
        found = measure_together(session.local, counter.count(first, left), real, first)
        repeats.update(real[k].score.name for k in left if _repeats(real[k], leader, found[k]))
        left = [k for k in left if real[k].score.name not in repeats]
    return [_flagged(each) if each.score.name in repeats else each for each in scored]


def is_news(column: Scored) -> bool:
    """Whether it is worth a sentence of its own."""
    return column.is_real and "repeat" not in column.score.flags


def _repeats(column: Scored, leader: Scored, together: Together) -> bool:
    """A leak leaves nothing for any column to tell, so it hides only other leaks."""
    if "leak" in leader.score.flags and "leak" not in column.score.flags:
        return False
    is_told = together.added.adjusted < _LEFT_OF_A_REPEAT * gain_alone(column).adjusted
    return together.is_copy or (is_told and together.p_shared <= _RISK)


def _flagged(column: Scored) -> Scored:
    return replace(column, score=replace(column.score, flags=[*column.score.flags, "repeat"]))
