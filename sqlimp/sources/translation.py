"""Writes an expression for another engine with the meaning that it had, or names what cannot be."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cache
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import find_column
from sqlimp.common.schema import MICROSECONDS_A_DAY
from sqlimp.engines import constructs
from sqlimp.engines.constructs import NUMBERS, OPERANDS, Constant, Construct, K, Kind, engine_of
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, compose

_LONGEST_QUOTED = 60

_Operands = dict[str, list[exp.Expr]]


class Typed(NamedTuple):
    """A value in the dialect that is being written."""

    sql: Sql
    kind: Kind
    constant: str | None = None  # as the user wrote it, without quotes


@dataclass(frozen=True)
class Translation:
    origin: Dialect
    into: Dialect
    columns: Mapping[str, Typed]
    subject: str  # names the expression in messages

    def of(self, tree: exp.Expr) -> Typed:
        try:
            return self._value(tree.copy(), {})
        except RecursionError:
            raise self._refusal("so long an expression") from None

    def _value(self, node: exp.Expr, done: dict[int, Typed]) -> Typed:
        """`done` has the operands that an earlier construct has tried."""
        if id(node) not in done:
            plain = _plain(node)
            done[id(node)] = self._leaf(plain) or self._construct(plain, done)
        return done[id(node)]

    def _leaf(self, node: exp.Expr) -> Typed | None:
        if isinstance(node, exp.Column):
            whole = ".".join(part.name for part in node.parts)
            names = {name.casefold() for name in self.columns}
            if name := next((n for n in (whole, node.name) if n.casefold() in names), None):
                value = self.columns[find_column(name, [*self.columns])]
                is_narrow = value.kind in (K.DECIMAL, K.ROUGH)
                return value._replace(sql=self.into.as_double(value.sql)) if is_narrow else value
        if isinstance(node, exp.Null):
            return Typed(Sql("NULL"), K.NULL)
        if isinstance(node, exp.Boolean):
            return Typed(Sql("TRUE" if node.this else "FALSE"), K.TRUTH)
        if node.is_string:
            return Typed(self.into.literal(node.name), K.TEXT, node.name)
        return self._number(node)

    def _number(self, node: exp.Expr) -> Typed | None:
        sign, node = ("-", node.this) if isinstance(node, exp.Neg) else ("", node)
        if not (isinstance(node, exp.Literal) and node.is_number):
            return None
        text = sign + node.name
        if node.name.isdecimal():
            sql, kind = self.into.literal(int(text)), K.WHOLE
        else:
            sql = self.into.literal(float(text))
            kind = K.EXACT if Decimal(text) == Decimal(float(text)) else K.DECIMAL
        return Typed(compose("({x})", x=sql) if sign else sql, kind, text)

    def _construct(self, node: exp.Expr, done: dict[int, Typed]) -> Typed:
        is_rough = False
        for construct, form in _forms(self.origin.grammar, engine_of(self.origin.name))[type(node)]:
            operands: _Operands = defaultdict(list)
            if not _matches(form, node, operands, construct.takes_lists):
                continue
            values = {n: [self._value(x, done) for x in nodes] for n, nodes in operands.items()}
            is_rough |= any(each.kind is K.ROUGH for own in values.values() for each in own)
            if self._fit(values) and (template := construct.sql_in(engine_of(self.into.name))):
                return self._written(construct, template, values)
        text = node.sql(self.origin.grammar, unsupported_level=sqlglot.ErrorLevel.IGNORE)
        quoted = text if len(text) <= _LONGEST_QUOTED else text[:_LONGEST_QUOTED] + "…"
        raise self._refusal(quoted, is_rough)

    def _fit(self, values: Mapping[str, list[Typed]]) -> bool:
        if not all(_fits(each, OPERANDS[name]) for name, own in values.items() for each in own):
            return False
        kinds = {each.kind for name in "ab" for each in values.get(name, ())} - {K.NULL}
        if K.WHOLE in kinds and self.origin.name in constructs.TYPED_BY_VALUE:
            return len(kinds) == 1
        return len(kinds) <= 1 or kinds <= {*NUMBERS}

    def _written(
        self, construct: Construct, template: str, values: Mapping[str, list[Typed]]
    ) -> Typed:
        # The result is one of the choices a and b, where there are any.
        results = [n for n in values if n in ("a", "b")] or [n for n in values if len(n) == 1]
        kinds = [each.kind for name in results for each in values[name]]
        kind = construct.gives if isinstance(construct.gives, Kind) else construct.gives(kinds)
        if construct.gives is max and kind in NUMBERS and kind is not K.WHOLE:
            values = {**values, **{name: [*map(self._as_double, values[name])] for name in results}}
        return Typed(_filled(template, values, self.into), kind)

    def _as_double(self, value: Typed) -> Typed:
        """For a choice that stands beside fractions."""
        if value.kind not in (K.WHOLE, K.EXACT):  # a whole one may be written as an integer
            return value
        if value.constant and not value.constant.startswith("-"):
            return value._replace(sql=self.into.literal(float(value.constant)))
        return value._replace(sql=self.into.as_double(value.sql))

    def _refusal(self, what: str, is_rough: bool = False) -> SqlimpError:
        advice = "Compute it with a view or --query in each place, and use that column."
        if is_rough:
            advice = "Engines round decimals differently, so CAST its columns to DOUBLE."
        return SqlimpError(
            f"{self.subject} is for {self.origin.name}, and {what} is not known to give the same"
            f" values in {self.into.name}. {advice}"
        )


@cache
def _forms(grammar: str, engine: str) -> dict[type, list[tuple[Construct, exp.Expr]]]:
    """Parsed as the user's SQL is, so that a form fits only what its engine would run alike."""
    found = defaultdict(list)
    for construct in constructs.CONSTRUCTS:
        if construct.comes_from(engine):
            form = _plain(sqlglot.parse_one(construct.form, grammar))
            found[type(form)].append((construct, form))
    return found


def _plain(node: exp.Expr) -> exp.Expr:
    """In the one way that the forms write it."""
    while isinstance(node, exp.Paren):
        node = node.this
    if isinstance(node, exp.If):
        node = exp.Case(
            ifs=[exp.If(this=node.this, true=node.args["true"])], default=node.args.get("false")
        )
    if isinstance(node, exp.Case) and not node.args.get("default"):
        node.set("default", exp.Null())
    if isinstance(node, exp.Like) and node.args.get("negate"):
        node = exp.Not(this=exp.Like(this=node.this, expression=node.expression))
    return node


def _matches(form: object, node: object, operands: _Operands, takes_lists: bool) -> bool:
    """Whether the node has the form's shape. What stands for each operand is put in `operands`."""
    if isinstance(form, exp.Column) and isinstance(node, exp.Expr):
        operands[form.name].append(node)
        return True
    if isinstance(form, list) and isinstance(node, list):
        return _lists_match(form, node, operands, takes_lists)
    if isinstance(form, exp.Expr) and isinstance(node, exp.Expr):
        return type(form) is type(node) and all(
            _matches(form.args.get(key) or None, node.args.get(key) or None, operands, takes_lists)
            for key in form.args | node.args
        )
    return type(form) is type(node) and str(form).upper() == str(node).upper()


def _lists_match(
    forms: list[exp.Expr], nodes: list[exp.Expr], operands: _Operands, takes_lists: bool
) -> bool:
    forms = forms * len(nodes) if takes_lists and len(forms) == 1 else forms
    pairs = zip(forms, nodes, strict=True)
    return len(forms) == len(nodes) and all(_matches(*p, operands, takes_lists) for p in pairs)


def _fits(value: Typed, wanted: tuple[Kind, ...] | Constant) -> bool:
    if not isinstance(wanted, Constant):
        return value.kind in wanted
    if value.constant is None or (value.kind is K.TEXT) != (wanted.kind is K.TEXT):
        return False
    return bool(re.fullmatch(wanted.pattern, value.constant, re.DOTALL))


@dataclass(frozen=True)
class _Operand:
    """Fills a template's {name:conversion}."""

    values: list[Typed]
    dialect: Dialect

    def __format__(self, conversion: str) -> str:
        return ", ".join(self._converted(each, conversion) for each in self.values)

    def _converted(self, value: Typed, conversion: str) -> str:
        if conversion in _CONVERSIONS:
            return _CONVERSIONS[conversion](value, self.dialect)
        return compose(getattr(self.dialect, conversion), x=value.sql) if conversion else value.sql


def _filled(template: str, values: Mapping[str, list[Typed]], dialect: Dialect) -> Sql:
    operands = {name: _Operand(own, dialect) for name, own in values.items()}
    before, repeated, after = [*re.split(r"[\[\]]", template), "", ""][:3]
    listed = {name: values[name] for name in re.findall(r"{(\w+)", repeated)}
    items = (
        repeated.format(
            **{n: replace(operands[n], values=[v]) for n, v in zip(listed, row, strict=True)}
        )
        for row in zip(*listed.values(), strict=True)
    )
    return Sql(before.format(**operands) + " ".join(items) + after.format(**operands))


def _exact(value: Typed, dialect: Dialect) -> Sql:
    if value.constant is not None or dialect.name in constructs.EXACT_WITHOUT_CAST:
        return value.sql
    return compose(dialect.exact_text, x=value.sql)


def _glob(value: Typed, dialect: Dialect) -> Sql:
    marks = {"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"}
    return dialect.literal(str(value.constant).translate(str.maketrans(marks)))


def _days(value: Typed) -> int:
    try:
        return (date.fromisoformat(str(value.constant)) - date(1970, 1, 1)).days
    except ValueError:
        raise SqlimpError(f"'{value.constant}' is not a date. Mend the expression.") from None


_CONVERSIONS: dict[str, Callable[[Typed, Dialect], Sql]] = {
    "exact": _exact,
    "glob": _glob,
    "date": lambda value, dialect: compose(dialect.date_literal or "{x}", x=value.sql),
    "in_days": lambda value, _: Sql(_days(value)),
    "in_microseconds": lambda value, _: Sql(_days(value) * MICROSECONDS_A_DAY),
}
