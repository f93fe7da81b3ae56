"""How a table gives the same sample at every scan."""

from dataclasses import dataclass

from sqlimp.sql.text import Sql

BLOCK = "sqlimp_block"


@dataclass(frozen=True)
class Sampling:
    """Templates for a SELECT of a `{percent}` of the `{table}`, or `{share}` in 2^24 of it."""

    rows: str
    # It reads that share of the blocks, keeps `{kept}` in 2^24 of their rows, and has a BLOCK.
    blocks: str | None = None
    block_rows: int = 0  # about so many
    table: Sql | None = None  # where it is not the source's relation


def _within(hashed: str, share: str) -> str:
    return f"hash({hashed}) % 16777216 < {{{share}}}"


# For DuckDB.
BY_ROW_ID = Sampling(f"SELECT * FROM {{table}} WHERE {_within('rowid', 'share')}")
IN_ORDER = Sampling(f"SELECT * FROM {{table}} QUALIFY {_within('row_number() OVER ()', 'share')}")

_ROW_GROUP = 122_880  # as DuckDB writes them; in larger ones, it skips pages
_PLACE, _BLOCK = "file_index, file_row_number", f"file_index, file_row_number // {_ROW_GROUP}"
OF_PARQUET = Sampling(
    f"SELECT * FROM {{table}} WHERE {_within(_PLACE, 'share')}",
    f"SELECT *, hash({_BLOCK}) AS {BLOCK} FROM {{table}}"
    f" WHERE {_within(_BLOCK, 'share')} AND {_within(_PLACE, 'kept')}",
    _ROW_GROUP,
)
