"""Where the cells wait while their types are proved: the relation `loaded`."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.sources import paths
from sqlimp.sources.text.files import TextFile
from sqlimp.sql.rows import Rows, passed_on, select_from
from sqlimp.sql.text import Sql, compose, join, with_steps

# Up to here, a statement costs more to plan than to run.
FEW_ROWS = 100_000
LONG_COLUMN = 20_000  # bytes, which is a few thousand rows
_USUAL_COMPRESSION = 5
_COLUMNS_STACKED = 1000
_CELLS_AT_ONCE = 2_000_000
_COPY = """COPY ({rows}) TO {path} (FORMAT parquet, COMPRESSION uncompressed,
  ROW_GROUP_SIZE {group}, DICTIONARY_SIZE_LIMIT 1000, WRITE_BLOOM_FILTER false)"""
# Footers leave NaN out, and a condition would trust them.
_PARQUET = "read_parquet([{files}], hive_partitioning = false, can_have_nan = true)"
# Parquet's dictionaries take -0.0 for 0.0 and -nan for nan, so those stay text.
_UNSIGNED = "CASE WHEN {n} < 0 OR NOT signbit({n}) THEN {n} END"
_VIEW = """CREATE OR REPLACE VIEW loaded AS FROM (
  SELECT *, {rowid} AS rowid FROM {files}
) WHERE {kept}"""


class Cells(NamedTuple):
    """A column's cells, in SQL."""

    text: Sql
    typed: Sql  # cast to the type that the first rows suggest
    odd: Sql  # the text, where DuckDB would not write `typed` back the same


STACKED = Cells(Sql("text"), Sql("typed"), Sql("odd"))


class Question(NamedTuple):
    """A SELECT of `k` and `found` from `cells`, which has the columns `STACKED` and `k`."""

    position: int
    native_type: str | None
    statement: Sql


class LongColumn(NamedTuple):
    text: Sql
    native_type: str | None


class _Stack(NamedTuple):
    """What the columns that are asked about together have in common."""

    native_type: str | None
    statement: Sql


def is_long(files: list[TextFile], columns: int) -> bool:
    """Below this, planning a statement for each column would cost more than reading its cells."""
    size = sum(
        file.path.stat().st_size * (1 if file.compression == "none" else _USUAL_COMPRESSION)
        for file in files
    )
    return size > LONG_COLUMN * columns


def picked(cells: Sql, positions: list[int]) -> Sql:
    """A list's items, from 0. The positions are one literal, since each would be slow to parse."""
    return Sql(f"list_select({cells}, '{[at + 1 for at in positions]}'::INT[])")


def _step(rows: Rows, outputs: dict[str, Sql]) -> Rows:
    return Rows(compose("(\n{rows}\n  )", rows=rows.select(outputs)))


def _cast(text: Sql, native_type: str) -> Sql:
    return compose("TRY_CAST({x} AS {type})", x=text, type=Sql(native_type))


def _odd(text: Sql, typed: Sql) -> Sql:
    return compose("nullif({x}, CAST({typed} AS VARCHAR))", x=text, typed=typed)


@dataclass
class Storage:
    """A short table is kept in memory as `texts`, one list a row, so its width costs no planning.

    A long one goes to Parquet files, so that memory does not grow with it. There `n<k>` has the
    typed cells and `t<k>` only the odd ones, so a clean column is cast once, and a late surprise
    needs no second parse.
    """

    local: DuckDB
    is_long: bool
    added: int = 0  # rows, with those that were dropped since
    last_full: int | None = None  # the last row of more than one cell
    _starts: dict[Sql, Sql] = field(default_factory=dict)  # each file's first rowid
    _kept: list[Sql] = field(default_factory=lambda: [Sql("true")])

    def cells(self, k: int | None, native_type: str | None) -> Cells:
        """Without `k`, those of a stack of columns."""
        t, n = (Sql(kind if k is None else f"{kind}{k}") for kind in "tn")
        t = t if self.is_long or k is None else Sql(f"texts[{k + 1}]")
        if not native_type:
            return Cells(t, Sql("NULL"), t)
        if self.is_long:
            text = Sql(f"coalesce({t}, CAST({n} AS VARCHAR))")
            if native_type != "DOUBLE":
                return Cells(text, n, t)
            typed = Sql(f"coalesce({n}, {_cast(t, native_type)})")
            return Cells(text, typed, Sql(f"CASE WHEN {t} NOT IN ('-0.0', '-nan') THEN {t} END"))
        return Cells(t, typed := _cast(t, native_type), _odd(t, typed))

    def add_short(self, rows: Rows, flags: dict[str, Sql], texts: Sql) -> None:
        verb = "INSERT INTO loaded\n" if self.added else "CREATE OR REPLACE TABLE loaded AS\n"
        self._add(verb + rows.select(flags | {"texts": texts}), "max(rowid)", "loaded")

    def add_long(self, rows: Rows, flags: dict[str, Sql], columns: list[LongColumn]) -> None:
        outputs, unsigned, odd, start = dict(flags), {}, {}, self.added
        for k, (text, native_type) in enumerate(columns):
            t, n = Sql(f"t{k}"), Sql(f"n{k}")
            outputs[t] = text
            if native_type:
                outputs[n], odd[f"t{k}"] = _cast(text, native_type), _odd(t, n)
            if native_type == "DOUBLE":
                unsigned[f"n{k}"] = compose(_UNSIGNED, n=n)
        same = passed_on(*outputs)  # in steps, or DuckDB would repeat each cast
        select = _step(_step(rows, outputs), same | unsigned).select(same | odd)
        path = self.local.scratch / f"{os.urandom(6).hex()}.parquet"
        group = min(max(_CELLS_AT_ONCE // len(outputs), 2048), 122_880)
        statement = compose(_COPY, rows=select, path=DUCKDB.literal(str(path)), group=group)
        file = paths.literal(path)
        self._add(statement, f"{start} + max(file_row_number)", _PARQUET.format(files=file))
        self._starts[file] = Sql(start)
        self._define()

    def _add(self, statement: str, last_row: str, relation: str) -> None:
        self.added += self.local.row(statement, "Reading")["Count"]
        last = f"SELECT {last_row} AS row FROM {relation} WHERE NOT is_lone"
        if (row := self.local.row(last, "Reading")["row"]) is not None:
            self.last_full = row

    def drop(self, condition: Sql) -> None:
        if self.is_long:
            self._kept.append(compose("({condition}) IS NOT TRUE", condition=condition))
            self._define()
        else:
            self.local.answer(compose("DELETE FROM loaded WHERE {c}", c=condition), "Reading")

    def _define(self) -> None:
        files = compose(_PARQUET, files=join(self._starts))
        starts, kept = join(self._starts.values()), join(self._kept, " AND ")
        rowid = Sql("file_row_number")
        if len(self._starts) > 1:
            rowid = compose("[{starts}][file_index::BIGINT + 1] + {row}", starts=starts, row=rowid)
        self.local.answer(compose(_VIEW, rowid=rowid, files=files, kept=kept), "Reading")

    def answers(self, questions: Sequence[Question]) -> list[Any]:
        """Columns with the same question are stacked, so that it is planned once for them all."""
        alike = defaultdict[_Stack, list[int]](list)
        for k, native_type, statement in questions:
            alike[_Stack(native_type, statement)].append(k)
        # Each statement reads the whole of a short table, and only its own columns of a long one.
        size = max(_COLUMNS_STACKED, len(questions) // 4)
        if self.is_long:
            size = _CELLS_AT_ONCE // (self.added + 1) if self.added <= FEW_ROWS else 1
        batches = [
            (key, ks[n : n + size]) for key, ks in alike.items() for n in range(0, len(ks), size)
        ]
        statements = [
            self._stacked(ks, native_type, statement) for (native_type, statement), ks in batches
        ]
        answers = self.local.run(statements, "Checking types", side_by_side=True)
        found = {
            (k, *key): value
            for (key, _), answer in zip(batches, answers, strict=True)
            for k, value in zip(answer["k"].tolist(), answer["found"].tolist(), strict=True)
        }
        return [*map(found.get, questions)]

    def _stacked(self, ks: list[int], native_type: str | None, statement: Sql) -> Sql:
        stored, lists = ["texts"], {"k": f"'{ks}'::INT[]", "t": picked(Sql("texts"), ks)}
        if self.is_long:
            kinds = {kind: [f"{kind}{k}" for k in ks] for kind in ("nt" if native_type else "t")}
            stored = [*chain(*kinds.values())]
            lists |= {kind: f"[{', '.join(names)}]" for kind, names in kinds.items()}
        outputs = {name: Sql(f"unnest({items})") for name, items in lists.items()}
        hints = dict.fromkeys(("batch", "cells"), "NOT MATERIALIZED ")
        if self.is_long and ks[1:]:  # unnest is five times slower straight from Parquet
            hints["batch"] = "MATERIALIZED "
        elif self.is_long:
            outputs = {"k": Sql(ks[0])} | {name[0]: Sql(name) for name in stored}
        cells = passed_on("k") | self.cells(None, native_type)._asdict()
        steps = {
            "batch": select_from("loaded", passed_on(*stored)),
            "cells": _step(Rows(Sql("batch")), outputs).select(cells),
        }
        return with_steps(steps, statement, hints=hints)
