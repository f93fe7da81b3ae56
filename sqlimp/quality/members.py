"""The sampling noise of a table whose rows come in groups, such as a customer's orders."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.grouping.grouping import Grouping
from sqlimp.grouping.ranges import counted_ranges
from sqlimp.quality.references.pinned import Pinned
from sqlimp.quality.stored.baseline import Entity
from sqlimp.sources.base import Source
from sqlimp.sql.values import sql_for
from sqlimp.stats.significance import excess_of
from sqlimp.stats.tally import Tally

# The entity's own few bins show only roughly how far its members have changed.
_CAUTION = 2


def entity_of(grouping: Grouping) -> Entity | None:
    if not grouping.entities or (first := grouping.entities[0]).rows_per_member <= 1:
        return None
    likeness = {
        name: round(min((effect.of_shares - 1) / (first.rows_per_member - 1), 1), 4)
        for name, effect in grouping.effects.items()
        if effect.of_shares > 1
    }
    return Entity(first.name, round(first.rows_per_member, 4), likeness) if likeness else None


def rows_per_member(source: Source, dataset: Dataset, entity: Entity) -> float:
    """Today's. It takes a scan. Without the column, no two rows are known to belong together."""
    for column in source.columns:
        if column.name.casefold() == entity.name.casefold():
            feature = Feature(column, sql_for(column, source.dialect), categorical=True)
            return counted_ranges(dataset, [feature])[feature.name].rows_per_member
    return 1


def among_members(columns: Sequence[Pinned], entity: Entity, today: float) -> list[Pinned]:
    """With design effects. The entity's own column has none, so a change of members still shows."""
    sizes = [(each.was.rows, each.now.rows) for each in columns if each.was.rows and each.now.rows]
    if not sizes:
        return [*columns]
    # Each side brings noise in proportion to one over its rows.
    most = float(np.average([entity.rows_per_member, today], weights=np.reciprocal(sizes[0])))
    for own in (each for each in columns if each.column.name == entity.name):
        most = min(most, _by_turnover(own))
    return [
        replace(each, design_effect=1 + entity.likeness.get(each.column.name, 0) * max(most - 1, 0))
        for each in columns
    ]


def _by_turnover(entity: Pinned) -> float:
    """The largest design effect, which is 1 where the same members come back in the same shares."""
    column = entity.column
    if not (column.edges or column.names_every_value) or not (entity.was.rows and entity.now.rows):
        return np.inf
    table = np.column_stack([entity.mix.before, entity.mix.after])
    return 1 + _CAUTION * (excess_of(Tally.of_table(table).cells()).ratio - 1)
