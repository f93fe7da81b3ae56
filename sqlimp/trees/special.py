"""Says in a tree's tests which way a number's special values go."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from sqlimp.common.schema import Number, Value
from sqlimp.trees.axes import Axis
from sqlimp.trees.nodes import Node, Test


def with_special(test: Test, axis: Axis) -> Test:
    """The test on the column, from one that takes the axis at its word."""
    special = axis.special
    if axis.feature.categorical:
        own = tuple(each for k, each in enumerate(special) if k in test.values)
        if len(special) not in test.values:  # it takes no ordinary value
            return replace(test, values=(), also=own)
        others = tuple(each for each in special if each not in own)
        return replace(test, operator="known", values=(), but_not=others)
    if test.missing:
        return replace(test, missing=axis.has_missing, also=special)
    if test.operator == "known":
        return replace(test, but_not=special)
    cut, is_left = cast(Number, test.values[0]), test.operator == "<="
    codes = (each for each in special if not isinstance(each, str))
    return replace(test, but_not=tuple(code for code in codes if (code <= cut) == is_left))


def drop_needless(node: Node, reaching: Mapping[str, set[Value]]) -> None:
    """Leaves in each test only the special values that can get so far. They are by column."""
    name = node.split_on or ""
    here = reaching.get(name, set())
    tests = [cast(Test, child.test) for child in node.children]
    passing = [here.intersection(_passing(test, here)) for test in tests]
    for child, test, own in zip(node.children, tests, passing, strict=True):
        also = tuple(each for each in test.also if each in here)
        child.test = replace(test, also=also, but_not=tuple(v for v in test.but_not if v in here))
        unclaimed = here.difference(*passing) if child is node.largest else set()
        drop_needless(child, {**reaching, name: own | unclaimed})


def _passing(test: Test, special: set[Value]) -> set[Value]:
    return special.difference(test.but_not) if test.operator == "known" else {*test.also}
