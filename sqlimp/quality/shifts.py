"""Says how a column's mix of values has moved, and which rows show it."""

from dataclasses import replace
from functools import partial

import numpy as np

from sqlimp.common.text import percent
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.quality.cases import ColumnCase
from sqlimp.quality.finding import Affected, Finding, Move
from sqlimp.quality.references.mix import Mix
from sqlimp.quality.summary import MISSING, Summary
from sqlimp.sql.dialect import is_writable
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import comparable
from sqlimp.stats.bins import Bins
from sqlimp.stats.impurity import TINY

_GROWTH = 3


def with_shift(found: Finding, case: ColumnCase, mix: Mix, first: int | None = None) -> Finding:
    """`first` is the one bin to speak of, if the finding is not about them all.

    The `mix` that was judged may leave out the missing rows. The moves that are shown never do.
    """
    if found.sound is not False:
        return found
    whole, change, [largest, *_] = case.reference.mix, _overall(case), mix.moves(first)
    if first is not None:
        among = "its values" if whole.before[MISSING] or whole.after[MISSING] else "rows"
        now, then = percent(largest.after), percent(largest.before)
        change = f"{mix.in_words(first)} in {now} of {among}, against {then} {case.reference.when}"
    affected = _grown(mix, largest, case.now)
    return replace(found, change=change, moved=whole.moves(first), affected=affected)


def _overall(case: ColumnCase) -> str:
    if case.column.categorical or case.now.typical is None:
        return "has another mix of values"
    before, after = map(_short, (case.usual(lambda summary: summary.typical), case.now.typical))
    if before == after:
        return f"has another spread, around the same typical value of {after}"
    return f"has shifted: its typical value went from {before} to {after}"


def _short(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:z.4g}"


def _grown(mix: Mix, largest: Move, today: Summary) -> Affected | None:
    """The rows in the bins that grew severalfold, or else in the one that grew most."""
    then, now = (shares[:MISSING] for shares in mix.shares)
    grown = np.flatnonzero(now > _GROWTH * then).tolist()
    if now[grown].sum() < (now - then).max() / 2:
        if mix.bins.groups is not None and largest.after < largest.before:
            return None
        grown = [int((now - then).argmax())]

    def share(summary: Summary) -> float:
        return float(summary.by_bin(mix.bins)[grown].sum() / max(summary.rows, TINY))

    lead = f"The values that grew are in {percent(share(today))} of rows"
    return Affected(partial(_among, mix.bins, grown), float(then[grown].sum()), lead, share)


def _among(bins: Bins, chosen: list[int], _: Dataset, feature: Feature) -> Sql | None:
    names = [name for group in bins.groups or () for name in group]
    can_be_named = feature.sql.wire_type == "text" and all(map(is_writable, names))
    if bins.groups is not None and not can_be_named:
        return None
    if bins.special:  # their one bin stands for each of today's words and codes
        if (first := bins.count - 1) in chosen:
            chosen = [*chosen, *range(first + 1, first + len(feature.special))]
        bins = replace(bins, special=feature.special)
    number = bins.sql(comparable(feature.sql))
    return compose("{number} IN ({chosen})", number=number, chosen=join(map(Sql, chosen)))
