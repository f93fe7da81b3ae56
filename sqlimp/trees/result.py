"""The result of `tree`."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from sqlimp.common.notes import Note
from sqlimp.common.options import COMMON_FORMATS
from sqlimp.common.text import amount, percent, plural, visible
from sqlimp.models import storage
from sqlimp.models.result import ModelResult
from sqlimp.output import records
from sqlimp.output.document import Bar, Block, Branch, Cell, Definitions, Grid, Heading, Outline
from sqlimp.sql.text import Sql
from sqlimp.trees import diagrams, wording
from sqlimp.trees.fit import Accuracy, Errors
from sqlimp.trees.model import TreeModel
from sqlimp.trees.nodes import Node, Path
from sqlimp.trees.steps import Step, step_blocks

_WRITERS = {"rules": wording.as_rules, "mermaid": diagrams.as_mermaid, "dot": diagrams.as_dot}
FORMATS = (*COMMON_FORMATS, "sql", *_WRITERS)
_CLASSES_SHOWN = 3
_VALUES_SHOWN = 4
_MEANINGS = {
    "holdout": "Rows that the tree did not learn from. They show how it does on new rows.",
    "accuracy": "The share of rows for which the tree names the right class.",
    "recall": "The share of one class's rows that the tree finds.",
    "AUC": "How well the tree puts one class before the other: 0.5 is guessing, and 1 is perfect.",
    "RMSE": "How far the tree's predictions typically lie from the true amounts.",
    "R²": "The share of the amount's variance that the tree accounts for.",
    "impurity removed": "Each column's share in how well the tree parts the classes.",
    "variance removed": "Each column's share in how well the tree parts high amounts from low.",
}


@dataclass(frozen=True, repr=False)
class Tree(ModelResult[TreeModel]):
    """A grown tree, and how well it does on its own rows and on those held out."""

    _formats = FORMATS

    training: Accuracy | Errors
    holdout: Accuracy | Errors | None
    later: Accuracy | Errors | None  # on the latest rows, where `holdout` is on whole entities
    steps: list[Step] | None
    scans: int
    notes: list[Note]

    def _named(self, sql: Sql) -> Sql:
        return Sql(f"{sql} AS {'prediction' if self._model.score is None else 'score'}")

    @property
    def leaves(self) -> int:
        return len(self._model.root.leaves())

    @property
    def depth(self) -> int:
        return self._model.root.depth

    @property
    def importance(self) -> dict[str, float]:
        """Each column's share of the impurity removed, largest first."""
        removed: dict[str, float] = defaultdict(float)
        for node in self._model.root.nodes():
            if node.split_on is not None:
                removed[node.split_on] += node.removed
        total = sum(removed.values()) or 1
        return {name: removed[name] / total for name in sorted(removed, key=lambda n: -removed[n])}

    def to_dict(self) -> dict[str, Any]:
        return storage.as_data(self._model) | {
            "leaves": self.leaves,
            "depth": self.depth,
            "training": asdict(self.training),
            "holdout": self.holdout and asdict(self.holdout),
            "later": self.later and asdict(self.later),
            "held_out": self.held_out and asdict(self.held_out),
            "entities": self.entities,
            "time": self.time,
            "importance": self.importance,
            "steps": None if self.steps is None else [*map(asdict, self.steps)],
            "scans": self.scans,
            "notes": records.plain(self.notes),
        }

    def render(self, format: str = "table") -> str:
        if format in _WRITERS:
            return "\n".join(_WRITERS[format](self._model)) + "\n"
        return super().render(format)

    def _records(self) -> list[dict[str, Any]]:
        model = self._model
        return [
            {
                "rule": wording.path_condition(model, path).text() if leaf.test else "",
                **model.outcomes(leaf),
                "row_count": round(leaf.rows),
            }
            for path in model.root.walk()
            if not (leaf := path[-1]).children
        ]

    def _blocks(self) -> list[Block]:
        model = self._model
        method = model.method.upper() if model.classes else model.method
        title = (
            f"{wording.subject(model)}: {method} tree on"
            f" {plural(model.root.rows, 'row')}{self._of_its_rows},"
            f" {plural(self.leaves, 'leaf', 'leaves')}, depth {self.depth}"
        )
        classes = [*map(visible, model.class_names)]
        outline = Outline(self._branch((model.root,)), visible(model.target), classes)
        blocks: list[Block] = [Heading(title), outline, self._fit(), *self._held_out_blocks()]
        shares: list[list[Cell]] = [
            [visible(name), percent(share), Bar(share)] for name, share in self.importance.items()
        ]
        if shares:
            blocks.append(Grid(["column", self._removed, ""], "<><", shares))
        for step in self.steps or ():
            blocks += step_blocks(step, model.method)
        return blocks

    def _page_blocks(self) -> list[Block]:
        terms = [*(["holdout"] if self.holdout else []), *self.training._terms, self._removed]
        return [*self._blocks(), Definitions([(term, _MEANINGS[term]) for term in terms])]

    @property
    def _removed(self) -> str:
        return "impurity removed" if self._model.classes else "variance removed"

    def _branch(self, path: Path) -> Branch:
        model, node = self._model, path[-1]
        return Branch(
            wording.condition_of(node.test, model.types).text(_VALUES_SHOWN),
            None if node.children else wording.outcome(model, node),
            f"{plural(node.rows, 'row')}: {self._contents(node)}",
            [n / node.rows for n in node.counts if model.classes],
            [self._branch((*path, child)) for child in node.children],
            lambda: wording.path_condition(model, path).texts(),
            bool(node.test and len(node.test.values) > _VALUES_SHOWN),
        )

    def _contents(self, node: Node) -> str:
        """Its commonest classes, or an amount's spread and, except in a leaf, its mean."""
        model = self._model
        if not model.classes:
            spread = f"sd {amount(node.spread, node.spread)}"
            return f"mean {wording.outcome(model, node)}, {spread}" if node.children else spread
        present = sorted((k for k, n in enumerate(node.counts) if n), key=lambda k: -node.counts[k])
        parts = [
            f"{wording.class_name(model, k)} {percent(node.counts[k] / node.rows)}"
            for k in present[:_CLASSES_SHOWN]
        ]
        return ", ".join([*parts, "…"] if len(present) > _CLASSES_SHOWN else parts)

    def _fit(self) -> Grid:
        names = ("training", "holdout", "later")
        sides = {name: side for name in names if (side := getattr(self, name))}
        lines = [{"rows": f"{s.row_count:,}"} | s._lines(self._model) for s in sides.values()]
        rows: list[list[Cell]] = [[name, *(side[name] for side in lines)] for name in lines[0]]
        return Grid(["", *sides], "<" + ">" * len(sides), rows)
