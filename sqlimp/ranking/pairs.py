"""Finds the pairs of columns that tell more together than apart."""

from sqlimp.common.errors import SqlimpError
from sqlimp.common.settings import Scoring
from sqlimp.counting.pairs import PairCounter
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.target import Target
from sqlimp.ranking.result import Pair
from sqlimp.scoring.columns import Scored
from sqlimp.scoring.conditional import gain_alone, measure_together, with_bins_for_pairs
from sqlimp.session import Session

_MOST_COLUMNS = 100
_RISK = 0.01  # of listing any pair by chance


def require_few_pairs(columns: int) -> None:
    if columns > _MOST_COLUMNS:
        raise SqlimpError(
            f"--pairs takes at most {_MOST_COLUMNS} columns ({_pairs(_MOST_COLUMNS):,} pairs),"
            f" not {columns:,}. Choose some with --columns or --exclude."
        )


def telling_pairs(
    session: Session, dataset: Dataset, target: Target, scored: list[Scored], scoring: Scoring
) -> list[Pair]:
    """The best first. Each column is counted beside all those after it, in one scan."""
    local = session.local
    columns = [
        each for each in with_bins_for_pairs(scored, scoring, local) if not each.counted.flags
    ]
    if len(columns) < 2:
        return []
    counter = PairCounter(dataset, target, [c.counted for c in columns], dataset.engine is local)
    session.note(*counter.notes)
    pairs, risk = [], _RISK / _pairs(len(columns))
    for position, first in enumerate(columns[:-1]):
        counted = counter.count(position, range(position + 1, len(columns)))
        for other, found in sorted(measure_together(local, counted, columns, position).items()):
            own, alone = (max(gain_alone(each).adjusted, 0) for each in (first, columns[other]))
            extra = found.added.beyond(alone)
            if extra.beats_chance(risk):
                names = [first.score.name, columns[other].score.name]
                pairs.append(Pair(names, own + found.added.adjusted, own + alone, extra.adjusted))
    return sorted(pairs, key=lambda pair: -round(pair.synergy, 12))


def _pairs(columns: int) -> int:
    return columns * (columns - 1) // 2
