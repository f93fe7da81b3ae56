"""DuckDB: the engine for files and frames, and the place where every measure is computed."""

import glob
import os
import re
import tempfile
import threading
from contextlib import ExitStack, suppress
from dataclasses import replace
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import duckdb

from sqlimp.common.errors import NO_ROOM, SqlimpError, first_line, no_temporary_room
from sqlimp.common.file_guard import FileGuard
from sqlimp.common.options import PathName
from sqlimp.common.settings import Settings
from sqlimp.engines import duck_spare
from sqlimp.engines.base import Answer, Engine, Types
from sqlimp.engines.duck_files import noting_files
from sqlimp.engines.supervision import Supervision
from sqlimp.engines.urls import Url
from sqlimp.sql.dialect import DAYS, Dialect, or_infinite
from sqlimp.sql.insides import JsonSql, StructSql, WordSql, json_pointer
from sqlimp.sql.rows import Rows
from sqlimp.sql.sampling import BY_ROW_ID

if TYPE_CHECKING:
    import pandas

PERFECT_HASH_BITS = 16  # covers a SMALLINT bucket number
_MOST_STATEMENTS_AT_ONCE = 8
_FEW_FOOTER_BYTES = 20_000
_SCRATCH = "sqlimp-scratch-"
_OBJECT_STORES = ("s3", "s3a", "gs", "gcs", "r2", "az", "azure", "abfss", "http", "https", "hf")
_SETTINGS = (
    "parquet_metadata_cache = true",  # many statements read one footer
    "enable_external_file_cache = false",  # it would grow with the file
    "TimeZone = 'UTC'",  # the same answer on every machine
    f"perfect_ht_threshold = {PERFECT_HASH_BITS}",
)
_INSTANT = "timestamp with time zone"
# On the way to pandas, DuckDB would turn decimals into doubles and stop at an infinite date.
_FOR_PANDAS = {"decimal": "VARCHAR", "date": "TIMESTAMP", _INSTANT: "TIMESTAMP"}
_MICROSECONDS = or_infinite("epoch_us({x})", 2**63 - 1)

_STRUCTS = StructSql(
    field="struct_extract({x}, {key})",
    fields="unnest({x})",
    length="len({x})",
    texts="CAST({x} AS VARCHAR[])",
    has="list_contains({texts}, {item})",
)
_JSON = JsonSql(
    path=json_pointer,
    of_object="CAST({x} AS JSON)",
    of_list="CAST({x} AS JSON)",
    of_text="coalesce(TRY_CAST({x} AS JSON), to_json({x}))",
    value="json_extract({x}, {path})",
    text="json_extract_string({x}, {path})",
    type="json_type({x}, {path})",
    length="CAST(json_array_length({x}, {path}) AS BIGINT)",
    texts="json_extract_string(json_extract({x}, {path}), '$[*]')",
    # Inside a function, the list is parsed once for all of a statement's elements.
    has="list_contains(list_distinct({texts}), {item})",
    keys="unnest(json_keys({x}))",
    values="unnest(json_extract({x}, '$.*'))",
    cast="TRY_CAST({x} AS {type})",
)
_WORDS = WordSql(
    lower="lower({x})",
    code_point=r"\x{{{:x}}}",
    replaced="regexp_replace({x}, {pattern}, ' ', 'g')",
    split="string_split({x}, ' ')",
    # A text without the letters is made NULL first. An AND or a CASE would lower it for each word.
    has="(regexp_matches(repeat({x}, [1][CAST(contains({x}, {start}) AS INTEGER)]), {pattern})"
    " IS TRUE)",
)

DUCKDB = Dialect(
    "duckdb",
    huge="CAST({x} AS HUGEINT)",
    # Parquet footers leave NaN out. Without the TRY, the optimiser may take isnan for false.
    not_nan="CASE WHEN NOT isnan(TRY({x})) THEN {x} END",
    # Grouping comes first and the cast after, on far fewer rows.
    code="{x}",
    boolean="{x}",
    category_text="CAST({x} AS VARCHAR)",
    scatter="hash({values}) % {limit}",
    days=DAYS,
    microseconds=_MICROSECONDS,
    # The type for nanoseconds with a zone lacks most functions.
    instant_microseconds=_MICROSECONDS.format(x="CAST({x} AS TIMESTAMPTZ)"),
    time_microseconds="epoch_us({x})",
    seconds="epoch({x})",
    instant_literal="TIMESTAMPTZ {x}",
    in_utc="make_timestamp(epoch_us(CAST({x} AS TIMESTAMPTZ)))",
    structs=_STRUCTS,
    json=_JSON,
    words=_WORDS,
    each_once="unnest(list_distinct({x}))",
    matches="regexp_matches({x}, {pattern})",
    numbers="CROSS JOIN generate_series(0, {last}) AS features(feature)",
    # A SMALLINT key gets a perfect hash table, and TRY_CAST turns NaN into NULL for free.
    bucket="TRY_CAST(ceil({x}) AS SMALLINT)",
    log2="log2({x})",
    exact_sum="fsum({x})",
    whole_sum="SUM({x})",
    latest="arg_max({x}, (-{age}, {x}))",
    count_dense="bit_count(bitstring_agg(CAST({x} AS BIGINT), {low}, {high}))",
    count_values="list_unique(list({x}))",
    count_if="count_if({x})",
    # Or a window over the counts would become a join that counts the table twice.
    materialized="MATERIALIZED ",
    fence="{x} OFFSET 0",
    bucket_takes_nan=True,
    has_bit_sets=True,
    has_quick_lists=True,
    has_steps_in_expressions=True,
    has_tuned_shape=True,
    reads_files=True,
)


class _Duck(Engine):
    dialect = DUCKDB
    groups_here = True

    def __init__(self, supervision: Supervision, origin: Any = None, workers: int = 1) -> None:
        super().__init__(supervision, origin, workers)
        self._cleanup = ExitStack()
        self._cursors: dict[int, duckdb.DuckDBPyConnection] = {}
        self._traces = duck_spare.Traces(are_lasting=True)

    def _create(self, threads: int | None, memory_limit: str | None) -> None:
        scratch = tempfile.TemporaryDirectory(prefix=_SCRATCH)
        self.scratch = Path(self._cleanup.enter_context(scratch))
        config = {"temp_directory": str(self.scratch / "spill")}
        config |= {"threads": str(threads)} if threads else {}
        config |= {"memory_limit": memory_limit} if memory_limit else {}
        spare = None if self._traces.are_lasting else duck_spare.take()
        self._connection = spare or duckdb.connect(config={**config})
        self._cleanup.callback(self._close_or_keep)
        moved = f"temp_directory = {DUCKDB.literal(config['temp_directory'])}"
        settings = [moved] if spare else _SETTINGS
        self._connection.execute("; ".join(f"SET GLOBAL {setting}" for setting in settings))

    def _close_or_keep(self) -> None:
        has_spilled = (self.scratch / "spill").exists()  # it could then not be given a new folder
        if self._traces.are_lasting or has_spilled:
            self._connection.close()
            return
        for cursor in self._cursors.values():
            cursor.close()
        duck_spare.keep(self._connection, self._traces)

    def scans_cheaply(self, rows: Rows) -> bool:
        return not self.repeats_joins

    def note_files(self) -> None:
        """From now on, since the user's SQL may read files that no output must replace."""
        self._traces.are_lasting = True
        self._cleanup.enter_context(noting_files(self._connection))

    def set_up(self, init: PathName) -> None:
        """Run the user's own statements, which may hold secrets and so are never shown."""
        self._traces.are_lasting = True
        try:
            script = Path(init).expanduser().read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise SqlimpError(f"Save the --init file '{init}' as UTF-8.") from None
        for secret in re.findall(r"(?is)\bSECRET\b(?:'[^']*'|[^;])*|\bSET\s+s3_[^;]*", script):
            self._supervision.secrets.update(re.findall(r"'([^']+)'", secret))
        try:
            self.call(lambda: self._connection.execute(script), "Setting up")
        except SqlimpError as error:
            if error.reason is None:
                raise
            raise SqlimpError(f"In '{init}': {error.reason}") from None

    def expect_nan(self) -> None:
        """Parquet footers leave NaN out, and a condition would trust them to skip or keep rows."""
        self._traces.are_lasting = True
        with suppress(duckdb.CatalogException):  # the setting came with DuckDB 2
            self._connection.execute("SET GLOBAL parquet_can_have_nan = true")

    def _explain(self, error: Exception) -> Exception:
        self._traces.are_lasting = True
        if isinstance(error, duckdb.OutOfMemoryException):
            return SqlimpError("DuckDB ran out of memory. Raise --memory-limit or lower --threads.")
        if isinstance(error, duckdb.Error):
            for code in NO_ROOM:
                if f": {(reason := os.strerror(code))}" in str(error):
                    # Any other file is the output, which its writer names.
                    is_temporary = f"{os.sep}{_SCRATCH}" in str(error)
                    return no_temporary_room(reason) if is_temporary else OSError(code, reason)
            reason = re.sub(r"^[\w ]+ Error: ", "", first_line(error)) + "."
            reason = re.sub(r"^.*? failed(\(\))?: IOError: ", "", reason)  # a stream's own words
            return SqlimpError(f"Could not read the table: {reason}", reason)
        return error

    def _cancel(self) -> None:
        self._traces.are_lasting = True
        for cursor in (self._connection, *self._cursors.values()):
            with suppress(duckdb.Error):
                cursor.interrupt()

    def _release(self) -> None:
        self._cleanup.close()


class DuckDB(_Duck):
    """sqlimp's own, in memory, with a cursor a thread."""

    def __init__(
        self, supervision: Supervision, threads: int | None = None, memory_limit: str | None = None
    ) -> None:
        workers = min(threads or os.cpu_count() or 1, _MOST_STATEMENTS_AT_ONCE)
        super().__init__(supervision, workers=workers)
        self._traces.are_lasting = bool(threads or memory_limit)
        self._footer_bytes = 0
        self._create(threads, memory_limit)
        self.guard = FileGuard()  # on the files that each statement reads again
        self._frames: dict[str, object] = {}
        self._registered: dict[tuple[int, str], object] = {}

    def _types(self, relation: str) -> Types:
        answer = self.answer(f"DESCRIBE SELECT * FROM {relation}", "Opening")
        return zip(answer["column_name"], answer["column_type"], strict=True)

    def frame(self, parquet: Path) -> "pandas.DataFrame":
        if not find_spec("pandas"):
            raise SqlimpError("Without output=, this needs pandas: pip install pandas")
        stored = self._connection.read_parquet(glob.escape(str(parquet)))
        kinds = {name: kind.id for name, kind in zip(stored.columns, stored.types, strict=True)}
        outputs = (
            f"CAST({x} AS {_FOR_PANDAS[kind]}) AS {x}" if kind in _FOR_PANDAS else x
            for x, kind in zip(map(DUCKDB.identifier, kinds), kinds.values(), strict=True)
        )
        frame = stored.select(", ".join(outputs)).df()
        for name, kind in kinds.items():
            if kind == "decimal":
                frame[name] = frame[name].astype(object).map(Decimal, na_action="ignore")
            elif kind in (_INSTANT, "timestamptz_ns"):
                frame[name] = frame[name].dt.tz_localize("UTC")
        return cast("pandas.DataFrame", frame)

    def expect_footers(self, size: int) -> None:
        """`size` is in bytes. Short Parquet footers are not cached, so DuckDB can be used again."""
        self._footer_bytes += size
        keeps = self._traces.are_lasting or self._footer_bytes > _FEW_FOOTER_BYTES
        self._traces.keeps_footers = keeps
        self._connection.execute(f"SET GLOBAL parquet_metadata_cache = {keeps}")

    def share(self, name: str, frame: object) -> None:
        """Let statements read a Python object as the table `name`."""
        self._frames[name] = frame

    def _fetch(self, statement: str) -> Answer:
        self._traces.see(statement)
        thread = threading.get_ident()
        if thread not in self._cursors:
            cursor = self._connection.cursor()
            cursor.execute("SET enable_progress_bar_print = false; SET enable_progress_bar = true")
            self._cursors[thread] = cursor
        cursor = self._cursors[thread]
        # Each cursor has its own registered objects.
        for name, frame in tuple(self._frames.items()):
            if self._registered.get((thread, name)) is not frame:
                cursor.register(name, frame)
                self._registered[thread, name] = frame
        with self.guard:
            return dict(cursor.execute(statement).fetchnumpy())

    def _share_done(self) -> float | None:
        percent = max((c.query_progress() for c in tuple(self._cursors.values())), default=-1)
        return percent / 100 if 0 <= percent < 100 else None


class DuckDBConnection(_Duck):
    """A user's database. One connection, since cursors share no transaction or TEMP view."""

    unlisted_schemes = _OBJECT_STORES
    packages = ("duckdb",)
    # Unlike a file's, a database's columns can have collations such as NOCASE.
    dialect = replace(
        DUCKDB,
        exact_text='({x} COLLATE "binary")',
        category_text='(CAST({x} AS VARCHAR) COLLATE "binary")',
    )
    sampling = BY_ROW_ID
    listing = (
        "SELECT coalesce(nullif(path, ''), 'main') AS place, name, path = '' AS own FROM (SELECT"
        " concat_ws('.', nullif(nullif(database, current_database()), 'temp'),"
        " nullif(schema, 'main')) AS path, name FROM (SHOW ALL TABLES))"
    )
    foreign_keys = """SELECT constraint_name AS name, current_schema() AS home,
    schema_name || '.' || table_name AS child, schema_name || '.' || referenced_table AS parent,
    unnest(constraint_column_names) AS child_column,
    unnest(referenced_column_names) AS parent_column
  FROM duckdb_constraints()
  WHERE constraint_type = 'FOREIGN KEY' AND database_name = current_database()"""

    def open(self, settings: Settings) -> None:
        if self._owned:
            self.call(lambda: self._attach(settings), "Opening")
        self.note_files()
        if init := settings.init:
            self.set_up(init)
            self.call(self._refuse_attached_mysql, "Opening")
        self.call(self._begin, "Opening")

    def _refuse_attached_mysql(self) -> None:
        attached = "SELECT database_name FROM duckdb_databases() WHERE type = 'mysql'"
        for (name,) in self._connection.execute(attached).fetchall():
            raise SqlimpError(
                f"The attached MySQL database '{name}' would count web and WEB as one value. Give"
                " its mysql:// URL as the source, or copy the table in --init and then DETACH it."
            )

    def _attach(self, settings: Settings) -> None:
        self._create(settings.threads, settings.memory_limit)
        self._connection.execute("SET enable_progress_bar = false")
        self.expect_nan()
        if isinstance(origin := self._origin, Url):
            self.relation = DUCKDB.literal(f"{origin.scheme}://{origin.rest}")
        elif origin:
            name = origin.name.partition(".")[0]
            name = "source" if name.lower() in ("", "main", "memory", "system", "temp") else name
            file, name = DUCKDB.literal(str(origin.absolute())), DUCKDB.identifier(name)
            self._connection.execute(f"ATTACH {file} AS {name} (READ_ONLY); USE {name}")

    def _begin(self) -> None:
        ids = {self._connection.execute("SELECT txid_current()").fetchall()[0] for _ in "12"}
        if len(ids) > 1:  # else the lender's own transaction is open
            self._connection.execute("BEGIN TRANSACTION READ ONLY")
            self._cleanup.callback(self._connection.rollback)

    def _types(self, relation: str) -> Types:
        # Unlike a failed DESCRIBE, this leaves the transaction usable.
        bound = self.call(lambda: self._connection.sql(f"FROM {relation}"), "Opening")
        return zip(bound.columns, map(str, bound.types), strict=True)

    def _fetch(self, statement: str) -> Answer:
        return dict(self._connection.execute(statement).fetchnumpy())
