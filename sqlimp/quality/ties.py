"""Chooses the pairs of columns that go so closely together that a broken join would show."""

from collections.abc import Mapping, Sequence
from itertools import permutations
from statistics import median_low

import numpy as np

from sqlimp.counting.row_sample import SampledColumn
from sqlimp.quality.schema import KnownColumn, Tie
from sqlimp.quality.summary import Share
from sqlimp.stats.arrays import Indices
from sqlimp.stats.runs import Runs
from sqlimp.stats.ties import moving_together, settling

FEWEST_ROWS = 10
_CLOSE, _CLOSE_IN_ORDER = 0.4, 0.7
_MOST_COLUMNS = 40
_SLICES, _MOST_ROWS = 3, 1000  # that the choice rests on
_TIES_TO_A_COLUMN = 2  # with two, it shows which column has broken away


def close_ties(
    columns: Sequence[KnownColumn], sampled: Mapping[str, SampledColumn], slices: Sequence[Indices]
) -> list[Tie]:
    """From the largest of the earlier slices, since the latest may have the fault."""
    earlier = slices[: len(slices) // 2 + 1]
    largest = sorted(earlier, key=len)[-_SLICES:]
    chosen_from = [rows[:: len(rows) // _MOST_ROWS + 1] for rows in largest]
    varied = [c for c in columns if not c.is_temporal and len(sampled[c.name].values) > 1]
    found: dict[str, list[tuple[float, Tie]]] = {column.name: [] for column in varied}
    for first, second in permutations(varied[:_MOST_COLUMNS], 2):
        tie = Tie(first.name, second.name, in_order=not (first.categorical or second.categorical))
        if evidence := _evidence(tie, sampled, chosen_from):
            found[second.name].append((evidence, tie))
    return [tie for own in found.values() for _, tie in sorted(own)[-_TIES_TO_A_COLUMN:]]


def strengths(
    tie: Tie, sampled: Mapping[str, SampledColumn], slices: Sequence[Indices]
) -> list[Share]:
    """In each slice, among the rows that have both values."""
    rows, part = np.concatenate(slices), Runs.of(slices).owner
    first, second = sampled[tie.first].codes[rows], sampled[tie.second].codes[rows]
    both = np.minimum(first, second) >= 0
    measure = moving_together if tie.in_order else settling
    values, sizes = measure(first[both], second[both], part[both], len(slices))
    return [Share(round(x, 4), int(n)) for x, n in zip(values.tolist(), sizes, strict=True)]


def _evidence(tie: Tie, sampled: Mapping[str, SampledColumn], slices: Sequence[Indices]) -> float:
    """How plainly its breaking would show, or 0 if it is not close in every slice."""
    found = []
    for rows in slices:
        [(value, size)] = strengths(tie, sampled, [rows])
        if value < (_CLOSE_IN_ORDER if tie.in_order else _CLOSE) or size < FEWEST_ROWS:
            return 0
        found.append(value * min(size, 100) ** 0.5)
    return median_low(found) if found else 0
