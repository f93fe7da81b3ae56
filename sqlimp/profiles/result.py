"""The result of `profile`."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from sqlimp.common.notes import Note
from sqlimp.common.schema import Value
from sqlimp.common.text import decimal, percent, plural, visible
from sqlimp.output.document import Block, Cell, Definitions, Grid, Heading, Paragraph
from sqlimp.output.result import ByColumn

_HOW_TO_READ = (
    "“values” counts a column's different values, with missing as one of them. “entropy” and “Gini”"
    " are 0 for a column that never varies, and grow as it becomes more mixed. “share” is the share"
    " of the rows that have the most common known value."
)


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    kind: str
    distinct_values: int
    missing: int
    missing_share: float
    entropy: float
    gini_impurity: float
    most_common: Value | None
    most_common_count: int
    flags: list[str]
    special: list[Value]


@dataclass(frozen=True, repr=False)
class Profile(ByColumn[ColumnProfile]):
    """Columns in the table's order."""

    row_count: int
    columns: list[ColumnProfile]
    scans: int
    notes: list[Note]
    _table_name: str = field(compare=False)

    def _records(self) -> list[dict[str, Any]]:
        return [asdict(column) for column in self.columns]

    def _blocks(self) -> list[Block]:
        rows: list[list[Cell]] = [
            [
                visible(column.name),
                f"{column.distinct_values:,}",
                percent(column.missing_share),
                decimal(column.entropy, 3),
                decimal(column.gini_impurity, 3),
                percent(column.most_common_count / self.row_count),
                _short(column.most_common),
            ]
            for column in self.columns
        ]
        header = ["column", "values", "missing", "entropy", "Gini", "share", "most common"]
        flagged = [
            (flag, ", ".join(names))
            for flag in ("identifier", "constant")
            if (names := [visible(c.name).replace("\n", r"\n") for c in self if flag in c.flags])
        ]
        grid = Grid(header, "<>>>>><", rows, tied=frozenset({header.index("most common")}))
        return [Heading(self._size), grid, Definitions(flagged)]

    @property
    def _size(self) -> str:
        return f"{plural(self.row_count, 'row')}, {plural(len(self.columns), 'column')}"

    def _page_blocks(self) -> list[Block]:
        columns = [
            replace(c, most_common="(not shown)") if "identifier" in c.flags else c for c in self
        ]
        _, *figures = replace(self, columns=columns)._blocks()
        title = Heading(f"Profile of {self._table_name}: {self._size}")
        return [title, Paragraph(_HOW_TO_READ), *figures]


def _short(value: Value | None) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else visible(str(value))
