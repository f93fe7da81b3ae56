"""A tree in words, as SQL, and as diagrams."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sqlimp.common.schema import ColumnType, value_name
from sqlimp.common.text import amount, percent, plural, printable, visible
from sqlimp.sql.conditions import AllOf, Condition
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, compose
from sqlimp.trees.model import Model, Node, Test
from sqlimp.trees.routing import route


def class_name(model: Model, position: int) -> str:
    return visible(value_name(model.classes[position], ColumnType.REAL))


def condition_of(test: Test | None, types: Mapping[str, ColumnType]) -> Condition:
    """The root has no test."""
    return test.condition(types[test.column]) if test else AllOf()


def path_condition(model: Model, path: Sequence[Node]) -> Condition:
    """The tests on a path, without what another of them makes needless."""
    last_of_kind = {(node.test.column, node.test.operator): node.test for node in path if node.test}
    tests = last_of_kind.values()
    never_missing = {test.column for test in tests if not test.missing}
    with_values = {test.column for test in tests if test.values}
    needed = [
        replace(test, missing=False) if test.column in never_missing else test
        for test in tests
        if test.operator != "known" or test.column not in with_values
    ]
    types = model.types
    return AllOf(tuple(test.condition(types[test.column]) for test in needed))


def subject(model: Model) -> str:
    """What the leaves give."""
    if model.score is None:
        return visible(model.target)
    return f"P({visible(model.target)} = {class_name(model, model.classes.index(model.score))})"


def outcome(model: Model, leaf: Node) -> str:
    if not model.classes:
        return amount(leaf.mean, leaf.spread)
    return class_name(model, leaf.majority) if model.score is None else f"{model.answer(leaf):.4g}"


def verdict(model: Model, node: Node) -> str:
    rows = plural(node.rows, "row")
    if not model.classes:
        return f"{rows}, sd {amount(node.spread, node.spread)}"
    return f"{rows}, {percent(max(node.counts) / node.rows)}" if model.score is None else rows


def as_rules(model: Model) -> Iterator[str]:
    for path in model.root.walk():
        if not (leaf := path[-1]).children:
            condition = path_condition(model, path)
            start = f"IF {condition.text()} THEN" if condition.tests else "ALWAYS"
            then = f"{subject(model)} = {outcome(model, leaf)}"
            yield printable(f"{start} {then}  ({verdict(model, leaf)})")


def as_sql(model: Model, dialect: Dialect) -> Sql:
    def predicted(node: Node) -> Sql | None:
        return None if node.children else dialect.literal(model.answer(node))

    text = route(model.root, model.inputs.exported(dialect), predicted, nesting=0)
    return text if text.startswith("CASE") else compose("CASE WHEN 1 = 1 THEN {x} END", x=text)


def size_notes(model: Model, dialect: Dialect) -> list[str]:
    longest = dialect.longest_statement
    if not longest or (size := len(as_sql(model, dialect).encode())) <= longest:
        return []
    return [
        f"The tree's SQL is {size:,} bytes, and {dialect.name} may refuse a statement of over"
        f" {longest:,}. Try a smaller --max-depth or a larger --min-leaf."
    ]


def as_mermaid(model: Model) -> Iterator[str]:
    def quoted(*lines: str) -> str:
        coded = (re.sub(r"[^\w .,=-]|(?<!\w)_", lambda m: f"#{ord(m[0])};", s) for s in lines)
        return f'"{"<br/>".join(coded)}"'

    yield "flowchart TD"
    for number, parent, lines, edge, is_leaf in _drawn(model):
        yield f"  n{number}([{quoted(*lines)}])" if is_leaf else f"  n{number}[{quoted(*lines)}]"
        if parent is not None:
            yield f"  n{parent} -->|{quoted(edge)}| n{number}"


def as_dot(model: Model) -> Iterator[str]:
    def quoted(*lines: str) -> str:
        return (
            f"<{'<br/>'.join(html.escape(line.replace(chr(92), chr(92) * 2)) for line in lines)}>"
        )

    yield "digraph tree {\n  node [shape=box]"
    for number, parent, lines, edge, is_leaf in _drawn(model):
        yield f"  n{number} [label={quoted(*lines)}{', style=rounded' * is_leaf}]"
        if parent is not None:
            yield f"  n{parent} -> n{number} [label={quoted(edge)}]"
    yield "}"


def _drawn(model: Model) -> Iterator[tuple[int, int | None, list[str], str, bool]]:
    numbers: dict[int, int] = {}
    for *above, node in model.root.walk():
        numbers[id(node)] = len(numbers)
        if node.children and (test := node.children[0].test):
            lines = [visible(test.column), plural(node.rows, "row")]
        else:
            label = f"{subject(model)} = " * (model.score is not None)
            lines = [label + outcome(model, node), verdict(model, node)]
        parent = numbers[id(above[-1])] if above else None
        test = node.test
        passed = test.condition(model.types[test.column]).predicate(8) if test else ""
        edge = printable(passed.removeprefix("= "))
        yield numbers[id(node)], parent, [*map(printable, lines)], edge, not node.children
