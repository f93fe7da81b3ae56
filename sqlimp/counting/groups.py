"""The groups that `--group-by` parts a table into."""

from dataclasses import dataclass

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import value_name
from sqlimp.counting.core import count
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.sql.text import Sql
from sqlimp.sql.values import comparable
from sqlimp.stats.bins import Bins

MOST_GROUPS = 400


@dataclass(frozen=True)
class Groups:
    column: Feature
    names: list[str | None]  # in order; None for the rows where the column is missing
    number: Sql  # of a row's group


def find_groups(dataset: Dataset, column: Feature) -> Groups:
    [(_, tally)] = count(dataset, [column.by_value()], limit=MOST_GROUPS + 1)
    sql, values = comparable(column.sql), tally.values.tolist()
    names: list[str | None] = [value_name(value, sql.type) for value in values]
    if tally.missing.any():
        names.append(None)
    if len(names) > MOST_GROUPS:
        raise SqlimpError(
            f"--group-by takes at most {MOST_GROUPS} groups, and '{column.name}' has more."
            " Choose some with --where, or a coarser column."
        )
    return Groups(column, names, Bins.apart(values, sql.type).sql(sql, missing=len(values)))
