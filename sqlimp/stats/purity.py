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
    return [purity >= PURE_SHARE for purity in highest_purities(tallies)]


def highest_purities(tallies: Sequence[Tally]) -> list[float]:
    """Among the groups of rows that could give a class away, the highest share of that class."""
    found = np.zeros(len(tallies))
    if places := [k for k, tally in enumerate(tallies) if tally.classes == 2]:
        found[places] = _purities([tallies[k] for k in places])
    listed: list[float] = found.tolist()
    return listed


def _purities(tallies: Sequence[Tally]) -> Floats:
    stack, missing = Stack.of_tallies(tallies), np.array([each.missing for each in tallies])
    places = 2 * stack.table + stack.cells.label
    class_n = total_by(places, stack.n * stack.repeats, missing.size).reshape(-1, 2)
    class_share = class_n / np.maximum(class_n.sum(axis=1, keepdims=True), TINY)

    def purity(n: Floats, value_n: Floats, own: Floats, is_rare: Flags) -> Floats:
        telling = (value_n >= FEWEST_ROWS_TO_JUDGE) & (n / np.maximum(own, TINY) >= _SHARE_OF_CLASS)
        return np.where(telling & is_rare, n / np.maximum(value_n, TINY), 0)

    by_presence = np.array([class_n - missing, missing])
    sizes = by_presence.sum(axis=2, keepdims=True)
    highest: Floats = purity(by_presence, sizes, class_n, class_share < 0.75).max(axis=(0, 2))
    own, is_rare = class_n.ravel()[places], class_share.ravel()[places] < _COMMON_SHARE
    np.maximum.at(highest, stack.table, purity(stack.n, stack.value_n, own, is_rare))
    return highest


def may_decide_class(tallies: Sequence[Tally]) -> list[bool]:
    """A quick way past `decides_class`, for most columns of a wide table.

    It takes a value that is nearly all one class, or one that holds nearly all of a class.
    """
    stack = Stack.of_tallies(tallies)
    is_pure = stack.n >= (1 - 2 * _SHUT_OUT) * np.minimum(stack.value_n, stack.class_n)
    return [rows > 0 for rows in stack.total(stack.n * is_pure).tolist()]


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
