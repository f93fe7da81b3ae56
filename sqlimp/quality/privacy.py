"""Keeps identifiers and personal data out of summaries, and so out of stored files and reports."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from sqlimp.common.personal import FEWEST_DIGITS, is_personal
from sqlimp.common.schema import Number
from sqlimp.counting.identifiers import is_identifier
from sqlimp.counting.personal import personal_share
from sqlimp.dataset.feature import Feature
from sqlimp.quality.schema import KnownColumn, disguised
from sqlimp.quality.summary import MISSING, UNNAMED, Summary
from sqlimp.stats.arrays import Flags, Floats
from sqlimp.stats.tally import Tally

MISSING_GROUP = "(missing)"
_DIGITS_KEPT = 3
_STEPS_IN_A_RANGE = 100
_FEWEST_TO_TELL = 20
# A value that fills so much of a private column is a default, such as 'unknown', and is nobody's.
_DEFAULT_ROWS, _DEFAULT_SHARE = 10, 0.05
_is_personal = lru_cache(maxsize=4096)(is_personal)  # most periods have the same names


def private_flags(feature: Feature, periods: Sequence[Tally]) -> list[str]:
    """What a column's first periods show it to be. Small ones are taken together."""
    judged = [each for each in periods if each.total >= _FEWEST_TO_TELL]
    judged = [each for each in judged or [Tally.sum(periods)] if each.value_count()]
    if not judged:
        return []
    if np.mean([is_identifier(feature, t, round(t.total)) is True for t in judged]) > 0.5:
        return ["identifier"]
    return ["personal"] if np.mean([personal_share(feature, t) for t in judged[:5]]) > 0.5 else []


def label_of(name: str, salt: str | None) -> str:
    """A class or a group needs a name, so a personal one is hashed even without a salt."""
    return disguised(name, "" if salt is None and is_personal(name) else salt)


def group_labels(names: Sequence[str | None], salt: str | None) -> list[str]:
    return [MISSING_GROUP if name is None else label_of(name, salt) for name in names]


def without_private_values(summary: Summary, column: KnownColumn, salt: str | None) -> Summary:
    """With a `salt`, the names are hashes already."""
    if len(summary.lows) and column.is_private:
        none = np.zeros(0)
        counts = _only(summary.counts, np.zeros(len(summary.lows), bool))
        return replace(summary, counts=counts, lows=none, highs=none, typical=None)
    if salt or not summary.names:
        return summary
    kept = np.array([not _is_personal(name) for name in summary.names])
    if column.is_private:
        kept &= summary.sizes >= max(_DEFAULT_ROWS, _DEFAULT_SHARE * summary.known)
    if kept.all():
        return summary
    names = [name for name, is_kept in zip(summary.names, kept, strict=True) if is_kept]
    return replace(summary, counts=_only(summary.counts, kept), names=names)


def _only(counts: Floats, kept: Flags) -> Floats:
    named = counts[:UNNAMED]
    return np.vstack([named[kept], counts[UNNAMED] + named[~kept].sum(axis=0), counts[MISSING]])


def needs_rounding(column: KnownColumn, low: float, high: float, salt: str | None) -> bool:
    """Whether a number's values are to be hidden, or long enough for some to be personal."""
    is_long = max(-low, high) >= 10 ** (FEWEST_DIGITS - 1) and not column.is_temporal
    return is_long or salt is not None


def with_rounded_ends(summary: Summary, column: KnownColumn, salt: str | None) -> Summary:
    """Also for whole numbers that never repeat, which may be keys with gaps between them."""
    if not len(summary.lows):
        return summary
    low, high = summary.lows[0], summary.highs[-1]
    may_be_key = not summary.repeats and summary.known >= _FEWEST_TO_TELL and not column.is_temporal
    if not (
        needs_rounding(column, low, high, salt) or (may_be_key and not (summary.lows % 1).any())
    ):
        return summary
    lows, highs = (rounded(ends, high - low) for ends in (summary.lows, summary.highs))
    typical = rounded(np.array([summary.typical or 0]), high - low).item()
    return replace(summary, lows=lows, highs=highs, typical=typical)


def rounded_edges(edges: Sequence[Number]) -> list[Number]:
    """The first and the last go outwards."""
    values, width = np.array(edges, np.float64), edges[-1] - edges[0]
    [low], [high] = rounded(values[:1], width, np.floor), rounded(values[-1:], width, np.ceil)
    cuts = {cut for cut in rounded(values[1:-1], width).tolist() if low <= cut < high}
    return [float(low), *sorted(cuts), float(high)]


def rounded(values: Floats, width: float, to_whole: np.ufunc = np.rint) -> Floats:
    """To three digits, or to a hundredth of the range that they lie in, if that is finer."""
    powers = np.floor(np.log10(np.maximum(abs(values), 1e-290))) - _DIGITS_KEPT + 1
    if 1e-290 < width < math.inf:
        powers = np.minimum(powers, math.floor(math.log10(width / _STEPS_IN_A_RANGE)))
    up, down = 10.0 ** np.maximum(-powers, 0), 10.0 ** np.maximum(powers, 0)
    return np.asarray(to_whole(values * up / down) * down / up)
