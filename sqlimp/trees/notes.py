"""What to tell the user about a tree that has been grown."""

import shlex

from sqlimp.common.errors import some
from sqlimp.common.notes import Note
from sqlimp.common.schema import DATED
from sqlimp.sql.dialect import Dialect
from sqlimp.trees.model import TreeModel
from sqlimp.trees.nodes import Node


def majority_notes(root: Node, names: list[str]) -> list[Note]:
    if any(leaf.majority != root.majority for leaf in root.leaves()):
        return []
    others = [position for position in range(len(names)) if position != root.majority]
    rarest = min(others, key=lambda position: root.counts[position])
    text = (
        f"This tree predicts '{names[root.majority]}', the largest class, for every row. To get"
        f" the probability of a rarer one, add --score {shlex.quote(names[rarest])}."
    )
    return [Note(text, quotes=[names[root.majority], shlex.quote(names[rarest])])]


def date_notes(model: TreeModel) -> list[str]:
    dated = [each.name for each in model.columns if each.type in DATED]
    if not dated:
        return []
    return [
        f"Splits on {some(dated)} memorise the past, and later rows all go one way."
        " Try --date-parts, with --exclude for the column itself."
    ]


def size_notes(model: TreeModel, dialect: Dialect) -> list[str]:
    longest = dialect.longest_statement
    if not longest or (size := len(model.to_sql(dialect).encode())) <= longest:
        return []
    return [
        f"The tree's SQL is {size:,} bytes, and {dialect.name} may refuse a statement of over"
        f" {longest:,}. Try a smaller --max-depth or a larger --min-leaf."
    ]
