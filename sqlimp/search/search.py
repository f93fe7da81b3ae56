"""The steps of a search, from counted columns to the segments that stand out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sqlimp.counting.columns import Counted
from sqlimp.search.axes import Axis, axis_of
from sqlimp.search.beam import finalists
from sqlimp.search.counts import Counts, Table, count_within
from sqlimp.search.judging import Found, choose
from sqlimp.search.moments import Moments
from sqlimp.search.picks import Aim
from sqlimp.stats.design import NO_CORRECTION

MOST_SCANS = 4
_MOST_STEPS, _FEWEST_STEPS, _STEPS_IN_ALL = 160, 24, 8000


def first_counts(
    table: Table, columns: Sequence[Counted], by_outcome: bool = False
) -> Counts | None:
    """Of the columns that a condition can be put on, if there are any.

    They need their histograms. Those know no sides, so two sides take a scan. Of very many
    categories the largest can be named or, `by_outcome`, those with most rows of class 1.
    """
    columns = [each for each in columns if each.can_tell and not each.is_private]
    steps = min(max(_STEPS_IN_ALL // (len(columns) or 1), _FEWEST_STEPS), _MOST_STEPS)
    made = (axis_of(column, place, steps, by_outcome) for place, column in enumerate(columns))
    axes: dict[Axis, Moments] = {axis: moments for axis, moments in made if axis.size > 1}
    if not axes:
        return None
    if not table.side:
        return Counts.of_whole(axes)
    # A column's own design effect would take a real change between the sides for chance.
    starts = {replace(axis, correction=NO_CORRECTION): np.arange(axis.size) for axis in axes}
    return count_within(table, starts, [], 2)


def search(table: Table, first: Counts, aim: Aim) -> Found:
    """Best first. Together with the `first` counts it takes at most `MOST_SCANS`."""
    rounds = MOST_SCANS - table.sides
    return choose(table, finalists(table, first, aim, rounds), aim)
