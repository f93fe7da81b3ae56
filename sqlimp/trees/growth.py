"""Grows a tree a level at a time, so that a level costs the same scans however wide it is."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from sqlimp.common.schema import ColumnType
from sqlimp.engines.duck import DuckDB
from sqlimp.models.inputs import storable
from sqlimp.stats.arrays import Flags, Floats, Indices, plain_counts, total_by
from sqlimp.trees import luck, means, splits
from sqlimp.trees.axes import Axis
from sqlimp.trees.levels import Level, Levels
from sqlimp.trees.nodes import Node, Path, Test
from sqlimp.trees.special import with_special
from sqlimp.trees.splits import Candidates, SplitRules


class Limits(NamedTuple):
    depth: int
    leaves: int


@dataclass(frozen=True)
class Trial:
    """One column's best split at a node."""

    column: str
    tests: list[Test]
    scores: dict[str, float]
    chosen: bool


@dataclass(frozen=True)
class Attempt:
    """To split the node at the end of `path`."""

    path: Path
    trials: list[Trial]


@dataclass
class Grown:
    root: Node
    types: dict[str, ColumnType]  # of every column that it could split on
    stopped_by: Literal["depth", "leaves"] | None = None
    attempts: list[Attempt] = field(default_factory=list)
    # How far each split is beyond luck, by the id of its node.
    surplus: dict[int, float] = field(default_factory=dict)


@dataclass(frozen=True)
class _Choice:
    """The splits that a level's nodes could take."""

    offers: list[Candidates]  # by column
    measured: dict[str, Floats]  # each by column and node
    columns: Indices  # the one that is chosen for each node, or -1
    surplus: Floats  # by column and node


class _Branch(NamedTuple):
    child: Node
    key_test: Test  # the child's test, as one of the axis's key


class _Tests(NamedTuple):
    on_column: Test
    on_key: Test


def grow(
    levels: Levels,
    axes: list[Axis],
    local: DuckDB,
    rules: SplitRules,
    limits: Limits,
    keep_trials: bool,
) -> Grown:
    level = levels.top()
    [root] = level.nodes
    grown = Grown(root, {axis.feature.name: axis.feature.sql.type for axis in axes})
    paths: list[Path] = [(root,)]
    key_tests: dict[int, Test] = {}
    while True:
        choice = _choose(level, axes, root, local, rules)
        if keep_trials:
            grown.attempts += [_attempt(choice, k, path, rules) for k, path in enumerate(paths)]
        for branch in _split(grown, level.nodes, choice, rules, limits.leaves):
            key_tests[id(branch.child)] = branch.key_test
        paths = [
            (*path, child)
            for path in paths
            for child in path[-1].children
            if _may_split(child, root, rules)
        ]
        if not paths or grown.stopped_by:
            return grown
        if len(paths[0]) > limits.depth:
            grown.stopped_by = "depth"
            return grown
        level = levels.below(level, [path[-1] for path in paths], root, key_tests)


def _choose(
    level: Level, axes: list[Axis], root: Node, local: DuckDB, rules: SplitRules
) -> _Choice:
    rows = np.array([node.rows for node in level.nodes], np.float64)
    offers = [
        splits.candidates(axis, tally, rows, rules)
        for axis, tally in zip(axes, level.tallies, strict=True)
    ]
    measured = splits.scores(local, offers, len(level.nodes))
    trust, surplus = luck.weigh(offers, measured, rows, rules.allows_for_luck)
    columns = splits.choose(measured, trust, axes, root.rows, rules)
    return _Choice(offers, measured, columns, surplus)


def _split(
    grown: Grown, nodes: list[Node], choice: _Choice, rules: SplitRules, most_leaves: int
) -> list[_Branch]:
    """Gives the nodes their children. Where leaves run out, the splits that remove most win."""
    removed = _removed(nodes, grown.root, choice, rules)
    # Rounding keeps ties in the same order on every engine.
    worth = removed.astype(np.float32) if grown.root.spread else removed.round(6)
    order = np.argsort(-worth, kind="stable")
    leaves, added = len(grown.root.leaves()), []
    for index in order[choice.columns[order] >= 0].tolist():
        node = nodes[index]
        branches = _branches(choice.offers[choice.columns[index]], index, node, rules)
        if leaves + len(branches) - 1 > most_leaves:
            grown.stopped_by = "leaves"
            continue
        leaves += len(branches) - 1
        node.children, node.removed = [each.child for each in branches], float(removed[index])
        grown.surplus[id(node)] = float(choice.surplus[choice.columns[index], index])
        added += branches
    return added


def _removed(nodes: list[Node], root: Node, choice: _Choice, rules: SplitRules) -> Floats:
    """What each node's chosen split takes off the impurity, times its rows."""
    gains = choice.measured[rules.gain] + np.array([offer.cost for offer in choice.offers])
    rows = np.array([node.rows for node in nodes], np.float64)
    removed: Floats = gains[choice.columns, np.arange(len(nodes))] * rows
    if root.spread:  # from a share of the node's variance to one of the root's
        removed *= np.array([node.spread / root.spread for node in nodes]) ** 2
    return removed


def _may_split(node: Node, root: Node, rules: SplitRules) -> bool:
    # Whether an amount varies in a node shows only once that is counted.
    may_vary = bool(root.spread) or max(node.counts) < node.rows
    return may_vary and node.rows >= 2 * rules.least_rows


def _branches(offer: Candidates, index: int, parent: Node, rules: SplitRules) -> list[_Branch]:
    """Those of one column's split of `parent`, which is at this index in its level."""
    tally = offer.tally
    ends = np.searchsorted(tally.part, [index, index + 1])
    values, cells = slice(*ends), slice(*np.searchsorted(tally.index, ends))
    branch_of_value, branch_of_cell = offer.branch[values], offer.branch[tally.index[cells]]
    branches = []
    for number in np.unique(branch_of_value):
        inside = branch_of_value == number
        tests = _tests(offer.axis, tally.values[values], inside, bool(number), rules)
        n = np.where(branch_of_cell == number, tally.n[cells], 0)
        child = Node(plain_counts(total_by(tally.label[cells], n, tally.classes)), tests.on_column)
        if tally.amounts:
            total = float(tally.amounts.named[values, 0] @ inside)
            child.mean = means.moved(parent.mean, parent.spread * total / child.rows)
        branches.append(_Branch(child, tests.on_key))
    return branches


def _tests(
    axis: Axis, positions: Indices, inside: Flags, is_right: bool, rules: SplitRules
) -> _Tests:
    """For the branch that takes those of a node's `positions` on the axis that are `inside`."""
    name, known = axis.feature.name, positions < len(axis.keys)
    missing = bool((inside & ~known).any())
    own, others = positions[inside & known], positions[~inside & known]
    if axis.feature.categorical or not len(own):
        on_column = on_key = Test(
            name, "in", tuple(map(storable, axis.keys[own].tolist())), missing
        )
    elif not len(others):  # the other branch has only the missing rows
        on_column = on_key = Test(name, "known")
    else:
        left, right = (others, own) if is_right else (own, others)
        below, above = int(left[-1]), int(right[0])
        cut = axis.threshold(below, above, at_a_value=rules.method == "c4.5")
        on_column = Test(name, ">" if is_right else "<=", (cut,), missing)
        on_key = replace(on_column, values=(axis.key_between(below, above),))
    if axis.special:
        on_column = with_special(on_column, axis)
    return _Tests(on_column, replace(on_key, column=axis.name))


def _attempt(choice: _Choice, index: int, path: Path, rules: SplitRules) -> Attempt:
    trials = []
    for column, offer in enumerate(choice.offers):
        if not offer.valid[index]:
            continue
        branches = _branches(offer, index, path[-1], rules)
        tests = [each.child.test for each in branches if each.child.test]
        scores = {name: float(values[column, index]) for name, values in choice.measured.items()}
        is_chosen = bool(column == choice.columns[index])
        trials.append(Trial(offer.axis.feature.name, tests, scores, is_chosen))
    return Attempt(path, trials)
