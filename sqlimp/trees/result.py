"""The result of `tree`."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from sqlimp.common.notes import Note
from sqlimp.common.options import COMMON_FORMATS, PathName
from sqlimp.common.text import amount, decimal, percent, plural, visible
from sqlimp.engines.registry import dialect_named
from sqlimp.output import files, records
from sqlimp.output.document import (
    Bar,
    Block,
    Branch,
    Cell,
    Definitions,
    Grid,
    Heading,
    Outline,
    Paragraph,
)
from sqlimp.output.result import Result
from sqlimp.trees import exports
from sqlimp.trees.fit import Accuracy, Errors
from sqlimp.trees.growth import Grown
from sqlimp.trees.model import Model, Node

FORMATS = (*COMMON_FORMATS, "sql", "rules", "mermaid", "dot")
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


@dataclass(frozen=True)
class Step:
    path: list[str]
    row_count: int
    pruned: bool
    candidates: list[dict[str, Any]]


def steps_of(grown: Grown, model: Model) -> list[Step]:
    kept = {id(path[-1]) for path in model.root.walk() if path[-1].children}
    return [
        Step(
            [exports.condition_of(node.test, grown.types).text() for node in path[1:]],
            round(path[-1].rows),
            any(trial.chosen for trial in trials) and id(path[-1]) not in kept,
            [
                {
                    "name": trial.column,
                    "branches": [
                        test.condition(grown.types[test.column]).predicate() for test in trial.tests
                    ],
                    **trial.scores,
                    "chosen": trial.chosen,
                }
                for trial in trials
            ],
        )
        for path, trials in grown.trials
        if trials
    ]


@dataclass(frozen=True, repr=False)
class Tree(Result):
    """A grown tree, and how well it does on its own rows and on those held out."""

    _formats = FORMATS

    _model: Model
    _dialect: str
    training: Accuracy | Errors
    holdout: Accuracy | Errors | None
    steps: list[Step] | None
    scans: int
    notes: list[Note]

    @property
    def leaves(self) -> int:
        return len(self._model.root.leaves())

    @property
    def depth(self) -> int:
        return max(map(len, self._model.root.walk())) - 1

    @property
    def importance(self) -> dict[str, float]:
        """Each column's share of the impurity removed, largest first."""
        removed: dict[str, float] = defaultdict(float)
        for *_, node in self._model.root.walk():
            if node.children and (test := node.children[0].test):
                removed[test.column] += node.removed
        total = sum(removed.values()) or 1
        return {name: removed[name] / total for name in sorted(removed, key=lambda n: -removed[n])}

    def save(self, path: PathName) -> None:
        """Store the model for `predict`."""
        files.write_text(path, records.to_json(self._model.to_dict()))

    def to_sql(self, dialect: str | None = None) -> str:
        """One flat CASE that gives the prediction or score. By default in the source's dialect."""
        return str(exports.as_sql(self._model, dialect_named(dialect or self._dialect)))

    def to_dict(self) -> dict[str, Any]:
        return self._model.to_dict() | {
            "leaves": self.leaves,
            "depth": self.depth,
            "training": asdict(self.training),
            "holdout": self.holdout and asdict(self.holdout),
            "importance": self.importance,
            "steps": None if self.steps is None else [*map(asdict, self.steps)],
            "scans": self.scans,
            "notes": records.plain(self.notes),
        }

    def render(self, format: str = "table") -> str:
        writers = {"rules": exports.as_rules, "mermaid": exports.as_mermaid, "dot": exports.as_dot}
        if format in writers:
            return "\n".join(writers[format](self._model)) + "\n"
        return self.to_sql() + "\n" if format == "sql" else super().render(format)

    def _records(self) -> list[dict[str, Any]]:
        model = self._model
        return [
            {
                "rule": exports.path_condition(model, path).text() if path[1:] else "",
                **model.outcomes(leaf),
                "row_count": round(leaf.rows),
            }
            for path in model.root.walk()
            if not (leaf := path[-1]).children
        ]

    def _blocks(self) -> list[Block]:
        model = self._model
        method = model.method.upper() if model.classes else model.method
        classes = [exports.class_name(model, k) for k in range(len(model.classes))]
        title = (
            f"{exports.subject(model)}: {method} tree on"
            f" {plural(model.root.rows, 'row')}, {plural(self.leaves, 'leaf', 'leaves')},"
            f" depth {self.depth}"
        )
        shares: list[list[Cell]] = [
            [visible(name), percent(share), Bar(share)] for name, share in self.importance.items()
        ]
        return [
            Heading(title),
            Outline(self._branch([model.root]), visible(model.target), classes),
            self._fit(),
            *[Grid(["column", self._removed, ""], "<><", shares)] * bool(shares),
            *(block for step in self.steps or () for block in self._step(step)),
        ]

    def _page_blocks(self) -> list[Block]:
        shown = [*self.training._lines(self._model), "holdout" * bool(self.holdout), self._removed]
        used = [(w, text) for w, text in _MEANINGS.items() if any(s.startswith(w) for s in shown)]
        return [*self._blocks(), Definitions(used)]

    @property
    def _removed(self) -> str:
        return "impurity removed" if self._model.classes else "variance removed"

    def _branch(self, path: list[Node]) -> Branch:
        model, node = self._model, path[-1]
        if model.classes:
            ranked = sorted((-n, k) for k, n in enumerate(node.counts) if n)
            parts = [f"{exports.class_name(model, k)} {percent(-n / node.rows)}" for n, k in ranked]
            parts[_CLASSES_SHOWN:] = ["…"] * (len(parts) > _CLASSES_SHOWN)
        else:
            parts = [f"mean {exports.outcome(model, node)}"] * bool(node.children)
            parts.append(f"sd {amount(node.spread, node.spread)}")
        return Branch(
            exports.condition_of(node.test, model.types).text(_VALUES_SHOWN),
            None if node.children else exports.outcome(model, node),
            f"{plural(node.rows, 'row')}: {', '.join(parts)}",
            [n / node.rows for n in node.counts if model.classes],
            [self._branch([*path, child]) for child in node.children],
            lambda: [test.text() for test in exports.path_condition(model, path).tests],
            bool(node.test and len(node.test.values) > _VALUES_SHOWN),
        )

    def _fit(self) -> Grid:
        sides = {"training": self.training} | ({"holdout": self.holdout} if self.holdout else {})
        lines = [{"rows": f"{s.row_count:,}"} | s._lines(self._model) for s in sides.values()]
        rows: list[list[Cell]] = [[name, *(side[name] for side in lines)] for name in lines[0]]
        return Grid(["", *sides], "<" + ">" * len(sides), rows)

    def _step(self, step: Step) -> list[Block]:
        shown = {
            "id3": {"gain": "gain"},
            "c4.5": {"gain": "gain", "split_info": "split info", "gain_ratio": "gain ratio"},
            "cart": {"gini_impurity": "Gini", "gini_gain": "Gini gain"},
            "regression": {"variance_explained": "variance explained"},
        }[self._model.method]
        rows: list[list[Cell]] = [
            [
                visible(each["name"]),
                each["branches"][0]
                if len(each["branches"]) == 2
                else f"{len(each['branches'])} branches",
                *(decimal(each[measure]) for measure in shown),
                ("chosen, pruned" if step.pruned else "chosen") * each["chosen"],
            ]
            for each in step.candidates
        ]
        place = " and ".join(step.path) or "the root"
        grid = Grid(["column", "split", *shown.values(), ""], f"<<{'>' * len(shown)}<", rows)
        unsplit = not any(each["chosen"] for each in step.candidates)
        return [
            Heading(f"At {place}: {plural(step.row_count, 'row')}"),
            grid,
            *[Paragraph("No split gains anything, so this is a leaf.")] * unsplit,
        ]
