"""Which way a column points: the group that stands out, or the shape of a rate along a number."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate
from operator import sub

import numpy as np

from sqlimp.stats.arrays import Floats
from sqlimp.stats.impurity import TINY

_FEWEST_ROWS = 30
# An engine may leave smaller values unnamed.
_SMALLEST_SHARE = 1 / 2000
# Two bars differ surely if they lie so many standard errors apart.
_SURE_ERRORS = 2.5
# As shares of the distance from the lowest bar to the highest: the least step that shows, and how
# close the bars of a level stretch lie.
_VISIBLE, _LEVEL = 1 / 20, 1 / 5
# In the same shares: a step against a rise or a fall makes it uneven, or else rules it out.
_UNEVEN, _LONGEST_STEP_BACK = 1 / 10, 1 / 3
_SHORTEST_LEVEL = 3  # bars


@dataclass(frozen=True)
class Pointer:
    """`places` are runs of a table's rows: a group, or a number's start, any turn, and its end."""

    shape: str
    label: int
    places: list[range]
    is_uneven: bool = False  # some step goes visibly against the shape
    beside: range | None = None  # a special value or the missing one, beyond all the places

    @property
    def main_place(self) -> range:
        return self.places[self.shape in ("peaks", "dips")]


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
    variances: Floats | None = None,
) -> Pointer | None:
    """`table` ends with the missing rows, and `sure_rows` is what each of its `sizes` is worth.

    Its first rows, so many as are `ordered`, are a number's bins. The class `followed` may go up
    or down. With none, it is the class that gains most. With `variances`, the table's one column
    has the sums of an amount. Both are in its overall standard deviations.
    """
    divergence = _divergence if variances is None else _squared_gap
    rates = table / np.maximum(sizes, TINY)[:, None]
    surprise = sure_rows[:, None] * divergence(rates, shares)
    if followed is not None:
        surprise[:, np.arange(len(shares)) != followed] = -1
    else:
        surprise[rates <= shares] = -1
    is_thin = sure_rows < fewest_rows(sure_rows.sum())
    is_thin[:ordered] = False  # a number's bins have been made as wide as they can be
    surprise[is_thin] = -1
    row, label = map(int, np.unravel_index(surprise.argmax(), surprise.shape))
    if surprise[row, label] <= 0:
        return None
    if not ordered:
        return Pointer("group", label, [_one(row)])
    own_rates, own_rows = rates[:ordered, label], sure_rows[:ordered]
    known = table[:ordered, label].sum() / max(sizes[:ordered].sum(), TINY)
    along = own_rows @ divergence(own_rates, known)
    # The bins as one group, and each group that lies outside them: special values, and missing.
    as_one, outside = own_rows.sum() * divergence(known, shares[label]), surprise[ordered:, label]
    apart = ordered + int(outside.argmax())
    if ordered < 2 or along < as_one + outside[outside > 0].sum():
        return Pointer("group", label, [range(ordered) if as_one > outside.max() else _one(apart)])
    found = _Bars(own_rates, own_rows, variances).shape(label)
    if found is None:
        return Pointer("group", label, [_one(int(surprise[:ordered, label].argmax()))])
    is_beyond = not own_rates.min() <= rates[apart, label] <= own_rates.max()
    if is_beyond and 2 * outside.max() > _SURE_ERRORS**2:
        return replace(found, beside=_one(apart))
    return found


def _one(row: int) -> range:
    return range(row, row + 1)


def _squared_gap(rate: Floats, usual: Floats) -> Floats:
    return (rate - usual) ** 2 / 2


def _divergence(rate: Floats, usual: Floats) -> Floats:
    return _information(rate, usual) + _information(1 - rate, 1 - usual)


def _information(share: Floats, usual: Floats) -> Floats:
    return share * np.log(np.maximum(share, TINY) / np.maximum(usual, TINY))


class _Bars:
    """A number's rates or means in order. A shape is given only if every one of them fits it.

    They are so few that lists are quicker than arrays.
    """

    def __init__(self, heights: Floats, rows: Floats, variances: Floats | None) -> None:
        if variances is None:  # on this scale a rate's standard error depends on its rows alone
            steady, squares = 2 * np.arcsin(np.sqrt(heights.clip(0, 1))), 1 / rows
        else:
            steady, squares = heights, variances[: len(rows)] / rows
        self._heights: list[float] = heights.tolist()
        self._steady: list[float] = steady.tolist()
        self._squared_errors: list[float] = squares.tolist()
        self._last = len(heights) - 1
        self._range = max(max(self._heights) - min(self._heights), TINY)

    def _step(self, start: int, end: int) -> float:
        return (self._heights[end] - self._heights[start]) / self._range

    def _is_sure(self, one: int, other: int) -> bool:
        error = math.sqrt(self._squared_errors[one] + self._squared_errors[other])
        return abs(self._steady[one] - self._steady[other]) > _SURE_ERRORS * error

    def _goes_clearly(self, start: int, end: int, sign: int) -> bool:
        return sign * self._step(start, end) > _VISIBLE and self._is_sure(start, end)

    def shape(self, label: int) -> Pointer | None:
        last, heights = self._last, self._heights
        for shape, stops in (
            ("rises", [0, last]),
            ("falls", [0, last]),
            ("peaks", [0, heights.index(max(heights)), last]),
            ("dips", [0, heights.index(min(heights)), last]),
        ):
            sign = 1 if shape in ("rises", "peaks") else -1
            legs = [*zip(stops, stops[1:], (sign, -sign), strict=False)]
            if all(self._goes(*leg) for leg in legs):
                start, end = self._level(0, stops[1]), self._level(last, stops[-2])
                if start.stop > end.start:
                    start, end = _one(0), _one(last)
                places = [start, *map(_one, stops[1:-1]), end]
                is_uneven = max(self._step_back(*leg) for leg in legs) > _UNEVEN
                return Pointer(shape, label, places, is_uneven)
        return None

    def _goes(self, first: int, last: int, sign: int) -> bool:
        """Whether the bars go up, or down if `sign` is negative, all the way between these two."""
        back = self._step_back(first, last, sign)
        if sign * self._step(first, last) <= back or back > _LONGEST_STEP_BACK:
            return False
        is_steady_throughout = not back and last - first == self._last
        if not (is_steady_throughout or self._goes_clearly(first, last, sign)):
            return False
        return not any(
            self._goes_clearly(first, bar, -sign) or self._goes_clearly(bar, last, -sign)
            for bar in range(first, last + 1)
        )

    def _step_back(self, first: int, last: int, sign: int) -> float:
        """The furthest that a bar lies behind an earlier one."""
        heights = [sign * height for height in self._heights[first : last + 1]]
        return max(map(sub, accumulate(heights, max), heights), default=0.0) / self._range

    def _level(self, end: int, limit: int) -> range:
        """The bar at one end, with those beside it, short of `limit`, if they are about as high."""
        run = _one(end)
        for other in range(end, limit, 1 if end < limit else -1):
            wider = range(min(end, other), max(end, other) + 1)
            heights = self._heights[wider.start : wider.stop]
            spread = (max(heights) - min(heights)) / self._range
            if spread > _LEVEL or any(self._is_sure(bar, other) for bar in wider):
                break
            if len(wider) >= _SHORTEST_LEVEL or not spread:
                run = wider
        return run
