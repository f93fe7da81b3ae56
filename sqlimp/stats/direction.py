"""Which way a column points: the group that stands out, or the shape of a rate along a number."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sqlimp.stats.arrays import Floats
from sqlimp.stats.impurity import TINY

_FEWEST_ROWS = 30
# An engine may leave smaller values unnamed.
_SMALLEST_SHARE = 1 / 2000
# A peak must stand above both its sides by so many standard errors. And a steady rise or fall must
# miss this share of how the rate varies.
_TURN_ERRORS, _TURN_SHARE = 2.5, 0.25


@dataclass(frozen=True)
class Pointer:
    """`groups` are runs of a table's rows: one, or the start and the end of a rise or a fall."""

    shape: str
    label: int
    groups: list[range]


class _Run(NamedTuple):
    start: int
    rows: float
    mean: float


class _Fit(NamedTuple):
    """The rising curve that lies nearest to some levels."""

    missed: float  # its sum of squared errors
    runs: list[range]  # where it is flat


def fewest_rows(total: float) -> float:
    """What a group needs for its rate to be trusted."""
    return max(min(_FEWEST_ROWS, total / 5), total * _SMALLEST_SHARE + 1)


def wide_enough(sizes: Floats, least: float) -> list[int]:
    """Where bins start, once each that is too small has joined its neighbour."""
    starts, since, left = [], 0.0, float(sizes.sum())
    for position, size in enumerate(sizes[:-1].tolist(), 1):
        since, left = since + size, left - size
        if since >= least and left >= least:
            starts.append(position)
            since = 0.0
    return starts


def point(
    table: Floats,
    sizes: Floats,
    sure_rows: Floats,
    shares: Floats,
    ordered: int,
    followed: int | None,
) -> Pointer | None:
    """`table` ends with the missing rows, and `sure_rows` is what each of its `sizes` is worth.

    Its first rows, so many as are `ordered`, are a number's bins. The class `followed` may go up
    or down. With none, it is the class that gains most. A table with one column has the sums of an
    amount, in standard deviations.
    """
    is_amount = table.shape[1] == 1
    divergence = _squared_gap if is_amount else _divergence
    rates = table / np.maximum(sizes, TINY)[:, None]
    surprise = sure_rows[:, None] * divergence(rates, shares)
    if followed is not None:
        surprise[:, np.arange(len(shares)) != followed] = -1
    else:
        surprise[rates <= shares] = -1
    surprise[sure_rows < fewest_rows(sure_rows.sum())] = -1
    row, label = map(int, np.unravel_index(surprise.argmax(), surprise.shape))
    if surprise[row, label] <= 0:
        return None
    if not ordered:
        return Pointer("group", label, [range(row, row + 1)])
    own_rates, own_rows = rates[:ordered, label], sure_rows[:ordered]
    known = table[:ordered, label].sum() / max(sizes[:ordered].sum(), TINY)
    along = own_rows @ divergence(own_rates, known)
    # The bins as one group, and each group that lies outside them: special values, and missing.
    as_one, outside = own_rows.sum() * divergence(known, shares[label]), surprise[ordered:, label]
    if ordered < 2 or along < as_one + outside[outside > 0].sum():
        row = ordered + int(outside.argmax())
        rows = range(ordered) if as_one > outside.max() else range(row, row + 1)
        return Pointer("group", label, [rows])
    # On this scale a rate's standard error depends on its rows alone.
    level = own_rates if is_amount else 2 * np.arcsin(np.sqrt(own_rates.clip(0, 1)))
    return _shape(level, own_rows, label)


def _squared_gap(rate: Floats, usual: Floats) -> Floats:
    return (rate - usual) ** 2 / 2


def _divergence(rate: Floats, usual: Floats) -> Floats:
    sides = (rate, usual), (1 - rate, 1 - usual)
    terms = (p * np.log(np.maximum(p, TINY) / np.maximum(q, TINY)) for p, q in sides)
    return np.asarray(sum(terms))


def _shape(level: Floats, rows: Floats, label: int) -> Pointer:
    error = rows**-0.5
    fits = {"rises": _rising(level, rows), "falls": _rising(-level, rows)}
    shape = min(fits, key=lambda name: fits[name].missed)
    missed, runs = fits[shape]
    turns = []
    for turn, height in (("peaks", level), ("dips", -level)):
        top = int((height - 2 * error).argmax())
        drop = (height[top] - height) / np.hypot(error[top], error)
        turns.append((min(drop[:top].max(initial=0), drop[top:].max()), turn, top))
    sure, turn, top = max(turns)
    varies = rows @ (level - np.average(level, weights=rows)) ** 2
    if (sure > _TURN_ERRORS and missed > _TURN_SHARE * varies) or len(runs) < 2:
        return Pointer(turn, label, [range(top, top + 1)])
    return Pointer(shape, label, [runs[0], runs[-1]])


def _rising(level: Floats, rows: Floats) -> _Fit:
    """Each level is pooled with the runs before it, until none of them is as high."""
    runs: list[_Run] = []
    for start, (size, mean) in enumerate(zip(rows.tolist(), level.tolist(), strict=True)):
        run = _Run(start, size, mean)
        while runs and runs[-1].mean >= run.mean:
            before = runs.pop()
            both = run.rows + before.rows
            run = _Run(before.start, both, (run.rows * run.mean + before.rows * before.mean) / both)
        runs.append(run)
    starts = [*(run.start for run in runs), len(level)]
    fitted = np.repeat([run.mean for run in runs], np.diff(starts))
    return _Fit(float(rows @ (level - fitted) ** 2), [range(*ends) for ends in pairwise(starts)])
