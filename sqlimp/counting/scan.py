"""What the keys of one count have in common: the rows, the target and the part."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlimp.dataset.feature import Key
from sqlimp.dataset.target import Target
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql
from sqlimp.sql.values import WireType

AMOUNTS = ("amount", "amount_squares")
AMOUNT_TOTALS = (*AMOUNTS, "amount_fitted")


@dataclass(frozen=True)
class Scan:
    dialect: Dialect
    rows: Rows
    target: Target | None = None
    part: Sql | None = None
    parts: int = 1  # how many to plan for
    is_part_slow: bool = False  # so it is worked out in as few statements as can be
    part_type: WireType = "whole"
    has_many_parts: bool = False  # so that each row of a key of many values may be a group

    @property
    def classes(self) -> int:
        return len(self.target.classes) if self.target else 1

    @property
    def amount(self) -> Sql | None:
        return self.target.amount_sql if self.target else None

    @property
    def common(self) -> dict[str, Sql]:
        """The columns of `keyed` that belong to no key, of those that this scan has."""
        columns = {
            "part": self.part,
            "label": self.target.key.sql if self.target else None,
            "w": self.rows.weight,
            "y": self.amount,
        }
        return {name: sql for name, sql in columns.items() if sql}

    def keyed(self, keys: Sequence[Key], names: Sequence[str] = ()) -> Sql:
        """The only step that sees users' names; later steps cannot collide with them."""
        outputs = {names[i] if names else f"k{i}": key.sql for i, key in enumerate(keys)}
        outputs |= {f"v{index}": key.extent.sql for index, key in enumerate(keys) if key.extent}
        return self.rows.select(outputs | self.common)

    def sums(self) -> dict[str, Sql]:
        """What is added up in each cell, from the columns of `keyed`."""
        sums = {"n": "SUM(w)" if self.rows.weight else "COUNT(*)"}
        if self.rows.sampled:
            sums["squares"] = "SUM(w * w)"
        if self.amount:
            y = "w * y" if self.rows.weight else "y"
            sums |= {"amount": f"SUM({y})", "amount_squares": f"SUM({y} * y)"}
        return {name: Sql(sql) for name, sql in sums.items()}
