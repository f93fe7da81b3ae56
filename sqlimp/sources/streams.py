"""Rows that another library reads afresh for each statement, with only what the statement needs."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.sources.base import Source, with_own_names
from sqlimp.sources.library_errors import cause_of
from sqlimp.sql.text import Sql, compose, join

Condition = tuple[str, str, Any]  # a column, an operator and a value, or a list of values for `in`
# Gives batches with these columns. It may leave out rows that fail a condition, and need not.
Reader = Callable[[list[str], list[Condition]], Iterable[Any]]

_OPERATORS = {
    "equal": "=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "is_in": "in",
}
# The types that every reader compares as DuckDB does.
_COMPARABLE = re.compile(r"int\d+|(large_)?string|date32.*|timestamp\[us.*")


def open_stream(schema: Any, read: Reader, local: DuckDB) -> Source:
    local.share("stream", _Rows(schema, read))
    columns = local.describe("stream")
    # DuckDB 1 would leave a condition on a real to Arrow, for which NaN is not the greatest.
    # It keeps a condition on an expression.
    selected = join(
        compose(
            "-(-{x}) AS {x}" if column.type_name in ("FLOAT", "DOUBLE") else "{x}",
            x=DUCKDB.identifier(column.name),
        )
        for column in columns
    )
    local.answer(compose("CREATE VIEW source AS SELECT {all} FROM stream", all=selected), "Opening")
    return Source(local, Sql("source"), with_own_names(columns, schema.names))


class _Rows(ds.Dataset):  # type: ignore[misc]
    """DuckDB tells a dataset which columns and rows it wants, and can scan it many times."""

    def __init__(self, schema: Any, read: Reader) -> None:
        self._schema = pa.schema((field.name, _plain(field.type)) for field in schema)
        self._read = read

    @property
    def schema(self) -> Any:
        return self._schema

    def scanner(self, columns: list[str] | None = None, filter: Any = None) -> Any:
        wanted = columns or self._schema.names
        # A column that only happens to be spelled in the filter is read too, which does no harm.
        text = "" if filter is None else str(filter)
        needed = pa.schema(f for f in self._schema if f.name in wanted or f.name in text)
        plain = text and "\n" not in "".join(needed.names)
        conditions = [*_conditions(_parsed(filter), needed)] if plain else []

        def batches() -> Iterator[Any]:
            try:
                for batch in self._read(needed.names, conditions):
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


@dataclass
class _Call:
    function: str
    arguments: list[Any]  # calls, names of columns and Arrow's scalars


def _parsed(expression: Any) -> Any:
    """An expression shows its parts only when pickled, as steps that refer to a row of values."""
    stored = pa.ipc.open_file(expression.__reduce__()[1][0]).read_all()
    # The steps are metadata with repeated keys, which only the printed schema keeps.
    printed = stored.schema.to_string(truncate_metadata=False)
    calls = [_Call("", [])]
    for step, value in re.findall(r"(?m)^(\w+): '(.*)'$", printed):
        if step == "call":
            calls.append(_Call(value, []))
            calls[-2].arguments.append(calls[-1])
        elif step == "end":
            calls.pop()
        elif step in ("field_ref", "literal", "options"):
            calls[-1].arguments.append(value if step == "field_ref" else stored[int(value)][0])
        else:
            return None  # such as a field of a struct
    return next(iter(calls[0].arguments), None)


def _conditions(tree: Any, schema: Any) -> Iterator[Condition]:
    """Simple conditions that every row which passes the filter meets."""
    match tree:
        case _Call("and_kleene", parts):
            for part in parts:
                yield from _conditions(part, schema)
        case _Call("if_else", [_, part, pa.Scalar(is_valid=False)]):
            yield from _conditions(part, schema)
        case _Call(function, [str(name), pa.Scalar() as scalar]) if function in _OPERATORS:
            if re.fullmatch(r"\w+", name) and _COMPARABLE.fullmatch(str(schema.field(name).type)):
                listed = function == "is_in"
                values = scalar["value_set"].as_py() if listed else [scalar.as_py()]
                if values and None not in values:
                    yield name, _OPERATORS[function], values if listed else values[0]
