"""SQL for the values inside structs, lists and JSON."""

import json
import re
from dataclasses import dataclass, replace
from enum import IntFlag, auto

from sqlimp.common.pieces import Path
from sqlimp.common.schema import ColumnType, T
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.insides import JsonSql, StructSql
from sqlimp.sql.text import Sql, compose, join


class Held(IntFlag):
    """What a place in JSON holds, in any of its rows. JSON's null is none of them."""

    OBJECT = auto()
    LIST = auto()
    BOOLEAN = auto()
    WHOLE = auto()
    REAL = auto()
    WHOLE_TEXT = auto()
    REAL_TEXT = auto()
    DATE = auto()
    TIMESTAMP = auto()
    INSTANT = auto()
    TEXT = auto()

    CONTAINERS = OBJECT | LIST


# PostgreSQL stops at a cast that fails, so these take only the days that exist.
_LEAP_YEAR = "[0-9]{2}(0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00"
_DAY = "(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
_DATE = f"([1-9][0-9]{{3}}-({_DAY})|({_LEAP_YEAR})-02-29)"
_MINUTE, _SECOND = "([01][0-9]|2[0-3]):[0-5][0-9]", ":[0-5][0-9]([.][0-9]{1,9})?"
_PATTERNS = {
    T.BOOLEAN: "true|false",
    T.WHOLE: "-?(0|[1-9][0-9]{0,17})",
    T.REAL: "-?(0|[1-9][0-9]{0,14})([.][0-9]{1,30})?",
    T.DATE: _DATE,
    T.TIMESTAMP: f"{_DATE}([ T]{_MINUTE}({_SECOND})?)?",
    T.INSTANT: f"{_DATE}[ T]{_MINUTE}{_SECOND}(Z|[-+](0[0-9]|1[0-4])(:?[0-5][0-9])?)",
    T.TIME: f"{_MINUTE}({_SECOND})?",
}
_LONG_WHOLE = "-?[0-9]{19,}"  # doubles would merge some, so they stay text
_SQL_TYPES = {T.WHOLE: "BIGINT", T.INSTANT: "TIMESTAMPTZ"}
_STRINGS = {
    T.WHOLE: Held.WHOLE_TEXT,
    T.REAL: Held.REAL_TEXT,
    T.DATE: Held.DATE,
    T.TIMESTAMP: Held.TIMESTAMP,
    T.INSTANT: Held.INSTANT,
}
_HELD = f"""CASE WHEN {{text}} IS NULL THEN 0 ELSE CASE {{type}}
      WHEN 'OBJECT' THEN {Held.OBJECT:d} WHEN 'ARRAY' THEN {Held.LIST:d}
      WHEN 'BOOLEAN' THEN {Held.BOOLEAN:d} ELSE CASE
      WHEN {{type}} NOT IN ('STRING', 'VARCHAR') THEN CASE
        WHEN {{is_whole}} THEN {Held.WHOLE:d} WHEN {{is_long}} THEN {Held.TEXT:d}
        ELSE {Held.REAL:d} END
      WHEN {{text}} = '' THEN 0 WHEN ASCII({{text}}) > 57 THEN {Held.TEXT:d}
      {{strings}} ELSE {Held.TEXT:d} END END END"""


def type_of(held: Held) -> ColumnType:
    """Of the scalars. Strings that are all numerals stay text, since they may be codes."""
    scalars = held & ~Held.CONTAINERS
    wholes = Held.WHOLE | Held.WHOLE_TEXT
    if scalars & (Held.WHOLE | Held.REAL) and scalars in wholes | Held.REAL | Held.REAL_TEXT:
        return T.WHOLE if scalars in wholes else T.REAL
    if scalars & Held.TIMESTAMP and scalars in Held.TIMESTAMP | Held.DATE:
        return T.TIMESTAMP
    alone = {Held.BOOLEAN: T.BOOLEAN, Held.DATE: T.DATE, Held.INSTANT: T.INSTANT}
    return alone.get(scalars, T.TEXT)


@dataclass(frozen=True)
class Typed:
    """A value that has one of the engine's own types."""

    dialect: Dialect
    sql: StructSql
    x: Sql
    type_name: str = ""  # where an engine has been asked

    def field(self, key: str, type_name: str = "") -> "Typed":
        key_as, name = self.dialect.literal(key), self.dialect.identifier(key)
        x = compose(self.sql.field, x=self.x, key=key_as, name=name)
        return replace(self, x=x, type_name=type_name)

    @property
    def is_missing(self) -> Sql:
        return compose("({x} IS NULL)", x=self.x)

    @property
    def length(self) -> Sql:
        return compose(self.sql.length, x=self.x)

    @property
    def texts(self) -> Sql:
        return compose(self.sql.texts, x=self.x)

    def has(self, item: str) -> Sql:
        return compose(self.sql.has, texts=self.texts, item=self.dialect.literal(item))


@dataclass(frozen=True)
class InJson:
    """The value that some keys lead to. Where a list is expected, a scalar is a list of one."""

    dialect: Dialect
    sql: JsonSql
    root: Sql
    path: Path = ()
    nulls: tuple[str, ...] = ()

    def field(self, key: str) -> "InJson":
        return replace(self, path=(*self.path, key))

    @property
    def value(self) -> Sql:
        return self._filled(self.sql.value)

    @property
    def text(self) -> Sql:
        text = self._filled(self.sql.text)
        if not self.nulls:
            return text
        nulls = join(map(self.dialect.literal, self.nulls))
        return compose("CASE WHEN TRIM({x}) NOT IN ({nulls}) THEN {x} END", x=text, nulls=nulls)

    @property
    def type(self) -> Sql:
        return self._filled(self.sql.type)

    @property
    def held(self) -> Sql:
        """A `Held` as a number. An empty string fits any type, as an empty cell does."""
        strings = (
            compose("WHEN {test} THEN {held}", test=self._fits(_PATTERNS[kind]), held=int(held))
            for kind, held in _STRINGS.items()
        )
        return compose(
            _HELD,
            text=self.text,
            type=self.type,
            is_whole=self._fits(_PATTERNS[T.WHOLE]),
            is_long=self._fits(_LONG_WHOLE),
            strings=join(strings, "\n      "),
        )

    @property
    def is_missing(self) -> Sql:
        return compose("({x} IS NULL)", x=self.text)

    @property
    def length(self) -> Sql:
        return self._of_list(self._filled(self.sql.length), Sql(1))

    @property
    def texts(self) -> Sql:
        return self._of_list(self._filled(self.sql.texts), compose("ARRAY[{x}]", x=self.text))

    def has(self, item: str) -> Sql:
        bare = [item] if re.fullmatch(r"true|false|-?(0|[1-9][0-9]*)", item) else []
        spellings = join(map(self.dialect.literal, [json.dumps(item), *bare]))
        parts = {"texts": self.texts, "item": self.dialect.literal(item), "type": self.type}
        return self._filled(self.sql.has, spellings=spellings, **parts)

    def read_as(self, kind: ColumnType, scalars_only: bool = False) -> Sql:
        """NULL where it is of another type. Any value can be text."""
        x, dialect = self.text, self.dialect
        if scalars_only:
            x = compose("CASE WHEN {type} <> 'OBJECT' THEN {x} END", type=self.type, x=x)
        if kind in (T.REAL, T.DECIMAL, T.HUGE):
            return compose(dialect.parse_number, x=x)
        if kind not in _PATTERNS:
            return x
        to, pattern = _SQL_TYPES.get(kind, kind.name), dialect.literal(f"^({_PATTERNS[kind]})$")
        return compose(self.sql.cast, x=x, type=Sql(to), pattern=pattern)

    def _of_list(self, of_list: Sql, of_scalar: Sql) -> Sql:
        template = (
            "CASE WHEN {type} = 'ARRAY' THEN {of_list}"
            " WHEN {type} <> 'OBJECT' AND {text} <> '' THEN {of_scalar} END"
        )
        return compose(
            template, type=self.type, text=self.text, of_list=of_list, of_scalar=of_scalar
        )

    def _fits(self, pattern: str) -> Sql:
        literal = self.dialect.literal(f"^({pattern})$")
        return compose(self.dialect.matches, x=self.text, pattern=literal)

    def _filled(self, template: str, **parts: Sql) -> Sql:
        path = self.dialect.literal(self.sql.path(self.path))
        return compose(template, x=self.root, path=path, **parts)


Inside = Typed | InJson
