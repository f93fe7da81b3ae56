"""The mean of a target that is an amount has moved, or it has infinite values."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sqlimp.common.text import plural
from sqlimp.quality.amounts import Moments
from sqlimp.quality.cases import Check, ColumnCase
from sqlimp.quality.finding import Finding, needs
from sqlimp.quality.period import Period
from sqlimp.quality.reading import Reading
from sqlimp.quality.references.learned import FEWEST_ROWS, Learned
from sqlimp.quality.references.past import SPREADS
from sqlimp.quality.references.pinned import RISK, Pinned
from sqlimp.stats.arrays import Floats
from sqlimp.stats.impurity import TINY
from sqlimp.stats.significance import largest_gap_by_chance
from sqlimp.stats.usual import median

_LARGE_MOVE = 0.5  # in units of `_scale`
_WILD_SPREAD = 100
_INFINITE = "has values that are infinite or too large to add up, as after a division by zero"


@dataclass(frozen=True)
class Allowed:
    usual: Moments
    low: float
    high: float


def judge(case: ColumnCase) -> Finding | None:
    reference, now = case.reference, case.now.amount
    if not case.is_target or not (reference.was.amount if isinstance(reference, Pinned) else now):
        return None
    if now and now.infinite:
        return Finding(False, "finite values", "others", change=_INFINITE)
    allowed = _pinned(case, reference) if isinstance(reference, Pinned) else learned(reference)
    if isinstance(allowed, Finding) or now is None:
        return allowed if isinstance(allowed, Finding) else None
    return _compared(case, now, allowed)


def _pinned(case: ColumnCase, pinned: Pinned) -> Allowed | Finding:
    then, why = pinned.was.amount, case.lacks_labels(classes=1)
    if why or then is None:
        return Finding(None, "enough labels", why or "none")
    most = _LARGE_MOVE if (allowed := case.allowed("mean")) is None else allowed
    room = most * _scale(case, then)
    return Allowed(then, then.mean - room, then.mean + room)


def learned(reference: Learned) -> Allowed | Finding:
    def figures(periods: list[Period]) -> Floats:
        """The rows, the mean and the deviation of each."""
        found = (each.amount for each in reference.of(periods))
        return np.array([(each.rows, each.mean, each.deviation) for each in found if each])

    def is_usable(period: Period) -> bool:
        own = period.columns[reference.column.name].amount
        return own is not None and own.rows >= FEWEST_ROWS and not own.infinite

    past = reference.past.where(is_usable)
    if not past.is_long_enough:
        return past.too_short()
    if not is_usable(past.today):
        return needs(f"{FEWEST_ROWS} values", plural(reference.now.known, "value"))
    rows, means, deviations = figures(past.periods).T
    then = Moments(rows.sum(), float(median(means)), float(median(deviations)))
    noise = max(then.deviation / math.sqrt(reference.now.known), TINY)
    usual, _ = past.usual(lambda periods: figures(periods)[:, 1], noise)
    return Allowed(then, *map(float, usual.band(SPREADS)))


def _compared(case: ColumnCase, now: Moments, allowed: Allowed) -> Finding:
    then, low, high = allowed.usual, allowed.low, allowed.high
    after, before = _spelled_apart(now.mean, then.mean)
    limit = low if now.mean < then.mean else high
    expected = "a mean from {} to {}".format(*_spelled_apart(low, high))
    found = Finding(
        True, expected, after, now.mean, limit, reading=Reading("mean", now.mean, low, high)
    )
    move = abs(now.mean - then.mean) / max(_scale(case, then), TINY)
    if low <= now.mean <= high or move <= (case.allowed("mean") or 0):
        return found
    means = f"Its mean is {after}, against {before} {case.reference.when}"
    # The larger one, since a sample that missed a long tail looks too sure.
    deviation = max(now.deviation, then.deviation)
    risk = case.reference.risk if isinstance(case.reference, Pinned) else RISK
    if isinstance(case.reference, Pinned):
        deviation *= math.sqrt(case.reference.design_effect)
    if abs(now.mean - then.mean) > largest_gap_by_chance(deviation, now.rows, then.rows, risk):
        is_small = isinstance(case.reference, Learned) and move <= _LARGE_MOVE
        return replace(found, sound=False, change=f"has moved. {means}", mild=is_small)
    # Such values swell the noise that their own move of the mean is tested against.
    if now.deviation > _WILD_SPREAD * then.deviation > 0:
        return replace(found, sound=False, change=f"has a few wild values. {means}", mild=True)
    return replace(found, sound=None, found=f"{after}, within sampling noise")


def _scale(case: ColumnCase, usual: Moments) -> float:
    """What a move is measured in. With a long tail, the deviation dwarfs the mean."""
    cuts = case.column.class_cuts
    is_seldom_negative = usual.mean > 0 and bool(cuts) and cuts[0] >= 0
    return min(usual.deviation, usual.mean) if is_seldom_negative else usual.deviation


def _spelled_apart(*means: float) -> list[str]:
    """With the fewest digits, from three, that tell them apart."""
    for digits in range(3, 18):
        texts = [
            f"{x:,.0f}" if 10 ** (digits - 1) <= abs(x) < 1e15 else f"{x:z,.{digits}g}"
            for x in means
        ]
        if len({*texts}) == len({*means}):
            break
    return texts


CHECK = Check.on_each_column(
    "mean", "its units and sign, and at its largest values", judge, takes_max=True
)
