"""A tree in the diagram languages Mermaid and DOT."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from sqlimp.common.text import plural, printable, visible
from sqlimp.trees.model import TreeModel
from sqlimp.trees.nodes import Node
from sqlimp.trees.wording import outcome, subject, support

_VALUES_SHOWN = 8


class _Box(NamedTuple):
    name: str
    lines: list[str]
    is_leaf: bool
    parent: str | None
    edge: str  # the label of the arrow from its parent


def as_mermaid(model: TreeModel) -> Iterator[str]:
    yield "flowchart TD"
    for box in _boxes(model):
        label = _for_mermaid(*box.lines)
        yield f"  {box.name}([{label}])" if box.is_leaf else f"  {box.name}[{label}]"
        if box.parent:
            yield f"  {box.parent} -->|{_for_mermaid(box.edge)}| {box.name}"


def as_dot(model: TreeModel) -> Iterator[str]:
    yield "digraph tree {\n  node [shape=box]"
    for box in _boxes(model):
        style = ", style=rounded" if box.is_leaf else ""
        yield f"  {box.name} [label={_for_dot(*box.lines)}{style}]"
        if box.parent:
            yield f"  {box.parent} -> {box.name} [label={_for_dot(box.edge)}]"
    yield "}"


def _boxes(model: TreeModel) -> Iterator[_Box]:
    names: dict[int, str] = {}
    for *above, node in model.root.walk():
        name = names[id(node)] = f"n{len(names)}"
        parent = names[id(above[-1])] if above else None
        yield _Box(name, _lines(model, node), not node.children, parent, _edge(model, node))


def _lines(model: TreeModel, node: Node) -> list[str]:
    if node.split_on is not None:
        return [visible(node.split_on), plural(node.rows, "row")]
    label = "" if model.score is None else f"{subject(model)} = "
    return [label + outcome(model, node), support(model, node)]


def _edge(model: TreeModel, node: Node) -> str:
    if node.test is None:
        return ""
    test = node.test.condition(model.types[node.test.column])
    return test.predicate(_VALUES_SHOWN).removeprefix("= ")


def _for_mermaid(*lines: str) -> str:
    """Any character that could be markup is written by its number."""
    special = r"[^\w .,=-]|(?<!\w)_"
    coded = (re.sub(special, lambda found: f"#{ord(found[0])};", printable(each)) for each in lines)
    return '"' + "<br/>".join(coded) + '"'


def _for_dot(*lines: str) -> str:
    coded = (html.escape(printable(each).replace("\\", "\\\\")) for each in lines)
    return "<" + "<br/>".join(coded) + ">"
