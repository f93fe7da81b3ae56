"""A text column's values are written in another way, as when `ORD-123` becomes `123.0`."""

from collections.abc import Mapping

import numpy as np

from sqlimp.common.schema import Value
from sqlimp.common.text import percent, visible
from sqlimp.quality.cases import Check, ColumnCase
from sqlimp.quality.finding import Finding, Move
from sqlimp.quality.reading import Reading
from sqlimp.quality.references.learned import FEWEST_ROWS
from sqlimp.quality.references.shares import limits_of, moved_by_chance
from sqlimp.quality.summary import summed

# The share of rows that must have another shape: where one shape was the rule, and elsewhere.
_LEAST_MOVE, _LEAST_AMONG_MANY = 0.025, 0.3
_THE_RULE, _NEARLY_ALL = 0.995, 0.9
_OTHERS = ""


def judge(case: ColumnCase) -> Finding | None:
    rows = sum(case.now.shapes.values())
    if rows < FEWEST_ROWS or case.has_failed("collapse", "drift", "values"):
        return None
    named = sum(case.now.shares.values())
    if named > _NEARLY_ALL and case.reference.has_usual_mix and _has_known_values(case):
        return None  # `drift` sees each of its values
    if not (past := [each.shapes for each in case.reference.summaries if each.shapes]):
        return None
    counts = summed(past)
    usual, now, size = _shares(counts), _shares(case.now.shapes), sum(counts.values())
    # With one shape, every period is just like the others.
    distances = [_moved(usual, _shares(each)) if len(usual) > 1 else 0.0 for each in past]
    # Ordinary categories have no rule: that all countries were one word is chance.
    has_rule = max(usual.values()) >= _THE_RULE and named < 0.5
    least = _LEAST_MOVE if has_rule else _LEAST_AMONG_MANY
    least += moved_by_chance(np.array([*usual.values()]), min(rows, size))
    limit = max(limits_of(np.array(distances), size, rows).high, least) + case.lump
    moved, limit = _moved(usual, now), min(limit, max(_NEARLY_ALL, *distances))
    grown = max(now, key=lambda shape: (shape != _OTHERS, now[shape] - usual.get(shape, 0)))
    lost = max(usual, key=lambda shape: (shape != _OTHERS, usual[shape] - now.get(shape, 0)))
    moves = [Move(visible(each), usual.get(each, 0), now.get(each, 0)) for each in (grown, lost)]
    return Finding(
        moved <= limit,
        f"another shape in at most {percent(min(limit, 1))} of rows",
        percent(moved),
        moved,
        limit,
        f"is written in another way: {percent(now[grown])} of its values look like"
        f" '{visible(grown)}', where {percent(usual[lost])} {case.reference.when} look like"
        f" '{visible(lost)}' (A and a stand for letters, and 9 for digits)",
        moves,
        reading=Reading("shape", moved, None, limit),
    )


def _has_known_values(case: ColumnCase) -> bool:
    """In most rows. Invoice numbers are new every day, so only their shape can be compared."""
    known: set[Value] = set()
    for summaries in (case.reference.summaries[-1:], case.reference.summaries[:-1]):
        known.update(*(each.shares for each in summaries))  # the latest one mostly settles it
        if sum([share for name, share in case.now.shares.items() if name in known]) > 0.5:
            return True
    return False


def _shares(counts: Mapping[str, int]) -> dict[str, float]:
    rows = sum(counts.values())
    return {shape: count / rows for shape, count in counts.items()}


def _moved(usual: Mapping[str, float], now: Mapping[str, float]) -> float:
    """The share of rows. Rare shapes have no name on one side or the other, so they may match."""
    gained = lost = 0.0
    for shape, share in now.items():
        if shape != _OTHERS and (rise := share - usual.get(shape, 0)) > 0:
            gained += rise
    for shape, share in usual.items():
        if shape != _OTHERS and (fall := share - now.get(shape, 0)) > 0:
            lost += fall
    return max(gained - usual.get(_OTHERS, 0), lost - now.get(_OTHERS, 0), min(gained, lost))


CHECK = Check.on_each_column("shape", "how the feed or a cast now writes it", judge)
