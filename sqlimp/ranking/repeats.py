"""Finds the columns of related tables that say again what another column says."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from math import isclose

from sqlimp.common.related import Related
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
    related = {each.name: each.related for each in session.source.definitions if each.related}
    if not related or session.settings.scoring.drop_missing:
        return scored
    real = [each for each in scored if each.is_real]
    real.sort(key=lambda each: place(each.score, DEFAULT_SORT, None))
    summaries = [each for each in real if _is_summary(related.get(each.score.name))]
    repeats = _among_summaries(_Rivals(session, dataset, target, summaries))
    for own, copies in islice(_possible_copies(real, related), _MOST_LEADERS):
        rivals = _Rivals(session, dataset, target, [own, *copies])
        repeats |= rivals.repeats_of(0, [*range(1, len(copies) + 1)])
    return [_flagged(each) if each.score.name in repeats else each for each in scored]


@dataclass
class _Rivals:
    session: Session
    dataset: Dataset
    target: Target
    columns: list[Scored]

    @cached_property
    def _counter(self) -> PairCounter:
        is_local = self.dataset.engine is self.session.local
        counted = [each.counted for each in self.columns]
        return PairCounter(self.dataset, self.target, counted, is_local)

    def repeats_of(self, first: int, others: list[int]) -> set[str]:
        """The names of those that repeat the first. All are given by their positions."""
        columns, pairs = self.columns, self._counter.count(first, others)
        found = measure_together(self.session.local, pairs, columns, first)
        repeats = (k for k in others if _repeats(columns[k], columns[first], found[k]))
        return {columns[k].score.name for k in repeats}


def _is_summary(related: Related | None) -> bool:
    return bool(related and related.join.is_summarised)


def _among_summaries(rivals: _Rivals) -> set[str]:
    """From the best one down, each that stays is counted beside all that are left."""
    left, repeats = [*range(len(rivals.columns))], set[str]()
    for _ in range(_MOST_LEADERS):
        if len(left) < 2:
            break
        repeats |= rivals.repeats_of(left[0], left[1:])
        left = [k for k in left[1:] if rivals.columns[k].score.name not in repeats]
    return repeats


def _possible_copies(
    columns: list[Scored], related: dict[str, Related]
) -> Iterator[tuple[Scored, list[Scored]]]:
    """Each of the source's columns, with the looked-up ones that have its name or its gain."""
    looked_up = [
        (each, str(origin.column).casefold())
        for each in columns
        if (origin := related.get(each.score.name)) and not _is_summary(origin)
    ]
    for own in (each for each in columns if each.score.name not in related):
        copies = [
            each
            for each, name in looked_up
            if name == own.score.name.casefold() or isclose(each.score.gain, own.score.gain)
        ]
        if copies:
            yield own, copies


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
