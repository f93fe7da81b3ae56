"""A column has started to give the target away."""

from collections.abc import Callable
from dataclasses import replace

from sqlimp.common.text import percent
from sqlimp.quality.cases import Check, ColumnCase
from sqlimp.quality.finding import Finding
from sqlimp.quality.references.learned import Learned
from sqlimp.quality.references.mix import Mix
from sqlimp.quality.references.pinned import Pinned, pinned_bins
from sqlimp.quality.summary import NEAR_LEAK, Summary
from sqlimp.stats.purity import LEAK_SHARE

LOOK_AT = "whether it is filled in after the outcome is known"


def could_leak(case: ColumnCase) -> bool:
    """A column that is new may leak too. One that always did is no news."""
    if not case.target or case.is_target or case.is_grouping:
        return False
    if isinstance(case.reference, Learned):
        return bool(case.reference.summaries)
    return case.reference.was.given_away < LEAK_SHARE


def judge(case: ColumnCase) -> Finding:
    if why := case.lacks_labels():
        return Finding(None, "enough labels", why)
    now = case.now.given_away
    found = Finding(
        now < LEAK_SHARE,
        "no new leak",
        f"{percent(now)} explained",
        now,
        LEAK_SHARE,
        f"now gives the target away, and explains {percent(now)} of it",
    )
    return unless_as_before(found, case, lambda summary: summary.given_away >= NEAR_LEAK)


def unless_as_before(
    found: Finding, case: ColumnCase, is_near: Callable[[Summary], bool]
) -> Finding:
    """A column that was always near the line has not changed by crossing it."""
    if found.sound:
        return found
    if isinstance(case.reference, Learned):
        return replace(found, sound=any(map(is_near, case.reference.summaries)))
    return _unless_within_noise(found, case.reference)


def _unless_within_noise(found: Finding, pinned: Pinned) -> Finding:
    column = pinned.column
    if not (
        pinned.was.rows and pinned.has_usual_mix and (column.edges or column.names_every_value)
    ):
        return found
    before, after = pinned.tables
    for label in before.sum(axis=0).argsort(kind="stable"):
        mix = Mix(pinned_bins(column), before[:, label], after[:, label])
        if pinned.differ(*mix.pooled()):
            within = f", in class {pinned.classes[label]}"
            return replace(found, moved=[replace(m, value=m.value + within) for m in mix.moves()])
    return replace(found, sound=True, found=f"{found.found}, as before within sampling noise")


CHECK = Check.on_each_column("leak", LOOK_AT, judge, applies=could_leak)
