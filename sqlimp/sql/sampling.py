"""How a table gives the same sample at every scan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlimp.sql.scatter import SCATTERED
from sqlimp.sql.text import Sql

BLOCK = "sqlimp_block"
_PLACE = "file_index, file_row_number"
_ROWS = 2**40  # more than any file has


class RowGroup(NamedTuple):
    """Of a Parquet file."""

    file: int
    first: int
    last: int


@dataclass(frozen=True)
class Sampling:
    """Templates for a SELECT of a `{percent}` of the `{table}`, or `{share}` in 2^24 of it."""

    rows: str
    # It reads that share of the blocks, keeps `{kept}` in 2^24 of their rows, and has a BLOCK.
    blocks: str | None = None
    block_rows: int = 0  # about so many
    row_groups: Callable[[], list[RowGroup]] | None = None  # where the blocks can be listed
    table: Sql | None = None  # where it is not the source's relation


def _within(hashed: str, share: str) -> str:
    return f"hash({hashed}) % {SCATTERED} < {{{share}}}"


# For DuckDB.
BY_ROW_ID = Sampling(f"SELECT * FROM {{table}} WHERE {_within('rowid', 'share')}")
IN_ORDER = Sampling(f"SELECT * FROM {{table}} QUALIFY {_within('row_number() OVER ()', 'share')}")
BY_PLACE_IN_FILE = Sampling(f"SELECT * FROM {{table}} WHERE {_within(_PLACE, 'share')}")


def blocks_of(groups: Sequence[RowGroup]) -> str:
    """As `Sampling.blocks`. DuckDB skips what a plain condition on one column rules out."""
    files = dict.fromkeys(str(each.file) for each in groups)
    spans = dict.fromkeys(f"file_row_number BETWEEN {g.first} AND {g.last}" for g in groups)
    return (
        f"SELECT *, {_block_among(sorted(groups))} AS {BLOCK} FROM {{table}}"
        f" WHERE file_index IN ({', '.join(files)}) AND ({' OR '.join(spans)})"
        f" AND {_within(_PLACE, 'kept')}" + (f" AND {BLOCK} IS NOT NULL" if len(files) > 1 else "")
    )


def _block_among(groups: Sequence[RowGroup]) -> str:
    """A number for the row's group, found by halving, or NULL if it is in none of these."""
    middle = len(groups) // 2
    file, first, last = groups[middle]
    place, start = f"CAST(file_index AS BIGINT) * {_ROWS} + file_row_number", file * _ROWS + first
    if not middle:
        return f"CASE WHEN {place} BETWEEN {start} AND {file * _ROWS + last} THEN {start} END"
    below, above = _block_among(groups[:middle]), _block_among(groups[middle:])
    return f"CASE WHEN {place} < {start} THEN {below} ELSE {above} END"
