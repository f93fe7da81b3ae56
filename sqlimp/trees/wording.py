"""What a tree's nodes test and predict, in words, and the whole tree as rules."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from sqlimp.common.schema import ColumnType
from sqlimp.common.text import amount, percent, plural, printable, visible
from sqlimp.sql.conditions import AllOf, Condition
from sqlimp.trees.model import TreeModel
from sqlimp.trees.nodes import Node, Path, Test


def class_name(model: TreeModel, position: int) -> str:
    return visible(model.class_names[position])


def condition_of(test: Test | None, types: Mapping[str, ColumnType]) -> Condition:
    """The root has no test."""
    return test.condition(types[test.column]) if test else AllOf()


def path_condition(model: TreeModel, path: Path) -> AllOf:
    """The tests on a path, without what another of them makes needless."""
    last_of_kind = {
        id(test) if test.names_special else (test.column, test.operator): test
        for test in (node.test for node in path)
        if test
    }
    tests = last_of_kind.values()
    never_missing = {test.column for test in tests if not test.missing}
    with_values = {test.column for test in tests if test.values}
    needed = [
        replace(test, missing=False) if test.column in never_missing else test
        for test in tests
        if test.operator != "known" or test.but_not or test.column not in with_values
    ]
    return AllOf(tuple(test.condition(model.types[test.column]) for test in needed))


def subject(model: TreeModel) -> str:
    """What the leaves give."""
    if model.score is None:
        return visible(model.target)
    return f"P({visible(model.target)} = {class_name(model, model.classes.index(model.score))})"


def outcome(model: TreeModel, leaf: Node) -> str:
    if not model.classes:
        return amount(leaf.mean, leaf.spread)
    return class_name(model, leaf.majority) if model.score is None else f"{model.answer(leaf):.4g}"


def support(model: TreeModel, leaf: Node) -> str:
    """How many rows the outcome rests on, and how well they agree with it."""
    rows = plural(leaf.rows, "row")
    if not model.classes:
        return f"{rows}, sd {amount(leaf.spread, leaf.spread)}"
    return f"{rows}, {percent(max(leaf.counts) / leaf.rows)}" if model.score is None else rows


def as_rules(model: TreeModel) -> Iterator[str]:
    for path in model.root.walk():
        if not (leaf := path[-1]).children:
            condition = path_condition(model, path)
            start = f"IF {condition.text()} THEN" if condition.tests else "ALWAYS"
            then = f"{subject(model)} = {outcome(model, leaf)}"
            yield printable(f"{start} {then}  ({support(model, leaf)})")
