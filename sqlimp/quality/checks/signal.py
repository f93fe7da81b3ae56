"""A column has lost most of its usual link to the target."""

import math

from sqlimp.common.text import percent, visible
from sqlimp.quality.cases import FEWEST_LABELLED, Check, ColumnCase
from sqlimp.quality.checks.drift import MOST_PSI
from sqlimp.quality.finding import Finding
from sqlimp.quality.references.learned import Learned
from sqlimp.quality.references.mix import Link
from sqlimp.quality.references.past import SPREADS
from sqlimp.quality.references.pinned import Pinned

# The share of its power that a column may lose. The link of a period varies more than a table's.
_MOST_LOST, _MOST_LOST_IN_A_PERIOD = 0.5, 0.75
_WEAKEST = 0.01  # explained, in a baseline
_FEWEST_IN_A_PERIOD = 40


def link_of(case: ColumnCase) -> Link | Finding | None:
    """None if it has no link to watch, and a finding if today's labels cannot show it."""
    reference = case.reference
    if not case.target or case.is_target or case.is_new or case.is_grouping:
        return None
    if not reference.has_usual_mix or case.lacks_values():
        return None
    is_learned = isinstance(reference, Learned)
    if not is_learned and case.usual(lambda each: each.scores.get("explained")) < _WEAKEST:
        return None
    if why := case.lacks_labels(_FEWEST_IN_A_PERIOD if is_learned else FEWEST_LABELLED):
        return Finding(None, "enough labels", why)
    link = reference.link
    if link.usual >= SPREADS / 2 * link.noise:
        return None if _is_recoded(case) else link
    return None if is_learned else Finding(None, "enough labels", "too few to show its link")


def judge(case: ColumnCase) -> Finding | None:
    link = link_of(case)
    if not isinstance(link, Link) or not case.target:
        return None if isinstance(link, Link) else link
    kept, least = min(max(link.now / link.usual, 0), 1) ** 2, 1 - _most_lost(case)
    sound: bool | None = kept >= least or link.has_turned  # `direction` reports a turn
    if not sound and link.now >= link.lowest:
        sound = True if isinstance(case.reference, Learned) else None
    change = f"tells {percent(kept)} of what it usually does about {visible(case.target.name)}"
    expected = f"at least {percent(least)} of its usual link to the target"
    return Finding(sound, expected, percent(kept), kept, least, change)


def _most_lost(case: ColumnCase) -> float:
    allowed = case.allowed("signal")
    if isinstance(case.reference, Pinned):
        return _MOST_LOST if allowed is None else allowed
    return max(_MOST_LOST_IN_A_PERIOD, allowed or 0)


def _is_recoded(case: ColumnCase) -> bool:
    """Its values have moved to other bins, which is drift, but they tell as much there."""
    now = case.now.scores.get("explained") or -math.inf
    usual = case.usual(lambda summary: summary.scores.get("explained"))
    return now >= (1 - _most_lost(case)) * usual and case.reference.mix.psi() > MOST_PSI


CHECK = Check.on_each_column(
    "signal", "whether it is still joined to the right rows", judge, takes_max=True
)
