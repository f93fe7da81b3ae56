"""Columns of numbers in which only some cells have a currency or a percent sign."""

import re
from dataclasses import replace

from sqlimp.sources.text.column_types import PER_COLUMN, TextColumn, settle
from sqlimp.sources.text.spellings import UNIT
from sqlimp.sources.text.table import TextTable

# 0 is the same with the sign and without.
_BOTH_WAYS = PER_COLUMN.format("""printf('''%s'' and ''%s''',
  min(trim(text)) FILTER (contains(text, '%') AND {v} IS NOT NULL),
  min(trim(text)) FILTER (NOT contains(text, '%') AND {v} <> 0))""")


def admit_late_units(columns: list[TextColumn], table: TextTable) -> None:
    """The first rows may not have shown the sign."""
    late = [c for c in columns if not c.candidates and re.search(UNIT, c.stray or "")]
    for column in late:
        trial = replace(column, examples=[*column.examples, column.stray or ""])
        trial.guess(table.settings.conventions)
        column.candidates = trial.candidates
    settle(late, table.storage)


def mixed_percentages(columns: list[TextColumn], table: TextTable) -> dict[str, str]:
    """Why each cannot be used: beside 5%, a bare 0.05 may be the same or a hundredth of it."""
    percents = [c for c in columns if c.candidates and c.candidates[0].fits("1%")]
    asked = [c.asked(_BOTH_WAYS, v=c.value(c.candidates[0])) for c in percents]
    return {
        column.name: f"'{column.name}' has numbers with and without a percent sign, such as"
        f" {cells}. Write them all one way, or leave the column out with --exclude."
        for column, cells in zip(percents, table.storage.answers(asked), strict=True)
        if cells
    }
