"""A source, and the part of it that was used, in words and with no password."""

import os
import re

from sqlimp.common.errors import masked_name, some, without_passwords
from sqlimp.common.join_options import NONE
from sqlimp.common.personal import masked
from sqlimp.common.settings import Settings
from sqlimp.engines.registry import needs_engine, without_file_scheme
from sqlimp.engines.urls import Url
from sqlimp.sources import stores
from sqlimp.sources.arrays import kinds_of

_TABLES = {
    "pandas": "a pandas table",
    "polars": "a Polars table",
    "pyarrow": "an Arrow table",
    "numpy": "a NumPy array",
    "pyspark": "Spark",
}


def described(source: object) -> str | None:
    """A URL loses its user, password and parameters."""
    if not isinstance(source, str | os.PathLike):
        return None if source is None else f"a {type(source).__name__} in memory"
    name = os.fspath(source)
    if url := Url.parse(name):
        name = f"{url.scheme}://{url.rest.partition('?')[0].partition(';')[0]}"
    return "standard input" if name == "-" else masked_name(name)


def short_name(source: object) -> str | None:
    """For a page, whose readers have no use for the folders of the machine that made it."""
    if source is None:
        return None
    if not isinstance(source, str | os.PathLike):
        known = (_TABLES[package] for package, _ in kinds_of(source) if package in _TABLES)
        return next(known, "a database connection" if needs_engine(source) else described(source))
    name = without_file_scheme(os.fspath(source))
    if Url.parse(name) and not stores.is_stored(name):
        return described(name)
    parts = re.split(r"[/\\]", str(described(name)).rstrip("/\\"))
    # A pattern such as `*.csv` says nothing without its folder.
    first_pattern = next((k for k, part in enumerate(parts) if "*" in part), len(parts))
    return "/".join(parts[max(first_pattern - 1, 0) :])


def table_name(source: object, settings: Settings) -> str:
    """For a page's title."""
    return settings.table or short_name(settings.init if source is None else source) or "a query"


def statement_of(source: object, settings: Settings, hide_values: bool) -> str:
    """A query is not quoted, since it may be long and may hold paths or keys."""
    name = short_name(settings.init if source is None else source) or "none"
    within = {"table": settings.table, "sheet": settings.text.sheet}
    parts = [f", {key} {part}" for key, part in within.items() if part]
    said = [f"Source: {name}{''.join(parts)}."]
    if settings.query:
        said.append("Only what a query chose from it is counted.")
    if joins := [short_name(each.alias or each.table) or "" for each in settings.join]:
        said.append(f"Joined with {some(joins)}.")
    if settings.as_of not in (None, NONE):
        said.append(f"Only related rows from before {settings.as_of} are counted.")
    if where := settings.where:
        condition = "a condition holds" if hide_values else " ".join(where.split())
        said.append(f"Only the rows where {masked(without_passwords(condition))} are counted.")
    if columns := settings.columns:
        said.append(f"Only these columns are used: {some(columns)}.")
    if excluded := settings.exclude:
        said.append(f"These columns are left out: {some(excluded)}.")
    return " ".join(said)
