"""A column's whole mix of values has changed."""

from dataclasses import replace

import numpy as np

from sqlimp.quality.cases import Check, ColumnCase
from sqlimp.quality.finding import Finding
from sqlimp.quality.period import Period
from sqlimp.quality.reading import Reading
from sqlimp.quality.references.learned import LARGE_MOVE, Learned
from sqlimp.quality.references.mix import MOST_PSI, Mix
from sqlimp.quality.references.past import SPREADS
from sqlimp.quality.references.pinned import Pinned
from sqlimp.quality.references.shared_bins import LEAST_MOVE
from sqlimp.quality.shifts import with_shift
from sqlimp.stats.arrays import Floats
from sqlimp.stats.significance import psi_exceeds
from sqlimp.stats.usual import median

_LEAST_SPREAD = 0.2  # of the logarithm of a distance


def judge(case: ColumnCase) -> Finding | None:
    reference = case.reference
    if not reference.has_usual_mix:
        return None
    if isinstance(reference, Learned):
        return reference.lacks_values() or _against_past(case, reference)
    return _against_baseline(case, reference)


def _against_baseline(case: ColumnCase, pinned: Pinned) -> Finding:
    most = MOST_PSI if (allowed := case.allowed("drift")) is None else allowed
    expected = f"PSI at most {most:g}"
    # A jump in NULLs is said once, so then drift is about the other rows.
    leaves_out_nulls = case.is_target or case.has_failed("nulls") or pinned.is_pooled
    mix = pinned.mix.known_only() if leaves_out_nulls else pinned.mix
    if why := _unfit(case, pinned, mix):
        return Finding(None, expected, why)
    index, (before, after) = mix.psi(), mix.pooled()
    sound = pinned.holds(index > most, before, after)
    # The index of few rows is inflated, and there are many groups and periods.
    if sound is False and (pinned.is_own_group or pinned.is_pooled):
        worth = before / pinned.design_effect, after / pinned.design_effect
        sound = False if psi_exceeds(index, most, *worth, pinned.risk) else None
    found = f"{index:.3f}"
    if sound is None and index > most:
        found += ", within sampling noise"
    reading = Reading("psi", index, None, most)
    return with_shift(Finding(sound, expected, found, index, most, reading=reading), case, mix)


def _unfit(case: ColumnCase, pinned: Pinned, mix: Mix) -> str | None:
    if case.is_target and (why := case.lacks_labels(classes=1)):
        return why
    if not (mix.before.any() and mix.after.any()):
        return "no values"
    return "numbers that carry on, as a key's do" if pinned.carries_on else None


def _against_past(case: ColumnCase, learned: Learned) -> Finding:
    spreads = _surprise(learned)
    found = Finding(
        spreads <= SPREADS or case.allows_drift(),
        f"the distribution within {SPREADS:g} usual spreads",
        f"{spreads:.1f}",
        spreads,
        SPREADS,
        reading=Reading("spreads", spreads, None, SPREADS),
    )
    if found.sound:
        return found
    rows_moved = abs(learned.shares - learned.nearest_shares).sum() / 2
    found = replace(found, mild=rows_moved < LARGE_MOVE or learned.wanders())
    return with_shift(found, case, learned.mix.known_only())


def _surprise(learned: Learned) -> float:
    """How unusually far the shares lie from the usual ones, in spreads."""

    def distances(periods: list[Period]) -> Floats:
        binned = learned.binned(periods)
        roots = binned.steadied
        centre = median(roots[:-1])
        sampling = np.count_nonzero(centre) / 4 / binned.known
        # Each period is given the sampling noise that today's rows have.
        squared = np.maximum(((roots - centre) ** 2).sum(axis=1) - sampling, 0) + sampling[-1]
        return np.asarray(np.log(squared + LEAST_MOVE**2) / 2)

    usual, today = learned.past_with_values.usual(distances, _LEAST_SPREAD)
    return max(float(usual.surprise(today)), 0)


CHECK = Check.on_each_column(
    "drift", "its units, codes and defaults, and at any new filter", judge, takes_max=True
)
