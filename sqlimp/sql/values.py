"""How a column of any type is read as something that can be counted: text or a number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import Column, ColumnType, Number, T, Value, spell
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, compose, join

# Values keep their type on the way back, since casting all to text would merge some.
WireType = Literal["text", "real", "whole", "huge"]

_DOUBLES = ("double", "double precision", "float8", "float64")


@dataclass(frozen=True)
class ColumnSql:
    dialect: Dialect
    type: ColumnType
    wire_type: WireType
    stored: Sql
    conversion: str = "{x}"  # of a number: keeps order, so it applies to a minimum or maximum too
    # Another text that a category may be stored as, such as true for yes.
    twins: Mapping[Value, str] = field(default_factory=dict, hash=False)

    @property
    def raw(self) -> Sql:
        """The value, which may still be NaN."""
        return compose(self.conversion, x=self.stored)

    @property
    def value(self) -> Sql:
        """The value, NULL where it is missing."""
        return compose(self.dialect.not_nan, x=self.raw) if self.type is T.REAL else self.raw

    @property
    def missing(self) -> Sql:
        # Only the conversion shows a NaN or an invalid date.
        plain = self.type is not T.REAL and not self.dialect.dates_can_be_invalid
        return compose("{x} IS NULL", x=self.stored if plain else self.value)

    @property
    def known(self) -> Sql:
        return Sql(self.missing.removesuffix("NULL") + "NOT NULL")

    def among(self, values: Sequence[Value], negated: bool = False) -> Sql:
        if self.wire_type != "text":  # JSON has no infinities, so stored files spell them
            values = [float(each) if isinstance(each, str) else each for each in values]
        values = [*dict.fromkeys([*values, *(self.twins.get(each, each) for each in values)])]
        if len(values) == 1:
            template = "{x} <> {listed}" if negated else "{x} = {listed}"
        else:
            template = "{x} NOT IN ({listed})" if negated else "{x} IN ({listed})"
        return compose(template, x=self.value, listed=join(map(self.dialect.literal, values)))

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


def sql_for(column: Column, dialect: Dialect, as_number: bool = False) -> ColumnSql:
    stored = dialect.identifier(column.stored_name)
    if as_number and column.type is T.BOOLEAN:
        return ColumnSql(dialect, T.WHOLE, "whole", compose(dialect.boolean_number, x=stored))
    if as_number and column.type in (T.TEXT, T.CODE):
        number = compose(dialect.parse_number, x=dialect.as_text(stored))
        return ColumnSql(dialect, T.REAL, "real", number)
    ways: dict[ColumnType, tuple[WireType, str]] = {
        T.TEXT: ("text", dialect.exact_text),
        T.CODE: ("text", dialect.code),
        T.BOOLEAN: ("text", dialect.boolean),
        T.WHOLE: ("whole", "{x}"),
        T.HUGE: ("huge", "{x}"),
        T.REAL: ("real", "{x}" if column.type_name.lower() in _DOUBLES else dialect.double),
        T.DECIMAL: ("real", dialect.double),
        T.DURATION: ("real", dialect.seconds),
        T.DATE: ("whole", dialect.days),
        T.TIMESTAMP: ("whole", dialect.microseconds),
        T.INSTANT: ("whole", dialect.instant_microseconds),
        T.TIME: ("whole", dialect.time_microseconds),
    }
    wire_type, conversion = ways[column.type]
    if not conversion:
        raise SqlimpError(
            f"'{column.name}' is a {column.type_name}, which cannot be read in {dialect.name}."
            " Leave it out with --exclude."
        )
    return ColumnSql(dialect, column.type, wire_type, stored, conversion)


def comparable(sql: ColumnSql) -> ColumnSql:
    """With a category as true text, so that any string can be compared with it."""
    if sql.wire_type != "text" or sql.type is T.TEXT:
        return sql
    return replace(sql, type=T.TEXT, conversion=sql.dialect.category_text.format(x=sql.conversion))


def for_wire(x: Sql, wire_type: WireType, dialect: Dialect) -> Sql:
    """`x` in the one type that its slot travels in. Huge whole numbers travel as digits."""
    casts = {"real": dialect.double, "whole": dialect.whole, "huge": dialect.text}
    return compose(casts.get(wire_type, dialect.category_text), x=x)
