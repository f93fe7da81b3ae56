"""The columns that a model reads, as SQL on a source or for an export."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import find_column
from sqlimp.common.schema import (
    CATEGORIES,
    TEMPORAL,
    Column,
    ColumnType,
    Replacements,
    Value,
    truth_of,
)
from sqlimp.common.settings import Settings
from sqlimp.dataset.choice import filtered
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.type_changes import conformed, numeral_twins
from sqlimp.dataset.words import stray_words
from sqlimp.models.reading import Reading
from sqlimp.session import Session
from sqlimp.sources.copies import columns_in
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.singles import SingleSql, as_shown, as_stored, is_single
from sqlimp.sql.values import ColumnSql, comparable, parsed, sql_for


@dataclass(frozen=True)
class Input:
    name: str
    type: ColumnType
    categorical: bool
    special: tuple[Value, ...] = field(default=(), kw_only=True)  # a number's words and codes
    # Where the number was stored as text: how that is made plain.
    numerals: Replacements | None = field(default=None, kw_only=True)

    @classmethod
    def of(cls, feature: Feature) -> "Input":
        sql = feature.sql
        numerals = sql.replacements if sql.text else None
        return cls(
            feature.name, sql.type, feature.categorical, special=feature.special, numerals=numerals
        )

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(each for each in self.special if isinstance(each, str))

    @property
    def codes(self) -> tuple[Value, ...]:
        return tuple(each for each in self.special if not isinstance(each, str))

    def can_hold(self, value: Value) -> bool:
        """Whether a file may name this value of the column, as `storable` writes it."""
        if self.type in CATEGORIES:
            return isinstance(value, str)
        return not isinstance(value, str) or value in ("inf", "-inf")


def storable(value: Value) -> Value:
    """JSON has no infinities, so they are spelled."""
    return str(value) if isinstance(value, float) and math.isinf(value) else value


class Table(NamedTuple):
    rows: Rows
    columns: dict[str, ColumnSql]  # each input, as the model knew it


@dataclass(frozen=True)
class Inputs:
    columns: Sequence[Input]
    known: Mapping[str, Collection[Value]]  # the categories that the model names, by column
    reading: Reading

    def over(self, settings: Settings) -> Settings:
        """The settings with which to open a source."""
        worded = {each.name: each.words for each in self.columns if each.words}
        types = {each.name: each.type for each in self.columns}
        return self.reading.over(settings.expecting_words(worded), types)

    def read_from(self, session: Session) -> Table:
        """The rows that meet `--where`, in a session that was opened with the settings `over`."""
        self.reading.require_query(session.settings)
        source = self.reading.with_added_columns(session)
        for each in self.columns:
            if doubt := source.doubts.get(each.name):
                raise SqlimpError(doubt)
        rows, _ = filtered(source.relation, source.columns, source.dialect, session.settings)
        rows = source.skipping_files(rows)
        dataset = Dataset(source.engine, source.dialect, rows)
        columns = {column.name: column for column in source.columns}
        features = [self._feature(each, columns, dataset) for each in self.columns]
        for name, word in stray_words(dataset, features, self.reading.nulls).items():
            raise SqlimpError(
                f"'{name}' holds '{word}', where the model expects a number."
                " Name missing values with --null."
            )
        read = {
            each.name: self.reading.without_nulls(each.name, each.type, feature.sql)
            for each, feature in zip(self.columns, features, strict=True)
        }
        return Table(rows, read)

    def exported(self, dialect: Dialect) -> dict[str, ColumnSql]:
        """Each column as SQL on a copy of the source that is not there to look at."""
        twins = {each.name: self._as_booleans(each, dialect) for each in self.columns}
        # A number is cast, since a 32-bit column would have a threshold rounded to its own type.
        columns = [
            Column(each.name, ColumnType.CODE if twins[each.name] else each.type, "number")
            for each in self.columns
        ]
        columns = columns if dialect.reads_files else columns_in(columns, dialect)
        added = self.reading.inlined(dialect)
        found = {}
        for column, known in zip(columns, self.columns, strict=True):
            name = column.name
            if known.numerals is not None:
                text = added.get(name, dialect.identifier(column.stored_name))
                sql = parsed(text, dialect, known.numerals, known.words)
                found[name] = self.reading.without_nulls(name, known.type, sql)
                continue
            sql = self.reading.without_nulls(
                name, column.type, comparable(sql_for(column, dialect))
            )
            spellings = twins[name] or self._numerals(name, sql.type) or {}
            found[name] = replace(sql, stored=added.get(name, sql.stored), twins=spellings)
        return found

    def _feature(self, wanted: Input, columns: dict[str, Column], dataset: Dataset) -> Feature:
        try:
            column = columns.get(wanted.name) or columns[find_column(wanted.name, [*columns])]
        except SqlimpError as error:
            raise SqlimpError(f"The model needs a column that the source lacks. {error}") from None
        sql = self._conformed(wanted, column, dataset.dialect)
        if wanted.type in TEMPORAL and column.type in CATEGORIES:
            sql = None  # 20240131 is no number of days
        if sql is None and dataset.empty_among([column]):  # then its type was a guess
            sql = conformed(replace(column, type=ColumnType.CODE), wanted.type, dataset.dialect)
        if sql is None:
            raise SqlimpError(
                f"'{column.name}' is a {column.type_name} here, but the model knew it as"
                f" {wanted.type.value}. Convert it first, or name missing values with --null."
            )
        sql = replace(sql, words=wanted.words) if sql.text else sql
        return Feature(column, sql, wanted.categorical)

    def _conformed(self, wanted: Input, column: Column, dialect: Dialect) -> ColumnSql | None:
        numerals = self._numerals(wanted.name, wanted.type)
        if numerals is not None and column.type in (ColumnType.REAL, ColumnType.DECIMAL):
            return self._in_own_width(wanted, column, sql_for(column, dialect))
        sql = conformed(column, wanted.type, dialect, self.known.get(wanted.name, ()))
        if sql and numerals:
            return replace(sql, twins=numerals)
        if sql and sql.wire_type == "real":
            return self._in_own_width(wanted, column, sql)
        return sql

    def _numerals(self, name: str, was: ColumnType) -> dict[Value, str] | None:
        return numeral_twins(self.known.get(name, ())) if was in CATEGORIES else None

    def _in_own_width(self, wanted: Input, column: Column, sql: ColumnSql) -> ColumnSql:
        """Where only one of the two tables has 32-bit floats."""
        singles, is_now = self.reading.singles, is_single(column, sql.dialect)
        if singles is None or is_now == (wanted.name in singles):
            return sql
        other = as_stored if is_now else as_shown
        values = map(float, self.known.get(wanted.name, ()) if wanted.categorical else wanted.codes)
        twins: dict[Value, Any] = {value: other(value) for value in values}
        sql = replace(sql, twins=twins)
        return SingleSql(**vars(sql)) if is_now else sql

    def _as_booleans(self, column: Input, dialect: Dialect) -> dict[Value, str]:
        """A loader may store yes and no as booleans. Gives the text that each then casts to."""
        casts: dict[bool | None, str] = dict(zip((True, False), dialect.boolean_texts, strict=True))
        values = self.known.get(column.name, ())
        texts = {value: casts.get(truth_of(str(value)), "") for value in values}
        is_pair = sorted(texts.values()) == sorted(casts.values())
        return texts if column.type is ColumnType.TEXT and is_pair else {}
