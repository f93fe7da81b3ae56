"""What groups a table's rows, and what orders them in time."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlimp.common.settings import Scoring
from sqlimp.common.text import plural, visible
from sqlimp.counting.columns import Counted
from sqlimp.dataset.feature import Feature
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import comparable
from sqlimp.stats.bins import Bins
from sqlimp.stats.design import INDEPENDENT, DesignEffect


@dataclass(frozen=True)
class Blocks:
    """A column's values in ascending ranges of about equal rows, which part no value.

    So each block holds whole entities or whole periods, and is the same on every engine.
    """

    feature: Feature
    bins: Bins
    values: int  # how many the column has
    rows_per_member: float  # of the member that a row has, on average
    is_time: bool = False
    loose: int | None = None  # the block of a placeholder, such as a guest's id

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def count(self) -> int:
        return self.bins.count

    @property
    def sql(self) -> Sql:
        """A row's block, from 0. It is NULL for a row that is in no group."""
        numbers = [Sql("NULL" if k == self.loose else k) for k in range(self.count)]
        return self.bins.case(comparable(self.feature.sql), [*numbers, Sql("NULL")])

    @property
    def position(self) -> Sql:
        """As `sql`, but the rows that are in no group come after the last block."""
        return compose("COALESCE({x}, {last})", x=self.sql, last=self.count)


@dataclass(frozen=True)
class Grouping:
    """The default is that of independent rows."""

    entities: tuple[Blocks, ...] = ()
    time: Blocks | None = None
    effects: Mapping[str, DesignEffect] = field(default_factory=dict)  # by column
    categories: tuple[str, ...] = ()  # the `entities` whose values new rows are likely to have too

    @property
    def entity_names(self) -> list[str]:
        return [entity.name for entity in self.entities]

    @property
    def new_in_new_rows(self) -> list[Blocks]:
        """The entities that a model must do without, and be tested on new members of."""
        return [entity for entity in self.entities if entity.name not in self.categories]

    @property
    def notes(self) -> list[str]:
        return [
            f"'{name}' groups the rows, but looks like a category, so it is used like any other"
            " column. If new rows will have new values of it, name it in --entity."
            for name in self.categories
        ]

    def effect(self, column: str) -> DesignEffect:
        return self.effects.get(column, INDEPENDENT)

    def applied_to(self, column: Counted, scoring: Scoring) -> Counted:
        name = column.feature.name
        is_entity = any(entity.name == name for entity in self.new_in_new_rows)
        return column.in_groups(self.effect(name), is_entity, scoring)

    @property
    def words(self) -> str:
        """What follows the number of rows in a heading."""
        members = [f"{plural(e.values, 'value')} of {visible(e.name)}" for e in self.entities]
        text = f" from {' and '.join(members)}" if members else ""
        return f"{text} in order of {visible(self.time.name)}" if self.time else text
