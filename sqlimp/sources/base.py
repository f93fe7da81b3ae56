"""An opened source."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlimp.common.definitions import Definition
from sqlimp.common.notes import Note
from sqlimp.common.schema import Column
from sqlimp.common.writing import Writing
from sqlimp.engines.base import Engine
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.sampling import Sampling
from sqlimp.sql.text import Sql, compose


@dataclass(frozen=True)
class Needs:
    """What a command will read, so that a text file can skip the rest or be refused at once."""

    # The columns and expressions that it uses beside those of the options. None is any column.
    named: Sequence[object] | None = None
    only_named: bool = False  # it does not score the columns that the options choose
    spellings: bool = False  # it stores how numbers and dates are spelled, which any column shows
    wide: bool = False  # it takes as many columns as `rank` does
    copies: bool = False  # it reads a model's columns, and only writes the others out again
    grouping: bool = False  # it looks for entities and a time, even among the columns left out


ANY_COLUMN = Needs()


@dataclass(frozen=True)
class Source:
    engine: Engine
    relation: Sql
    columns: list[Column]
    files: list[Path] = field(default_factory=list)
    # What the reader noticed about a column, or about the whole source.
    notes: list[Note] = field(default_factory=list)
    # Why a column cannot be used until an option says how to read it.
    doubts: dict[str, str] = field(default_factory=dict)
    weights: str | None = None  # a column by which the file itself says that its rows are weighted
    # The text options that the cells themselves settled.
    settled: Mapping[str, str | list[str]] = field(default_factory=dict)
    writing: Writing = field(default_factory=Writing)  # of a text file
    definitions: list[Definition] = field(default_factory=list)  # of the added columns
    # For a source that can skip files. Given conditions, it makes a view to read in place of
    # `source`, which has at least the rows that meet them. It gives None if they skip nothing.
    view_for: Callable[[Sequence[Sql]], Sql | None] | None = None
    sampling: Sampling | None = None  # where its rows keep their places from one scan to the next

    @property
    def dialect(self) -> Dialect:
        return self.engine.dialect

    @property
    def join_keys(self) -> set[str]:
        """The columns on which, alone, a related table is joined."""
        joins = (each.related.join for each in self.definitions if each.related)
        return {join.keys[0].own for join in joins if len(join.keys) == 1}

    def skipping_files(self, rows: Rows) -> Rows:
        """The same rows of this source, read without the files that their conditions rule out."""
        if not (self.view_for and rows.conditions and (view := self.view_for(rows.conditions))):
            return rows
        # The view stands for `source` in the relation alone. A condition's subquery sees all rows.
        template = "(WITH source AS NOT MATERIALIZED (FROM {view}) FROM {relation}) AS source"
        return replace(rows, relation=compose(template, view=view, relation=rows.relation))


def with_own_names(columns: Iterable[Column], names: Iterable[str]) -> list[Column]:
    """DuckDB renames columns that differ only by case, so give them their names back."""
    pairs = zip(columns, names, strict=True)
    return [replace(column, name=name, stored_as=column.name) for column, name in pairs]
