"""Finds the codes among a column's numbers, such as -999 for "not asked".

It never looks at the target, so what it finds leaves the tests against chance as they are.
"""

import math
import re
from typing import NamedTuple

import numpy as np

from sqlimp.common.schema import Number
from sqlimp.stats.arrays import Floats
from sqlimp.stats.tally import Tally

# What people write for "no answer", such as 9, 98, 997, 888 or 999.9, and the ends of integers.
_USUAL_CODE = re.compile(
    r"[789]|9+[6-9]|99+\d|88+|77+|666+|9+\.9+|3276[78]|65535|214748364[78]|4294967295"
)
_MOST_AT_AN_END = 9
_NEIGHBOURS = 5
_WIDE_GAP = 2.5  # times the widest step between those neighbours
_FAR_GAP = 10  # times the range of the other values
_SPIKE = 3  # times the rows of the fullest neighbour
_FEW_ROWS, _MANY_ROWS = 3, 10
_MANY_VALUES, _ROWS_TO_SHOW_A_GAP = 20, 30


class _Line(NamedTuple):
    """A column's finite values or buckets, in ascending order."""

    lows: Floats
    highs: Floats
    sizes: Floats

    def first(self, count: int) -> "_Line":
        return _Line(*(each[:count] for each in self))

    def mirrored(self) -> "_Line":
        return _Line(-self.highs[::-1], -self.lows[::-1], self.sizes[::-1])


def find_codes(tally: Tally) -> list[Number]:
    """In ascending order. They lie at either end, beyond all the real values. 0 is never one."""
    if len(tally.values) < 3 or not _may_have_codes(tally):
        return []
    lows, highs = tally.values.astype(np.float64), tally.highs.astype(np.float64)
    [finite] = np.nonzero(np.isfinite(lows) & np.isfinite(highs))
    line = _Line(lows[finite], highs[finite], tally.sizes[finite])
    end = len(finite) - _beyond_a_gap(line)
    start = max(_below_zero(line.first(end)), _beyond_a_gap(line.first(end).mirrored()))
    return [*tally.values[[*finite[:start], *finite[end:]]].tolist()]


def could_be_code(value: float) -> bool:
    """By its digits alone, and to seven of them, which is all that a 32-bit float keeps."""
    if not float(value).is_integer():
        return bool(_USUAL_CODE.fullmatch(f"{abs(value):.7g}"))
    return -10 < value < 0 or bool(_USUAL_CODE.fullmatch(f"{abs(value):.0f}"))


def _may_have_codes(tally: Tally) -> bool:
    """A quick way out for most columns of a wide table."""
    ends = float(tally.values[0]), float(tally.highs[-1])
    return any(end.is_integer() or math.isinf(end) or could_be_code(end) for end in ends)


def _beyond_a_gap(line: _Line) -> int:
    """How many of the highest values are codes that stand well apart from the others."""
    found, values = 0, len(line.sizes)
    for rest in range(values - 1, max(values - _MOST_AT_AN_END - 1, 1), -1):
        value = float(line.lows[rest])
        if value != line.highs[rest] or value <= 0:
            break
        if not could_be_code(value):
            return values - rest if _is_far_and_common(line, rest) else found
        if _stands_apart(line, rest):
            found = values - rest
    return found


def _is_far_and_common(line: _Line, at: int) -> bool:
    """As a placeholder is, whatever its digits. A long tail has no such crowd at its end."""
    gap, spread = line.lows[at] - line.highs[at - 1], line.highs[at - 1] - line.lows[0]
    is_crowd = line.lows[at].is_integer() and line.sizes[at] >= _MANY_ROWS
    return bool(at > _MANY_VALUES and is_crowd and gap > _FAR_GAP * spread)


def _stands_apart(line: _Line, at: int) -> bool:
    value, neighbours = line.lows[at], line.highs[max(at - _NEIGHBOURS - 1, 0) : at]
    gap, step = value - neighbours[-1], np.diff(neighbours).max()
    # A single digit is a code only on a short scale, as is anything beside two values.
    if (value < 10 or at == 2) and step != 1:
        return False
    if line.highs[-1] < 9:  # 7 and 8 are codes only beside a higher one
        return False
    is_far = value > 90 and gap > neighbours[-1] - line.lows[0]
    # In a few rows, gaps come by chance.
    is_sure = line.sizes[at:].sum() >= _FEW_ROWS and line.sizes[:at].sum() >= _ROWS_TO_SHOW_A_GAP
    return bool(gap > _WIDE_GAP * step and (is_far or is_sure))


def _below_zero(line: _Line) -> int:
    """How many of the lowest values are codes because nothing else in the column is negative."""
    count = int(np.searchsorted(line.lows, 0))
    others = len(line.sizes) - count
    if not 0 < count <= _MOST_AT_AN_END or others < _NEIGHBOURS:
        return 0
    values, rows = line.lows[:count], line.sizes[:count]
    if (values != line.highs[:count]).any() or not all(map(could_be_code, values.tolist())):
        return 0
    # -2, -1, 0, 1... may be one scale, unless the rows pile up below zero.
    if values[-1] == -1 and line.lows[count] < 1:
        fullest = line.sizes[count : count + _NEIGHBOURS].max()
        return count if rows.max() >= max(_SPIKE * fullest, _MANY_ROWS) else 0
    is_lopsided = others > _MANY_VALUES or values[-1] == -1
    return count if is_lopsided and others > 2 * count and rows.sum() >= _FEW_ROWS else 0
