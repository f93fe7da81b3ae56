"""Parquet files, which DuckDB reads in place."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from sqlimp.common.errors import SqlimpError
from sqlimp.common.file_guard import FileGuard
from sqlimp.common.schema import Column
from sqlimp.engines.duck import DuckDB
from sqlimp.sources import paths
from sqlimp.sources.base import Source
from sqlimp.sql.sampling import BY_PLACE_IN_FILE, IN_ORDER, RowGroup, Sampling
from sqlimp.sql.text import Sql, compose, join

_MAGIC = b"PAR1"
# A view keeps statements short, but binds every column each time.
_MOST_FILES_INLINE = 8
WIDE_FOOTER = 1_000_000  # bytes, which is several thousand columns


def open_parquet(files: list[Path], root: Path, local: DuckDB, filtered: bool) -> Source:
    """Only folders below `root` are Hive partitions."""
    local.guard = FileGuard(files)
    for path in files:
        _require_whole(path)
    local.expect_footers(sum(map(_footer_bytes, files)))
    below = [path.relative_to(root) for path in files if path.is_relative_to(root)]
    partitioned = any("=" in str(path.parent) for path in below)
    read_as = files
    if partitioned and "=" in str(root.absolute()):
        # DuckDB takes partitions from the whole path, and lets them replace the files' columns.
        (local.scratch / "table").symlink_to(root.absolute())
        read_as = [local.scratch / "table" / path for path in below]
    relation = compose(
        "read_parquet([{files}], hive_partitioning = {partitioned}{by_name}{nan})",
        files=join(map(paths.literal, read_as)),
        partitioned=Sql(str(partitioned).lower()),
        by_name=Sql(", union_by_name = true" if files[1:] else ""),
        # Footers leave NaN out, and a condition would trust them to skip or keep rows.
        nan=Sql(", can_have_nan = true" if filtered else ""),
    )
    sampling = replace(
        BY_PLACE_IN_FILE, table=relation, row_groups=partial(_row_groups, read_as, local)
    )
    if len(files) > _MOST_FILES_INLINE:
        local.answer(compose("CREATE VIEW source AS FROM {files}", files=relation), "Opening")
        relation = Sql("source")
    columns = _from_footer(files[0], local) if len(files) == 1 and not partitioned else None
    columns = columns or _with_true_names(local.describe(relation), files[0], local)
    return Source(local, relation, columns, files, sampling=_unless_hidden(sampling, columns))


def _unless_hidden(sampling: Sampling, columns: list[Column]) -> Sampling:
    """A column may have DuckDB's name for a row's place in its file."""
    is_hidden = {"file_index", "file_row_number"} & {column.name.lower() for column in columns}
    return IN_ORDER if is_hidden else sampling


def _row_groups(files: list[Path], local: DuckDB) -> list[RowGroup]:
    statement = """SELECT list_position([{names}], file_name) - 1 AS file,
    CAST(SUM(row_group_num_rows) OVER (PARTITION BY file_name ORDER BY row_group_id) AS BIGINT)
      AS stop,
    row_group_num_rows AS size
  FROM parquet_metadata([{files}]) WHERE column_id = 0 AND size > 0 ORDER BY file, stop"""
    names = join(local.dialect.literal(str(path)) for path in files)
    listed = compose(statement, names=names, files=join(map(paths.literal, files)))
    found = local.answer(listed, "Sampling")
    rows = zip(*(found[name].tolist() for name in ("file", "stop", "size")), strict=True)
    return [RowGroup(file, stop - size, stop - 1) for file, stop, size in rows if file is not None]


def _require_whole(path: Path) -> None:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(_MAGIC), len(_MAGIC)))
        if file.read() != _MAGIC:
            raise SqlimpError(
                f"'{path}' is cut off or is not a Parquet file. Copy or write it again."
            )


def _from_footer(path: Path, local: DuckDB) -> list[Column] | None:
    """For a wide file of plain columns, since DESCRIBE takes time in the square of their number."""
    if _footer_bytes(path) < WIDE_FOOTER:
        return None
    statement = """SELECT name, duckdb_type,
    num_children IS NULL AND repetition_type <> 'REPEATED' AS is_plain
  FROM parquet_schema({path})"""
    found = local.answer(compose(statement, path=paths.literal(path)), "Opening")
    written, types, are_plain = (column[1:].tolist() for column in found.values())  # after the root
    if not all(are_plain) or len({name.lower() for name in written}) < len(written):
        return None
    names = [name or f"C{k}" for k, name in enumerate(written)]  # as DuckDB calls them
    return local.columns_of(zip(names, types, strict=True))


def _footer_bytes(path: Path) -> int:
    with path.open("rb") as file:
        file.seek(-2 * len(_MAGIC), 2)
        return int.from_bytes(file.read(4), "little")


def _with_true_names(columns: list[Column], path: Path, local: DuckDB) -> list[Column]:
    """DuckDB reads `a` and `A` as `a` and `A_1`; give the second its own name back."""
    folded = {column.name.lower() for column in columns}
    stems = {column.name: column.name.rpartition("_")[0] for column in columns}
    if not any(stem.lower() in folded and stem not in stems for stem in stems.values()):
        return columns
    statement = compose("SELECT name FROM parquet_schema({path})", path=paths.literal(path))
    written = set(local.answer(statement, "Opening")["name"])
    return [
        replace(column, name=stems[column.name], stored_as=column.name)
        if column.name not in written and stems[column.name] in written - stems.keys()
        else column
        for column in columns
    ]
