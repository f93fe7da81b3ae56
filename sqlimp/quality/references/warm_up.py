"""The earlier periods as one baseline, while there are too few of them to learn limits from."""

from dataclasses import replace
from itertools import compress, islice
from statistics import fmean, quantiles

import msgspec
import numpy as np

from sqlimp.quality import leakage
from sqlimp.quality.amounts import Moments
from sqlimp.quality.condensed import in_buckets
from sqlimp.quality.period import Period
from sqlimp.quality.references.learned import LARGE_MOVE, Learned
from sqlimp.quality.references.pinned import RISK, Pinned
from sqlimp.quality.schema import KnownColumn
from sqlimp.quality.summary import Summary, in_bins, summed
from sqlimp.stats.arrays import Floats
from sqlimp.stats.bins import Bins
from sqlimp.stats.impurity import TINY
from sqlimp.stats.usual import median

_MOST_POOLED = 14
_MOST_UNNAMED = 0.1
_DIFFERING, _CAUTION = 2, 8


def pooled(learned: Learned, classes: list[str]) -> Pinned | None:
    name, past = learned.column.name, learned.past
    latest = (p for p in reversed(past.earlier) if p.is_normal(name) and name in p.columns)
    normal = [*islice(latest, _MOST_POOLED)][::-1]
    start = max((k for k, each in enumerate(normal) if each.starts_anew(name)), default=0)
    if not (periods := normal[start:]):
        return None
    periods = _likest(periods, learned)
    summaries = learned.of(periods)
    has_values = (s.known if learned.column.categorical else len(s.lows) for s in summaries)
    with_values = [*compress(periods, has_values)]
    has_mix = bool(with_values) and learned.keeps_its_values(with_values)
    has_mix = has_mix and not _hides_names(summaries[-1], learned.now)
    bins = Bins(learned.column.type, groups=())
    if has_mix:
        bins = learned.shared_bins.chosen(
            learned.column, [*with_values, past.today], arrivals=False
        )
    tables = in_bins(summaries, bins, len(classes))
    column = _with_bins(learned.column, bins)
    was = _with_figures(in_buckets(tables.sum(axis=0), column), summaries)
    pinned = Pinned(column, was, learned.now, classes, RISK / len(past.today.columns))
    effect = _dispersion(tables.sum(axis=2))
    return replace(pinned, design_effect=effect, when="so far", is_pooled=True, has_mix=has_mix)


def _hides_names(before: Summary, now: Summary) -> bool:
    """A value with one row is stored without its name, so in fewer rows it would pass for new."""
    shares = before.sizes / max(before.known, TINY)
    then, today = (shares @ np.exp(-shares * each.known) for each in (before, now))
    return bool(before.names) and bool(today - then > _MOST_UNNAMED)


def _likest(periods: list[Period], learned: Learned) -> list[Period]:
    """A column may be empty on one weekday only, which then stands alone."""
    alike = [*compress(periods, learned.past.seasons(periods) == 0)]
    if not alike:
        return periods
    today = learned.now.missing_share
    shares = (fmean([s.missing_share for s in learned.of(each)]) for each in (alike, periods))
    own_gap, gap = (abs(share - today) for share in shares)
    return alike if gap - own_gap > LARGE_MOVE else periods


def _with_bins(column: KnownColumn, bins: Bins) -> KnownColumn:
    values = [str(value) for (value,) in bins.groups or ()]
    return msgspec.structs.replace(
        column, values=values, edges=[*bins.cuts], class_cuts=[], distinct_values=len(values) + 2
    )


def _with_figures(was: Summary, summaries: list[Summary]) -> Summary:
    def middle(figures: list[float | None]) -> float | None:
        known = [each for each in figures if each is not None]
        return float(median(np.array(known))) if known else None

    return msgspec.structs.replace(
        leakage.with_rough_score(was),
        varies=any(each.varies for each in summaries),
        typical=middle([each.typical for each in summaries]),
        repeats=middle([each.repeats for each in summaries]),
        commonest=max(each.commonest for each in summaries),
        placeholders=max(each.placeholders for each in summaries),
        given_away=max(each.given_away for each in summaries),
        purity=max(each.purity for each in summaries),
        shapes=summed(each.shapes for each in summaries),
        hours=np.sum([each.hours for each in summaries if each.hours] or [[]], axis=0).tolist(),
        ties=summaries[-1].ties,
        amount=_together([s.amount for s in summaries if s.amount and not s.amount.infinite]),
    )


def _together(amounts: list[Moments]) -> Moments | None:
    if not amounts:
        return None
    rows, means, deviations = np.array([(a.rows, a.mean, a.deviation) for a in amounts]).T
    mean = np.average(means, weights=rows)
    variance = np.average(deviations**2 + (means - mean) ** 2, weights=rows)
    return Moments(float(rows.sum()), float(mean), float(variance**0.5))


def _dispersion(counts: Floats) -> float:
    """How many times further the periods lie apart than samples of independent rows would."""
    counts = counts[:, counts.any(axis=0)]
    if len(counts) < 2 or counts.shape[1] < 2:
        return 1.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    distances = ((counts - expected) ** 2 / np.maximum(expected, TINY)).sum(axis=1)
    freedom = (counts.shape[1] - 1) * (1 - 1 / len(counts))
    large: float = quantiles(distances.tolist(), n=5, method="inclusive")[-1]
    found: float = max(large / freedom, 1.0)
    # Where they do differ, a few of them show only a part of how much.
    return found * (1 + _CAUTION / len(counts)) if found > _DIFFERING else found
