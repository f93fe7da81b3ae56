"""What `--join` and `--windows` say."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError, masked_name
from sqlimp.common.names import QUOTED_NAME, unquoted_name
from sqlimp.common.options import as_list

NONE = "none"
SECONDS_IN = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_MOST_WINDOWS = 6
# DuckDB takes such a name for a file's, even inside a database.
_FILE_ENDING = re.compile(r"(?i)\.(parquet|csv|tsv|json|jsonl|ndjson)(\.(gz|zst))?$")
_CLAUSES = ("AS", "ON", "AT")


class KeyNames(NamedTuple):
    own: str
    theirs: str


@dataclass(frozen=True)
class JoinRequest:
    """One `--join`: TABLE [AS NAME] [ON KEYS] [AT COLUMN]."""

    table: str
    alias: str | None = None
    keys: tuple[KeyNames, ...] = ()
    time: str | None = None  # `NONE` where no date counts
    rows: object = field(default=None, compare=False, repr=False)  # a frame or a path, in Python

    def name(self, is_file: bool) -> str:
        """A file is named by its stem, and a database's table without its schema."""
        if self.alias or self.rows is not None:
            return self.alias or self.table
        if not (is_file or _FILE_ENDING.search(self.table)):
            return unquoted_name(_parts(self.table, r"\.")[-1]).rpartition(".")[2]
        parts = PurePosixPath(self.table.partition("?")[0].replace(os.sep, "/")).parts
        stems = (re.split(r"[.*\[]", part)[0].strip("-_ ") for part in reversed(parts))
        return next(filter(None, stems), "joined")


def parse_joins(given: object) -> tuple[JoinRequest, ...]:
    """From text, a mapping of such text to frames, or a list of either."""
    if isinstance(given, str | os.PathLike):
        return (_request(os.fspath(given)),)
    if isinstance(given, Mapping):
        return tuple(_request(str(text), rows) for text, rows in given.items())
    if isinstance(given, list | tuple):
        return tuple(request for each in given for request in parse_joins(each))
    raise SqlimpError('Give a frame a name and a key, as in join={"visits ON customer": frame}.')


def _request(text: str, rows: object = None) -> JoinRequest:
    table, *rest = _at_keywords(text)
    clauses = {word.upper(): said for word, said in zip(rest[::2], rest[1::2], strict=True)}
    pairs = _parts(clauses.get("ON", "").strip("()"), r"(?i),|\sAND\s") if "ON" in clauses else []
    keys = [[*map(unquoted_name, _parts(pair, "="))] for pair in pairs]
    is_whole = table and all(clauses.values()) and 2 * len(clauses) == len(rest)
    if not is_whole or any(len(key) > 2 or not all(key) for key in keys):
        raise SqlimpError(
            '--join takes "TABLE ON KEY", such as "visits.csv ON id = customer", not'
            f" '{masked_name(text)}'."
        )
    time = clauses.get("AT")
    return JoinRequest(
        table=table,
        alias=unquoted_name(clauses["AS"]) if "AS" in clauses else None,
        keys=tuple(KeyNames(key[0], key[-1]) for key in keys),
        time=time and (NONE if time.lower() == NONE else unquoted_name(time)),
        rows=rows,
    )


def _at_keywords(text: str) -> list[str]:
    """The table, and then each keyword with what follows it."""
    # In "sold on credit.csv ON id", only the capitals are a keyword.
    keywords = rf"\s({'|'.join(_CLAUSES)})\s"
    has_capitals = re.search(keywords, text)
    table, *rest = _parts(f"{text} ", keywords if has_capitals else f"(?i){keywords}")
    if rest[-2:-1] == ["ON"] and "AT" not in rest:  # after the keys, "at" is in no file's name
        rest[-1:] = _parts(rest[-1], r"(?i)\s(AT)\s")
    return [table, *rest]


def _parts(text: str, separator: str) -> list[str]:
    """As `re.split`, but never inside quotes."""
    hidden = re.sub(QUOTED_NAME, lambda quoted: "_" * len(quoted[0]), text)
    parts, start = [], 0
    for found in re.finditer(separator, hidden):
        parts += [text[start : found.start()], *found.groups()]
        start = found.end()
    return [part.strip() for part in (*parts, text[start:])]


def parse_as_of(given: str) -> str:
    return NONE if given.lower() == NONE else given


def parse_windows(given: object) -> tuple[str, ...]:
    items: Iterable[str] = (part for item in as_list(given) for part in item.split(","))
    windows = [*dict.fromkeys(each.replace(" ", "").lower() for each in items)]
    if windows == [NONE]:
        return ()
    for window in windows:
        if not re.fullmatch(rf"[1-9][0-9]{{0,17}}[{''.join(SECONDS_IN)}]?", window):
            raise SqlimpError(
                f"--windows takes times such as 90m, 12h, 30d or 52w, or none, not '{window}'."
            )
    if len(windows) > _MOST_WINDOWS:
        raise SqlimpError(f"--windows takes at most {_MOST_WINDOWS} times, not {len(windows)}.")
    return tuple(windows)
