"""The SQL that is carried from one engine to another. Whatever is not listed here is refused.

`tests/engines/test_constructs.py` runs every row on the engines in `TESTED`: as it is written on
each of its origins, and as it is carried on all of them.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

from sqlimp.common.schema import ColumnType, T

TESTED = frozenset(
    {"duckdb", "sqlite", "postgres", "mysql", "clickhouse", "spark", "trino", "bigquery"}
)
_SAME_ENGINE = {"databricks": "spark"}
# A CASE of whole numbers and fractions leaves each value its own type there, which changes results.
TYPED_BY_VALUE = frozenset({"sqlite", "clickhouse"})
# Text is equal only byte for byte there, and a cast would hide a column of booleans from 'yes'.
EXACT_WITHOUT_CAST = frozenset({"postgres"})


class Kind(IntEnum):
    """Of a value. Where two numbers meet, the result is of the later kind."""

    NULL = auto()
    WHOLE = auto()
    EXACT = auto()  # a decimal that a double holds exactly, such as 1.0 or 0.5
    DECIMAL = auto()  # any other, which becomes the nearest double
    DOUBLE = auto()
    # Its last digit depends on the engine: 3 * 0.1 is 0.3 only among decimals. That does not show
    # beside a model's thresholds, but it would in a comparison, so none takes it.
    ROUGH = auto()
    TEXT = auto()
    TRUTH = auto()
    DATE = auto()
    TIMESTAMP = auto()
    OTHER = auto()


K = Kind
NUMBERS = (K.WHOLE, K.EXACT, K.DECIMAL, K.DOUBLE, K.ROUGH)
_KINDS = {
    **{T.WHOLE: K.WHOLE, T.HUGE: K.EXACT, T.DECIMAL: K.DECIMAL, T.REAL: K.DOUBLE, T.TEXT: K.TEXT},
    **{T.CODE: K.TEXT, T.BOOLEAN: K.TRUTH, T.DATE: K.DATE, T.TIMESTAMP: K.TIMESTAMP},
}


def kind_of_column(column_type: ColumnType, is_single: bool) -> Kind:
    return K.ROUGH if is_single else _KINDS.get(column_type, K.OTHER)


def engine_of(dialect: str) -> str:
    return _SAME_ENGINE.get(dialect, dialect)


class Constant(NamedTuple):
    """An operand that must be written out, and match this pattern."""

    kind: Kind
    pattern: str


# What each name in a form stands for. Operands a and b must all be numbers, or all of one kind.
OPERANDS: dict[str, tuple[Kind, ...] | Constant] = {
    **dict.fromkeys("ab", (*NUMBERS, K.TEXT, K.TRUTH, K.DATE, K.NULL)),
    **dict.fromkeys("de", (K.DATE,)),
    **dict.fromkeys("ij", (K.WHOLE,)),
    **dict.fromkeys("kl", (K.WHOLE, K.EXACT)),
    **dict.fromkeys("pq", (K.TRUTH,)),
    **dict.fromkeys("ru", NUMBERS),
    **dict.fromkeys("st", (K.TEXT,)),
    **dict.fromkeys("xyz", (K.WHOLE, K.EXACT, K.DECIMAL, K.DOUBLE)),
    "c": (K.EXACT, K.DECIMAL),
    "f": (K.DOUBLE,),
    "m": (K.TIMESTAMP,),
    "v": (*NUMBERS, K.TEXT, K.TRUTH, K.DATE, K.TIMESTAMP, K.OTHER),
    "w": (K.DATE, K.TIMESTAMP),
    "num": Constant(K.DECIMAL, r".*"),
    "pos": Constant(K.WHOLE, r"[1-9]\d{0,8}"),
    "size": Constant(K.WHOLE, r"\d{1,9}"),
    "word": Constant(K.TEXT, r".*"),
    "pat": Constant(K.TEXT, r"[^\\]*"),
    "iso": Constant(K.TEXT, r"\d{4}-\d\d-\d\d"),
}


def _computed(kinds: Collection[Kind]) -> Kind:
    return K.ROUGH if max(kinds) is K.DECIMAL else max(kinds)


def _double(kinds: Collection[Kind]) -> Kind:
    return max(K.DOUBLE, *kinds)


@dataclass(frozen=True)
class Construct:
    form: str  # as users write it
    gives: Kind | Callable[[Collection[Kind]], Kind]
    # With {x:double}, an operand passes through that field of the Dialect, or through one of the
    # conversions in `sources/translation.py`. What stands in [] is written for each of a list.
    sql: str
    spelled: Mapping[str, str] = field(default_factory=dict)  # where `sql` would not do
    origins: Collection[str] = TESTED  # the dialects in which the form means this
    takes_lists: bool = False

    def comes_from(self, dialect: str) -> bool:
        """Where no engine is at hand to test, only what all the others agree on is trusted."""
        return dialect in self.origins if dialect in TESTED else self.origins == TESTED

    def sql_in(self, dialect: str) -> str | None:
        is_trusted = dialect in TESTED or not self.spelled
        return self.spelled.get(dialect, self.sql) if is_trusted else None


def _but(*dialects: str) -> frozenset[str]:
    return TESTED.difference(dialects)


_COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
_QUOTIENT = "({r:double} / NULLIF({u}, 0))"
_TRUNCATED = "({i} / NULLIF({j}, 0))"
_TRUNCATED_IN = {
    "duckdb": "({i} // NULLIF({j}, 0))",
    **dict.fromkeys(("mysql", "spark"), "({i} DIV NULLIF({j}, 0))"),
    "clickhouse": "intDivOrNull({i}, {j})",
    "bigquery": "DIV({i}, NULLIF({j}, 0))",
}
# Adding a whole half would round the double just below a half up.
_ROUNDED = "(SIGN({x}) * FLOOR(ABS({x}) + 4.9999999999999994e-1))"

_ARITHMETIC = [
    *(Construct(f"r {sign} u", _computed, f"({{r}} {sign} {{u}})") for sign in "+-*"),
    Construct("-r", max, "(-{r})"),
    Construct("abs(r)", max, "ABS({r})"),
    Construct("i / j", K.WHOLE, _TRUNCATED, _TRUNCATED_IN, {"postgres", "sqlite", "trino"}),
    Construct("i // j", K.WHOLE, _TRUNCATED, _TRUNCATED_IN, {"duckdb"}),
    Construct("r / f", _double, "({r} / NULLIF({f}, 0))"),
    Construct("f / r", _double, "({f} / NULLIF({r}, 0))"),
    Construct("r / u", _double, _QUOTIENT, origins={"duckdb", "sqlite"}),
    Construct(
        "i / j",
        K.DOUBLE,
        "({i:double} / NULLIF({j}, 0))",
        origins={"clickhouse", "spark", "bigquery"},
    ),
    Construct("k / l", K.DECIMAL, "({k:double} / NULLIF({l}, 0))", origins={"postgres"}),
    Construct("r / u", K.ROUGH, _QUOTIENT, origins={"postgres"}),
    Construct(
        "i % j",
        K.WHOLE,
        "MOD({i}, NULLIF({j}, 0))",
        {"sqlite": "({i} % NULLIF({j}, 0))", "clickhouse": "moduloOrNull({i}, {j})"},
    ),
    Construct("floor(f)", K.DOUBLE, "FLOOR({f})"),
    Construct("floor(c)", K.EXACT, "FLOOR({c})"),
    Construct("ceil(f)", K.DOUBLE, "CEIL({f})"),
    Construct("ceil(c)", K.EXACT, "CEIL({c})"),
    Construct(
        "round(f)",
        K.DOUBLE,
        _ROUNDED.format(x="{f}"),
        origins=_but("postgres", "mysql", "clickhouse"),
    ),
    Construct("round(c)", K.EXACT, _ROUNDED.format(x="{c:double}"), origins=_but("clickhouse")),
    Construct("sqrt(f)", K.DOUBLE, "CASE WHEN {f} >= 0 THEN SQRT({f}) END"),
    Construct("CAST(r AS DOUBLE)", _double, "{r:double}", origins=_but("clickhouse")),
    Construct("toFloat64(r)", _double, "{r:double}", origins={"clickhouse"}),
    Construct(
        "CAST(p AS INTEGER)",
        K.WHOLE,
        "CASE WHEN {p} THEN 1 WHEN NOT {p} THEN 0 END",
        origins=_but("clickhouse"),
    ),
    Construct("nullif(x, num)", max, "NULLIF({x}, {num})"),
    *(
        Construct(
            f"{name}(r, u)",
            max,
            f"CASE WHEN {{r}} {sign} {{u}} OR {{u}} IS NULL THEN {{r}} ELSE {{u}} END",
            origins={"duckdb", "postgres", "spark"},
        )
        for name, sign in (("greatest", ">"), ("least", "<"))
    ),
]

_LOGIC = [
    *(Construct(f"x {sign} y", K.TRUTH, f"({{x}} {sign} {{y}})") for sign in _COMPARISONS),
    Construct("x BETWEEN y AND z", K.TRUTH, "({x} BETWEEN {y} AND {z})"),
    Construct("x IN (num)", K.TRUTH, "({x} IN ({num}))", takes_lists=True),
    *(Construct(f"p {word} q", K.TRUTH, f"({{p}} {word} {{q}})") for word in ("AND", "OR", "=")),
    Construct("NOT p", K.TRUTH, "(NOT {p})"),
    Construct("v IS NULL", K.TRUTH, "({v} IS NULL)"),
    Construct("v IS NOT NULL", K.TRUTH, "({v} IS NOT NULL)"),
    Construct("coalesce(a, b)", max, "COALESCE({a}, {b})", takes_lists=True),
    Construct(
        "CASE WHEN p THEN a ELSE b END",
        max,
        "CASE [WHEN {p} THEN {a}] ELSE {b} END",
        takes_lists=True,
    ),
    Construct(
        "CASE x WHEN num THEN a ELSE b END",
        max,
        "CASE {x} [WHEN {num} THEN {a}] ELSE {b} END",
        takes_lists=True,
    ),
]

# MySQL compares by a collation, which by default ignores case and accents.
_BYTEWISE = _but("mysql")
_LIKE_IN = {
    "sqlite": "({s} GLOB {pat:glob})",
    "mysql": "(CONVERT({s} USING utf8mb4) COLLATE utf8mb4_bin LIKE {pat})",
}
_TEXT = [
    Construct("s = t", K.TRUTH, "({s:exact} = {t:exact})", origins=_BYTEWISE),
    Construct("s <> t", K.TRUTH, "({s:exact} <> {t:exact})", origins=_BYTEWISE),
    Construct("s IN (word)", K.TRUTH, "({s:exact} IN ({word}))", {}, _BYTEWISE, takes_lists=True),
    Construct(
        "CASE s WHEN word THEN a ELSE b END",
        max,
        "CASE {s:exact} [WHEN {word} THEN {a}] ELSE {b} END",
        origins=_BYTEWISE,
        takes_lists=True,
    ),
    Construct(
        "nullif(s, word)", K.TEXT, "CASE WHEN {s:exact} <> {word} THEN {s} END", origins=_BYTEWISE
    ),
    Construct("s LIKE pat", K.TRUTH, "({s:exact} LIKE {pat})", _LIKE_IN, _but("mysql", "sqlite")),
    Construct("s || t", K.TEXT, "({s} || {t})", {"mysql": "CONCAT({s}, {t})"}, _but("mysql")),
    Construct(
        "length(s)",
        K.WHOLE,
        "LENGTH({s})",
        {"mysql": "CHAR_LENGTH({s})", "clickhouse": "lengthUTF8({s})"},
        _but("mysql", "clickhouse"),
    ),
    Construct(
        "substr(s, pos)",
        K.TEXT,
        "SUBSTR({s}, {pos})",
        {"clickhouse": "substringUTF8({s}, {pos})"},
        _but("clickhouse"),
    ),
    Construct(
        "substr(s, pos, size)",
        K.TEXT,
        "SUBSTR({s}, {pos}, {size})",
        {"clickhouse": "substringUTF8({s}, {pos}, {size})"},
        _but("clickhouse"),
    ),
    Construct(
        "left(s, size)",
        K.TEXT,
        "SUBSTR({s}, 1, {size})",
        {"clickhouse": "substringUTF8({s}, 1, {size})"},
        _but("clickhouse", "sqlite", "trino"),
    ),
]


def _date_part(part: str, code: str, operand: str = "w") -> list[Construct]:
    form, sql = f"EXTRACT({part} FROM {operand})", f"EXTRACT({part} FROM {{{operand}}})"
    spelled = {
        "sqlite": f"CAST(strftime('{code}', {{{operand}}}) AS INTEGER)",
        "postgres": f"CAST({sql} AS INTEGER)",
    }
    return [
        Construct(
            f"{part}({operand})", K.WHOLE, sql, spelled, _but("sqlite", "postgres", "bigquery")
        ),
        Construct(form, K.WHOLE, sql, spelled, _but("sqlite", "postgres")),
        Construct(form, K.EXACT, sql, spelled, {"postgres"}),
    ]


_DAYS_BETWEEN = "(({d:days}) - ({e:days}))"
_DATES = [
    Construct("CAST(iso AS DATE)", K.DATE, "{iso:date}"),
    *(
        Construct(f"d {sign} e", K.TRUTH, f"(({{d:days}}) {sign} ({{e:days}}))")
        for sign in _COMPARISONS
    ),
    *(
        Construct(
            f"d {sign} iso",
            K.TRUTH,
            f"(({{d:days}}) {sign} {{iso:in_days}})",
            origins=_but("trino"),
        )
        for sign in _COMPARISONS
    ),
    *(
        Construct(
            f"m {sign} iso",
            K.TRUTH,
            f"(({{m:microseconds}}) {sign} {{iso:in_microseconds}})",
            origins=_but("sqlite", "trino"),
        )
        for sign in _COMPARISONS
    ),
    Construct("d - e", K.WHOLE, _DAYS_BETWEEN, origins={"duckdb", "postgres"}),
    Construct("date_diff('day', e, d)", K.WHOLE, _DAYS_BETWEEN, origins={"duckdb", "trino"}),
    *_date_part("YEAR", "%Y"),
    *_date_part("MONTH", "%m"),
    *_date_part("DAY", "%d"),
    *_date_part("HOUR", "%H", "m"),
]

# The first that fits counts.
CONSTRUCTS = [*_ARITHMETIC, *_LOGIC, *_TEXT, *_DATES]
