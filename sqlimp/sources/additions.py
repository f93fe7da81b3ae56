"""Columns added to a relation: a target expression, a `--derive` and a date part are all one."""

import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import TYPE_CHECKING

from sqlimp.common.definitions import Definition
from sqlimp.common.errors import SqlimpError, unknown
from sqlimp.common.names import find_column
from sqlimp.common.pieces import Piece
from sqlimp.common.schema import TEXTS, Column, ColumnType, T
from sqlimp.common.settings import Settings
from sqlimp.engines.base import Engine
from sqlimp.engines.constructs import Kind, engine_of, kind_of_column
from sqlimp.engines.registry import dialect_named
from sqlimp.engines.type_names import type_named
from sqlimp.sources.added_inputs import (
    Input,
    Unmade,
    of_same_kind,
    of_same_type,
    stored_type,
    without_nan,
)
from sqlimp.sources.base import Source
from sqlimp.sources.nested.reader import Found, Reader, typed_as
from sqlimp.sql.date_parts import PARTS, date_part
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.singles import is_single
from sqlimp.sql.steps import Steps
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import sql_for
from sqlimp.sql.words import has_word

if TYPE_CHECKING:
    from sqlimp.sql.expressions import Expression

LONGEST_ALIAS = 60  # bytes, within every engine's limit


class Additions:
    """Every added column is a `Definition`, whether it is typed today or was stored."""

    def __init__(
        self,
        relation: Sql | None,
        columns: list[Column],
        dialect: Dialect,
        engine: Engine | None = None,
    ) -> None:
        """Without an `engine` to ask, types are inferred. An export has no `relation` either."""
        self._dialect, self._engine = dialect, engine
        self._columns = {column.name: column for column in columns}
        self._made: dict[str, Definition] = {}
        self._kinds: dict[str, Kind] = {}  # of those that came from another engine
        self.steps = Steps(dialect, relation, f"sqlimp_step{len(columns)}")
        # Changes how an expression reads one of the relation's own columns.
        self.reading: Callable[[Column], Sql] = lambda column: self._alias(column.name)
        # Narrows a relation to the rows that matter, for a look inside a nested column.
        self.narrowed: Callable[[Sql], Rows] = Rows
        self.expected: Sequence[Definition] = ()  # the stored ones, which may share that look
        self._readers: dict[tuple[str, Sql], Reader] = {}

    @classmethod
    def to(cls, source: Source) -> "Additions":
        return cls(source.relation, source.columns, source.dialect, source.engine)

    @property
    def columns(self) -> list[Column]:
        return [*self._columns.values()]

    @property
    def relation(self) -> Sql:
        return self.steps.rows()

    def value(self, name: str) -> Sql:
        """An added column as an expression, which `steps.enclosed` completes."""
        return self.steps.value_of(self._alias(name))

    def applied(self, source: Source) -> Source:
        doubts = {
            name: source.doubts[origin]
            for name in self._made
            for origin in sorted(self._columns[name].made_from & source.doubts.keys())
        }
        return replace(
            source,
            relation=self.relation,
            columns=self.columns,
            doubts=source.doubts | doubts,
            definitions=[*source.definitions, *self._made.values()],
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
            if self._named(name):
                raise SqlimpError(f"There is a column '{name}' already. Derive it by another name.")
            self._add_typed(name, text, f"--derive {name}")
            if with_parts:
                self._add_parts(self._columns[name])

    def add_target(self, text: str) -> None:
        """Unless a column has that name, or it looks like a misspelt one."""
        if self._named(text) or re.fullmatch(r"[\w.]*", text.strip()):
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
        if not self.free_name(definition.name):
            return
        if definition.piece:
            self.add_piece(definition, like)
        elif definition.related and like:  # it is only named, for SQL that goes inside a join
            self.declare(definition, like, frozenset([definition.name]))
        else:
            self._add(definition, f"The SQL for '{definition.name}'", like)

    def add_piece(self, definition: Definition, like: Column | None = None) -> None:
        """A field, an element or a word. Without `like`, its type is what it is today."""
        [(name, was)], piece = definition.inputs.items(), definition.piece
        assert piece
        column = self.input_column(name)
        uses = [self._alias(column.name)]
        self.steps.make_room_for(uses)
        origins, within = column.made_from or frozenset([column.name]), frozenset[str]()
        if piece.take == "word":
            value = has_word(self._read(column, was, False).sql, piece.item, self._dialect)
            found = Found(value, like or typed_as(T.BOOLEAN))
        else:
            found = self._nested(column, piece, like)
            *outer, own = piece.places_in(column.name)
            own = definition.name if piece.take == "value" else own
            within = frozenset([*outer, own]) - {definition.name}
            # One field of a struct does not give another away.
            origins = column.made_from or frozenset([own])
        like = replace(found.like, within=within)
        self.steps.add(self.declare(definition, like, origins), found.sql, uses, False)

    def reader_of(self, column: Column) -> Reader:
        x = self.value(column.name) if column.name in self._made else self._alias(column.name)
        if (column.name, x) not in self._readers:
            rows = self.narrowed(self.steps.rows_below())
            self._readers[column.name, x] = Reader(column, x, self._dialect, self._engine, rows)
        return self._readers[column.name, x]

    def mark_opened(self, column: Column, places: Iterable[str]) -> None:
        self._columns[column.name] = replace(column, places=frozenset(places))

    def _nested(self, column: Column, piece: Piece, like: Column | None) -> Found:
        if like:
            return self.reader_of(column).as_before(piece, like)
        if not column.places:
            self.mark_opened(column, [column.name])
        others = (
            each.piece
            for each in self.expected
            if each.piece and each.piece.take != "word" and _alike(column.name, *each.inputs)
        )
        return self.reader_of(column).today(piece, others)

    def free_name(self, name: str) -> bool:
        """For a stored definition. It is False if that column has been added already."""
        if name in self._columns and self._columns[name].made_from:
            return False
        # The source's own may hold anything, so it steps aside.
        for column in (each for each in self._named(name) if not each.made_from):
            other = f"{column.name} (in the source)"
            self._columns[other] = replace(column, name=other, stored_as=column.stored_name)
            del self._columns[column.name]
        return True

    def declare(self, definition: Definition, like: Column, origins: frozenset[str]) -> Sql:
        """Gives the alias of a new column, which a step or the next `start_from` must then make."""
        name, alias = definition.name, self._new_alias(definition)
        self._columns[name] = replace(like, name=name, stored_as=alias, made_from=origins)
        self._made[name] = definition
        return self._alias(name)

    def start_from(self, relation: Sql) -> None:
        """Go on from a relation that has every column so far, such as a join."""
        self.steps = Steps(self._dialect, relation, f"sqlimp_step{len(self._columns)}")

    def translated(self, condition: str, columns: Iterable[Column], origin: Dialect) -> str:
        """A `--where` on some `columns` of another engine, for these, which are made alike."""
        from sqlimp.sources.translation import Translation, Typed  # sqlglot is slow to import
        from sqlimp.sql.user import read_only

        dialect, typed = self._dialect, {}
        if engine_of(origin.name) == engine_of(dialect.name):
            return condition
        for was in columns:
            column = self._columns[was.name]
            kind = kind_of_column(stored_type(was), is_single(was, origin))
            x = without_nan(column, self._alias(was.name), dialect)
            typed[was.stored_name] = Typed(x, self._kinds.get(was.name, kind))
        tree = read_only(condition, origin, "--where")[0]
        return Translation(origin, dialect, typed, "--where").of(tree).sql

    def _add_parts(self, column: Column) -> None:
        for part in PARTS.get(column.type, ()):
            if not self._named(name := f"{column.name}.{part}"):
                self._add(Definition(name, {column.name: column.type}, part=part), name)

    def _add_typed(self, name: str, text: str, option: str) -> None:
        dialect = self._dialect
        names = _expression(text, dialect, option).columns([*self._columns])
        types = {each: stored_type(self._columns[each]) for each in names}
        singles = tuple(each for each in names if is_single(self._columns[each], dialect))
        self._add(Definition(name, types, text, dialect.name, singles=singles), option)

    def _add(self, definition: Definition, option: str, like: Column | None = None) -> None:
        """`option` names it in messages."""
        expression = None
        if not definition.part:
            expression = _expression(definition.sql, dialect_named(definition.dialect), option)
            expression.columns([*definition.inputs])
        is_arithmetic = bool(expression and expression.is_arithmetic)
        used = {name: self.input_column(name) for name in definition.inputs}
        uses = [self._alias(column.name) for column in used.values()]
        self.steps.make_room_for(uses)
        inputs = {
            name: self._read(used[name], was, is_arithmetic)
            for name, was in definition.inputs.items()
        }
        if expression:
            value = self._written(definition, expression, inputs, option)
            like = like or self._typed(value, expression.type_name(definition.inputs), option)
        else:
            [(column, x)] = inputs.values()
            moment = replace(sql_for(column, self._dialect), stored=x)
            value = date_part(definition.part or "hour", moment)
            like = Column("", T.WHOLE, "bigint")
        origins = frozenset(n for c in used.values() for n in c.made_from or [c.name])
        within = next(iter(used.values())).within if definition.part else frozenset()
        like = Column("", like.type, like.type_name, within=within)
        alias = self.declare(definition, like, origins)
        self.steps.add(alias, value, uses, is_arithmetic)

    def input_column(self, name: str) -> Column:
        """Raises `Unmade` if there is none."""
        if not self._named(name):
            raise Unmade(f"no column '{name}' to make it from")
        return self._columns[find_column(name, [*self._columns])]

    def _read(self, column: Column, was: ColumnType, for_arithmetic: bool) -> Input:
        is_made = column.name in self._made
        x = self.value(column.name) if is_made else self.reading(column)
        # Arithmetic passes a NaN on, so a chain of it is guarded once, where its result is used.
        if not (is_made and for_arithmetic):
            x = without_nan(column, x, self._dialect)
        return of_same_kind(Input(column, x), was, self._dialect, self._any_row)

    def _written(
        self,
        definition: Definition,
        expression: "Expression",
        inputs: dict[str, Input],
        option: str,
    ) -> Sql:
        # Arithmetic is the same on whole numbers and on doubles, so it is worth no scan.
        any_row = (lambda _: None) if expression.is_arithmetic else self._any_row
        for name, was in definition.inputs.items():
            if stored_type(inputs[name].column) is not was:
                inputs[name] = of_same_type(inputs[name], was, self._dialect, any_row)
        origin = dialect_named(definition.dialect)
        if engine_of(origin.name) == engine_of(self._dialect.name):
            return expression.written({n: (x, c.type) for n, (c, x) in inputs.items()})
        from sqlimp.sources.translation import Translation, Typed

        typed = {
            name: Typed(self._as_plain_text(each), self._kind(definition, name, each.column))
            for name, each in inputs.items()
        }
        value = Translation(origin, self._dialect, typed, option).of(expression.tree)
        self._kinds[definition.name] = value.kind
        return value.sql

    def _kind(self, definition: Definition, name: str, column: Column) -> Kind:
        """What the input was on the definition's own engine, unless it has gained fractions."""
        was = definition.inputs[name]
        has_fractions = was is T.WHOLE and column.type in (T.REAL, T.DECIMAL)
        own = kind_of_column(T.REAL if has_fractions else was, name in definition.singles)
        return own if has_fractions else self._kinds.get(column.name, own)

    def _as_plain_text(self, each: Input) -> Sql:
        """An enum, or text that is padded or ignores case, where the engine can tell."""
        is_text = self._engine and each.column.type in TEXTS
        return self._dialect.as_text(each.sql) if is_text else each.sql

    def _typed(self, value: Sql, inferred: str, option: str) -> Column:
        if self._engine is None:
            if (kind := type_named(inferred)) is None:
                raise SqlimpError(f"The type of {option} is not known here. Put it in a CAST.")
            return Column("", kind, "number" if kind is T.REAL else inferred)
        # No engine takes an aggregate in a WHERE, even one that sqlglot does not know.
        rows = Rows(self.steps.rows_below(), (compose("({x} IS NULL OR 1 = 1)", x=value),))
        probe = compose("(\n{rows}\n  ) AS source", rows=rows.select({"sqlimp_added": value}))
        try:
            [column] = self._engine.describe(probe)
        except SqlimpError as error:
            raise SqlimpError(f"In {option}: {error.reason or error}") from None
        # Some engines give a comparison as 0 or 1.
        is_flag = inferred == "BOOLEAN" and column.type in (T.WHOLE, T.TEXT)
        return Column("", T.BOOLEAN, "boolean") if is_flag else column

    def _any_row(self, condition: Sql) -> bool | None:
        if self._engine is None:
            return None
        count = Rows(self.steps.rows_below(), (condition,)).select({"n": Sql("COUNT(*)")})
        return bool(self._engine.row(count, "Checking values")["n"])

    def _new_alias(self, definition: Definition) -> str:
        name = definition.name
        is_plain = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
        alias = self._dialect.fold(name) if is_plain else name
        if name == definition.sql:
            return "sqlimp_target"
        is_taken = any(_alike(alias, column.stored_name) for column in self._columns.values())
        if is_taken:
            return f"sqlimp_added_{len(self._columns)}"
        if len(encoded := alias.encode(errors="replace")) > LONGEST_ALIAS:
            start = encoded[: LONGEST_ALIAS - 9].decode(errors="ignore")
            return f"{start}_{zlib.crc32(encoded):08x}"  # the same wherever it is made
        return alias

    def _named(self, name: str) -> list[Column]:
        return [column for column in self._columns.values() if _alike(name, column.name)]

    def _alias(self, name: str) -> Sql:
        return self._dialect.identifier(self._columns[name].stored_name)


def _alike(name: str, other: str) -> bool:
    return name.strip().casefold() == other.strip().casefold()


def _expression(text: str, dialect: Dialect, option: str) -> "Expression":
    from sqlimp.sql.expressions import Expression  # sqlglot is slow to import

    return Expression(text, dialect, option)
