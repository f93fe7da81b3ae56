"""Where the cells wait while their types are proved: the relation `loaded`."""

import os
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.sources import paths
from sqlimp.sources.text.cells import Cells, Stored
from sqlimp.sources.text.files import TextFile
from sqlimp.sql.rows import Rows, passed_on, select_from
from sqlimp.sql.text import Sql, compose, join, with_steps

# Up to here, a statement costs more to plan than to run.
FEW_ROWS = 100_000
# Below this, planning a statement for each column would cost more than reading its cells.
LONG_COLUMN = 20_000  # bytes, which is a few thousand rows
# Past this, cells are converted as they are stored, which is slower to plan but quicker to run.
VERY_LONG_COLUMN = 1_000_000  # bytes
_USUAL_COMPRESSION = 5
_COLUMNS_STACKED = 1000
_CELLS_AT_ONCE = 2_000_000
_CELLS_IN_A_SLICE = 8_000_000
_COPY = """COPY ({rows}) TO {path} (FORMAT parquet, COMPRESSION uncompressed,
  ROW_GROUP_SIZE {group}, DICTIONARY_SIZE_LIMIT 1000, WRITE_BLOOM_FILTER false)"""
# Footers leave NaN out, and a condition would trust them.
_PARQUET = "read_parquet([{files}], hive_partitioning = false, can_have_nan = true)"
_VIEW = """CREATE OR REPLACE VIEW loaded AS FROM (
  SELECT *, {rowid} AS rowid FROM {files}
) WHERE {kept}"""
_SLICE = """(SELECT *, {start} + file_row_number AS rowid FROM {file}
  WHERE file_row_number BETWEEN {first} AND {last})"""


class Question(NamedTuple):
    """A SELECT of `k` and `found` from `cells`, which has the columns `STACKED` and `k`."""

    position: int
    stored: Stored | None
    statement: Sql


class LongColumn(NamedTuple):
    text: Sql
    stored: Stored | None


class _Stack(NamedTuple):
    """What the columns that are asked about together have in common."""

    stored: Stored | None
    statement: Sql


def unpacked_size(files: list[TextFile]) -> int:
    return sum(
        file.path.stat().st_size * (1 if file.compression == "none" else _USUAL_COMPRESSION)
        for file in files
    )


def picked(cells: Sql, positions: list[int]) -> Sql:
    """A list's items, from 0. The positions are one literal, since each would be slow to parse."""
    return Sql(f"list_select({cells}, '{[at + 1 for at in positions]}'::INT[])")


def _step(rows: Rows, outputs: dict[str, Sql]) -> Rows:
    return Rows(compose("(\n{rows}\n  )", rows=rows.select(outputs)))


def _names(k: int, stored: Stored | None) -> list[str]:
    return [f"n{k}", f"t{k}"] if stored else [f"t{k}"]


def _copy(rows: Rows, others: dict[str, Sql], columns: dict[int, LongColumn], path: Path) -> Sql:
    outputs, held, odd = dict(others), {}, {}
    for k, (text, stored) in columns.items():
        t, n = Sql(f"t{k}"), Sql(f"n{k}")
        outputs[t] = text
        if stored:
            outputs[n] = stored.typed(text)
            held[f"n{k}"], odd[f"t{k}"] = stored.held(n), stored.odd(t, n)
    same = passed_on(*outputs)  # in steps, or DuckDB would repeat each cast
    select = _step(_step(rows, outputs), same | held).select(same | odd)
    group = min(max(_CELLS_AT_ONCE // len(outputs), 2048), 122_880)
    return compose(_COPY, rows=select, path=DUCKDB.literal(str(path)), group=group)


@dataclass
class Storage:
    """A short table is kept in memory as `texts`, one list a row, so its width costs no planning.

    A long one goes to Parquet files, so that memory does not grow with it. There `n<k>` has the
    typed cells and `t<k>` only the odd ones, so a clean column is cast once, and a late surprise
    needs no second parse. In a column that a cast cannot read, all the cells are odd.
    """

    local: DuckDB
    column_bytes: float  # of the text, on average
    added: int = 0  # rows, with those that were dropped since
    last_full: int | None = None  # the last row of more than one cell
    _starts: dict[Path, int] = field(default_factory=dict)  # each file's first rowid
    _kept: list[Sql] = field(default_factory=lambda: [Sql("true")])

    @property
    def is_long(self) -> bool:
        return self.column_bytes > LONG_COLUMN

    @property
    def is_very_long(self) -> bool:
        return self.column_bytes > VERY_LONG_COLUMN

    def cells(self, k: int | None, stored: Stored | None) -> Cells:
        """Without `k`, those of a stack of columns."""
        t, n = (Sql(kind if k is None else f"{kind}{k}") for kind in "tn")
        t = t if self.is_long or k is None else Sql(f"texts[{k + 1}]")
        if not stored:
            return Cells(t, Sql("NULL"), t)
        return stored.from_parquet(t, n) if self.is_long else stored.from_text(t)

    def add_short(self, rows: Rows, flags: dict[str, Sql], texts: Sql) -> None:
        verb = "INSERT INTO loaded\n" if self.added else "CREATE OR REPLACE TABLE loaded AS\n"
        self._add(verb + rows.select(flags | {"texts": texts}), "max(rowid)", "loaded")

    def add_long(self, rows: Rows, flags: dict[str, Sql], columns: list[LongColumn]) -> None:
        start, path = self.added, self._new_file()
        statement = _copy(rows, flags, dict(enumerate(columns)), path)
        file = paths.literal(path)
        self._add(statement, f"{start} + max(file_row_number)", _PARQUET.format(files=file))
        self._starts[path] = start
        self._define()

    def store_again(self, forms: list[Stored | None], changed: dict[int, LongColumn]) -> None:
        """Writes a long table anew, with its columns in these `forms`.

        It must be the last step, since the rows lose their flags and `rowid` is no longer unique.
        """
        names = (_names(k, stored) for k, stored in enumerate(forms) if k not in changed)
        others = passed_on(*chain(*names))
        size = _CELLS_IN_A_SLICE // (len(others) + 2 * len(changed))
        slices = {self._new_file(): rows for rows in self._slices(size)}
        copies = [_copy(rows, others, changed, path) for path, rows in slices.items()]
        deque(self.local.run(copies, "Reading"), maxlen=0)
        for old in self._starts:
            old.unlink()
        self._starts, self._kept = dict.fromkeys(slices, 0), [Sql("true")]
        self._define()

    def _slices(self, size: int) -> Iterator[Rows]:
        """Given all the rows at once, DuckDB would read ever further ahead of its writing."""
        bounds = pairwise([*self._starts.values(), self.added])
        for path, (start, end) in zip(self._starts, bounds, strict=True):
            file = compose(_PARQUET, files=paths.literal(path))
            for first in range(0, end - start, size):
                rows = compose(_SLICE, start=start, file=file, first=first, last=first + size - 1)
                yield Rows(rows, tuple(self._kept))

    def _new_file(self) -> Path:
        return self.local.scratch / f"{os.urandom(6).hex()}.parquet"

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
        files = compose(_PARQUET, files=join(map(paths.literal, self._starts)))
        starts, kept = join(map(Sql, self._starts.values())), join(self._kept, " AND ")
        rowid = Sql("file_row_number")
        if len(self._starts) > 1:
            rowid = compose("[{starts}][file_index::BIGINT + 1] + {row}", starts=starts, row=rowid)
        self.local.answer(compose(_VIEW, rowid=rowid, files=files, kept=kept), "Reading")

    def answers(self, questions: Sequence[Question]) -> list[Any]:
        """Columns with the same question are stacked, so that it is planned once for them all."""
        alike = defaultdict[_Stack, list[int]](list)
        for k, stored, statement in questions:
            alike[_Stack(stored, statement)].append(k)
        # Each statement reads the whole of a short table, and only its own columns of a long one.
        size = max(_COLUMNS_STACKED, len(questions) // 4)
        if self.is_long:
            size = _CELLS_AT_ONCE // (self.added + 1) if self.added <= FEW_ROWS else 1
        batches = [
            (key, ks[n : n + size]) for key, ks in alike.items() for n in range(0, len(ks), size)
        ]
        statements = [self._stacked(ks, stored, statement) for (stored, statement), ks in batches]
        answers = self.local.run(statements, "Checking types", side_by_side=True)
        found = {
            (k, *key): value
            for (key, _), answer in zip(batches, answers, strict=True)
            for k, value in zip(answer["k"].tolist(), answer["found"].tolist(), strict=True)
        }
        return [*map(found.get, questions)]

    def _stacked(self, ks: list[int], stored: Stored | None, statement: Sql) -> Sql:
        names, lists = ["texts"], {"k": f"'{ks}'::INT[]", "t": picked(Sql("texts"), ks)}
        if self.is_long:
            kinds = {kind: [f"{kind}{k}" for k in ks] for kind in ("nt" if stored else "t")}
            names = [*chain(*kinds.values())]
            lists |= {kind: f"[{', '.join(own)}]" for kind, own in kinds.items()}
        outputs = {name: Sql(f"unnest({items})") for name, items in lists.items()}
        hints = dict.fromkeys(("batch", "cells"), "NOT MATERIALIZED ")
        if self.is_long and ks[1:]:  # unnest is five times slower straight from Parquet
            hints["batch"] = "MATERIALIZED "
        elif self.is_long:
            outputs = {"k": Sql(ks[0])} | {name[0]: Sql(name) for name in names}
        cells = passed_on("k") | self.cells(None, stored)._asdict()
        steps = {
            "batch": select_from("loaded", passed_on(*names)),
            "cells": _step(Rows(Sql("batch")), outputs).select(cells),
        }
        return with_steps(steps, statement, hints=hints)
