"""One value, range or group has appeared, vanished, or gained or lost many rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sqlimp.common.text import percent, visible
from sqlimp.quality.cases import Check, ColumnCase, TableCase, Turnover
from sqlimp.quality.finding import Finding, Move
from sqlimp.quality.reading import Part, Reading
from sqlimp.quality.references.learned import LARGE_MOVE, LEAST_RISE, Learned
from sqlimp.quality.references.mix import Mix
from sqlimp.quality.references.past import SPREADS
from sqlimp.quality.references.pinned import RISK, Pinned
from sqlimp.quality.references.shared_bins import LEAST_MOVE
from sqlimp.quality.shifts import with_shift
from sqlimp.stats.arrays import Flags, Floats
from sqlimp.stats.significance import differ
from sqlimp.stats.usual import as_share

# A value has come or gone if one of its two shares is under this part of the other.
_NEARLY_NONE, _HALF = 0.15, 0.5
_NEARLY_ALL = 0.9


def judge(case: ColumnCase) -> Finding | None:
    reference = case.reference
    if not reference.has_usual_mix or case.lacks_values():
        return None
    if isinstance(reference, Learned):
        return _outbreak(case, reference) or _against_past(case, reference)
    return _against_baseline(case, reference)


def _is_label(case: ColumnCase) -> bool:
    return case.is_target and "amount" not in case.column.flags


def _is_striking(case: ColumnCase, then: Floats, now: Floats) -> Flags:
    """A value that has come or gone is. So is a class that has doubled or halved."""
    part = _HALF if _is_label(case) else _NEARLY_NONE
    return np.asarray(np.minimum(then, now) <= part * np.maximum(then, now))


def _against_baseline(case: ColumnCase, pinned: Pinned) -> Finding | None:
    """One sound table cannot show which values come and go by themselves, so that only warns."""
    drift = case.findings.get("drift")
    has_rule = case.allowed("drift") or case.rules.severity("drift", case.column.name, case.group)
    if not drift or not drift.sound or case.has_failed("collapse") or has_rule:
        return None
    mix = pinned.mix.known_only()
    then, now = mix.shares
    moves = abs(now - then) * _is_striking(case, then, now)
    k, rows = int(moves.argmax()), (pinned.was.known, pinned.now.known)
    before, after = (np.array([s[k], 1 - s[k]]) * n for s, n in zip(mix.shares, rows, strict=True))
    least, expected = LEAST_MOVE, f"no value with {percent(LEAST_MOVE)} of rows to come or go"
    if is_label := _is_label(case):
        least, expected = 0, "no class to double or halve"
    is_sure = moves[k] > least and pinned.differ(before, after, tests=len(moves))
    found = Finding(not is_sure, expected, percent(moves[k]), moves[k], least, mild=not is_label)
    if is_sure:
        part = _HALF if is_label else _NEARLY_NONE
        low, high = min(part * then[k], then[k] - least), max(then[k] / part, then[k] + least)
        found = _held_to(found, _reading(mix, k, now[k], low, high))
    return with_shift(found, case, mix, k)


def _outbreak(case: ColumnCase, learned: Learned) -> Finding | None:
    """A few far numbers or defaults are enough, where there were next to none."""
    now = learned.shares
    for k in (learned.are_suspect & (now >= LEAST_MOVE)).nonzero()[0].tolist():
        limit = learned.limit_if_rare(k)
        if now[k] > limit and not case.allows_drift():
            mix = learned.mix.known_only()
            expected = f"such values in at most {percent(limit)} of rows"
            mild = now[k] < _NEARLY_ALL and learned.wanders()
            reading = _reading(mix, k, now[k], None, limit)
            found = Finding(
                False, expected, percent(now[k]), now[k], limit, mild=mild, reading=reading
            )
            return with_shift(found, case, mix, k)
    return None


def _against_past(case: ColumnCase, learned: Learned) -> Finding:
    usual, now, nearest = learned.usual_shares, learned.shares, learned.nearest_shares
    expected, moves = f"each share within {SPREADS:g} usual spreads", abs(now - nearest)
    if moves.max() < LEAST_RISE:
        return Finding(True, expected, "0.0", 0, SPREADS)
    is_striking = _is_striking(case, nearest, now)
    # A few numbers in a range that had none are worth a warning.
    is_new_range = is_striking & (now > nearest) & (not case.column.categorical)
    # Where new values often come with many rows at once, one more is no news.
    arrival = np.where((now > nearest) & ~learned.are_suspect, learned.large_arrival, 0)
    smallest = np.maximum(np.where(is_new_range, LEAST_RISE, LEAST_MOVE), arrival)
    surprises = np.where(moves >= smallest, abs(usual.surprise(learned.steadied)), 0)
    least = np.maximum(np.where(is_striking, LEAST_MOVE, LARGE_MOVE), 2 * arrival)
    is_grave = (surprises > SPREADS) & (moves >= least)
    k = int((np.where(is_grave, surprises, 0) if is_grave.any() else surprises).argmax())
    spreads = float(surprises[k])
    sound = spreads <= SPREADS or case.allows_drift()
    found = Finding(sound, expected, f"{spreads:.1f}", spreads, SPREADS)
    if sound:
        return found
    mix = learned.mix.known_only()
    low, high = (as_share(end)[k] for end in usual.band(SPREADS))
    low = min(low, as_share(usual.low)[k] - smallest[k])
    high = max(high, as_share(usual.high)[k] + smallest[k])
    found = replace(found, mild=not is_grave.any() or learned.wanders())
    return with_shift(_held_to(found, _reading(mix, k, now[k], low, high)), case, mix, k)


def _reading(mix: Mix, k: int, share: float, low: float | None, high: float) -> Reading:
    return Reading("part", share, low, high, Part.of(mix.bins, k, mix.in_words(k)))


def _held_to(found: Finding, reading: Reading) -> Finding:
    """An alarm is on one value's share, and so gives that share and its limit."""
    share, low, high = reading.value, reading.low or 0, reading.high or 1
    side, limit = ("at least", low) if share <= low else ("at most", high)
    expected = f"such values in {side} {percent(limit)} of rows"
    return replace(
        found, expected=expected, found=percent(share), figure=share, limit=limit, reading=reading
    )


def _on_groups(groups: Turnover) -> Iterator[Finding]:
    """The groups that have rows on only one side."""
    totals = sum(groups.before.values()), sum(groups.after.values())
    names = [*groups.before, *(groups.after if groups.has_own_pasts else ())]
    for name in dict.fromkeys(names):
        then, now = groups.before.get(name, 0), groups.after.get(name, 0)
        if then and now:
            continue
        before, after = np.array([then, totals[0] - then]), np.array([now, totals[1] - now])
        move = Move(name, then / totals[0], now / totals[1])
        change = f"has lost the group {visible(name)}, which had {percent(move.before)} of rows"
        if now:
            change = f"has the new group {visible(name)}, with nothing to compare it with"
        yield Finding(
            False if differ(before, after, RISK / len(groups.before)) else None,
            f"about {percent(move.before)} of rows",
            "a new group" if now else "no rows",
            move.after,
            change=change,
            moved=[move],
            mild=bool(now),
            column=groups.column,
            group=name,
        )


_ON_COLUMNS = Check.on_each_column("values", "the feed behind those rows", judge)


def _on_table(table: TableCase) -> Iterator[Finding]:
    yield from _ON_COLUMNS.judge(table)
    if table.turnover:
        yield from _on_groups(table.turnover)


CHECK = replace(_ON_COLUMNS, judge=_on_table)
