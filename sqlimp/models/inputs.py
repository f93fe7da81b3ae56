"""The columns that a stored model reads, and how a source gives them."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sqlimp.common.definitions import Definition, source_inputs, text_inputs
from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import find_column
from sqlimp.common.schema import CATEGORIES, TEMPORAL, Column, ColumnType, Value, truth_of
from sqlimp.common.settings import Settings
from sqlimp.dataset.choice import filtered
from sqlimp.dataset.conforming import conformed
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.survey import stray_words
from sqlimp.sources.additions import Additions, Unmade
from sqlimp.sources.base import Source
from sqlimp.sources.copies import columns_in
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import ColumnSql, comparable, sql_for

_NUMERAL = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


@dataclass(frozen=True)
class Input:
    name: str
    type: ColumnType
    categorical: bool


@dataclass(frozen=True)
class Inputs:
    columns: Sequence[Input]
    known: Mapping[str, Collection[Value]]  # the categories that the model names, by column
    nulls: list[str]  # what --null named in training
    derived: list[Definition]  # how to make the added `columns`

    @property
    def as_written(self) -> list[str]:
        """Those not to type in a text file, or its 1.10 would be read as the category 1.1."""
        texts = [column.name for column in self.columns if column.type in CATEGORIES]
        return texts + text_inputs(self.derived)

    def read_from(self, source: Source, settings: Settings) -> tuple[Rows, dict[str, ColumnSql]]:
        """The rows that meet `--where`, and each column as the model knew it."""
        source = self._with_derived(source)
        rows, _ = filtered(source.relation, source.columns, source.dialect, settings)
        dataset = Dataset(source.engine, source.dialect, rows)
        columns = {column.name: column for column in source.columns}
        features = {each.name: self._feature(each, columns, dataset) for each in self.columns}
        for name, word in stray_words(dataset, [*features.values()]).items():
            raise SqlimpError(
                f"'{name}' holds '{word}', where the model expects a number."
                " Name missing values with --null."
            )
        # --null is about the source's cells, not about what is computed from them.
        made = {each.name for each in self.derived}
        return rows, {
            c.name: _without(features[c.name].sql, self.nulls * (c.name not in made), c.type)
            for c in self.columns
        }

    def exported(self, dialect: Dialect) -> dict[str, ColumnSql]:
        """Each column as SQL on a copy of the source that is not there to look at."""
        # A number is cast, since a 32-bit column would have a threshold rounded to its own type.
        columns = [Column(each.name, each.type, "number") for each in self.columns]
        flags = {c.name: self._flags(c, dialect) for c in columns}
        columns = [replace(c, type=ColumnType.CODE) if flags[c.name] else c for c in columns]
        columns = columns if dialect.reads_files else columns_in(columns, dialect)
        found = {
            c.name: replace(
                _without(comparable(sql_for(c, dialect)), self.nulls, c.type), twins=flags[c.name]
            )
            for c in columns
        }
        made = self._inlined(dialect)
        return {name: replace(x, stored=made.get(name, x.stored)) for name, x in found.items()}

    def _feature(self, wanted: Input, columns: dict[str, Column], dataset: Dataset) -> Feature:
        try:
            column = columns.get(wanted.name) or columns[find_column(wanted.name, [*columns])]
        except SqlimpError as error:
            raise SqlimpError(f"The model needs a column that the source lacks. {error}") from None
        sql = conformed(column, wanted.type, dataset.dialect, self.known.get(wanted.name, ()))
        if wanted.type in TEMPORAL and column.type in CATEGORIES:
            sql = None  # 20240131 is no number of days
        if sql is None and dataset.empty_among([column]):  # then its type was a guess
            sql = conformed(replace(column, type=ColumnType.CODE), wanted.type, dataset.dialect)
        if sql is None:
            raise SqlimpError(
                f"'{column.name}' is a {column.type_name} here, but the model knew it as"
                f" {wanted.type.value}. Convert it first, or name missing values with --null."
            )
        return Feature(column, sql, wanted.categorical)

    def _with_derived(self, source: Source) -> Source:
        additions = Additions.to(source)
        additions.reading = partial(self._for_expressions, source.dialect)
        for definition in self.derived:
            try:
                additions.add_stored(definition)
            except Unmade as error:
                raise SqlimpError(
                    f"The model derives '{definition.name}', but the source has {error}."
                    " Mend that with --query, or name missing values with --null."
                ) from None
        return additions.applied(source)

    def _inlined(self, dialect: Dialect) -> dict[str, Sql]:
        """Each added column as SQL on the source's own."""
        own = [Column(name, kind, "double") for name, kind in source_inputs(self.derived).items()]
        own = own if dialect.reads_files else columns_in(own, dialect)
        additions = Additions(Sql(""), own, dialect)
        additions.reading = partial(self._for_expressions, dialect)
        types = {each.name: each.type for each in self.columns}
        types |= {name: kind for each in self.derived for name, kind in each.inputs.items()}
        for each in self.derived:
            additions.add_stored(each, Column(each.name, types[each.name], "double"))
        return additions.values

    def _for_expressions(self, dialect: Dialect, column: Column) -> Sql:
        if not self.nulls or column.type is ColumnType.UNSUPPORTED:
            return dialect.identifier(column.stored_name)
        return _without(comparable(sql_for(column, dialect)), self.nulls, column.type).stored

    def _flags(self, column: Column, dialect: Dialect) -> dict[Value, str]:
        """A loader may store yes and no as booleans. Gives the text that each then casts to."""
        casts: dict[bool | None, str] = dict(zip((True, False), dialect.boolean_texts, strict=True))
        values: Iterable[Value] = self.known.get(column.name, ())
        flags = {value: casts.get(truth_of(str(value)), "") for value in values}
        is_pair = column.type is ColumnType.TEXT and sorted(flags.values()) == sorted(
            casts.values()
        )
        return flags if is_pair else {}


def _without(sql: ColumnSql, nulls: list[str], was: ColumnType) -> ColumnSql:
    """Takes for missing what `--null` named in training, where the column was of type `was`."""
    dialect, x = sql.dialect, sql.stored
    values: Sequence[Value] = nulls
    if was in CATEGORIES:
        x = compose("TRIM({x})", x=sql.value)
    elif was in TEMPORAL:
        x, values = dialect.as_text(x), [text for text in nulls if text[:1].isdigit()]
    else:
        x, values = sql.raw, [float(text) for text in nulls if re.fullmatch(_NUMERAL, text)]
    if not values:
        return sql
    template = "CASE WHEN {x} NOT IN ({listed}) THEN {stored} END"
    listed = join(map(dialect.literal, values))
    return replace(sql, stored=compose(template, x=x, listed=listed, stored=sql.stored))
