"""A copy of the source, as another engine would read, name and type it."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sqlimp.common.options import PathName
from sqlimp.common.schema import Column, ColumnType
from sqlimp.engines.duck import DUCKDB
from sqlimp.sources import paths
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, compose, join


def columns_in(columns: list[Column], dialect: Dialect) -> list[Column]:
    """Most loaders keep names as they are, and all choose types of their own."""

    def moved(column: Column) -> Column:
        folds = dialect.loaders_fold_names and re.fullmatch(r"[A-Za-z_]\w*", column.name, re.ASCII)
        column = replace(column, stored_as=dialect.fold(column.name) if folds else None)
        if column.type is ColumnType.TEXT:  # such as yes and no, which may have become booleans
            return replace(column, type=ColumnType.CODE)
        return replace(column, type_name="number") if column.type is ColumnType.REAL else column

    return [*map(moved, columns)]


def own_reader(source: PathName, files: list[Path], options: Sequence[Sql] = ()) -> Sql | None:
    """How plain DuckDB would read the same files."""
    name = os.path.expanduser(source)
    if not files or not all(map(Path.is_file, files)):
        return None
    if os.path.isdir(name):
        pattern = os.path.join(glob.escape(name), "**", f"*{files[0].suffix}")
    else:
        pattern = glob.escape(name) if os.path.exists(name) else name
    if not paths.is_parquet(files[0]):
        reader = "read_json" if re.search(r"(?i)\.(nd)?jsonl?\b", name) else "read_csv"
    elif sorted(map(Path, glob.glob(pattern, recursive=True))) == sorted(files):
        reader = "read_parquet"
    else:
        return None
    by_name = [Sql("union_by_name = true")] if files[1:] else []
    return compose(reader + "({x})", x=join([DUCKDB.literal(pattern), *by_name, *options]))


def table_name(source: PathName | None) -> str:
    stem = Path(source or "").name.partition(".")[0]
    return stem if re.fullmatch(r"[^\W\d]\w*", stem) else "my_table"
