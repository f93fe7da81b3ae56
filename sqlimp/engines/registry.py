"""The engines, and which one a URL, file or connection needs. Each is imported on first use."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple, cast

from sqlimp.common.errors import SqlimpError, unknown
from sqlimp.common.settings import Settings
from sqlimp.engines.base import Engine, comes_from
from sqlimp.engines.dbapi import DbApi
from sqlimp.engines.supervision import Supervision
from sqlimp.engines.urls import Url
from sqlimp.sql.dialect import Dialect


class Listing(NamedTuple):
    location: str  # of the engine's class
    # A pattern for the first 16 bytes of its files. It is here, so that telling a CSV file from a
    # database imports no engine.
    signature: bytes | None = None


ENGINES = {
    "duckdb": Listing("sqlimp.engines.duck:DuckDBConnection", rb"(?s)(?=.*\0).{8}DUCK"),
    "postgres": Listing("sqlimp.engines.postgres:Postgres"),
    "mysql": Listing("sqlimp.engines.mysql:MySQL"),
    "sqlite": Listing("sqlimp.engines.sqlite:SQLite", rb"SQLite format 3\0"),
    "clickhouse": Listing("sqlimp.engines.clickhouse:ClickHouse"),
    "spark": Listing("sqlimp.engines.spark:Spark"),
    "databricks": Listing("sqlimp.engines.databricks:Databricks"),
    "trino": Listing("sqlimp.engines.trino:Trino"),
    "bigquery": Listing("sqlimp.engines.bigquery:BigQuery"),
    "snowflake": Listing("sqlimp.engines.snowflake:Snowflake"),
    "redshift": Listing("sqlimp.engines.redshift:Redshift"),
}


class _Dialects(Mapping[str, Dialect]):
    def __getitem__(self, name: str) -> Dialect:
        return _load(name).dialect

    def __iter__(self) -> Iterator[str]:
        return iter(ENGINES)

    def __len__(self) -> int:
        return len(ENGINES)


DIALECTS = _Dialects()


def dialect_named(name: str) -> Dialect:
    return _named(name).dialect


def without_file_scheme(name: str) -> str:
    """A file's URL, such as sqlite:///shop.db, as its path."""
    schemes = "|".join(scheme for scheme, each in ENGINES.items() if each.signature)
    return re.sub(rf"^(({schemes}):///|file://)", "", name)


def needs_engine(origin: object) -> bool:
    """False for the files and frames that sqlimp's own DuckDB reads."""
    if isinstance(origin, Path):
        return _for_file(origin) is not None
    if isinstance(origin, Url | None) or hasattr(type(origin), "cursor"):
        return True
    clients = (name for kind in map(_load, ENGINES) if kind.cursorless for name in kind.packages)
    return comes_from(origin, "sqlalchemy", *clients)


def open_engine(
    origin: object, settings: Settings, supervision: Supervision, cleanup: ExitStack
) -> Engine:
    """On a URL, a file or a connection. With none, on an empty DuckDB for `--init` to fill."""
    if isinstance(origin, Url):
        supervision.secrets.update(origin.secrets)
        engine = _for_scheme(origin.scheme)(supervision, origin)
    elif isinstance(origin, Path | None):
        engine = ((origin and _for_file(origin)) or _load("duckdb"))(supervision, origin)
    else:
        engine = _borrowing(origin, settings.dialect, supervision)
    cleanup.callback(engine.close)
    if settings.max_bytes and not engine.takes_max_bytes:
        capped = (name for name in ENGINES if _load(name).takes_max_bytes)
        raise SqlimpError(
            f"--max-bytes is for {' and '.join(capped)}, not {engine.dialect.name}."
            " Limit the work with --timeout, --where or --columns."
        )
    engine.open(settings)
    return engine


def _load(name: str) -> type[Engine]:
    return cast(type[Engine], resolve_name(ENGINES[name].location))


def _named(name: str) -> type[Engine]:
    plain = str(name).lower()
    for kind in map(_load, [plain] if plain in ENGINES else ENGINES):
        if plain in (kind.dialect.name, *kind.aliases):
            return kind
    raise unknown("dialect", str(name), ENGINES)


def _for_scheme(scheme: str) -> type[Engine]:
    for kind in map(_load, ENGINES):
        if scheme in kind.schemes + kind.unlisted_schemes:
            return kind
    *others, last = (each for kind in map(_load, ENGINES) for each in kind.schemes)
    raise SqlimpError(
        f"Cannot open {scheme}:// URLs. Use {', '.join(others)} or {last};"
        " give Python an open connection; or paste the output of sqlimp sql."
    )


def _for_file(path: Path) -> type[Engine] | None:
    if not os.path.isfile(path):
        return None
    with path.open("rb") as file:
        head = file.read(16)
    fitting = (name for name, (_, start) in ENGINES.items() if start and re.match(start, head))
    return next(map(_load, fitting), None)


def _borrowing(lent: object, dialect: str | None, supervision: Supervision) -> Engine:
    """The driver decides. `dialect` counts where it is unknown, or serves several engines."""
    asked = _named(dialect) if dialect else None
    kinds = filter(None, (asked, *map(_load, ENGINES)))
    kind = next((each for each in kinds if comes_from(lent, *each.packages)), asked)
    if kind and kind.runs_on(lent):
        return kind(supervision, lent)
    if not hasattr(lent, "cursor"):
        raise SqlimpError(f"A {type(lent).__name__} has no cursor(). Give a DB-API connection.")
    if kind is None:
        raise SqlimpError(f"Name this connection's dialect=: {', '.join(ENGINES)}.")
    engine = DbApi(supervision, lent)
    engine.dialect = kind.dialect
    return engine
