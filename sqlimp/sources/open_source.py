"""Tells what kind of source was given, and hands it to the reader of that kind."""

import os
import re
import shutil
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from sqlimp.common import activity, files_read
from sqlimp.common.errors import SqlimpError
from sqlimp.common.file_guard import FileGuard
from sqlimp.common.options import from_environment
from sqlimp.common.settings import Settings
from sqlimp.engines.duck import DuckDB
from sqlimp.engines.registry import needs_engine, open_engine, without_file_scheme
from sqlimp.engines.supervision import Supervision
from sqlimp.engines.urls import Url
from sqlimp.sources import lakehouses, paths, stores
from sqlimp.sources.base import Needs, Source
from sqlimp.sources.frames import open_frame
from sqlimp.sources.parquet import open_parquet
from sqlimp.sources.table_patterns import TablePattern
from sqlimp.sql.sampling import IN_ORDER

_DISK = lakehouses.Place()
_FOR_EVERY_FILE = ("encoding", "null", "decimal", "date_order", "last_year")
_SUBQUERY = re.compile(r"(?i)\b(select|from|table|(un)?pivot\w*|summarize|describe|show)\b")


def open_source(
    source: object,
    settings: Settings,
    local: DuckDB,
    supervision: Supervision,
    cleanup: ExitStack,
    needs: Needs,
) -> Source:
    if settings.table and settings.query:
        raise SqlimpError("Give --table or --query, not both.")
    if source is None and not settings.init:
        raise SqlimpError("Name a SOURCE: a file, or a database with --table. See --help.")
    name = _name_of(source)
    if settings.init:
        files_read.add([Path(settings.init).expanduser()])
    # A set-up script may hold a store's credentials, which only DuckDB can use.
    if is_database(source) or (stores.is_stored(name) and settings.init):
        return _open_database(_origin(source, name), settings, local, supervision, cleanup)
    _refuse_database_options(name, settings)
    _set_up(local, settings)
    if name is None:
        found = _open_object(source, settings, local)
    else:
        found = _open_name(name, settings, local, needs)
    if settings.query:
        from sqlimp.sources.queries import queried, row_names  # sqlglot is slow to import

        return queried(found, settings.query, row_names(source))
    return found


def _set_up(local: DuckDB, settings: Settings) -> None:
    if settings.init or settings.query or _SUBQUERY.search(settings.where or ""):
        local.note_files()
    if settings.init:
        local.set_up(settings.init)


def is_database(source: object) -> bool:
    name = _name_of(source)
    return not stores.is_stored(name) and needs_engine(_origin(source, name))


def tables_matching(source: object, settings: Settings, pattern: TablePattern) -> list[str] | None:
    """Their names for `--table`. None where the engine gives a star a meaning of its own."""
    if not is_database(source):
        raise SqlimpError("--table is only for databases. Leave it out.")
    origin = _origin(source, _name_of(source))
    supervision = Supervision(lambda _statement: None, settings.timeout)
    with ExitStack() as cleanup:
        engine = open_engine(origin, settings, supervision, cleanup)
        return pattern.names_in(engine) if engine.listing else None


def _origin(source: object, name: str | None) -> object:
    return source if name is None else Url.parse(name) or Path(os.path.expanduser(name))


def _name_of(source: object) -> str | None:
    """With `env:NAME` looked up, and a file's URL as its path."""
    if not isinstance(source, str | os.PathLike):
        return None
    name = os.fspath(source)
    if name.startswith("env:"):
        variable = name.removeprefix("env:")
        name = from_environment(variable)
        if not (Url.parse(name) or os.path.exists(name)):  # unshown, since it may hold a password
            raise SqlimpError(f"'{variable}' holds no URL, such as postgresql://USER@HOST/NAME.")
    return without_file_scheme(name)


def _open_database(
    origin: object, settings: Settings, local: DuckDB, supervision: Supervision, cleanup: ExitStack
) -> Source:
    from sqlimp.sources.databases import rows_in  # sqlglot is slow to import

    _refuse_text_options(settings, in_database=True)
    files = [origin] if isinstance(origin, Path) else []
    files_read.add(files)
    found = rows_in(open_engine(origin, settings, supervision, cleanup), settings, supervision)
    if isinstance(origin, Url) and found.dialect.reads_files:
        stores.refuse_parts_in_duckdb(f"{origin.scheme}://{origin.rest}", found.engine)
    if files and found.engine.groups_slowly:
        found.engine.grouped_by = local
    return replace(found, files=files)


def _open_object(table: object, settings: Settings, local: DuckDB) -> Source:
    _refuse_text_options(settings)
    if lakehouses.is_table(table):
        return lakehouses.open_table(table, local)
    found = open_frame(table, local, settings.plain_categories, is_queried=bool(settings.query))
    return replace(found, sampling=IN_ORDER)


def _open_name(name: str, settings: Settings, local: DuckDB, needs: Needs) -> Source:
    """A path, a glob, a store's URL or standard input."""
    opened: Source | dict[str, Path] | None  # a table, or copies of a store's text files
    if stores.is_stored(name):
        opened = stores.open_stored(name, local)
    else:
        opened = lakehouses.open_path(os.path.realpath(os.path.expanduser(name)), _DISK, local)
    if isinstance(opened, Source):
        _refuse_text_options(settings)
        return opened
    files = [] if name == "-" or opened else paths.files_named(name)
    files_read.add(files)
    readable = {str(path): _seekable(path, local.scratch) for path in files}
    readable = readable or opened or {"standard input": _standard_input(local.scratch)}
    parquet = [*map(paths.is_parquet, readable.values())]
    if all(parquet):
        _refuse_text_options(settings)
        if not os.path.isfile(os.path.expanduser(name)):  # one file is meant as it is
            lakehouses.refuse_parts(name, (path.resolve().as_posix() for path in files), _DISK)
        filtered = bool(settings.where or settings.query)
        return open_parquet([*readable.values()], paths.root_of(name), local, filtered)
    if any(parquet):
        raise SqlimpError(f"'{name}' matches both Parquet and other files. Narrow the glob.")
    return replace(_load(readable, settings, local, needs), files=files, sampling=IN_ORDER)


def _load(files: dict[str, Path], settings: Settings, local: DuckDB, needs: Needs) -> Source:
    """Files that are read once, into DuckDB. They are given by their names in messages."""
    from sqlimp.sources.statistical import format_of, open_statistical
    from sqlimp.sources.text.open_text import open_text

    # A header and its rows are read apart, so a file must stay the same one until both are in.
    with FileGuard(files.values(), may_grow=True):
        if any(map(format_of, files.values())):
            _refuse_text_options(settings, but="encoding")
            return open_statistical(files, settings.text, local)
        return open_text(files, settings, local, needs)


def _refuse_database_options(name: str | None, settings: Settings) -> None:
    if settings.max_bytes is not None:
        raise SqlimpError("--max-bytes is only for warehouses. Leave it out.")
    if settings.table:
        if name not in (None, "-") and not stores.is_stored(name):
            paths.files_named(str(name))  # a misspelt path is the likelier fault
        raise SqlimpError("--table is only for databases. Leave it out.")


def _refuse_text_options(
    settings: Settings, but: str | None = None, in_database: bool = False
) -> None:
    # A related file may need those that say how cells are written.
    allowed = {but, *(_FOR_EVERY_FILE if settings.join and not in_database else ())}
    options = settings.text.as_options()
    if given := [name for name, value in options.items() if value and name not in allowed]:
        flag = given[0].replace("_", "-")
        raise SqlimpError(f"--{flag} is only for text files and workbooks. Leave it out.")


def _seekable(path: Path, scratch: Path) -> Path:
    """A pipe can be read only once, so its bytes are kept."""
    if path.is_file():
        return path
    copy = scratch / f"pipe-{os.urandom(6).hex()}"
    with path.open("rb") as pipe, copy.open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return copy


def _standard_input(scratch: Path) -> Path:
    if sys.stdin is None or sys.stdin.isatty():
        raise SqlimpError("Nothing is piped to standard input. Pipe a file in, or name one.")
    files_read.add([Path("/dev/stdin")])  # a shell may have opened it on a file
    with (scratch / "stdin").open("wb") as file:
        while chunk := sys.stdin.buffer.read(1 << 20):
            activity.report("Reading standard input")
            file.write(chunk)
    return scratch / "stdin"
