"""Columns added to a relation: a target expression, a `--derive` and a date part are all one."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from difflib import get_close_matches
from typing import TYPE_CHECKING, NamedTuple

from sqlimp.common.definitions import Definition
from sqlimp.common.errors import SqlimpError, unknown
from sqlimp.common.names import find_column
from sqlimp.common.schema import BOOLEAN_WORDS, Column, ColumnType, T, kind_of
from sqlimp.common.settings import Settings
from sqlimp.engines.base import Engine
from sqlimp.engines.registry import dialect_named
from sqlimp.engines.type_names import type_named
from sqlimp.sources.base import Source
from sqlimp.sql.date_parts import PARTS, date_part
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import sql_for

if TYPE_CHECKING:
    from sqlimp.sql.expressions import Expression

_LONGEST_ALIAS = 60  # bytes, within every engine's limit


class Unmade(SqlimpError):
    """A stored definition's input has gone or is of another kind. The message is a phrase."""


class _Input(NamedTuple):
    """A column that an expression uses, and the SQL that reads it."""

    column: Column
    sql: Sql


class Additions:
    """Each added column is SQL on the relation's own columns, so one SELECT adds them all."""

    def __init__(
        self, relation: Sql, columns: list[Column], dialect: Dialect, engine: Engine | None = None
    ) -> None:
        """Without an `engine` to ask, types are inferred."""
        self._relation, self._dialect, self._engine = relation, dialect, engine
        self._columns = {column.name: column for column in columns}
        self.definitions: list[Definition] = []
        self.values: dict[str, Sql] = {}
        # Changes how an expression reads one of the relation's own columns.
        self.reading: Callable[[Column], Sql] = lambda column: self._alias(column.name)

    @classmethod
    def to(cls, source: Source) -> "Additions":
        return cls(source.relation, source.columns, source.dialect, source.engine)

    @property
    def columns(self) -> list[Column]:
        return [*self._columns.values()]

    @property
    def relation(self) -> Sql:
        if not self.values:
            return self._relation
        outputs = {"*": Sql("*")} | {self._alias(name): x for name, x in self.values.items()}
        return compose("(\n{rows}\n  ) AS source", rows=Rows(self._relation).select(outputs))

    def applied(self, source: Source) -> Source:
        doubts = {
            name: source.doubts[origin]
            for name in self.values
            for origin in sorted(self._columns[name].made_from & source.doubts.keys())
        }
        return replace(
            source,
            relation=self.relation,
            columns=self.columns,
            doubts=source.doubts | doubts,
            definitions=[*source.definitions, *self.definitions],
        )

    def add_asked(self, settings: Settings, stored: Iterable[Definition] = ()) -> None:
        """`--derive` and `--date-parts`. They may repeat what a baseline has `stored`."""
        known = {each.name: each.sql for each in stored}
        with_parts = settings.date_parts
        for column in self.columns if with_parts else []:
            self._add_parts(column)
        for name, text in settings.derive:
            if name in known:
                if known[name] != text:
                    raise SqlimpError(f"The baseline derives '{name}' otherwise. Make a new one.")
                continue
            if self._has(name):
                raise SqlimpError(f"There is a column '{name}' already. Derive it by another name.")
            self._add_typed(name, text, f"--derive {name}")
            if with_parts:
                self._add_parts(self._columns[name])

    def add_target(self, text: str) -> None:
        """Unless a column has that name, or it looks like a misspelt one."""
        if self._has(text) or re.fullmatch(r"[\w.]*", text.strip()):
            return
        try:
            self._add_typed(text, text, "--target")
        except SqlimpError:
            # A name may have spaces, dashes or brackets too.
            near = get_close_matches(text, self._columns, 1, 0.85)
            is_sql = re.search(r"(?i)[^\w .-]| (is|in|not|and|or|like|between|-) ", text)
            if not is_sql or (near and re.search(r"[^\w .-]", near[0])):
                raise unknown("column", text, self._columns) from None
            raise

    def add_stored(self, definition: Definition, like: Column | None = None) -> None:
        """Make a column as it was made before, with the type of `like`. Raises `Unmade`."""
        expression, option = None, f"The SQL for '{definition.name}'"
        if not definition.part:
            expression = _expression(definition.sql, dialect_named(definition.dialect), option)
            expression.columns([*definition.inputs])
        if not self._has(definition.name):
            inputs = {name: self._as_before(name, was) for name, was in definition.inputs.items()}
            self._add(definition, expression, inputs, option, like)

    def _add_parts(self, column: Column) -> None:
        for part in PARTS.get(column.type, ()):
            if not self._has(name := f"{column.name}.{part}"):
                definition = Definition(name, {column.name: column.type}, part=part)
                self._add(definition, None, {column.name: _Input(column, self._read(column))}, name)

    def _add_typed(self, name: str, text: str, option: str) -> None:
        expression = _expression(text, self._dialect, option)
        used = [self._columns[each] for each in expression.columns([*self._columns])]
        definition = Definition(name, {c.name: c.type for c in used}, text, self._dialect.name)
        self._add(definition, expression, {c.name: _Input(c, self._read(c)) for c in used}, option)

    def _add(
        self,
        definition: Definition,
        expression: "Expression | None",
        inputs: dict[str, _Input],
        option: str,
        like: Column | None = None,
    ) -> None:
        name, dialect = definition.name, self._dialect
        if expression:
            value = expression.written(dialect, {n: (x, c.type) for n, (c, x) in inputs.items()})
            inferred = expression.type_name({n: c.type for n, (c, _) in inputs.items()})
            like = like or self._typed(value, inferred, option)
        else:
            [(column, x)] = inputs.values()
            moment = replace(sql_for(column, dialect), stored=x)
            value = date_part(definition.part or "hour", moment)
            like = Column("", T.WHOLE, "bigint")
        alias = dialect.fold(name) if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else name
        if name == definition.sql:
            alias = "sqlimp_target"
        elif len(alias.encode(errors="replace")) > _LONGEST_ALIAS:
            alias = f"sqlimp_added_{len(self._columns)}"
        origins = frozenset(n for c, _ in inputs.values() for n in c.made_from or [c.name])
        self._columns[name] = Column(name, like.type, like.type_name, alias, origins)
        self.values[name] = value
        self.definitions.append(definition)

    def _typed(self, value: Sql, inferred: str, option: str) -> Column:
        if self._engine is None:
            if (kind := type_named(inferred)) is None:
                raise SqlimpError(f"The type of {option} is not known here. Put it in a CAST.")
            return Column("", kind, "number" if kind is T.REAL else inferred)
        # No engine takes an aggregate in a WHERE, even one that sqlglot does not know.
        rows = Rows(self._relation, (compose("({x} IS NULL OR 1 = 1)", x=value),))
        probe = compose("(\n{rows}\n  ) AS source", rows=rows.select({"sqlimp_added": value}))
        try:
            [column] = self._engine.describe(probe)
        except SqlimpError as error:
            raise SqlimpError(f"In {option}: {error.reason or error}") from None
        # Some engines give a comparison as 0 or 1.
        is_flag = inferred == "BOOLEAN" and column.type in (T.WHOLE, T.TEXT)
        return Column("", T.BOOLEAN, "boolean") if is_flag else column

    def _read(self, column: Column) -> Sql:
        """With NaN as missing, where engines would take it for the largest number."""
        x = self.values.get(column.name) or self.reading(column)
        if column.type is not T.REAL:
            return x
        # A copy's number may be of a type that has no NaN.
        x = self._dialect.as_double(x) if column.type_name == "number" else x
        return compose(self._dialect.not_nan, x=x)

    def _as_before(self, name: str, was: ColumnType) -> _Input:
        if not self._has(name):
            raise Unmade(f"no column '{name}' to make it from")
        column = self._columns[find_column(name, [*self._columns])]
        now, x = column.type, self._read(column)
        alike = kind_of(was) == kind_of(now) and (was is T.TIME) == (now is T.TIME)
        if was is T.BOOLEAN and now in (T.TEXT, T.CODE):
            return _Input(replace(column, type=was), _truth(x, self._dialect))
        if alike or (was, now) == (T.BOOLEAN, T.WHOLE):
            return _Input(column, x)
        count = Rows(self._relation).select({"n": compose("COUNT({x})", x=x)})
        if self._engine is None or self._engine.row(count, "Checking values")["n"]:
            raise Unmade(f"'{name}' as {now.value}, where it was made from {was.value}")
        from sqlimp.sql.expressions import null_of

        # It is empty, so its type was a guess.
        return _Input(replace(column, type=was), null_of(was, self._dialect))

    def _has(self, name: str) -> bool:
        folded = name.strip().casefold()
        return any(folded == other.strip().casefold() for other in self._columns)

    def _alias(self, name: str) -> Sql:
        return self._dialect.identifier(self._columns[name].stored_name)


def _truth(text: Sql, dialect: Dialect) -> Sql:
    yes, no = (join(map(dialect.literal, [*BOOLEAN_WORDS[b], f"{b:d}"])) for b in (True, False))
    template = "CASE WHEN {x} IN ({yes}) THEN TRUE WHEN {x} IN ({no}) THEN FALSE END"
    return compose(template, x=compose("LOWER({x})", x=dialect.as_text(text)), yes=yes, no=no)


def _expression(text: str, dialect: Dialect, option: str) -> "Expression":
    from sqlimp.sql.expressions import Expression  # sqlglot is slow to import

    return Expression(text, dialect, option)
