"""A tree as a model: plain data, which is also its stored form."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

from sqlimp.common import stored
from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import find_class
from sqlimp.common.schema import CATEGORIES, ColumnType, Value, value_name
from sqlimp.models.inputs import Input, Inputs
from sqlimp.models.model import Data, Format, Output
from sqlimp.models.reading import AS_IT_IS, Reading
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import ColumnSql
from sqlimp.trees.nodes import DEEPEST, Node, Test
from sqlimp.trees.routes import Router


def _from_version_1(data: Data) -> Data:
    """Version 2 brought scores, and regression trees."""
    return data | {"score": None}


@dataclass(frozen=True)
class TreeModel:
    FORMAT: ClassVar[Format] = Format(
        "tree", 3, "Make one with sqlimp tree --save.", migrations={1: _from_version_1}
    )

    method: str
    target: str
    classes: list[Value]  # none, for an amount
    columns: list[Input]
    root: Node
    score: Value | None  # the class whose probability it gives
    reading: Reading = AS_IT_IS

    def __post_init__(self) -> None:
        """A file may have been damaged or edited."""
        self._check_classes()
        columns = {column.name: column for column in self.columns}
        for *above, node in self.root.walk():
            if len(above) > DEEPEST:
                raise ValueError(f"it has over {DEEPEST} levels")
            _check_counts(node, len(self.classes) or 1)
            if above and not (node.test and _fits(node.test, columns.get(node.test.column))):
                raise ValueError("a test does not fit its column")

    def _check_classes(self) -> None:
        if len({isinstance(name, str) for name in self.classes}) > 1:
            raise ValueError("the classes mix text and numbers")
        if bool(self.classes) == (self.method == "regression"):
            raise ValueError("the classes do not fit the method")
        if self.score not in (None, *self.classes):
            raise ValueError("the class to score is not among the classes")

    @cached_property
    def types(self) -> dict[str, ColumnType]:
        return {column.name: column.type for column in self.columns}

    @cached_property
    def class_names(self) -> list[str]:
        return [value_name(each, ColumnType.REAL) for each in self.classes]

    @property
    def inputs(self) -> Inputs:
        known: dict[str, list[Value]] = {}
        for node in self.root.nodes():
            if node.test:
                known.setdefault(node.test.column, []).extend(node.test.values)
        return Inputs(self.columns, known, self.reading)

    def outputs(self, columns: Mapping[str, ColumnSql]) -> list[Output]:
        leaves = self.root.leaves()
        position = Router(self.root, columns).position_among(leaves)
        outcomes = [*map(self.outcomes, leaves)]
        return [Output(name, position, [each[name] for each in outcomes]) for name in outcomes[0]]

    def to_sql(self, dialect: Dialect) -> Sql:
        """One flat CASE that gives the prediction or score."""
        leaves = self.root.leaves()
        answers = [dialect.literal(self.answer(leaf)) for leaf in leaves]
        text = Router(self.root, self.inputs.exported(dialect)).case(leaves, answers, nesting=0)
        text = text if text.startswith("CASE") else compose("CASE WHEN 1 = 1 THEN {x} END", x=text)
        return self.reading.enclosing(dialect)(text)

    def scoring(self, name: object) -> Self:
        return replace(self, score=self.classes[class_position(name, self.class_names)])

    def content(self) -> Data:
        return {
            "method": self.method,
            "target": self.target,
            "classes": self.classes,
            "columns": self.columns,
            "root": _without_moments(self.root) if self.classes else self.root,
            "score": self.score,
        }

    def outcomes(self, leaf: Node) -> dict[str, Value]:
        """The columns that `predict` adds."""
        if not self.classes:
            return {"prediction": leaf.mean}
        found = {"prediction": self.classes[leaf.majority]}
        found["probability"] = max(leaf.counts) / leaf.rows
        if self.score is not None:
            found["score"] = leaf.counts[self.classes.index(self.score)] / leaf.rows
        return found

    def answer(self, leaf: Node) -> Value:
        """The score, if there is one, or else the prediction."""
        return self.outcomes(leaf)["prediction" if self.score is None else "score"]


def class_position(name: object, names: list[str]) -> int:
    if not names:
        raise SqlimpError("A regression tree has no classes to score. Leave out --score.")
    return find_class(name, names)


def _without_moments(node: Node) -> Data:
    """Only an amount has a mean and a spread."""
    children = [*map(_without_moments, node.children)]
    return {"counts": node.counts, "test": node.test, "children": children, "removed": node.removed}


def _check_counts(node: Node, width: int) -> None:
    if len(node.counts) != width or min(node.counts) < 0 or not node.rows:
        raise ValueError("a node's counts do not fit the classes")
    sums = [*map(sum, zip(*(child.counts for child in node.children), strict=True))]
    if node.children and not stored.add_up(sums, node.counts):
        raise ValueError("a node's children do not add up")


def _fits(test: Test, column: Input | None) -> bool:
    if column is None:
        return False
    if not {*test.also, *test.but_not} <= {*column.special}:
        return False
    if test.operator == "in":
        return all(map(column.can_hold, test.values))
    if column.type in CATEGORIES or any(isinstance(value, str) for value in test.values):
        return False
    return test.operator == "known" or len(test.values) == 1
