"""The shared options, declared once for Python and the command line."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, SupportsIndex, TypedDict, TypeVar, get_args

from sqlimp.common.errors import SqlimpError, unknown

Names = str | Sequence[str] | None
PathName = str | os.PathLike[str]
Choice = TypeVar("Choice", bound=str)

COMMON_FORMATS = ("table", "json", "csv", "markdown", "html")


@dataclass(frozen=True)
class Flag:
    """How an option looks on the command line."""

    help: str
    metavar: str | None = None
    short: str | None = None
    default: object = None  # `...` where it is required


_Where = Annotated[str | None, Flag("Use only the rows that meet this SQL condition.", "SQL")]
_ShowSql = Annotated[bool, Flag("Print each statement to standard error as it runs.")]


class DatabaseOptions(TypedDict, total=False):
    table: Annotated[str | None, Flag("A database's table or view, such as shop.orders.", "NAME")]
    query: Annotated[str | None, Flag("A SELECT for the rows. A file's table is source.", "SQL")]
    init: Annotated[PathName | None, Flag("DuckDB statements to run first: ATTACH...", "FILE")]
    dialect: Annotated[str | None, None]  # of an open connection, so it has no flag


class JoinOptions(TypedDict, total=False):
    join: Annotated[Names, Flag("Add a related table's columns. Repeats.", '"TABLE ON KEY"')]
    as_of: Annotated[
        str | None, Flag("Count only related rows from before this time, or none.", "COLUMN")
    ]
    windows: Annotated[Names, Flag("Recent times to summarise too. Default: 30d,365d.", "TIMES")]


class RowOptions(JoinOptions, total=False):
    columns: Annotated[Names, Flag("Use only these columns. Commas and globs work.", "NAMES")]
    exclude: Annotated[Names, Flag("Leave these columns out.", "NAMES")]
    where: _Where
    weight: Annotated[str | None, Flag("A column of whole-number row counts.", "COLUMN")]
    sample_weight: Annotated[
        str | None, Flag("A column of survey or sample weights, on any scale.", "COLUMN")
    ]
    categorical: Annotated[Names, Flag("Treat these columns as categories.", "NAMES")]
    numeric: Annotated[Names, Flag("Treat these columns as numbers.", "NAMES")]
    special: Annotated[
        Names, Flag("Words or codes among numbers, each to get a bin of its own.", "[NAME=]VALUES")
    ]
    derive: Annotated[Names, Flag("Add a column from an expression. Repeats.", '"NAME = SQL"')]
    date_parts: Annotated[bool, Flag("Add the hour, weekday and month of each date or time.")]
    words: Annotated[Names, Flag("Add the words of this text that tell most. Repeats.", "COLUMN")]
    flat: Annotated[bool, Flag("Skip structs, lists and JSON, and add none of their fields.")]


class ScoringOptions(TypedDict, total=False):
    bins: Annotated[
        str | None,
        Flag("quantile:N or none; with a target also auto (default), mdl or best-split.", "METHOD"),
    ]
    missing: Annotated[
        str | None, Flag("Count missing as a value (default), or drop those rows.", "value|drop")
    ]


class EntityOptions(TypedDict, total=False):
    entity: Annotated[
        Names, Flag("What groups the rows, or none. Repeats. Default: it is found.", "COLUMN")
    ]


class GroupingOptions(EntityOptions, total=False):
    time: Annotated[
        str | None, Flag("What orders the rows in time, or none. Default: it is found.", "COLUMN")
    ]


class TextOptions(TypedDict, total=False):
    delimiter: Annotated[str | None, Flag("What parts the cells, such as ';' or tab.", "CHAR")]
    encoding: Annotated[str | None, Flag("Such as gbk, utf-16 or cp1252. Default: UTF-8.", "CODEC")]
    null: Annotated[Names, Flag("Text that means missing, in every column.", "TEXT")]
    no_header: Annotated[bool, Flag("The first row is data: names are column1, column2...")]
    skip_rows: Annotated[int | None, Flag("How many rows stand above the header.", "N")]
    header_rows: Annotated[int | None, Flag("How many rows the header takes. Default: 1.", "N")]
    skip_footer: Annotated[int | None, Flag("How many lines stand below the table.", "N")]
    quote: Annotated[str | None, Flag('What encloses a cell, or none. Default: ".', "CHAR")]
    escape: Annotated[str | None, Flag("What stands before a quote in a cell, such as \\.", "CHAR")]
    sheet: Annotated[str | int | None, Flag("A sheet, by name or from 1, or a JSON list.", "SHEET")]
    decimal: Annotated[str | None, Flag("The decimal mark, where 1,234 is ambiguous.", ".|,")]
    date_order: Annotated[str | None, Flag("Where 01/02/2024 is ambiguous.", "dmy|mdy")]
    last_year: Annotated[Names, Flag("The latest that a two-digit year can be.", "[NAME=]YEAR")]


class ResourceOptions(TypedDict, total=False):
    threads: Annotated[int | None, Flag("Threads for DuckDB. Default: all cores.", "N")]
    memory_limit: Annotated[
        str | None, Flag("Memory for DuckDB, such as 512MB. The rest goes to disk.", "SIZE")
    ]
    timeout: Annotated[float | None, Flag("Cancel the work after this long.", "SECONDS")]
    max_bytes: Annotated[
        str | int | None, Flag("Have the warehouse refuse a larger scan, such as 10GB.", "SIZE")
    ]


class OutputOptions(TypedDict, total=False):
    format: Annotated[
        str | None,
        Flag("One of {formats}. Default: by suffix, or table.", "FORMAT"),
    ]
    output: Annotated[PathName | None, Flag("Write the result to this file.", "FILE", "-o")]
    show_sql: _ShowSql


class SourceOptions(DatabaseOptions, TextOptions, ResourceOptions, total=False):
    """The options that open a source."""


class PredictOptions(SourceOptions, total=False):
    join: Annotated[
        Names, Flag("Where a related table of the model is today. Repeats.", '"TABLE AS NAME"')
    ]
    where: _Where
    output: Annotated[
        PathName | None, Flag("A .csv or .parquet file. Default: standard output.", "FILE", "-o")
    ]
    show_sql: _ShowSql


class PlainOptions(RowOptions, SourceOptions, OutputOptions, total=False):
    """For the analyses that choose their own bins."""


class Options(PlainOptions, ScoringOptions, total=False):
    """The options that every analysis takes."""


class RankingOptions(Options, GroupingOptions, total=False):
    """For the analyses that judge each column against chance."""


class SampledOptions(RankingOptions, total=False):
    """For those of them that can take a quick first look."""

    sample: Annotated[int | None, Flag("Use a repeatable sample of about so many rows.", "ROWS")]


class ModelOptions(PlainOptions, GroupingOptions, total=False):
    """For the analyses that make a model, or that search for segments."""


class BaselineOptions(RowOptions, SourceOptions, EntityOptions, total=False):
    output: Annotated[PathName | None, Flag("Where to store the baseline.", "FILE", "-o")]
    show_sql: _ShowSql


def check_options(options: Mapping[str, Any], declared: type) -> None:
    for name, value in options.items():
        if name not in declared.__annotations__:
            raise unknown("option", name, declared.__annotations__)
        takes_text = get_args(declared.__annotations__[name])[0] == str | None
        if name.endswith("weight"):  # a frame's column may have a number for its name
            if isinstance(value, Iterable) and not isinstance(value, str):
                raise SqlimpError(f"{name} takes a column's name. Add the weights as a column.")
        elif takes_text and not isinstance(value, str | None):
            raise SqlimpError(f"{name} takes a string, not a {type(value).__name__}.")


def as_list(names: object) -> list[str]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [] if names is None else [str(names)]
    return [*map(str, names)]


def from_environment(variable: str) -> str:
    """What `env:NAME` stands for."""
    if not (value := os.environ.get(variable, "").strip()):
        raise SqlimpError(f"The environment variable '{variable}' is not set.")
    return value


def one_of(what: str, value: object, choices: tuple[Choice, ...]) -> Choice:
    """The choice that `value` names, in any case."""
    for choice in choices:
        if choice == str(value).lower():
            return choice
    raise unknown(what, str(value), choices)


def whole_number(option: str, value: object, least: int) -> int:
    if not isinstance(value, SupportsIndex) or isinstance(value, bool) or int(value) < least:
        raise SqlimpError(f"{option} takes a whole number of {least} or more, not {value!r}.")
    return int(value)
