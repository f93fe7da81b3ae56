"""Which store --history means, and what a table is called in it."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from sqlimp.common.errors import SqlimpError, masked_name
from sqlimp.common.options import from_environment
from sqlimp.engines.postgres import Postgres
from sqlimp.engines.urls import Url
from sqlimp.quality.request import Request
from sqlimp.quality.stored.in_database import InPostgres, InSQLite
from sqlimp.quality.stored.in_s3 import InS3
from sqlimp.quality.stored.on_disk import OnDisk
from sqlimp.quality.stored.store import Store
from sqlimp.sources.descriptions import described, short_name
from sqlimp.sources.open_source import is_database


def open_store(location: str) -> Store:
    """It reads and writes nothing yet."""
    shown, place = str(described(location)), _looked_up(location)
    url = Url.parse(place)
    if url and url.scheme in Postgres.schemes + Postgres.unlisted_schemes:
        return InPostgres(shown, url)
    if url and url.scheme in ("s3", "s3a"):
        return InS3(shown, place)
    if parts := re.fullmatch(r"sqlite:///([^?:][^?]*)", place):
        return InSQLite(shown, parts[1])
    path = place.removeprefix("file://")
    # A mistyped URL must not become the name of a file, with its password in it.
    if re.match(r"[\w+]{2,}:/", path) or masked_name(path) != path:
        raise SqlimpError(
            "A history is kept in a file, a folder/, s3://BUCKET/PREFIX, sqlite:///FILE or"
            " postgresql://USER@HOST/NAME. Give one of these."
        )
    return OnDisk(shown, path)


def name_in(store: Store, request: Request, options: Mapping[str, Any]) -> str:
    """The table's name in the store, which must be the same every night."""
    if name := request.name or options.get("table"):
        return str(name)
    source = request.source
    is_file = isinstance(source, str | os.PathLike) and source != "-" and not options.get("query")
    name = short_name(source) if is_file and not is_database(source) else None
    if store.holds_many and (not name or re.search(r"\d\d", name)):  # which may be a date
        raise SqlimpError(
            f"'{store.shown}' keeps the histories of many tables. Say which this is, as in"
            " --name orders."
        )
    return name or "the table"


def require_own_histories(tables: Sequence[tuple[Request, Mapping[str, Any]]]) -> None:
    """Of the tables of one run, each with its options."""
    for setting in ("history", "history_from"):
        places = []
        for request, options in tables:
            with suppress(SqlimpError):  # which will stop only that table
                if location := getattr(request, setting):
                    store = open_store(location)
                    place = os.path.realpath(store.path) if store.path else _looked_up(location)
                    places.append((place, store.holds_many and name_in(store, request, options)))
        if len(set(places)) < len(places):
            raise SqlimpError(
                "Two tables have the same history. A file holds only one: give a folder/ or a"
                " database, and each table a name of its own."
            )


def _looked_up(location: str) -> str:
    if not location.startswith("env:"):
        return location
    return from_environment(location.removeprefix("env:"))
