"""When a score should not be taken at face value."""

from collections.abc import Sequence

import numpy as np

from sqlimp.common.special import MISSING_MARKS
from sqlimp.stats.arrays import Flags, Floats, total_by
from sqlimp.stats.impurity import TINY
from sqlimp.stats.stack import Stack
from sqlimp.stats.tally import Tally

FEWEST_ROWS_TO_JUDGE = 30
LEAK_SHARE = 0.8
PURE_SHARE = 0.99
_SHARE_OF_CLASS = 0.05
_COMMON_SHARE = 0.25

# Rows shut the other classes out if they have at most this share of those that chance would give.
_SHUT_OUT = 0.02
# How many chance must give. It takes fewer where the rows are just those in which something is
# recorded, as with an amount that is otherwise 0, since that is what most leaks look like.
_EXPECTED, _EXPECTED_IF_RECORDED = 100, 25
# Beside a value that leaks, no other comes near: each has this share of what chance would give.
_ORDINARY, _EXPECTED_TO_COMPARE = 0.5, 5


def are_suspect(tallies: Sequence[Tally]) -> list[bool]:
    """Whether one group of rows is nearly all one of two classes, and holds a good part of it."""
    stack = Stack.of_tallies(tallies)
    pure_rows = stack.total(stack.n * (stack.n / stack.value_n >= PURE_SHARE))  # a quick way out
    return [
        rows > 0 and highest_purity(tally) >= PURE_SHARE
        for tally, rows in zip(tallies, pure_rows.tolist(), strict=True)
    ]


def highest_purity(tally: Tally) -> float:
    """Among the groups of rows that could give a class away, the highest share of that class."""
    if tally.classes != 2:
        return 0.0
    cells = tally.cells()
    class_n = cells.class_counts(2)
    rows = class_n.sum()

    def among(n: Floats, value_n: Floats, own: Floats, class_share_under: float) -> float:
        telling = (value_n >= FEWEST_ROWS_TO_JUDGE) & (n / np.maximum(own, TINY) >= _SHARE_OF_CLASS)
        telling &= own / max(rows, TINY) < class_share_under
        return float((n / np.maximum(value_n, TINY)).max(where=telling, initial=0))

    by_value = among(cells.n, cells.value_n, class_n[cells.label], _COMMON_SHARE)
    by_presence = np.array([class_n - tally.missing, tally.missing])
    return max(by_value, among(by_presence, by_presence.sum(axis=1)[:, None], class_n, 0.75))


def decides_class(tally: Tally) -> bool:
    """Whether having one exact value, or having any other, settles a row's class as a rule would.

    Purity alone cannot show that for a common class, since any good predictor has a range where
    the other classes are very rare. But there they fade out by degrees, and here they stop at once.
    """
    class_n = tally.cells().class_counts(tally.classes)
    is_open = (class_n >= _COMMON_SHARE * class_n.sum()) | (tally.classes == 2)
    return any(_decides(tally, label, class_n) for label in np.flatnonzero(is_open).tolist())


def _decides(tally: Tally, label: int, class_n: Floats) -> bool:
    flat, rows, class_rows = tally.flattened(), class_n.sum(), class_n[label]
    sizes = np.append(flat.sizes, flat.missing.sum())
    own = total_by(flat.index, flat.n * (flat.label == label), len(flat.values))
    others, usual = sizes - np.append(own, flat.missing[label]), 1 - class_rows / rows

    def are_pure(n: Floats, exceptions: Floats) -> Flags:
        is_large = (n * usual >= _EXPECTED_IF_RECORDED) & (n >= _SHARE_OF_CLASS * class_rows)
        return np.asarray(is_large & (exceptions <= n * min(1 - PURE_SHARE, _SHUT_OUT * usual)))

    for row in np.flatnonzero(are_pure(rows - sizes, rows - class_rows - others)).tolist():
        is_enough = (rows - sizes[row]) * usual >= _EXPECTED or _is_blank(tally, row)
        if is_enough and _is_one_value(tally, row):
            return True
    expected = sizes * usual
    [low] = np.nonzero((others < _ORDINARY * expected) & (expected >= _EXPECTED_TO_COMPARE))
    if len(low) != 1 or not are_pure(sizes, others)[row := int(low[0])]:
        return False
    return bool(expected[row] >= _EXPECTED) and _is_one_value(tally, row)


def _is_one_value(tally: Tally, row: int) -> bool:
    """Rows past those of the tally's values are special values, and then the missing one."""
    return row >= len(tally.values) or bool(tally.values[row] == tally.highs[row])


def _is_blank(tally: Tally, row: int) -> bool:
    """Whether the value says that nothing was recorded. The 0 of a yes-or-no column does not."""
    if row >= len(tally.values):
        return True
    value = tally.values.item(row)
    if isinstance(value, str):
        return value.lower() in MISSING_MARKS
    return bool(value == 0 and (tally.value_count() > 2 or not tally.exact))
