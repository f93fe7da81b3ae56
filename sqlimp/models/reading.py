"""What a model remembers of how its training table was read, so that it reads others alike."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from sqlimp.common.definitions import Definition, needed_for, source_inputs, text_inputs
from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.schema import CATEGORIES, TEMPORAL, Column, ColumnType, Value
from sqlimp.common.settings import Settings
from sqlimp.common.special import NUMERAL
from sqlimp.common.writing import Writing
from sqlimp.engines.type_names import type_named
from sqlimp.joins.joiner import Joiner
from sqlimp.session import Session
from sqlimp.sources.additions import Additions
from sqlimp.sources.base import Source
from sqlimp.sources.copies import columns_in
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.singles import is_single
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import ColumnSql, comparable, sql_for


@dataclass(frozen=True)
class Reading:
    """Each field is a key of every model's file. Its default serves the files that lack it."""

    nulls: tuple[str, ...] = ()  # what --null named
    derived: tuple[Definition, ...] = ()  # how to make the added columns
    writing: Writing = field(default_factory=Writing)
    singles: tuple[str, ...] | None = None  # the columns of 32-bit floats, where that is known
    queried: tuple[str, ...] = ()  # the columns that --query changed under their own names
    plain_categories: bool = False  # see `Settings`

    @classmethod
    def of(cls, session: Session, used: Collection[str]) -> "Reading":
        """For a model that reads the columns `used`."""
        source, query = session.source, session.settings.query
        derived = needed_for(used, source.definitions)
        read = sorted({*used, *source_inputs(derived)})
        singles = {column.name for column in source.columns if is_single(column, source.dialect)}
        changed = set()
        if query:
            from sqlimp.sql import user  # sqlglot is slow to import

            changed = user.columns_changed(query, source.dialect)
        return cls(
            nulls=session.settings.text.nulls,
            derived=tuple(derived),
            writing=source.writing if query else source.writing.only(read),  # a query may read any
            singles=tuple(name for name in read if name in singles),
            queried=tuple(name for name in read if name.casefold() in changed),
            plain_categories=True,
        )

    def require_query(self, settings: Settings) -> None:
        """The table as it is has columns of the right names, but with other values."""
        if self.queried and not settings.query:
            raise SqlimpError(
                f"The model knows {some(self.queried)} as --query changed it in training. Give"
                " predict a --query that does the same, or SELECT * if that is done already."
            )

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
        as_written = (*texts, *text_inputs(self.derived))
        return replace(
            settings,
            text=text,
            as_written=as_written,
            plain_categories=self.plain_categories,
            adds_later=True,
        )

    def with_added_columns(self, session: Session) -> Source:
        additions = Additions.to(session.source)
        additions.expected = self.derived
        additions.reading = partial(self._for_expressions, session.source.dialect)
        joiner = Joiner(session.related, additions, for_model=True)
        for name, cause in joiner.add_stored(self.derived, session.settings).items():
            raise SqlimpError(
                f"The model derives '{name}', but the source has {cause}."
                " Mend that with --query, or name missing values with --null."
            )
        session.note(*joiner.notes)
        return joiner.applied(session.source)

    def inlined(self, dialect: Dialect) -> dict[str, Sql]:
        """Each added column as SQL on the source's own, for use inside `enclosing`."""
        additions = self._exported(dialect)
        return {each.name: additions.value(each.name) for each in self.derived}

    def enclosing(self, dialect: Dialect) -> Callable[[Sql], Sql]:
        """Puts the steps that a long chain of added columns needs around an expression."""
        return self._exported(dialect).steps.enclosed

    def _exported(self, dialect: Dialect) -> Additions:
        own = [Column(name, kind, "double") for name, kind in source_inputs(self.derived).items()]
        own = own if dialect.reads_files else columns_in(own, dialect)
        singles = {name for each in self.derived for name in each.singles}
        additions = Additions(None, [_in_copy(c, singles, dialect) for c in own], dialect)
        additions.reading = partial(self._for_expressions, dialect)
        types = {name: kind for each in self.derived for name, kind in each.inputs.items()}
        for each in self.derived:  # a column's type matters only to those that are made from it
            like = Column(each.name, types.get(each.name, ColumnType.REAL), "double")
            additions.add_stored(each, like)
        return additions

    def without_nulls(self, name: str, was: ColumnType, sql: ColumnSql) -> ColumnSql:
        """Takes for missing what `--null` named, in a column whose type in training `was` this."""
        # --null is about the source's cells, not about what is computed from them.
        is_added = any(each.name == name and not each.is_looked_up for each in self.derived)
        return sql if is_added else _without(sql, self.nulls, was)

    def _for_expressions(self, dialect: Dialect, column: Column) -> Sql:
        if not self.nulls or column.type is ColumnType.UNSUPPORTED:
            return dialect.identifier(column.stored_name)
        return _without(comparable(sql_for(column, dialect)), self.nulls, column.type).stored


AS_IT_IS = Reading()


def _in_copy(column: Column, singles: Collection[str], dialect: Dialect) -> Column:
    """Decimals and 32-bit floats are not cast to doubles, which would change their arithmetic."""
    if column.type is ColumnType.DECIMAL and type_named("numeric", dialect) is ColumnType.REAL:
        return replace(column, type=ColumnType.REAL, type_name="numeric")  # it can be NaN
    return replace(column, type_name="float4") if column.name in singles else column


def _without(sql: ColumnSql, nulls: Sequence[str], was: ColumnType) -> ColumnSql:
    dialect = sql.dialect
    values: Sequence[Value]
    if was in CATEGORIES and sql.wire_type == "text":
        x, values = compose("TRIM({x})", x=sql.value), nulls
    elif was in TEMPORAL:
        x, values = dialect.as_text(sql.stored), [text for text in nulls if text[:1].isdigit()]
    else:
        x, values = sql.raw, [float(text) for text in nulls if NUMERAL.fullmatch(text)]
    if not values:
        return sql
    template = "CASE WHEN {x} NOT IN ({listed}) THEN {stored} END"
    listed = join(map(dialect.literal, values))
    return replace(sql, stored=compose(template, x=x, listed=listed, stored=sql.stored))
