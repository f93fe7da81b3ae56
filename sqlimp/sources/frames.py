"""Tables that are already in Python: pandas, Polars, Arrow and DuckDB relations."""

import glob
import math
import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from sqlimp.common import files_read
from sqlimp.common.decimals import decimal_type, digits_of
from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import T
from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.sources.arrays import Kind, as_frame, kinds_of, names_of, package_of
from sqlimp.sources.base import Source, with_own_names
from sqlimp.sources.nested.objects import json_copies
from sqlimp.sql.text import Sql


class _Stream:
    """Hides all but the Arrow stream, since a relation cannot be lent to another connection."""

    def __init__(self, table: Any) -> None:
        self.__arrow_c_stream__ = table.__arrow_c_stream__


class _Plain(NamedTuple):
    """A table without the types that DuckDB refuses."""

    table: Any
    casts: dict[int, str]  # the SQL types of the columns that pass as text, by position


class _Values(NamedTuple):
    """A pandas column's values, all of one type."""

    values: Any
    cast: str | None = None  # their SQL type, where they pass as text


def open_frame(frame: Any, local: DuckDB, plain_categories: bool, is_queried: bool) -> Source:
    """A query sees only the frame's own columns."""
    files_read.add(map(Path, _files_behind(frame)))
    frame, casts = _plain(as_frame(frame), plain_categories)
    names = [*map(str, names_of(frame))] if package_of(frame) else []
    copies = json_copies(frame) if package_of(frame) == "pandas" else {}
    if copies:  # from a sample, DuckDB would round a late fraction and stop at a late key
        local.answer(f"SET GLOBAL pandas_analyze_sample = {len(frame)}", "Opening")
    copy_names = {} if is_queried else {k: f"sqlimp_json_{k}" for k in copies}
    if copy_names:
        frame = frame.assign(**{name: copies[k] for k, name in copy_names.items()})
    _share_as_source(frame, local)
    relation, columns = Sql("source"), local.describe("source")
    if casts:
        quoted = ((DUCKDB.identifier(columns[k].name), to) for k, to in casts.items())
        typed = ", ".join(f"CAST({x} AS {to}) AS {x}" for x, to in quoted)
        relation = Sql(f"(SELECT * REPLACE ({typed}) FROM source) AS source")
        columns = local.describe(relation)
    columns = columns[: len(columns) - len(copy_names)]
    for position, name in copy_names.items():
        columns[position] = replace(columns[position], type=T.UNSUPPORTED, json_copy=name)
    if len(set(names)) == len(columns):
        columns = with_own_names(columns, names)
    return Source(local, relation, columns)


def _files_behind(frame: Any) -> list[str]:
    """Of a table that is yet to be read, as far as its plan names them."""
    kinds = kinds_of(frame)
    if Kind("pyarrow", "FileSystemDataset") in kinds:
        return [*frame.files]
    if Kind("polars", "LazyFrame") in kinds:
        return re.findall(r"SCAN \[(.*?)(?:, \.\.\. |\]$)", frame.explain(), re.MULTILINE)
    if any(kind.name == "DuckDBPyRelation" for kind in kinds):
        patterns = re.findall(r"'([^']*\.\w+)'", frame.sql_query())
        return [path for each in patterns for path in glob.glob(each, recursive=True)]
    return []


def _plain(frame: Any, plain_categories: bool) -> _Plain:
    match package_of(frame):
        case "pandas":
            return _plain_pandas(frame, _category_name if plain_categories else str)
        case "polars":
            return _Plain(_plain_polars(frame), {})
        case "pyarrow":
            return _Plain(_plain_arrow(frame), {})
    return _Plain(frame, {})


def _share_as_source(frame: Any, local: DuckDB) -> None:
    """Let statements read it as `source`, in place where that is safe and quick."""
    kinds, package = kinds_of(frame), package_of(frame)
    if package == "pandas" and _is_short_and_wide(*frame.shape):
        local.share("wide", frame)
        local.answer("CREATE TABLE source AS FROM wide", "Reading")
    elif package or Kind("pyarrow", "Dataset") in kinds:
        local.share("source", frame)
    elif hasattr(frame, "__arrow_c_stream__") or Kind("polars", "LazyFrame") in kinds:
        # These can be read only once, or may change between readings.
        local.share("stream", _Stream(frame) if hasattr(frame, "__arrow_c_stream__") else frame)
        local.answer("CREATE TABLE source AS FROM stream", "Reading")
    else:
        raise SqlimpError(
            f"Cannot read a {type(frame).__name__}. Give a path, an array,"
            " or a pandas, Polars or Arrow table."
        )


def _is_short_and_wide(rows: int, columns: int) -> bool:
    """Every statement binds all of a pandas frame's columns, which then costs more than a copy."""
    return columns > 200 and rows < 50 * columns


def _category_name(value: object) -> str:
    """One gap makes pandas hold 1 as 1.0, which is still the same category."""
    return str(value).removesuffix(".0") if isinstance(value, Real) else str(value)


def _plain_pandas(frame: Any, category_name: Callable[[object], str]) -> _Plain:
    frame, casts = frame.copy(deep=False), dict[int, str]()
    for position, dtype in enumerate(frame.dtypes):
        name = str(dtype).partition("[")[0]
        column = frame.iloc[:, position]
        if name in ("category", "interval") or dtype.kind == "c":
            plain = column.astype("category").cat.rename_categories(category_name)
        elif name == "period":
            plain = column.dt.to_timestamp()
        elif name in ("Sparse", "float16"):
            plain = column.sparse.to_dense() if name == "Sparse" else column.astype("float32")
        elif name == "object":
            plain, to = _of_one_type(column)
            casts |= {position: to} if to else {}
        elif min(getattr(column.values, "strides", [0])) < 0:
            plain = column.copy()  # DuckDB 1 cannot read a reversed view
        else:
            continue
        frame.isetitem(position, plain)
    return _Plain(frame, casts)


def _of_one_type(column: Any) -> _Values:
    """DuckDB types Python objects from a sample, and would round a fraction that it missed."""
    from pandas.api.types import infer_dtype, is_scalar

    held = infer_dtype(column)
    if held in ("integer", "mixed-integer-float", "decimal", "mixed", "mixed-integer"):
        known = column.dropna()
        kinds = set(map(type, known))
        if kinds and bool not in kinds and all(issubclass(k, Real | Decimal) for k in kinds):
            return _as_numbers(column, [*known], kinds)
        if any(map(is_scalar, known)):
            return _Values(column.map(str, na_action="ignore"))
    return _Values(column)


def _as_numbers(column: Any, known: list[Any], kinds: set[type]) -> _Values:
    """Doubles would merge long numbers, so those pass as digits."""
    import pandas

    def filled(values: list[Any], dtype: str) -> Any:
        result = pandas.Series(index=range(len(column)), dtype=dtype).array
        result[column.notna().to_numpy()] = pandas.array(values, dtype)
        return result

    if all(abs(each) != math.inf and each == int(each) for each in known):
        known = [*map(int, known)]
        if max(map(abs, known)) < 2**63:
            return _Values(filled(known, "Int64"))
    elif not all(issubclass(kind, Decimal | int) for kind in kinds):
        return _Values(filled([*map(float, known)], "float64"))
    to = decimal_type(*digits_of(known))
    if not to:
        doubles = [float(Decimal(each)) for each in known]
        if not isinstance(known[0], int) or len({*doubles}) == len({*known}):
            return _Values(filled(doubles, "float64"))
    return _Values(filled([f"{Decimal(each):f}" for each in known], "string"), to)


def _plain_polars(frame: Any) -> Any:
    import polars

    wider: dict[str, Any] = {"Float16": polars.Float32, "Object": polars.Binary}
    wider |= dict.fromkeys(("Int128", "UInt128"), polars.Decimal(38, 0))
    for position, column in enumerate(frame):
        if dtype := wider.get(str(column.dtype)):
            # Python objects cannot be counted, so they are skipped like blobs.
            empty = polars.Series(column.name, [None] * len(column), dtype)
            plain = empty if dtype is polars.Binary else column.cast(dtype)
            frame = frame.clone().replace_column(position, plain)
    return frame


def _plain_arrow(table: Any) -> Any:
    for position, field in enumerate(table.schema):
        if str(field.type).startswith(("halffloat", "decimal256")):
            table = table.set_column(position, field.name, table.column(position).cast("float64"))
    return table
