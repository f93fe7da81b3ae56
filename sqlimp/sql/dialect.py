"""What can differ between SQL dialects, with the defaults that most of them share."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from sqlimp.common.schema import ColumnType, Value
from sqlimp.sql.insides import JsonSql, StructSql, WordSql
from sqlimp.sql.text import Sql, compose

# A larger exponent, as in the code 12e345, would make a cast fail.
NUMERAL = "'^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?0*(2[0-6]|1?[0-9])?[0-9])? *$'"


@dataclass(frozen=True)
class Dialect:
    name: str
    parses_like: str | None = None  # where sqlglot knows it by another name

    # Quotes are doubled unless these say otherwise. sqlglot 30.8 would leave some names unescaped.
    name_quote: str = '"'
    name_escapes: Mapping[str, str] = field(default_factory=dict, hash=False)
    string_escapes: Mapping[str, str] = field(default_factory=dict, hash=False)

    fold: Callable[[str], str] = str  # the name that is stored for one written without quotes
    loaders_fold_names: bool = False
    quotes_whole_paths: bool = False  # as in `project.dataset.table`
    table_alias: str = ""
    own_schema: str | None = None  # named where a later step of a statement would hide the table

    # Patterns for the type names that mean something else here, and the drivers' numbers for types.
    types: Mapping[str, ColumnType] = field(default_factory=dict, hash=False)
    type_codes: Mapping[int, str] = field(default_factory=dict, hash=False)

    double: str = "CAST({x} AS DOUBLE)"
    whole: str = "CAST({x} AS BIGINT)"
    huge: str = "CAST({x} AS DECIMAL(38, 0))"
    text: str = "CAST({x} AS VARCHAR)"
    parse_number: str = "TRY_CAST({x} AS DOUBLE)"
    not_nan: str = "CASE WHEN NOT isnan({x}) THEN {x} END"
    infinity: str | None = "CAST('Infinity' AS DOUBLE)"

    # Categories, as text that is equal only byte for byte.
    exact_text: str = "{x}"
    code: str = "CAST({x} AS VARCHAR)"
    boolean: str = "CASE WHEN {x} THEN 'true' WHEN NOT {x} THEN 'false' END"
    boolean_number: str = "CASE WHEN {x} THEN 1 WHEN NOT {x} THEN 0 END"
    category_text: str = "{x}"  # where the three above leave another type

    # Dates and times as whole numbers since 1970 or midnight, and durations as seconds.
    days: str = ""
    microseconds: str = ""
    instant_microseconds: str = ""
    time_microseconds: str = ""
    seconds: str = ""
    date_literal: str | None = "DATE {x}"
    timestamp_literal: str | None = "TIMESTAMP {x}"
    instant_literal: str | None = "TIMESTAMP {x}"

    # The parts of a date or time. Monday is 1, and an instant is first taken to UTC.
    hour: str = "EXTRACT(HOUR FROM {x})"
    weekday: str = "EXTRACT(ISODOW FROM {x})"
    month: str = "EXTRACT(MONTH FROM {x})"
    in_utc: str = "({x} AT TIME ZONE 'UTC')"

    # Nested values and words, where the engine can look inside them.
    structs: StructSql | None = None
    json: JsonSql | None = None
    words: WordSql | None = None
    each_once: str = ""  # in a SELECT, a row for each different text in the list {x}
    matches: str = ""  # whether a regular expression, {pattern}, is found in {x}

    # Joins each row to `feature`, from 0 to {last}.
    numbers: str = "CROSS JOIN ({union}) AS features"
    partition_real: str = "{x}"
    partition_text: str = "{x}"
    bucket: str = "CAST(CEIL({x}) AS INTEGER)"
    # A hash from 0 to below {limit}, of a list of {values} or of them all as one {text}.
    scatter: str = "ABS(MOD(HASH({values}), {limit}))"
    log2: str = "LOG2({x})"
    exact_sum: str = "SUM({x})"
    whole_sum: str = "SUM({huge})"  # of whole numbers {x}, which must not overflow or wrap round
    # The {x} of least {age}, and among those the greatest, where one aggregate can give it.
    latest: str = ""
    nullable: str = "{x}"  # a value that a LEFT JOIN must leave NULL where no row matches
    greatest: str = "GREATEST"
    least: str = "LEAST"
    # Counts the values of a whole number {x} from {low} to {high}, where that range is small.
    count_dense: str = "COUNT(DISTINCT {x})"
    has_bit_sets: bool = False  # for `count_dense`, which is then far quicker than a GROUP BY
    # A SELECT that is quicker than `count_dense`. It gives `n` for the `x` of the step `keyed`.
    count_dense_apart: str = ""
    count_values: str = "COUNT(DISTINCT {x})"  # among a few thousand rows
    bit_or: str = "({a} | {b})"
    count_if: str = "COUNT(*) FILTER (WHERE {x})"
    unestimated: str = "{x}"  # a SELECT whose values the planner must not expect to be many
    materialized: str = ""  # keeps the planner from merging a step into the next
    fence: str = "{x}"  # a SELECT whose values must not be copied into the expressions above it
    compiled_apart: str = "{x}"  # a piece of an expression that is too long to compile whole
    boolean_texts: tuple[str, str] = ("true", "false")  # what a cast to text makes of a boolean
    # The types that the driver would turn into Python's own, and so spell otherwise.
    fetched_as_text: frozenset[ColumnType] = frozenset()

    longest_statement: int | None = None  # in bytes, where the engine has a limit

    aliases_hide_columns: bool = False
    bucket_takes_nan: bool = False
    casts_booleans_to_text: bool = True
    dates_can_be_invalid: bool = False
    groups_text_slowly: bool = False  # so a count for each class beats grouping by the class
    has_plain_outputs: bool = False  # a result's names may have only letters, digits and _
    has_quick_lists: bool = False  # it unnests `[a, b]` faster than it chooses with a CASE
    has_steps_in_expressions: bool = False  # a subquery's WITH can read the outer row
    has_tuned_shape: bool = False  # it counts quickly with grouping sets and `count_if`
    joins_by_index: bool = False  # it compares every pair of rows, unless one side is set apart
    reads_files: bool = False  # it runs in this process, and reads and writes the user's files

    @property
    def grammar(self) -> str:
        """The name to give sqlglot."""
        return self.parses_like or self.name

    def identifier(self, name: str) -> Sql:
        return _quoted(name, self.name_quote, self.name_escapes)

    def literal(self, value: Value) -> Sql:
        if isinstance(value, str):
            return _quoted(value, "'", self.string_escapes)
        if isinstance(value, int):
            return Sql(value)
        if math.isinf(value):
            infinity = self.infinity or "NULL"
            return Sql(infinity if value > 0 else f"-{infinity}")
        digits = repr(float(value))
        # Engines read a long plain numeral as a decimal, which may round to another double.
        return Sql(digits if "e" in digits or len(digits) <= 15 else digits + "e0")

    def as_double(self, x: Sql) -> Sql:
        return compose(self.double, x=x)

    def as_text(self, x: Sql) -> Sql:
        return compose(self.text, x=x)


def _quoted(text: str, quote: str, escapes: Mapping[str, str]) -> Sql:
    # Backslashes come first, since the other escapes add more of them.
    for special, escaped in {"\\": "\\", quote: quote * 2, **escapes}.items():
        text = text.replace(special, escaped)
    return Sql(quote + text + quote)


def backslashed(quotes: str = "", numbered: str = "{:c}") -> dict[str, str]:
    """Escapes as in C, for these quotes too. Other control characters take the form `numbered`."""
    named = zip("\\\b\t\n\r" + quotes, "\\btnr" + quotes, strict=True)
    controls = {chr(code): numbered.format(code) for code in (*range(32), 127)}
    return controls | {special: "\\" + letter for special, letter in named}


def is_writable(value: object) -> bool:
    """Whether a literal can hold it."""
    return "\0" not in str(value)


def or_infinite(finite: str, limit: int) -> str:
    """An infinite date or time lies past every finite one."""
    return (
        f"CASE WHEN isfinite({{x}}) THEN {finite} WHEN {{x}} > '1970-01-01' THEN {limit}"
        f" WHEN {{x}} IS NOT NULL THEN -{limit} END"
    )


DAYS = or_infinite("{x} - DATE '1970-01-01'", 2**31 - 1)
