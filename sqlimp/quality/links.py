"""Which columns have a link to the target that can be followed."""

from sqlimp.quality.cases import FEWEST_LABELLED, ColumnCase
from sqlimp.quality.finding import Finding
from sqlimp.quality.references.learned import Learned
from sqlimp.quality.references.mix import MOST_PSI, Link

_WEAKEST = 0.01  # explained, in a baseline
_FEWEST_IN_A_PERIOD = 40
_CLEAR = 3  # times its noise
_MOST_UNSEEN = 0.1  # of the labelled rows, in classes that the reference lacks


def link_of(case: ColumnCase) -> Link | Finding | None:
    """None if it has no link to watch, and a finding if today's labels cannot show it."""
    reference, is_learned = case.reference, isinstance(case.reference, Learned)
    if not _is_watched(case):
        return None
    if why := case.lacks_labels(_FEWEST_IN_A_PERIOD if is_learned else FEWEST_LABELLED):
        return Finding(None, "enough labels", why)
    if _has_unseen_classes(case):
        return Finding(None, "the usual classes", "other classes")
    if reference.link.usual < _CLEAR * reference.link.noise:
        return None if is_learned else Finding(None, "enough labels", "too few to show its link")
    # Values that have moved to other bins, and tell as much there, are a matter for `drift`.
    return None if tells_as_much(case) and reference.mix.psi() > MOST_PSI else reference.link


def tells_as_much(case: ColumnCase) -> bool:
    """By `rank`'s score, which does not mind in which way. Periods are not scored."""
    now = case.now.scores.get("explained") or 0
    return now > 0 and now > case.usual(lambda summary: summary.scores.get("explained")) * 0.75 > 0


def _is_watched(case: ColumnCase) -> bool:
    if not case.target or case.is_target or case.is_new or case.is_grouping:
        return False
    if not case.reference.has_usual_mix or case.lacks_values():
        return False
    if isinstance(case.reference, Learned):
        return True
    return case.usual(lambda summary: summary.scores.get("explained")) >= _WEAKEST


def _has_unseen_classes(case: ColumnCase) -> bool:
    """Classes are numbered as they arrive."""
    today, most = case.now.class_counts, _MOST_UNSEEN * case.now.labelled
    known = (len(each.class_counts) for each in reversed(case.reference.summaries))
    return all(classes < len(today) and today[classes:].sum() > most for classes in known)
