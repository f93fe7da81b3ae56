"""JSON Lines, or one JSON array, of objects. The array may stand inside a wrapper."""

import json
import os
import re
from collections.abc import Iterator
from itertools import compress

from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import require_few_enough
from sqlimp.common.notes import Note
from sqlimp.common.settings import TextSettings
from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.sources import paths
from sqlimp.sources.text.files import LONGEST_LINE, TextFile
from sqlimp.sources.text.json_wrappers import unwrapped
from sqlimp.sources.text.layout import HEAD_ROWS, RawTable, distinct_names
from sqlimp.sql.insides import json_pointer
from sqlimp.sql.text import Sql, compose, join

_START = re.compile(r'\s*(\[\s*)?\{\s*("(\\.|[^"\\])*"\s*:|\})|\s*\[\s*\]\s*$')
_ADVICE = "Give JSON Lines, or one array of objects."
_KEYS = """SELECT key, bool_or(type IN ('OBJECT', 'ARRAY')) AS nested,
  bool_or(type = 'DOUBLE') AS fractional, bool_and(type IN ('VARCHAR', 'NULL')) AS strings
FROM (
  SELECT rowid AS row, unnest(json_keys(json)) AS key, unnest(json_type(json, '$.*')) AS type,
    generate_subscripts(json_keys(json), 1) AS place
  FROM {objects}
)
GROUP BY key
ORDER BY min((row, place))"""


def is_json(file: TextFile, start: str) -> bool:
    return bool(_START.match(start) or re.search(r"(?i)\.(nd)?jsonl?(\.gz|\.zst)?$", file.name))


def read_json(file: TextFile, start: str, settings: TextSettings, local: DuckDB) -> RawTable:
    is_array = start.lstrip().startswith("[")
    if is_array or not (inside := unwrapped(file, settings.sheet)):
        return _records(file, file.chunks() if is_array else file.lines(), is_array, local)
    table = _records(file, inside.lines(), False, local)
    text = f"Read the records in '{inside.key}' of '{file.name}'. --sheet chooses another list."
    table.notes.append(Note(text, quotes=[inside.key]))
    table.settled["sheet"] = inside.key
    return table


def _records(file: TextFile, pieces: Iterator[str], is_array: bool, local: DuckDB) -> RawTable:
    objects = Sql(f"objects_{os.urandom(6).hex()}")
    _load(file, pieces, objects, is_array, local)
    odd = "SELECT min(rowid) + 1 AS odd FROM {objects} WHERE NOT starts_with(json, '{{')"
    if record := local.row(compose(odd, objects=objects), "Reading")["odd"]:
        raise SqlimpError(f"Record {record} of '{file.name}' is not a JSON object. {_ADVICE}")
    found = local.answer(compose(_KEYS, objects=objects), "Reading")
    records = local.row(compose("SELECT count(*) AS n FROM {all}", all=objects), "Reading")["n"]
    # One object of objects is a table on its side, as pandas writes by default.
    if found["nested"].all() and (records == 1 or not len(found["key"])):
        raise SqlimpError(f"'{file.name}' holds no flat records. {_ADVICE}")
    keys = found["key"].tolist()
    require_few_enough(len(keys))
    pointers = (DUCKDB.literal(json_pointer([key])) for key in keys)
    relation = compose(
        "(SELECT {cells} FROM (SELECT json_extract_string(json, [{at}]) AS v FROM {objects}))",
        cells=join(Sql(f"nullif(v[{index + 1}], '') AS c{index}") for index in range(len(keys))),
        at=join(pointers),
        objects=objects,
    )
    first = local.answer(compose("FROM {cells} LIMIT {n}", cells=relation, n=HEAD_ROWS), "Reading")
    head = zip(*([cell or "" for cell in cells.tolist()] for cells in first.values()), strict=True)
    names = distinct_names([key.strip() for key in keys])
    return RawTable(
        file.name,
        names,
        [*head],
        relation,
        nested=frozenset(compress(names, found["nested"])),
        fractional=frozenset(compress(names, found["fractional"])),
        strings=frozenset(compress(names, found["strings"])),
    )


def _load(
    file: TextFile, pieces: Iterator[str], objects: Sql, is_array: bool, local: DuckDB
) -> None:
    """DuckDB gets plain UTF-8, whatever the file's encoding and compression."""
    copy = local.scratch / f"{objects}.json"
    last = ""
    with copy.open("w", encoding="utf-8") as plain:
        for piece in pieces:
            plain.write(piece)
            last = piece.rstrip() or last
    # DuckDB takes an array that stops between two records for a whole one.
    if is_array and not last.endswith("]") and (fault := _located(file, is_array)):
        raise fault
    statement = compose(
        "CREATE TABLE {objects} AS SELECT json FROM read_json_objects({path}, format = {format},"
        " maximum_object_size = {longest})",
        objects=objects,
        path=paths.literal(copy),
        format=DUCKDB.literal("array" if is_array else "unstructured"),
        longest=4 * LONGEST_LINE,
    )
    try:
        local.answer(statement, "Reading")
    except SqlimpError as error:
        raise _located(file, is_array) or error from None
    copy.unlink()


def _located(file: TextFile, is_array: bool) -> SqlimpError | None:
    """DuckDB says in which byte of a record the fault is; users need the line."""
    texts = ["".join(file.chunks())] if is_array else file.lines()
    for first_line, text in enumerate(texts, 1):
        try:
            json.loads(text.rstrip() or "{}")
        except json.JSONDecodeError as error:
            return file.broken(first_line + error.lineno - 1, f"is not valid JSON: {error.msg}")
    return None
