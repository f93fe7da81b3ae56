"""Rows that another library reads afresh for each statement, with only what the statement needs."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.dataset as ds

from sqlimp.common.schema import Column
from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.sources.base import Source, with_own_names
from sqlimp.sources.library_errors import cause_of
from sqlimp.sql.text import Sql, compose, join

if TYPE_CHECKING:
    from sqlimp.sources.pushdown import Comparison

# Gives batches with these columns. It may leave out rows that fail a comparison, and need not.
Reader = Callable[[list[str], "list[Comparison]"], Iterable[Any]]

FOOTERS_AT_ONCE = 16  # a store takes long to answer, and little to send one
# For Spark's old timestamps. In Arrow's default of nanoseconds, the year 9999 wraps round to 1816.
INT96_UNIT = "us"
# The types that every reader compares as DuckDB does.
_COMPARABLE = re.compile(r"int\d+|(large_)?string(_view)?|date32.*|timestamp\[us.*")


def open_stream(schema: Any, read: Reader, local: DuckDB) -> Source:
    local.share("stream", _Rows(schema, read, []))
    stream = _Stream(schema, read, with_own_names(local.describe("stream"), schema.names), local)
    stream.create_view(Sql("source"), over=Sql("stream"))
    return Source(local, Sql("source"), stream.columns, view_for=stream.view_for)


@dataclass(frozen=True)
class _Stream:
    schema: Any
    read: Reader
    columns: list[Column]
    local: DuckDB

    def view_for(self, conditions: Sequence[Sql]) -> Sql | None:
        from sqlimp.sources.pushdown import comparisons_in  # sqlglot is slow to import

        # A reader may take a dot in a name for a field of a struct.
        comparable = [
            column
            for column, field in zip(self.columns, self.schema, strict=True)
            if re.fullmatch(r"\w+", field.name) and _COMPARABLE.fullmatch(str(field.type))
        ]
        if not (comparisons := comparisons_in(conditions, comparable, self.local)):
            return None
        tag = os.urandom(6).hex()
        rows, view = Sql(f"stream_{tag}"), Sql(f"source_{tag}")
        self.local.share(rows, _Rows(self.schema, self.read, comparisons))
        self.create_view(view, over=rows)
        return view

    def create_view(self, name: Sql, over: Sql) -> None:
        # DuckDB 1 would leave a condition on a real to Arrow, for which NaN is not the greatest.
        # It keeps a condition on an expression.
        selected = join(
            compose(
                "-(-{x}) AS {x}" if column.type_name in ("FLOAT", "DOUBLE") else "{x}",
                x=DUCKDB.identifier(column.stored_name),
            )
            for column in self.columns
        )
        statement = "CREATE VIEW {name} AS SELECT {all} FROM {rows}"
        self.local.answer(compose(statement, name=name, all=selected, rows=over), "Opening")


class _Rows(ds.Dataset):  # type: ignore[misc]
    """DuckDB tells a dataset which columns and rows it wants, and can scan it many times."""

    def __init__(self, schema: Any, read: Reader, comparisons: "list[Comparison]") -> None:
        self._schema = pa.schema((field.name, _plain(field.type)) for field in schema)
        self._read = read
        self._comparisons = comparisons

    @property
    def schema(self) -> Any:
        return self._schema

    def scanner(self, columns: list[str] | None = None, filter: Any = None) -> Any:
        wanted = columns or self._schema.names
        # A column that only happens to be spelled in the filter is read too, which does no harm.
        text = "" if filter is None else str(filter)
        needed = pa.schema(f for f in self._schema if f.name in wanted or f.name in text)

        def batches() -> Iterator[Any]:
            try:
                for batch in self._read(needed.names, self._comparisons):
                    rows = pa.table(pa.record_batch(batch)).select(needed.names).cast(needed)
                    yield from (rows.filter(filter) if text else rows).select(wanted).to_batches()
            except Exception as error:
                # DuckDB's message ends at the first line, and Arrow appends a traceback.
                raise OSError(cause_of(error) + "\n") from None

        # Arrow's own scanner would read ahead, on threads that outlive a statement with a LIMIT.
        schema = pa.schema(map(self._schema.field, wanted))
        return SimpleNamespace(
            to_reader=lambda: pa.RecordBatchReader.from_batches(schema, batches())
        )


def _plain(kind: Any) -> Any:
    """DuckDB cannot read the first two, and Arrow cannot filter views."""
    if str(kind).startswith(("halffloat", "decimal256")):
        return pa.float64()
    views = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
    return views.get(str(kind), kind)
