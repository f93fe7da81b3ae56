"""A column has started to give the target away for some of the rows."""

import numpy as np

from sqlimp.common.text import percent
from sqlimp.quality.cases import Check, ColumnCase
from sqlimp.quality.checks.leak import LOOK_AT, could_leak, unless_as_before
from sqlimp.quality.finding import Finding
from sqlimp.quality.references.pinned import Pinned
from sqlimp.stats.purity import LEAK_SHARE, PURE_SHARE

_NEARLY_PURE, _FAR_FROM_PURE = 0.9, 0.7
_EXPECTED = "no new partial leak"


def judge(case: ColumnCase) -> Finding | None:
    reference, now, line = case.reference, case.now.purity, PURE_SHARE
    if any(np.count_nonzero(each.class_counts) > 2 for each in reference.summaries[-1:]):
        return None
    if isinstance(reference, Pinned):
        if reference.was.purity >= PURE_SHARE:
            return None
        # A copied label often lands on a value that a few other rows have too.
        line = _NEARLY_PURE if reference.was.purity < _FAR_FROM_PURE else PURE_SHARE
    if why := case.lacks_labels():
        return Finding(None, "enough labels", why)
    if np.count_nonzero(case.now.class_counts) != 2:
        return Finding(None, _EXPECTED, "other than two classes")
    sound = now < line or case.now.given_away >= LEAK_SHARE  # `leak` reports that
    rows = f"rows that are {percent(now)} one class"
    found = Finding(sound, _EXPECTED, "none" if sound else rows, now, line, f"now has {rows}")
    return unless_as_before(found, case, lambda summary: summary.purity >= _NEARLY_PURE)


CHECK = Check.on_each_column("suspect", LOOK_AT, judge, applies=could_leak)
