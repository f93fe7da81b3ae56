"""A tree as plain data, which is also its stored form."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, cast

from sqlimp.common import stored
from sqlimp.common.definitions import Definition
from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import find_class
from sqlimp.common.options import PathName
from sqlimp.common.schema import CATEGORIES, ColumnType, Number, Value, value_name
from sqlimp.models.inputs import Input, Inputs
from sqlimp.sql.conditions import Categories, ColumnTest, IsIn, IsKnown, IsMissing, Range

VERSION = 2
DEEPEST = 100


@dataclass(frozen=True)
class Test:
    """`values` holds a threshold or categories. `missing` says that such rows pass too."""

    column: str
    operator: Literal["<=", ">", "in", "known"]
    values: tuple[Value, ...] = ()
    missing: bool = False

    def condition(self, column_type: ColumnType) -> ColumnTest:
        if self.operator == "known":
            return IsKnown(self.column)
        if not self.values:
            return IsMissing(self.column)
        if self.operator == "in":
            return IsIn(self.column, Categories(column_type, self.values), self.missing)
        cut = cast(Number, self.values[0])
        side = (
            Range(column_type, high=cut) if self.operator == "<=" else Range(column_type, low=cut)
        )
        return IsIn(self.column, side, self.missing)


@dataclass
class Node:
    counts: list[Number]  # per class, or one for an amount; whole, unless there are sample weights
    test: Test | None = None  # of the parent's rows
    children: list["Node"] = field(default_factory=list)
    removed: float = 0.0  # by its split: impurity, times rows
    mean: float = 0.0  # of an amount
    spread: float = 0.0  # its standard deviation

    @property
    def rows(self) -> float:
        return sum(self.counts)

    @property
    def majority(self) -> int:
        return self.counts.index(max(self.counts))

    @property
    def largest(self) -> "Node":
        """The child that also takes the rows which pass no test."""
        return max(self.children, key=lambda child: child.rows)

    def walk(self, path: tuple["Node", ...] = ()) -> Iterator[tuple["Node", ...]]:
        """The path to each node, parents first."""
        yield (path := (*path, self))
        for child in self.children:
            yield from child.walk(path)

    def leaves(self) -> list["Node"]:
        return [path[-1] for path in self.walk() if not path[-1].children]


@dataclass(frozen=True)
class Model:
    method: str
    target: str
    classes: list[Value]  # none, for an amount
    columns: list[Input]
    root: Node
    nulls: list[str] = field(default_factory=list)  # what --null named in training
    derived: list[Definition] = field(default_factory=list)  # how to make the added `columns`
    score: Value | None = None  # the class whose probability it gives

    def __post_init__(self) -> None:
        if len({isinstance(name, str) for name in self.classes}) > 1:
            raise ValueError("the classes mix text and numbers")
        if bool(self.classes) == (self.method == "regression"):
            raise ValueError("the classes do not fit the method")
        if self.score not in (None, *self.classes):
            raise ValueError("the class to score is not among the classes")
        width = len(self.classes) or 1
        columns = {column.name: column for column in self.columns}
        for *above, node in self.root.walk():
            sums = [*map(sum, zip(*(child.counts for child in node.children), strict=True))]
            if len(node.counts) != width or min(node.counts) < 0 or not node.rows:
                raise ValueError("a node's counts do not fit the classes")
            if (node.children and not stored.add_up(sums, node.counts)) or len(above) > DEEPEST:
                raise ValueError("a node's children do not add up")
            if above and not (node.test and _fits(node.test, columns.get(node.test.column))):
                raise ValueError("a test does not fit its column")

    @property
    def types(self) -> dict[str, ColumnType]:
        return {column.name: column.type for column in self.columns}

    @property
    def inputs(self) -> Inputs:
        known: dict[str, list[Value]] = {}
        for *_, node in self.root.walk():
            if node.test:
                known.setdefault(node.test.column, []).extend(node.test.values)
        return Inputs(self.columns, known, self.nulls, self.derived)

    def scoring(self, name: object) -> "Model":
        names = [value_name(each, ColumnType.REAL) for each in self.classes]
        return replace(self, score=self.classes[class_position(name, names)])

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

    def to_dict(self) -> dict[str, Any]:
        """In the oldest version that holds it, which more releases read."""
        is_plain = self.classes and self.score is None
        data = stored.as_data(self, "tree", 1 if is_plain else VERSION)
        if is_plain:
            del data["score"]
        nodes = [data["root"]] if self.classes else []
        for node in nodes:
            del node["mean"], node["spread"]
            nodes += node["children"]
        return data

    @classmethod
    def load(cls, path: PathName) -> "Model":
        return stored.load(path, "tree", VERSION, cls, "Make one with sqlimp tree --save.")


def class_position(name: object, names: list[str]) -> int:
    if not names:
        raise SqlimpError("A regression tree has no classes to score. Leave out --score.")
    return find_class(name, names)


def _fits(test: Test, column: Input | None) -> bool:
    if column is None or (test.operator in ("<=", ">") and len(test.values) != 1):
        return False
    if column.type in CATEGORIES:
        return test.operator == "in" and all(isinstance(value, str) for value in test.values)
    infinities = ("inf", "-inf") if test.operator == "in" else ()
    return all(not isinstance(value, str) or value in infinities for value in test.values)
