"""`--query` on files and frames."""

import os
from dataclasses import replace
from pathlib import Path

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import T
from sqlimp.sources.base import Source
from sqlimp.sources.databases import query_notes
from sqlimp.sql import user


def row_names(origin: object) -> list[str]:
    """What a query may call the rows: `source`, or the file's name without its suffixes."""
    path = os.fspath(origin) if isinstance(origin, str | os.PathLike) else ""
    stem = Path(path).name.partition(".")[0]
    is_name = stem[:1].isalnum() and "*" not in stem
    return ["source", stem] if is_name and stem != "source" else ["source"]


def queried(source: Source, query: str, names: list[str]) -> Source:
    relation = user.query_on(query, source.dialect, names, source.relation)
    used = user.columns_named(query, source.dialect)
    for name, doubt in source.doubts.items():
        if name.casefold() in used:
            raise SqlimpError(doubt)
    try:
        described = source.engine.describe(relation)
    except SqlimpError as error:
        raise SqlimpError(f"In --query: {error.reason or error}") from None
    # A text file's nested values are stored as text, which the engine cannot tell apart.
    nested = {c.stored_name: c for c in source.columns if c.type is T.UNSUPPORTED}
    columns = [nested.get(c.name, c) if c.type is T.TEXT else c for c in described]
    kept = {column.name for column in columns}
    return replace(
        source,
        relation=relation,
        columns=columns,
        notes=[*source.notes, *query_notes(query, source.dialect)],
        doubts={name: doubt for name, doubt in source.doubts.items() if name in kept},
    )
