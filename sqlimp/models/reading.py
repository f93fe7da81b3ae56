"""What a model remembers of how its training table was read, so that it reads others alike."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from sqlimp.common.definitions import Definition, needed_for, source_inputs, text_inputs
from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import CATEGORIES, TEMPORAL, Column, ColumnType, Value
from sqlimp.common.settings import Settings
from sqlimp.common.writing import Writing
from sqlimp.session import Session
from sqlimp.sources.additions import Additions, Unmade
from sqlimp.sources.base import Source
from sqlimp.sources.copies import columns_in
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import ColumnSql, comparable, sql_for

_NUMERAL = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


@dataclass(frozen=True)
class Reading:
    """Each field is a key of every model's file. Its default serves the files that lack it."""

    nulls: tuple[str, ...] = ()  # what --null named
    derived: tuple[Definition, ...] = ()  # how to make the added columns
    writing: Writing = field(default_factory=Writing)

    @classmethod
    def of(cls, session: Session, used: Collection[str]) -> "Reading":
        """For a model that reads the columns `used`."""
        derived = needed_for(used, session.source.definitions)
        writing = session.source.writing
        if not session.settings.query:  # which may read any of the file's columns
            writing = writing.only([*used, *source_inputs(derived)])
        return cls(session.settings.text.nulls, tuple(derived), writing)

    def over(self, settings: Settings, types: Mapping[str, ColumnType]) -> Settings:
        """The settings with which to open another source. `types` are of the model's columns."""
        made = {each.name for each in self.derived}
        own = {name: kind for name, kind in types.items() if name not in made}
        # A file's category 1.10 must not become 1.1.
        texts = [name for name, kind in own.items() if kind in CATEGORIES]
        # Only the reader can tell which cells among numbers or dates were named as missing.
        read = own | source_inputs(self.derived)
        figures = frozenset(name.casefold() for name in read if read[name] not in CATEGORIES)
        text = replace(
            settings.text,
            trained=self.writing,
            trained_nulls=self.nulls,
            with_trained_nulls=figures,
        )
        return replace(settings, text=text, as_written=(*texts, *text_inputs(self.derived)))

    def with_added_columns(self, source: Source) -> Source:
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

    def inlined(self, types: Mapping[str, ColumnType], dialect: Dialect) -> dict[str, Sql]:
        """Each added column as SQL on the source's own. `types` are of the model's columns."""
        own = [Column(name, kind, "double") for name, kind in source_inputs(self.derived).items()]
        own = own if dialect.reads_files else columns_in(own, dialect)
        additions = Additions(Sql(""), own, dialect)
        additions.reading = partial(self._for_expressions, dialect)
        steps = {name: kind for each in self.derived for name, kind in each.inputs.items()}
        types = {**types, **steps}
        for each in self.derived:
            additions.add_stored(each, Column(each.name, types[each.name], "double"))
        return additions.values

    def without_nulls(self, name: str, was: ColumnType, sql: ColumnSql) -> ColumnSql:
        """Takes for missing what `--null` named, in a column whose type in training `was` this."""
        # --null is about the source's cells, not about what is computed from them.
        is_added = any(each.name == name for each in self.derived)
        return sql if is_added else _without(sql, self.nulls, was)

    def _for_expressions(self, dialect: Dialect, column: Column) -> Sql:
        if not self.nulls or column.type is ColumnType.UNSUPPORTED:
            return dialect.identifier(column.stored_name)
        return _without(comparable(sql_for(column, dialect)), self.nulls, column.type).stored


AS_IT_IS = Reading()


def _without(sql: ColumnSql, nulls: Sequence[str], was: ColumnType) -> ColumnSql:
    dialect = sql.dialect
    values: Sequence[Value]
    if was in CATEGORIES:
        x, values = compose("TRIM({x})", x=sql.value), nulls
    elif was in TEMPORAL:
        x, values = dialect.as_text(sql.stored), [text for text in nulls if text[:1].isdigit()]
    else:
        x, values = sql.raw, [float(text) for text in nulls if re.fullmatch(_NUMERAL, text)]
    if not values:
        return sql
    template = "CASE WHEN {x} NOT IN ({listed}) THEN {stored} END"
    listed = join(map(dialect.literal, values))
    return replace(sql, stored=compose(template, x=x, listed=listed, stored=sql.stored))
