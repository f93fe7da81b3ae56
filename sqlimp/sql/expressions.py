"""A user's SQL for one value a row: its checks, its columns, its type and its text."""

from collections.abc import Mapping, Sequence

from sqlglot import ErrorLevel, exp
from sqlglot.optimizer.annotate_types import annotate_types

from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import find_column
from sqlimp.common.schema import ColumnType, T
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql
from sqlimp.sql.user import read_only

_TYPE_NAMES = {
    **{T.TEXT: "TEXT", T.CODE: "TEXT", T.BOOLEAN: "BOOLEAN", T.WHOLE: "BIGINT", T.REAL: "DOUBLE"},
    **{T.HUGE: "DECIMAL(38, 0)", T.DECIMAL: "DECIMAL", T.DURATION: "INTERVAL", T.DATE: "DATE"},
    **{T.TIMESTAMP: "TIMESTAMP", T.INSTANT: "TIMESTAMPTZ", T.TIME: "TIME"},
}
_OTHER_ROWS = (exp.AggFunc, exp.Window, exp.Query, exp.Explode, exp.Star)
_ARITHMETIC = (
    exp.Add,
    exp.Sub,
    exp.Mul,
    exp.Neg,
    exp.Paren,
    exp.Column,
    exp.Identifier,
    exp.Literal,
)
_NO_VALUES = (exp.Alias, exp.Aliases, exp.Tuple)


class Expression:
    def __init__(self, text: str, dialect: Dialect, option: str) -> None:
        """`option` names it in messages."""
        self._dialect, self._option = dialect, option
        self.tree = tree = read_only(text, dialect, option, "gives other values")[0]
        for node in tree.find_all(*_OTHER_ROWS):
            # With several arguments, these are SQLite's GREATEST and LEAST.
            if not (isinstance(node, exp.Max | exp.Min) and node.expressions):
                raise SqlimpError(
                    f"{option} must come from each row alone."
                    " Put aggregates, windows and subqueries in --query."
                )
        if isinstance(tree, _NO_VALUES) or not tree.find(exp.Column):
            raise SqlimpError(
                f'{option} takes one SQL expression on the columns, such as "price > 10".'
            )

    @property
    def is_arithmetic(self) -> bool:
        """Whether it only adds, subtracts, multiplies and scales, and so passes a NaN on."""
        return all(
            isinstance(node, _ARITHMETIC) or (isinstance(node, exp.Div) and node.right.is_number)
            for node in self.tree.walk()
        )

    def columns(self, known: Sequence[str]) -> list[str]:
        try:
            found = [
                _resolved(node, known)[0] for node in self.tree.find_all(exp.Column, bfs=False)
            ]
        except SqlimpError as error:
            quotes = "Put text in 'single quotes', and a name with a dash or space in double ones."
            raise SqlimpError(f"In {self._option}: {error} {quotes}") from None
        return [*dict.fromkeys(found)]

    def type_name(self, types: Mapping[str, ColumnType]) -> str:
        """As far as it can be told without an engine."""
        found = self._annotated(types).type
        return found.sql() if found else "UNKNOWN"

    def written(self, inputs: Mapping[str, tuple[Sql, ColumnType]]) -> Sql:
        """In brackets, with this SQL for each column. A division by zero is missing."""
        tree = self._annotated({name: kind for name, (_, kind) in inputs.items()})
        for node in [*tree.find_all(exp.Cast)]:
            if (name := node.meta.get("column")) is not None:
                fragment = exp.Var(this=inputs[name][0])
                fragment.type = node.type
                tree = fragment if node is tree else tree
                node.replace(fragment)
        for division in [*tree.find_all(exp.Div, exp.IntDiv, exp.Mod)]:
            if not (divisor := division.expression).is_number or not float(divisor.to_py()):
                guarded = exp.Nullif(this=divisor, expression=exp.Literal.number(0))
                # An interval cannot be compared with 0.
                if not any(each.is_type("interval") for each in divisor.walk()):
                    guarded.type = divisor.type
                    division.set("expression", guarded)
        text = tree.sql(self._dialect.grammar, comments=False, unsupported_level=ErrorLevel.IGNORE)
        return Sql(f"({text})")

    def _annotated(self, types: Mapping[str, ColumnType]) -> exp.Expr:
        """With a typed NULL for each column."""

        def replaced(node: exp.Expr) -> exp.Expr:
            if not isinstance(node, exp.Column):
                return node
            name, fields = _resolved(node, [*types])
            stand_in = _null(types[name])
            stand_in.meta["column"] = name
            return exp.Dot.build([stand_in, *fields]) if fields else stand_in

        return annotate_types(self.tree.transform(replaced), dialect=self._dialect.grammar)


def null_of(column_type: ColumnType, dialect: Dialect) -> Sql:
    return Sql(_null(column_type).sql(dialect.grammar))


def cast_to(x: Sql, column_type: ColumnType, dialect: Dialect) -> Sql:
    if column_type is T.TIMESTAMP and dialect.timestamp_literal is None:  # it keeps both as text
        return x
    return Sql(exp.cast(exp.Var(this=x), _TYPE_NAMES[column_type]).sql(dialect.grammar))


def _null(column_type: ColumnType) -> exp.Expr:
    return exp.cast(exp.Null(), _TYPE_NAMES.get(column_type, "UNKNOWN"))


def _resolved(column: exp.Column, known: Sequence[str]) -> tuple[str, list[exp.Expr]]:
    """The column meant and any fields of it. Dots may also be in a name, or follow a table's."""
    parts, folded = column.parts, {name.casefold() for name in known}
    whole = ".".join(part.name for part in parts)
    if whole.casefold() not in folded:
        for index, part in enumerate(parts):
            if part.name.casefold() in folded:
                return find_column(part.name, known), [each.copy() for each in parts[index + 1 :]]
    return find_column(whole, known), []
