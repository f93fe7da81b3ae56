"""Which files a path, glob or folder stands for."""

import glob
import os
from pathlib import Path, PurePath

from sqlimp.common.errors import SqlimpError, masked_name
from sqlimp.engines.duck import DUCKDB
from sqlimp.sql.text import Sql

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
PARQUET_START = b"PAR1\x15"  # the magic, then a Thrift header, unlike any text


def files_named(name: str) -> list[Path]:
    """Listed once, so that every statement of an analysis reads the same files."""
    name = os.path.expanduser(name)
    # A file may really be called `data [1].csv`, so the plain reading comes first.
    found = [name] if os.path.exists(name) else sorted(glob.glob(name, recursive=True))
    if not found:
        problem = "No file matches" if "*" in name else "No such file:"
        shown = masked_name(name)
        advice = "" if shown == name else ", or write a URL as SCHEME://USER@HOST/DATABASE"
        raise SqlimpError(f"{problem} '{shown}'. Check the path{advice}.")
    files = [
        file
        for path in map(Path, found)
        for file in (_parquet_under(path) if path.is_dir() else [path])
    ]
    if not files:
        raise SqlimpError(
            f"No Parquet files under '{name}'. For other files give a glob, such as"
            f" '{os.path.join(name, '*.csv')}'."
        )
    return list(dict.fromkeys(files))


def literal(path: Path) -> Sql:
    """The path as DuckDB must be given it, since its readers take every path for a glob."""
    return DUCKDB.literal(glob.escape(str(path.absolute())))


def is_parquet(path: Path) -> bool:
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return True
    with path.open("rb") as file:
        return file.read(len(PARQUET_START)) == PARQUET_START


def root_of(name: str) -> Path:
    """The part of a path or glob that names one place."""
    path = Path(name).expanduser()
    return next(each for each in (path, *path.parents) if each.exists())


def may_be_data(below: PurePath) -> bool:
    """Hive's data files may have no suffix; its bookkeeping starts with `_` or a dot."""
    return below.suffix.lower() in (*PARQUET_SUFFIXES, "") and not any(
        part.startswith(("_", ".")) and "=" not in part for part in below.parts
    )


def _parquet_under(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if may_be_data(path.relative_to(folder)) and path.is_file() and is_parquet(path)
    )
