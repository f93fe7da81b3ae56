"""A key, or a whole number that seldom repeats, has started to repeat."""

from dataclasses import replace

from sqlimp.common.schema import WHOLE_NUMBERS
from sqlimp.common.text import percent
from sqlimp.counting.columns import folding_limit
from sqlimp.counting.core import count
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.quality.cases import Check, ColumnCase
from sqlimp.quality.finding import Affected, Finding, needs
from sqlimp.quality.reading import Reading
from sqlimp.quality.references.learned import LARGE_MOVE, LEAST_RISE, Learned
from sqlimp.quality.references.pinned import Pinned
from sqlimp.sql.dialect import is_writable
from sqlimp.sql.text import Sql
from sqlimp.sql.values import comparable

_FEWEST_FILLED = 5  # rows
_UNSEEN_REPEATS = 3  # so many could be due in the reference, though none came


def judge(case: ColumnCase) -> Finding | None:
    if case.column.is_temporal or not case.now.known or not _is_watched(case):
        return None
    if (now := case.now.repeats) is None:
        return needs("whole numbers or text", "other values")
    filled, reference = _one_value(case), case.reference
    if filled.sound is False or all(each.repeats is None for each in reference.summaries):
        return filled
    then = case.usual(lambda summary: summary.repeats)
    if isinstance(reference, Pinned):
        limit = max(2 * then + LEAST_RISE, 2 / max(case.now.known, 2), _twice_chance(case))
        found = _within(reference.share_holds(now > limit, then, now), now, limit)
    else:
        found = _against_past(case, reference, then, now)
    against = f"against {percent(then)} {reference.when}"
    return replace(found, change=f"repeats a value in {percent(now)} of rows, {against}")


def _one_value(case: ColumnCase) -> Finding:
    """A default that replaces some keys shows here, however many repeats chance gives."""
    now, past = case.now.commonest, case.reference.summaries
    # In a period of an older history, the repeats are all that is known of it.
    then = max(
        each.commonest or (each.repeats or 0) + 1 / each.known for each in past if each.known
    )
    limit = max(2 * then + LEAST_RISE, _FEWEST_FILLED / max(case.now.known, 1))
    sound: bool | None = now <= limit
    if isinstance(case.reference, Pinned):
        sound = case.reference.share_holds(now > limit, then, now)
    expected = f"one value in at most {percent(min(limit, 1))} of rows"
    change = f"seldom repeats, but now has one value in {percent(now)} of rows"
    affected = Affected(_has_commonest_value)
    return Finding(
        sound,
        expected,
        percent(now),
        now,
        limit,
        change,
        affected=affected,
        reading=Reading("commonest", now, None, limit),
    )


def _is_watched(case: ColumnCase) -> bool:
    reference = case.reference
    if isinstance(reference, Pinned):
        return "identifier" in case.column.flags
    if reference.lacks_values():
        return False
    # A value that has filled in repeats too, which need not be said twice.
    values = case.findings.get("values")
    is_steady_number = bool(values and values.sound) and case.column.type in WHOLE_NUMBERS
    is_number = is_steady_number or case.column.is_private
    return reference.is_key or (is_number and reference.seldom_repeats)


def _within(sound: bool | None, now: float, limit: float, mild: bool = False) -> Finding:
    expected = f"at most {percent(min(limit, 1))} repeats"
    reading = Reading("repeats", now, None, limit)
    return Finding(sound, expected, percent(now), now, limit, mild=mild, reading=reading)


def _against_past(case: ColumnCase, learned: Learned, then: float, now: float) -> Finding:
    """Whole numbers in no order may be keys or amounts, so only many repeats of them fail."""
    limit = 0.0
    if not learned.is_key or any(each.repeats for each in learned.summaries):
        past = learned.past_with_values
        limit = learned.most(lambda summary: summary.repeats or 0, past, case.now.known)
        limit = max(limit, _twice_chance(case))
    return _within(now <= limit, now, limit, mild=not learned.is_key and now - then < LARGE_MOVE)


def _twice_chance(case: ColumnCase) -> float:
    """The share of repeats that chance gives grows in step with the rows."""
    past = case.reference.summaries
    repeated = sum((each.repeats or 0) * each.known for each in past) + _UNSEEN_REPEATS
    return 2 * case.now.known * repeated / max(sum(each.known**2 for each in past), 1)


def _has_commonest_value(dataset: Dataset, feature: Feature) -> Sql | None:
    [(_, tally)] = count(dataset, [feature.by_value(folding_limit(dataset))])
    if not len(tally.values):
        return None
    value = tally.values.item(int(tally.sizes.argmax()))
    return comparable(feature.sql).among([value]) if is_writable(value) else None


CHECK = Check.on_each_column(
    "unique", "whether rows were loaded twice, or a default has replaced some values", judge
)
