"""A column is missing more often. The target is not checked, since labels often come late."""

import math
from dataclasses import replace
from operator import attrgetter

import numpy as np

from sqlimp.common.text import percent
from sqlimp.quality.cases import Check, ColumnCase
from sqlimp.quality.finding import Affected, Finding, Move
from sqlimp.quality.reading import Reading
from sqlimp.quality.references.learned import LARGE_MOVE, LEAST_RISE, Learned
from sqlimp.quality.references.past import SPREADS
from sqlimp.quality.references.pinned import Pinned
from sqlimp.quality.references.shared_bins import LEAST_MOVE
from sqlimp.quality.references.shares import limit_if_rare
from sqlimp.stats.usual import Usual, as_share, median, spread_of, steady

MOST_RISE = 0.05
_SELDOM = 1 / 3  # of the periods
_MISSING_SHARE = attrgetter("missing_share")
_THE_MISSING = Affected(lambda _, feature: feature.sql.missing, share=_MISSING_SHARE)


def judge(case: ColumnCase) -> Finding:
    now = case.now.missing_share
    if isinstance(case.reference, Pinned):
        then = case.usual(_MISSING_SHARE)
        found = _against_baseline(case.reference, then, case.allowed("nulls"))
    else:
        shares = case.reference.missing_shares
        then = float(median(shares)) if len(shares) else 0.0
        found = case.reference.lacks_rows() or _against_past(case, case.reference, then)
    if found.sound is not False:
        return found
    return replace(
        found,
        change=f"is missing in {percent(now)} of rows,"
        f" against {percent(then)} {case.reference.when}",
        moved=[Move("(missing)", then, now)],
        affected=replace(_THE_MISSING, usual_share=then) if now > then else None,
    )


def _within(sound: bool | None, now: float, limit: float, mild: bool = False) -> Finding:
    expected = f"at most {percent(min(limit, 1))} missing"
    reading = Reading("missing", now, None, limit)
    return Finding(sound, expected, percent(now), now, limit, mild=mild, reading=reading)


def _against_baseline(pinned: Pinned, then: float, allowed: float | None) -> Finding:
    """Unless a rule sets the limit, a smaller rise warns in a column that was never missing."""
    now, most = pinned.now.missing_share, MOST_RISE if allowed is None else allowed
    are_first = allowed is None and not then and LEAST_RISE < now <= most
    limit = LEAST_RISE if are_first else then + most
    before, after = (np.array([each.missing, each.known]) for each in (pinned.was, pinned.now))
    return _within(pinned.holds(now > limit, before, after), now, limit, mild=are_first)


def _against_past(case: ColumnCase, learned: Learned, then: float) -> Finding:
    now, rows, past = case.now.missing_share, case.now.rows, learned.past
    least = float(learned.missing_shares.min()) - LARGE_MOVE
    if now < least:  # a default may have taken the place of NULL
        expected = f"at least {percent(least)} missing"
        reading = Reading("missing", now, least)
        return Finding(False, expected, percent(now), now, least, mild=True, reading=reading)
    limit = learned.most(_MISSING_SHARE, past, rows)
    if now > then + LEAST_MOVE:
        limit = min(limit, _limit_beside_others(learned))
    # One large order may lack a value, in a column that has been seen to.
    if learned.lump:
        limit += min(learned.lump, 2 * learned.large_missing_share) * (1 - limit)
    summaries, shares = learned.summaries, learned.missing_shares
    if past.older:
        summaries = learned.of(past.older) + summaries
        shares = np.array([each.missing_share for each in summaries])
    if np.count_nonzero(shares) <= _SELDOM * len(shares):
        sizes = np.array([each.rows for each in summaries])
        limit = min(limit, max(limit_if_rare(shares, sizes, rows), LEAST_RISE))
    if (allowed := case.allowed("nulls")) is not None:
        limit = max(limit, then + allowed)
    return _within(now <= limit, now, limit)


def _limit_beside_others(learned: Learned) -> float:
    """Columns that bad days always empty together are normal only together."""
    past, noise = learned.past, 0.5 / math.sqrt(learned.now.rows)
    periods = [*past.periods, past.today]
    names = [name for name in past.today.columns if all(name in p.columns for p in periods)]
    shares = steady(np.array([[p.columns[n].missing_share for n in names] for p in periods]))
    own = names.index(learned.column.name)
    gaps = Usual.of((shares[:, [own]] - shares)[:-1], noise)
    is_close = gaps.spread < 2 * noise
    is_close &= spread_of(shares[:-1] - median(shares[:-1])) > noise
    is_close[own] = False
    if not is_close.any() or len(past.periods) < past.every.fewest:
        return 1
    return float(as_share(shares[-1] + gaps.band(SPREADS)[1])[is_close].max())


CHECK = Check.on_each_column(
    "nulls",
    "the join or feed that fills it",
    judge,
    takes_max=True,
    applies=lambda case: not (case.is_new or case.is_target or case.is_time),
)
