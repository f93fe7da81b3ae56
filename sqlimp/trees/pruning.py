"""Cuts back the branches that do not pay for themselves."""

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

from sqlimp.trees.nodes import Node, Test

_CONFIDENCE = 0.25
_Z = NormalDist().inv_cdf(1 - _CONFIDENCE)
_PREFERENCE_FOR_A_LEAF = 0.1


class _Errors(NamedTuple):
    expected: float  # on new rows
    made: float  # in training


def prune(root: Node, method: str, ccp_alpha: float | None, gives_scores: bool) -> None:
    if method == "c4.5" and gives_scores:
        # Errors do not tell a 1% risk from a 30% one, so a leaf pays for its shares in bits.
        _prune_by_cost(root, (len(root.counts) - 1) * math.log2(root.rows) / 2)
    elif method == "c4.5":
        _prune_pessimistically(root)
        _join_alike_leaves(root)
    elif ccp_alpha:
        _prune_by_cost(root, ccp_alpha * root.rows)


def prune_luck(root: Node, surplus: Mapping[int, float]) -> None:
    """`surplus` says how far each split is beyond luck, by the id of its node."""
    _prune_by_worth(root, lambda node: surplus[id(node)])


def _prune_pessimistically(node: Node) -> _Errors:
    """C4.5's pruning. Gives the errors of what is left."""
    errors = node.rows - max(node.counts)
    as_leaf = _Errors(_most_errors(errors, node.rows), errors)
    if node.children:
        below = [*map(_prune_pessimistically, node.children)]
        as_split = _Errors(sum(each.expected for each in below), sum(each.made for each in below))
        if as_split.made < errors and as_split.expected + _PREFERENCE_FOR_A_LEAF < as_leaf.expected:
            return as_split
        node.children, node.removed = [], 0.0
    return as_leaf


def _join_alike_leaves(node: Node) -> None:
    """Sibling leaves that predict one class become one leaf, with all their values."""
    kept: list[Node] = []
    leaf_of_class: dict[int, Node] = {}
    for child in node.children:
        _join_alike_leaves(child)
        first = child if child.children else leaf_of_class.setdefault(child.majority, child)
        if first is child:
            kept.append(child)
        elif first.test and child.test:
            first.test = _either(first.test, child.test)
            first.counts = [*map(operator.add, first.counts, child.counts)]
    node.children = kept


def _either(one: Test, other: Test) -> Test:
    missing, also = one.missing or other.missing, one.also + other.also
    for test in (one, other):
        if test.operator == "known":  # it takes every special value that it does not name
            but_not = tuple(each for each in test.but_not if each not in also)
            return replace(test, but_not=but_not, missing=missing)
    return replace(one, values=one.values + other.values, missing=missing, also=also)


def _prune_by_cost(root: Node, leaf_cost: float) -> None:
    """CART's pruning."""
    _prune_by_worth(root, lambda node: node.removed - leaf_cost * (len(node.children) - 1))


def _prune_by_worth(node: Node, worth_of: Callable[[Node], float]) -> float:
    """A split stays if it is worth something, with those that stay below it. Gives that sum."""
    if node.children:
        worth = worth_of(node) + sum(_prune_by_worth(child, worth_of) for child in node.children)
        if worth > 0:
            return worth
        node.children, node.removed = [], 0.0
    return 0.0


def _most_errors(errors: float, rows: float) -> float:
    """The upper end of the binomial's interval: exact for no errors, else Wilson's."""
    if not errors:
        return -rows * math.expm1(math.log(_CONFIDENCE) / rows)
    seen = min(errors + 0.5, rows)
    spread = _Z * math.sqrt(seen * (1 - seen / rows) + _Z**2 / 4)
    return rows * (seen + _Z**2 / 2 + spread) / (rows + _Z**2)
