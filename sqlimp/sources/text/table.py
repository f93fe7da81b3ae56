"""The one table that a source's text files make up, while it is being read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from sqlimp.common.settings import TextSettings
from sqlimp.sources.text.column_types import TextColumn
from sqlimp.sources.text.layout import HEAD_ROWS, RawTable
from sqlimp.sources.text.storage import Storage
from sqlimp.sql.text import Sql, compose, join

# The first columns are always stored, since they show totals and footnotes.
LABEL_COLUMNS = 3


@dataclass(frozen=True)
class TextTable:
    parts: list[RawTable]  # one for each file
    names: list[str]  # of all the columns
    columns: list[TextColumn]  # those that are stored
    settings: TextSettings
    storage: Storage

    @classmethod
    def of(
        cls, parts: list[RawTable], needed: set[str], settings: TextSettings, storage: Storage
    ) -> "TextTable":
        """With no rows stored yet, and with the types that the first rows suggest."""
        names = names_in(parts)
        kept = needed | {*names[:LABEL_COLUMNS], *(part.names[0] for part in parts)}
        stored = [name for name in names if name in kept]
        columns = [_guessed(name, index, parts, settings) for index, name in enumerate(stored)]
        if storage.is_very_long:
            for column in columns:
                column.expect_many_rows()
        return cls(parts, names, columns, settings, storage)

    @property
    def first(self) -> RawTable:
        return self.parts[0]

    @property
    def has_every_column(self) -> bool:
        return len(self.columns) == len(self.names)

    @property
    def doubts(self) -> dict[str, str]:
        return {name: why for part in self.parts for name, why in part.doubts.items()}

    @cached_property
    def by_name(self) -> dict[str, TextColumn]:
        return {column.name: column for column in self.columns}

    def drop(self, part: RawTable, rows: Sequence[int]) -> None:
        """By their rowids. Their words may have hidden that a short column holds figures."""
        self.storage.drop(compose("rowid IN ({rows})", rows=join(map(Sql, rows))))
        gone = {row - part.stored.start for row in rows}
        part.head = [row for at, row in enumerate(part.head) if at not in gone]
        if min(gone) > HEAD_ROWS:
            return
        for column in self.columns[:LABEL_COLUMNS]:
            fresh = _guessed(column.name, column.index, self.parts, self.settings)
            column.examples, column.candidates = fresh.examples, fresh.candidates

    def guess_for(self, name: str) -> TextColumn:
        """What the first rows suggest of any column, even one that is not stored."""
        return self.by_name.get(name) or _guessed(name, -1, self.parts, self.settings)


def names_in(parts: list[RawTable]) -> list[str]:
    return [*dict.fromkeys(name for part in parts for name in part.names)]


def _guessed(name: str, index: int, parts: list[RawTable], settings: TextSettings) -> TextColumn:
    cells = (cell for part in parts for cell in part.first_cells(name))
    idle = {name, *settings.nulls}
    if name.casefold() in settings.with_trained_nulls:
        idle.update(settings.trained_nulls)
    column = TextColumn(
        name,
        index,
        examples=[cell for cell in islice(cells, 2 * HEAD_ROWS) if cell.strip() not in idle],
        nested=any(name in part.nested for part in parts),
        fractional=any(name in part.fractional for part in parts),
    )
    column.guess(settings.conventions)
    return column
