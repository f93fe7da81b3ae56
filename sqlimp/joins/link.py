"""What ties a related table's rows to the source's."""

import re
from dataclasses import dataclass

from sqlimp.common.related import Join
from sqlimp.joins.keys import Key, matched_keys
from sqlimp.joins.side import Side
from sqlimp.joins.times import Times, matched_times
from sqlimp.sql.text import Sql, compose, join

TIME = Sql("sqlimp_time")


@dataclass(frozen=True)
class Link:
    join: Join
    own: Side
    theirs: Side
    keys: list[Key]
    times: Times | None

    @classmethod
    def of(cls, join: Join, own: Side, theirs: Side) -> "Link":
        keys = matched_keys(join.keys, own, theirs)
        return cls(join, own, theirs, keys, matched_times(join, own, theirs))

    @property
    def is_cut_off(self) -> bool:
        return self.join.as_of is not None

    @property
    def key_names(self) -> list[Sql]:
        return [Sql(f"sqlimp_key{number}") for number in range(1, len(self.keys) + 1)]

    @property
    def own_outputs(self) -> dict[str, Sql]:
        """The keys, and the time if there is one, under the names that both sides give them."""
        outputs = {str(name): key.own for name, key in zip(self.key_names, self.keys, strict=True)}
        return outputs | ({TIME: self.times.own} if self.times and self.times.own else {})

    @property
    def their_outputs(self) -> dict[str, Sql]:
        pairs = zip(self.key_names, self.keys, strict=True)
        outputs = {str(name): key.theirs for name, key in pairs}
        return outputs | ({TIME: self.times.theirs} if self.times else {})

    def same_keys(self, one: str, other: str) -> Sql:
        """Of two steps that have those names."""
        return join((Sql(f"{one}.{key} = {other}.{key}") for key in self.key_names), " AND ")

    def indexed(self, select: Sql) -> Sql:
        """A step that is to be looked up by its keys."""
        dialect = self.own.dialect
        return compose(dialect.fence, x=select) if dialect.joins_by_index else select


def plain_name(name: str) -> str:
    """Enough of a user's name to know it by, in what needs no quotes after a letter."""
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:24]
