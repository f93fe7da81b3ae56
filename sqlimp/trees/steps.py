"""`--steps`: every column's best split at every node that was tried."""

from dataclasses import dataclass
from typing import Any

from sqlimp.common.text import decimal, plural, visible
from sqlimp.output.document import Block, Cell, Grid, Heading, Paragraph
from sqlimp.trees.growth import Attempt, Grown, Trial
from sqlimp.trees.wording import condition_of

# For each method, the measures to show and their titles.
_SHOWN = {
    "id3": {"gain": "gain"},
    "c4.5": {"gain": "gain", "split_info": "split info", "gain_ratio": "gain ratio"},
    "cart": {"gini_impurity": "Gini", "gini_gain": "Gini gain"},
    "regression": {"variance_explained": "variance explained"},
}


@dataclass(frozen=True)
class Step:
    path: list[str]
    row_count: int
    pruned: bool
    candidates: list[dict[str, Any]]


def steps_of(grown: Grown) -> list[Step]:
    """Once the tree has been pruned."""
    types = grown.types
    still_split = {id(node) for node in grown.root.nodes() if node.children}

    def candidate(trial: Trial) -> dict[str, Any]:
        branches = [test.condition(types[trial.column]).predicate() for test in trial.tests]
        return {"name": trial.column, "branches": branches, **trial.scores, "chosen": trial.chosen}

    def step(attempt: Attempt) -> Step:
        node = attempt.path[-1]
        return Step(
            path=[condition_of(each.test, types).text() for each in attempt.path[1:]],
            row_count=round(node.rows),
            pruned=any(trial.chosen for trial in attempt.trials) and id(node) not in still_split,
            candidates=[*map(candidate, attempt.trials)],
        )

    return [step(attempt) for attempt in grown.attempts if attempt.trials]


def step_blocks(step: Step, method: str) -> list[Block]:
    shown = _SHOWN[method]
    mark = "chosen, pruned" if step.pruned else "chosen"
    rows: list[list[Cell]] = [
        [
            visible(each["name"]),
            _split(each["branches"]),
            *(decimal(each[measure]) for measure in shown),
            mark if each["chosen"] else "",
        ]
        for each in step.candidates
    ]
    place = " and ".join(step.path) or "the root"
    blocks: list[Block] = [
        Heading(f"At {place}: {plural(step.row_count, 'row')}"),
        Grid(["column", "split", *shown.values(), ""], f"<<{'>' * len(shown)}<", rows),
    ]
    if not any(each["chosen"] for each in step.candidates):
        blocks.append(Paragraph("No split gains anything, so this is a leaf."))
    return blocks


def _split(branches: list[str]) -> str:
    return branches[0] if len(branches) == 2 else f"{len(branches)} branches"
