"""How a column of any type is read as something that can be counted: text or a number."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import (
    LOOSE_MINUS,
    TEXTS,
    Column,
    ColumnType,
    Number,
    Replacements,
    T,
    Value,
    spell,
)
from sqlimp.common.special import NUMERAL
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, compose, join

# Values keep their type on the way back, since casting all to text would merge some.
WireType = Literal["text", "real", "whole", "huge"]

_DOUBLES = ("double", "double precision", "float8", "float64")
# A word is counted as a number from here down. Doubles hold these exactly, and no data does.
_FIRST_STAND_IN = -9_007_199_254_730_001
# How each type travels, and the dialect's template that makes it so.
_WAYS: dict[ColumnType, tuple[WireType, Callable[[Dialect], str]]] = {
    T.TEXT: ("text", lambda dialect: dialect.exact_text),
    T.CODE: ("text", lambda dialect: dialect.code),
    T.BOOLEAN: ("text", lambda dialect: dialect.boolean),
    T.WHOLE: ("whole", lambda _: "{x}"),
    T.HUGE: ("huge", lambda _: "{x}"),
    T.REAL: ("real", lambda dialect: dialect.double),
    T.DECIMAL: ("real", lambda dialect: dialect.double),
    T.DURATION: ("real", lambda dialect: dialect.seconds),
    T.DATE: ("whole", lambda dialect: dialect.days),
    T.TIMESTAMP: ("whole", lambda dialect: dialect.microseconds),
    T.INSTANT: ("whole", lambda dialect: dialect.instant_microseconds),
    T.TIME: ("whole", lambda dialect: dialect.time_microseconds),
}


@dataclass(frozen=True)
class ColumnSql:
    dialect: Dialect
    type: ColumnType
    wire_type: WireType
    stored: Sql
    conversion: str = "{x}"  # of a number: keeps order, so it applies to a minimum or maximum too
    # Another text that a category may be stored as, such as true for yes.
    twins: Mapping[Value, str] = field(default_factory=dict, hash=False)
    # Of a number that is stored as text: that text, how it is made plain, and the words in it.
    # A word has no `value`, but it is not missing either.
    text: Sql | None = None
    replacements: Replacements = ()
    words: tuple[str, ...] = ()

    @property
    def raw(self) -> Sql:
        """The value, which may still be NaN."""
        return compose(self.conversion, x=self.stored)

    @property
    def value(self) -> Sql:
        """The value, NULL where it is missing."""
        return compose(self.dialect.not_nan, x=self.raw) if self.type is T.REAL else self.raw

    @property
    def word(self) -> Sql:
        return compose(self.dialect.exact_text, x=compose("TRIM({x})", x=Sql(self.text)))

    @property
    def stand_ins(self) -> dict[str, int]:
        return {word: _FIRST_STAND_IN - k for k, word in enumerate(self.words)}

    def counted(self, number: Sql) -> Sql:
        """`number`, or for a word its stand-in."""
        if not self.words:
            return number
        arms = (
            compose("WHEN {test} THEN {n}", test=self.among([word]), n=stand_in)
            for word, stand_in in self.stand_ins.items()
        )
        stand_in = self.dialect.as_double(compose("CASE {arms} END", arms=join(arms, " ")))
        return compose("COALESCE({number}, {stand_in})", number=number, stand_in=stand_in)

    @property
    def missing(self) -> Sql:
        if self.words:
            return compose("{x} IS NULL", x=self.counted(self.value))
        # Only the conversion shows a NaN or an invalid date.
        plain = self.type is not T.REAL and not self.dialect.dates_can_be_invalid
        return compose("{x} IS NULL", x=self.stored if plain else self.value)

    @property
    def known(self) -> Sql:
        return Sql(self.missing.removesuffix("NULL") + "NOT NULL")

    def among(self, values: Sequence[Value], negated: bool = False) -> Sql:
        if self.wire_type == "text":
            return self._listed(self.value, values, negated)
        words = [each for each in values if each in self.words]
        numbers = _numbers_among([each for each in values if each not in words])
        if negated:
            numbers += [self.stand_ins[str(word)] for word in words]
            return self._listed(self.counted(self.value), numbers, True) if numbers else self.known
        tests = [self._listed(self.value, numbers)] if numbers else []
        tests += [self._listed(self.word, words)] if words else []
        if len(tests) > 1:
            return compose("({x})", x=join(tests, " OR "))
        return tests[0] if tests else Sql("1 = 0")

    def _listed(self, x: Sql, values: Sequence[Value], negated: bool = False) -> Sql:
        values = [*dict.fromkeys([*values, *(self.twins.get(each, each) for each in values)])]
        if len(values) == 1:
            template = "{x} <> {listed}" if negated else "{x} = {listed}"
        else:
            template = "{x} NOT IN ({listed})" if negated else "{x} IN ({listed})"
        return compose(template, x=x, listed=join(map(self.dialect.literal, values)))

    def at_most(self, cut: Number) -> Sql:
        return self.compared("<=", cut)

    def compared(self, operator: str, cut: Number) -> Sql:
        """With a date written as one. No comparison holds for a missing value."""
        dialect = self.dialect
        typed = {
            T.DATE: dialect.date_literal,
            T.TIMESTAMP: dialect.timestamp_literal,
            T.INSTANT: dialect.instant_literal,
        }.get(self.type)
        spelled = spell(cut, self.type)
        if typed and "infinity" not in str(spelled):
            moment = compose(typed, x=dialect.literal(spelled))
            return compose(f"{{x}} {operator} {{cut}}", x=self.stored, cut=moment)
        x = self.raw if operator == "<=" else self.value  # NaN is the largest number, if any
        return compose(f"{{x}} {operator} {{cut}}", x=x, cut=dialect.literal(cut))


def _numbers_among(values: Sequence[Value]) -> list[Value]:
    """A stored file spells infinities, and may hold numerals as text. Other text is a word."""
    return [
        float(each) if isinstance(each, str) else each
        for each in values
        if not isinstance(each, str) or each in ("inf", "-inf") or NUMERAL.fullmatch(each)
    ]


def sql_for(column: Column, dialect: Dialect, as_number: bool = False) -> ColumnSql:
    stored = dialect.identifier(column.stored_name)
    if as_number and column.type is T.BOOLEAN:
        return ColumnSql(dialect, T.WHOLE, "whole", compose(dialect.boolean_number, x=stored))
    if as_number and column.type in TEXTS:
        return parsed(stored, dialect, column.numerals or ())
    wire_type, conversion_of = _WAYS[column.type]
    is_double = column.type is T.REAL and column.type_name.lower() in _DOUBLES
    conversion = "{x}" if is_double else conversion_of(dialect)
    if not conversion:
        raise SqlimpError(
            f"'{column.name}' is a {column.type_name}, which cannot be read in {dialect.name}."
            " Leave it out with --exclude."
        )
    return ColumnSql(dialect, column.type, wire_type, stored, conversion)


def parsed(
    stored: Sql, dialect: Dialect, replacements: Replacements = (), words: Sequence[str] = ()
) -> ColumnSql:
    """Text, read as a number."""
    plain = text = dialect.as_text(stored)
    for old, new in replacements:
        template, signed = "REPLACE({x}, {old}, {new})", plain
        plain = compose(template, x=plain, old=dialect.literal(old), new=dialect.literal(new))
    number = compose(dialect.parse_number, x=plain)
    if replacements and tuple(replacements[-1]) == LOOSE_MINUS:
        template = "CASE WHEN {signed} = {plain} THEN {x} ELSE 0 - {x} END"
        number = compose(template, signed=signed, plain=plain, x=number)
    return ColumnSql(
        dialect, T.REAL, "real", number, text=text, replacements=replacements, words=tuple(words)
    )


def comparable(sql: ColumnSql) -> ColumnSql:
    """With a category as true text, so that any string can be compared with it."""
    if sql.wire_type != "text" or sql.type is T.TEXT:
        return sql
    return replace(sql, type=T.TEXT, conversion=sql.dialect.category_text.format(x=sql.conversion))


def for_wire(x: Sql, wire_type: WireType, dialect: Dialect) -> Sql:
    """`x` in the one type that its slot travels in. Huge whole numbers travel as digits."""
    casts = {"real": dialect.double, "whole": dialect.whole, "huge": dialect.text}
    return compose(casts.get(wire_type, dialect.category_text), x=x)
