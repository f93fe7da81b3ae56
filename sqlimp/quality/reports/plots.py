"""Each column of a history over time, with what was normal and where it failed."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sqlimp.common.schema import Value
from sqlimp.common.text import percent, rounded, visible
from sqlimp.output.document import Plot, Point
from sqlimp.quality.checks import mean
from sqlimp.quality.period import THE_TABLE, Period
from sqlimp.quality.references.learned import Learned
from sqlimp.quality.references.past import SPREADS
from sqlimp.quality.references.volume import usual_volume
from sqlimp.quality.schema import KnownColumn
from sqlimp.quality.summary import Summary
from sqlimp.quality.timeline import Timeline
from sqlimp.stats.usual import Usual, as_share, steady

_MOST_COLUMNS = 60


class _Figure(NamedTuple):
    value: float | None = None
    band: tuple[float, float] | None = None


def plots(timeline: Timeline) -> list[Plot]:
    """Columns that have failed come first."""
    every, schema = timeline.every, timeline.schema
    periods = [timeline.periods[n] for n in sorted(timeline.periods)][-every.kept :]

    def plot(title: str, name: str, figures: list[_Figure], is_share: bool = False) -> Plot:
        points = [
            Point(every.label(period.number), *figure, not period.is_normal(name))
            for period, figure in zip(periods, figures, strict=True)
        ]
        return Plot(title, points, percent if is_share else rounded)

    drawn = [plot("Rows", THE_TABLE, [_volume(timeline, period) for period in periods])]
    failed = {name for period in periods for name in period.failed - period.accepted}
    columns = schema.columns_and_target if schema else []
    for column in sorted(columns, key=lambda each: each.name not in failed)[:_MOST_COLUMNS]:
        references = [timeline.learned(column, period) for period in periods]
        for what, figure, is_share in _drawn_of(column, [*filter(None, references)]):
            figures = [figure(each) if each else _Figure() for each in references]
            drawn.append(plot(f"{visible(column.name)}: {what}", column.name, figures, is_share))
    return drawn


def _volume(timeline: Timeline, period: Period) -> _Figure:
    usual = usual_volume(timeline.past_of_rows(period))
    return _Figure(period.row_count, (usual.low, usual.high) if usual else None)


def _drawn_of(
    column: KnownColumn, references: list[Learned]
) -> Iterator[tuple[str, Callable[[Learned], _Figure], bool]]:
    """What to plot, how to find it in a period, and whether it is a share."""
    summaries = [each.now for each in references]
    is_steady = any(each.known for each in summaries) and references[-1].has_usual_mix
    shares: Counter[Value] = Counter()
    for each in summaries:
        shares.update(each.shares)
    if any(each.amount for each in summaries):
        yield "mean", _mean, False
    if is_steady and not column.categorical:
        yield "typical value", lambda each: _banded(each, lambda s: s.typical, False), False
    elif is_steady and shares:
        [(value, _)] = shares.most_common(1)
        what = f"share of {visible(str(value)):.30}"
        yield what, lambda each: _banded(each, lambda s: s.shares.get(value, 0), True), True
    if not is_steady or any(each.missing for each in summaries):
        yield "missing", lambda each: _banded(each, lambda s: s.missing_share, True), True


def _mean(reference: Learned) -> _Figure:
    now, allowed = reference.now.amount, mean.learned(reference)
    band = (allowed.low, allowed.high) if isinstance(allowed, mean.Allowed) else None
    return _Figure(now.mean if now and not now.infinite else None, band)


def _banded(
    reference: Learned, figure: Callable[[Summary], float | None], is_share: bool
) -> _Figure:
    figures = (figure(each) for each in reference.summaries if each.known)
    past = np.array([[each] for each in figures if each is not None], np.float64)
    if not reference.past.is_long_enough or not len(past):
        return _Figure(figure(reference.now))
    noise = 0.5 / math.sqrt(max(reference.now.known, 1)) if is_share else 0
    usual = Usual.of(steady(past) if is_share else past, noise)
    low, high = ((as_share(end) if is_share else end).item() for end in usual.band(SPREADS))
    return _Figure(figure(reference.now), (low, high))
