"""Conditions on rows, which write themselves in SQL and in words.

A `Range` or some `Categories` are a set of values, such as a bin. `IsIn`, `IsMissing` and `IsKnown`
test one column, and `&` joins tests:

    IsIn("age", Range(T.WHOLE, low=25, high=40)) & IsMissing("income")
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from sqlimp.common.errors import some
from sqlimp.common.schema import TEMPORAL, ColumnType, Number, T, Value
from sqlimp.common.text import visible
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.labels import value_label
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import ColumnSql, comparable

KNOWN_VALUES = "known values"
ORDINARY_VALUES = "ordinary values"  # beside a number's words and codes
_PHRASES = {"=": "{}", ">": "over {}", ">=": "{} or more", "<": "under {}", "<=": "up to {}"}
_TIME_PHRASES = _PHRASES | {">=": "{} or later"}


@dataclass(frozen=True)
class Range:
    """Numbers, dates or times as they are counted. An end that is None sets no limit.

    As with a bin, the high end is in the range and the low end is not, unless the flags differ.
    """

    type: ColumnType
    low: Number | None = None
    high: Number | None = None
    includes_low: bool = False
    includes_high: bool = True

    @classmethod
    def closed(cls, column_type: ColumnType, low: Number | None, high: Number | None) -> "Range":
        return cls(column_type, low, high, includes_low=True)

    def of_whole_numbers(self) -> "Range":
        """With the least and the greatest whole number in it for ends: 3 to 8 for (2.5, 8.5]."""
        low, high = self.low, self.high
        if low is not None:
            low = math.ceil(low) if self.includes_low else math.floor(low) + 1
        if high is not None:
            high = math.floor(high) if self.includes_high else math.ceil(high) - 1
        if low is not None and high is not None and low > high:
            return self
        return Range.closed(self.type, low, high)

    def symbols(self, beside_special: bool = False) -> str:
        """`<= 4.5`, `(4.5, 9.5]` or `> 9.5`."""
        match self._limits():
            case []:
                return ORDINARY_VALUES if beside_special else "all values"
            case [(operator, end)]:
                return f"{operator} {self._name(end)}"
            case limits:
                ends = ", ".join(self._name(end) for _, end in limits)
                opening = "[" if self.includes_low else "("
                closing = "]" if self.includes_high else ")"
                return f"{opening}{ends}{closing}"

    def words(self, beside_special: bool = False) -> str:
        """`up to 4`, `5 to 9`, `10 or more`, or `over 4.5, up to 9.5`."""
        match self._limits():
            case []:
                return ORDINARY_VALUES if beside_special else KNOWN_VALUES
            case [(">=", low), ("<=", high)]:
                return f"{self._name(low)} to {self._name(high)}"
            case limits:
                phrases = _TIME_PHRASES if self.type in TEMPORAL else _PHRASES
                return ", ".join(phrases[sign].format(self._name(end)) for sign, end in limits)

    def predicate(self, most_values: int | None = None) -> str:
        """What follows a column's name."""
        match self._limits():
            case []:
                return "is known"
            case [_]:
                return self.symbols()
            case _:
                return f"is {self.words()}"

    def sql(self, column: ColumnSql) -> Sql:
        tests = []
        for operator, end in self._limits():
            if operator == "<=" and column.type is T.REAL and column.dialect.reads_files:
                # A Parquet footer leaves NaN out, and could make the test true of every row.
                column = replace(column, stored=column.value, conversion="{x}")
            tests.append(column.compared(operator, end))
        return join(tests, " AND ") if tests else column.known

    def plain_sql(self, column: ColumnSql) -> Sql:
        if column.type in TEMPORAL:
            return self.sql(column)
        x, literal = _plain_value(column), column.dialect.literal
        match self._limits():
            case []:
                return compose("{x} IS NOT NULL", x=x)
            case [(">=", low), ("<=", high)]:
                template = "{x} BETWEEN {low} AND {high}"
                return compose(template, x=x, low=literal(low), high=literal(high))
            case limits:
                tests = (join([x, Sql(operator), literal(end)], " ") for operator, end in limits)
                return join(tests, " AND ")

    def _limits(self) -> list[tuple[str, Number]]:
        """The comparisons that its values pass, each as an operator and a number."""
        is_closed = self.includes_low and self.includes_high
        if is_closed and self.low is not None and self.low == self.high:
            return [("=", self.low)]
        limits: list[tuple[str, Number]] = []
        if self.low is not None:
            limits.append((">=" if self.includes_low else ">", self.low))
        if self.high is not None:
            limits.append(("<=" if self.includes_high else "<", self.high))
        return limits

    def _name(self, end: Number) -> str:
        return value_label(end, self.type)


@dataclass(frozen=True)
class Categories:
    """One or more single values of any type or, if `negated`, every other known value."""

    type: ColumnType
    values: tuple[Value, ...]
    negated: bool = False

    def __post_init__(self) -> None:
        if not self.values:
            raise ValueError("a set of categories needs a value")

    def words(self, most_values: int | None = None) -> str:
        """`a, b and 3 more`, or `other than a, b`."""
        listed = self._listed(most_values)
        return f"other than {listed}" if self.negated else listed

    def predicate(self, most_values: int | None = None) -> str:
        """What follows a column's name."""
        if len(self.values) == 1:
            return f"{'!=' if self.negated else '='} {self._names()[0]}"
        return f"{'not in' if self.negated else 'in'} {{{self._listed(most_values)}}}"

    def sql(self, column: ColumnSql) -> Sql:
        return comparable(column).among(self.values, self.negated)

    def plain_sql(self, column: ColumnSql) -> Sql:
        if column.type is T.BOOLEAN and self.values in (("true",), ("false",)):
            is_true = (self.values == ("true",)) != self.negated
            return column.stored if is_true else compose("NOT {x}", x=column.stored)
        if column.type is T.BOOLEAN or column.words:
            return self.sql(column)
        as_typed = ColumnSql(column.dialect, T.TEXT, column.wire_type, _plain_value(column))
        return as_typed.among(self.values, self.negated)

    def _names(self) -> list[str]:
        return [visible(value_label(value, self.type)) for value in self.values]

    def _listed(self, most_values: int | None) -> str:
        names = [f'"{name}"' if "," in name and name[0] != '"' else name for name in self._names()]
        return some(names, most_values or len(names))


class Condition(ABC):
    """A test on one column, or several joined by AND.

    Its SQL is true of the rows that meet it, and false or NULL of the others. It may be joined by
    AND as it is, but needs brackets under NOT. `columns` says how to read each column, by name.
    """

    @property
    @abstractmethod
    def tests(self) -> tuple["ColumnTest", ...]: ...

    @abstractmethod
    def sql(self, columns: Mapping[str, ColumnSql]) -> Sql:
        """The exact SQL, which sqlimp runs."""

    @abstractmethod
    def plain_sql(self, columns: Mapping[str, ColumnSql]) -> Sql:
        """As a person would write it, to paste into `--where`.

        It selects other rows than `sql` where a column holds NaN or an invalid date, or where a
        collation ignores case. So check on the data that the two agree, and else show `sql`.
        """

    @abstractmethod
    def text(self, most_values: int | None = None) -> str:
        """Such as `months <= 9.5 AND plan in {plus, pro}`. A list stops after `most_values`."""

    def __and__(self, other: "Condition") -> "AllOf":
        return AllOf((*self.tests, *other.tests))


@dataclass(frozen=True)
class ColumnTest(Condition):
    column: str

    @property
    def tests(self) -> tuple["ColumnTest", ...]:
        return (self,)

    def sql(self, columns: Mapping[str, ColumnSql]) -> Sql:
        return self._sql(columns[self.column])

    def plain_sql(self, columns: Mapping[str, ColumnSql]) -> Sql:
        column = columns[self.column]
        return self._plain_sql(replace(column, stored=_unquoted(column.stored, column.dialect)))

    def text(self, most_values: int | None = None) -> str:
        return f"{visible(self.column)} {self.predicate(most_values)}"

    @abstractmethod
    def predicate(self, most_values: int | None = None) -> str:
        """The text, without the column's name."""

    @abstractmethod
    def _sql(self, column: ColumnSql) -> Sql: ...

    @abstractmethod
    def _plain_sql(self, column: ColumnSql) -> Sql: ...


@dataclass(frozen=True)
class IsMissing(ColumnTest):
    def predicate(self, most_values: int | None = None) -> str:
        return "is missing"

    def _sql(self, column: ColumnSql) -> Sql:
        return column.missing

    def _plain_sql(self, column: ColumnSql) -> Sql:
        return _plain_missing(column)


@dataclass(frozen=True)
class IsKnown(ColumnTest):
    def predicate(self, most_values: int | None = None) -> str:
        return "is known"

    def _sql(self, column: ColumnSql) -> Sql:
        return column.known

    def _plain_sql(self, column: ColumnSql) -> Sql:
        return column.known if column.words else compose("{x} IS NOT NULL", x=column.stored)


@dataclass(frozen=True)
class IsIn(ColumnTest):
    values: Range | Categories
    or_missing: bool = False
    # A number's special values: those that pass too, and codes in the range that do not.
    also: tuple[Value, ...] = ()
    but_not: tuple[Value, ...] = ()

    @property
    def has_alternatives(self) -> bool:
        return self.or_missing or bool(self.also)

    def predicate(self, most_values: int | None = None) -> str:
        known, column_type = self.values.predicate(most_values), self.values.type
        if self.but_not:
            known += f" (but not {Categories(column_type, self.but_not).words()})"
        if self.also:
            known += f" or {Categories(column_type, self.also).predicate()}"
        if not self.or_missing:
            return known
        # `!= a or missing` could be read as neither.
        is_negated = isinstance(self.values, Categories) and self.values.negated
        return f"{known}, or is missing" if is_negated else f"{known} or missing"

    def _sql(self, column: ColumnSql) -> Sql:
        return self._joined(lambda values: values.sql(column), column.missing)

    def _plain_sql(self, column: ColumnSql) -> Sql:
        return self._joined(lambda values: values.plain_sql(column), _plain_missing(column))

    def _joined(self, written: Callable[[Range | Categories], Sql], missing: Sql) -> Sql:
        tests, column_type = [written(self.values)], self.values.type
        if self.but_not:
            others = written(Categories(column_type, self.but_not, negated=True))
            tests = [join([*tests, others], " AND ")]
        if self.also:
            tests.append(written(Categories(column_type, self.also)))
        if self.or_missing:
            tests.append(missing)
        return compose("({x})", x=join(tests, " OR ")) if tests[1:] else tests[0]


@dataclass(frozen=True)
class AllOf(Condition):
    """With no tests, every row meets it."""

    parts: tuple[ColumnTest, ...] = ()

    @property
    def tests(self) -> tuple[ColumnTest, ...]:
        return self.parts

    def sql(self, columns: Mapping[str, ColumnSql]) -> Sql:
        return _joined([test.sql(columns) for test in self.parts])

    def plain_sql(self, columns: Mapping[str, ColumnSql]) -> Sql:
        return _joined([test.plain_sql(columns) for test in self.parts])

    def text(self, most_values: int | None = None) -> str:
        return " AND ".join(self.texts(most_values)) or "all rows"

    def texts(self, most_values: int | None = None) -> list[str]:
        """Of each test, with brackets around an "or" that would be unclear beside the others."""
        texts = []
        for test in self.parts:
            needs_brackets = self.parts[1:] and isinstance(test, IsIn) and test.has_alternatives
            text = test.text(most_values)
            texts.append(f"({text})" if needs_brackets else text)
        return texts


def _joined(tests: list[Sql]) -> Sql:
    return join(tests, " AND ") if tests else Sql("1 = 1")


def _plain_missing(column: ColumnSql) -> Sql:
    return column.missing if column.words else compose("{x} IS NULL", x=column.stored)


def _plain_value(column: ColumnSql) -> Sql:
    """Without casts, except where the values that are counted are in other units."""
    return column.raw if column.type in (T.DURATION, *TEMPORAL) else column.stored


def _unquoted(stored: Sql, dialect: Dialect) -> Sql:
    """A column's name keeps its quotes only where it may need them. An expression is unchanged."""
    quote = re.escape(dialect.name_quote)
    found = re.fullmatch(rf"{quote}([A-Za-z]\w*){quote}", stored, re.ASCII)
    if not found or dialect.fold(found[1]) != found[1] or _is_keyword(found[1], dialect):
        return stored
    return Sql(found[1])


def _is_keyword(name: str, dialect: Dialect) -> bool:
    from sqlglot.dialects import Dialect as Grammar  # sqlglot is slow to import
    from sqlglot.dialects.duckdb import DuckDB

    # sqlglot lists no reserved words for several dialects, so DuckDB's stand in.
    grammar = Grammar.get_or_raise(dialect.grammar)
    reserved = {
        *grammar.generator_class.RESERVED_KEYWORDS,
        *DuckDB.generator_class.RESERVED_KEYWORDS,
        "user",
    }
    return name.upper() in grammar.tokenizer_class.KEYWORDS or name.lower() in reserved
