"""A column has only one value left, or a mostly empty column has none."""

from dataclasses import replace

import numpy as np

from sqlimp.common.text import percent
from sqlimp.quality.cases import Check, ColumnCase
from sqlimp.quality.checks.nulls import MOST_RISE
from sqlimp.quality.finding import Finding
from sqlimp.quality.references.learned import Learned
from sqlimp.quality.references.mix import MOST_PSI
from sqlimp.quality.references.pinned import Pinned
from sqlimp.quality.summary import MISSING

_SEVERAL = "several values"
_ONE_LEFT = Finding(False, _SEVERAL, "one value", 1, 2, "has only one value left")
_FEWEST_OTHERS = 5  # rows that would have another value, in the least varied period


def judge(case: ColumnCase) -> Finding | None:
    reference = case.reference
    if case.is_time:
        return None
    if isinstance(reference, Learned):
        return _against_past(reference)
    # `drift` reports a lost class, unless that moves too few rows.
    if case.is_target and (case.lacks_labels(classes=1) or _drifts(case, reference)):
        return None
    return _emptied(reference) or (_against_baseline(reference) if reference.has_mix else None)


def _drifts(case: ColumnCase, pinned: Pinned) -> bool:
    allowed = case.allowed("drift")
    return pinned.mix.known_only().psi() > (MOST_PSI if allowed is None else allowed)


def _emptied(pinned: Pinned) -> Finding | None:
    """A sparse column can lose every value, and its missing share hardly moves."""
    had = 1 - pinned.was.missing_share
    if pinned.now.known or had > MOST_RISE:
        return None
    before, after = (np.array([each.missing, each.known]) for each in (pinned.was, pinned.now))
    if pinned.holds(True, before, after) is None:
        return None
    expected = f"values in about {percent(had)} of rows"
    return Finding(False, expected, "none", change="has no values left")


def _against_baseline(pinned: Pinned) -> Finding | None:
    column, now = pinned.column, pinned.now
    if column.distinct_values < 2 or not pinned.was.varies:
        return None
    if now.varies:
        return Finding(True, _SEVERAL, _SEVERAL)
    if now.known < 2:
        return Finding(None, _SEVERAL, "only one row has a value" if now.known else "no values")
    before = pinned.mix.before[:MISSING]
    position = int(pinned.mix.after[:MISSING].argmax())
    # A night's table may well hold one day, but not a default such as 1970.
    if column.is_temporal and (position or not column.edges):
        return Finding(True, "current dates", "one date")
    usual = before[position]
    if position == len(before) - 1:  # that bin holds many values
        usual = min(usual, before.sum() / 2)
    sides = np.array([usual, before.sum() - usual]), np.array([now.known, 0])
    sound = False if pinned.holds(True, *sides) is False else pinned.holds(False, *sides)
    return replace(_ONE_LEFT, sound=sound, moved=pinned.mix.moves()[:1])


def _against_past(learned: Learned) -> Finding | None:
    """One value in every row is a fault, however widely that value's share usually swings."""
    if learned.lacks_values() or not learned.has_usual_mix:
        return None
    if learned.now.varies:
        return Finding(True, _SEVERAL, _SEVERAL)
    most = max(max(each.shares.values(), default=0) for each in learned.summaries)
    return replace(_ONE_LEFT, sound=(1 - most) * learned.now.known < _FEWEST_OTHERS)


CHECK = Check.on_each_column("collapse", "whether a default has replaced its values", judge)
