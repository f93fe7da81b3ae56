"""A tree's nodes and their tests, as they are stored."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, cast

from sqlimp.common.schema import ColumnType, Number, Value
from sqlimp.sql.conditions import Categories, ColumnTest, IsIn, IsKnown, IsMissing, Range

DEEPEST = 100


@dataclass(frozen=True)
class Test:
    """`values` holds a threshold or categories. `missing` says that such rows pass too.

    Of a number's special values, those in `also` pass, and those in `but_not` do not.
    """

    column: str
    operator: Literal["<=", ">", "in", "known"]
    values: tuple[Value, ...] = ()
    missing: bool = False
    also: tuple[Value, ...] = ()
    but_not: tuple[Value, ...] = ()

    @property
    def names_special(self) -> bool:
        return bool(self.also or self.but_not)

    def condition(self, column_type: ColumnType) -> ColumnTest:
        if self.operator == "known":
            if not self.but_not:
                return IsKnown(self.column)
            others = Categories(column_type, self.but_not, negated=True)
            return IsIn(self.column, others, self.missing)
        if self.operator == "in":
            if not (values := self.values + self.also):
                return IsMissing(self.column)
            return IsIn(self.column, Categories(column_type, values), self.missing)
        cut = cast(Number, self.values[0])
        side = (
            Range(column_type, high=cut) if self.operator == "<=" else Range(column_type, low=cut)
        )
        return IsIn(self.column, side, self.missing, self.also, self.but_not)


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

    @property
    def split_on(self) -> str | None:
        """The column that its children test."""
        test = self.children[0].test if self.children else None
        return test.column if test else None

    @property
    def depth(self) -> int:
        """The most tests on the way from it to a leaf."""
        return max(map(len, self.walk())) - 1

    def walk(self, path: "Path" = ()) -> Iterator["Path"]:
        """The path to each node, parents first."""
        yield (path := (*path, self))
        for child in self.children:
            yield from child.walk(path)

    def nodes(self) -> list["Node"]:
        return [path[-1] for path in self.walk()]

    def leaves(self) -> list["Node"]:
        return [node for node in self.nodes() if not node.children]


Path = tuple[Node, ...]  # from the root down
