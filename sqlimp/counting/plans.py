"""Decides which keys share a statement, and runs the statements. No plan changes an answer."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.counting.bundles import Bundle, Digit, as_one_key, bundles_of, digits_among, unbundled
from sqlimp.counting.scan import Scan
from sqlimp.counting.statement import early_values, portable_counts, tuned_counts
from sqlimp.counting.streamed import streamed
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Key
from sqlimp.engines.base import Answer
from sqlimp.engines.duck import PERFECT_HASH_BITS, DuckDB
from sqlimp.sql.text import Sql, compose, limited
from sqlimp.sql.values import WireType
from sqlimp.stats.arrays import Values

V = TypeVar("V")

# DuckDB reads a table of about two row groups on one core, so statements run side by side there.
_SMALL_TABLE = 250_000
_KEYS_PER_STATEMENT = 16
# Up to here, setting up a grouping set for a key takes longer than counting it from a list.
_SHORT_TABLE = 10_000
# Keys share a GROUP BY while all their combinations fit a hash table that stays in cache.
_MOST_COMBINATIONS = 4096
# More cells than this from keys that were expected to be small means that they need folding.
_MOST_UNFOLDED = 50_000
_FIRST_ROWS, _NEARLY_DISTINCT = 8192, 0.9
# A group takes about 100 bytes. Each turn is a scan, so past the last the engine is left to spill.
_GROUPS_IN_A_TURN, _MOST_TURNS = 2_000_000, 10
# A warehouse bills by the scan, so a portable statement takes as many keys as its answer allows.
_MOST_PORTABLE_KEYS = 300
# Each statement binds every column, so their number must not grow with the table's width.
_LISTED_STATEMENTS = 12
_MOST_KEYS_APART = 60  # with more, each scan of a row store passes over too much
_FEWEST_STREAMED_ROWS = 10_000
_ROWS_TO_A_BINDING = 10
_MOST_CELLS = 2_500_000
# For an engine that states no limit, since none plans a longer statement well.
_LONGEST_STATEMENT = 1_000_000
_ROOM_FOR_A_TAG = 200


class Answered(NamedTuple):
    positions: list[int]  # of the keys that the statement counted
    answer: Answer


class _Written(NamedTuple):
    positions: list[int]
    statement: Sql


@dataclass(frozen=True)
class _Batch:
    positions: list[int]
    packed: bool = False
    fold: bool = False
    fewest_values: int = 0  # that its one key is known to have
    bundles: Sequence[Bundle] = ()  # its keys in the same order, if they are counted so


def run_counts(
    dataset: Dataset, scan: Scan, keys: Sequence[Key], limit: int | None
) -> Iterator[Answered]:
    """In the tuned shape where scans are cheap, unless the table is short or very wide."""
    local = dataset.engine.grouped_by
    if isinstance(local, DuckDB) and dataset.stored_rows >= _FEWEST_STREAMED_ROWS:
        return _streamed(dataset, scan, keys, limit, local)
    shaped = _tuned if takes_tuned_shape(dataset, len(keys)) else _portable
    return shaped(dataset, scan, keys, limit)


def takes_tuned_shape(dataset: Dataset, keys: int) -> bool:
    # Each statement binds every column of the table, which outweighs the counting of a few rows.
    is_squat = keys > max(_MOST_PORTABLE_KEYS, dataset.stored_rows / _ROWS_TO_A_BINDING)
    is_short = dataset.dialect.has_quick_lists and dataset.stored_rows <= _SHORT_TABLE
    return dataset.is_tuned and not (is_squat or is_short)


def _streamed(
    dataset: Dataset, scan: Scan, keys: Sequence[Key], limit: int | None, local: DuckDB
) -> Iterator[Answered]:
    for start in range(0, len(keys), _MOST_KEYS_APART):
        own = keys[start : start + _MOST_KEYS_APART]
        # The analysis may end first, and take the folder with it.
        with TemporaryDirectory(dir=local.scratch, ignore_cleanup_errors=True) as folder:
            try:
                answers = run_counts(*streamed(dataset, scan, own, local, Path(folder)), limit)
                dataset.note_scan(key.column for key in own)
            except SqlimpError:  # such as text that is not UTF-8, which an answer may never name
                answers = _portable(dataset, scan, own, limit)
            for positions, answer in answers:
                yield Answered([start + position for position in positions], answer)


def _portable(
    dataset: Dataset, scan: Scan, keys: Sequence[Key], limit: int | None
) -> Iterator[Answered]:
    """Each row is joined to the keys' numbers, so that one scan and one GROUP BY count them all."""
    counts_each_class = _counts_each_class(dataset, scan)

    def written(batch: list[int]) -> Sql:
        own = [keys[position] for position in batch]
        if len(own) == 1 and counts_each_class:
            statement = tuned_counts(scan, own, False, own[0].fold_below)
        else:
            statement = portable_counts(scan, own, counts_each_class)
        return limited(statement, limit) if limit else statement

    longest = (scan.dialect.longest_statement or _LONGEST_STATEMENT) - _ROOM_FOR_A_TAG
    batches = _portable_batches(dataset, scan, keys)
    fitted = [each for batch in batches for each in _within(longest, batch, written)]
    dataset.note_scan(key.column for key in keys)
    answers = dataset.engine.run([each.statement for each in fitted], "Counting", dataset.is_tuned)
    for each, answer in zip(fitted, answers, strict=True):
        yield Answered(each.positions, answer)


def _counts_each_class(dataset: Dataset, scan: Scan) -> bool:
    """Whether to count the classes side by side, as the tuned statement does for a lone key."""
    if not (scan.target and scan.dialect.groups_text_slowly):
        return False
    if scan.target.key.wire_type == "huge":  # its digits would be compared with a number
        return False
    # A lent session may have any character set, in which other letters would not match.
    is_plain = all(str(each).isascii() for each in scan.target.classes)
    return is_plain and dataset.stored_rows > _SMALL_TABLE


def _portable_batches(dataset: Dataset, scan: Scan, keys: Sequence[Key]) -> list[list[int]]:
    """As many keys together as an answer has room for, or each alone in a long, cheap table."""
    most_keys = _most_keys(dataset, len(keys))
    batches: list[list[int]] = []
    room = 0
    for position, key in enumerate(keys):
        cells = _most_cells(dataset, scan, key)
        if not batches or cells > room or len(batches[-1]) == most_keys:
            batches.append([])
            room = _MOST_CELLS
        batches[-1].append(position)
        room -= cells
    return batches


def _most_keys(dataset: Dataset, keys: int) -> int:
    is_long = dataset.stored_rows > _SMALL_TABLE and keys <= _MOST_KEYS_APART
    if is_long and dataset.engine.scans_cheaply(dataset.rows):
        return 1
    if dataset.dialect.has_quick_lists:
        return max(_MOST_PORTABLE_KEYS, math.ceil(keys / _LISTED_STATEMENTS))
    return _MOST_PORTABLE_KEYS


def _most_cells(dataset: Dataset, scan: Scan, key: Key) -> int:
    values = (key.most_values or dataset.stored_rows) * scan.parts
    if key.fold_below:
        values = min(values, dataset.row_count // key.fold_below)
    return min(values * scan.classes, dataset.stored_rows)


def _within(
    longest: int, batch: list[int], written: Callable[[list[int]], Sql]
) -> Iterator[_Written]:
    """The batch in the fewest statements of so many bytes. A key too long for any goes alone."""
    while batch:
        own, statement = batch, written(batch)
        if len(statement.encode()) > longest:
            starts = [batch[:size] for size in range(1, len(batch))]
            fitting = bisect_right(starts, longest, key=lambda each: len(written(each).encode()))
            own = batch[: fitting or 1]
            statement = written(own)
        yield _Written(own, statement)
        batch = batch[len(own) :]


def _tuned(
    dataset: Dataset, scan: Scan, keys: Sequence[Key], limit: int | None
) -> Iterator[Answered]:
    """Keys that were expected to be small, and are not, are counted again with folding."""
    small = dataset.stored_rows <= _SMALL_TABLE
    batches = _tuned_batches(dataset, scan, keys, limit)
    while batches:
        scans, statements = [_in_turns(dataset, scan, keys, batch) for batch in batches], []
        for batch, turns in zip(batches, scans, strict=True):
            for each in turns:
                statements.append(_tuned_statement(each, keys, batch, limit))
                dataset.note_scan(keys[position].column for position in batch.positions)
        overflowed = []
        answers = dataset.engine.run(statements, "Counting", side_by_side=small)
        for batch, turns in zip(batches, scans, strict=True):
            answer = _joined([next(answers) for _ in turns])
            if _may_overflow(batch, keys) and len(answer["n"]) == _MOST_UNFOLDED:
                overflowed += batch.positions
            elif batch.bundles:
                yield Answered(batch.positions, unbundled(answer, batch.bundles))
            else:
                yield Answered(batch.positions, answer)
        batches = [_Batch([position], fold=True) for position in overflowed]


def _tuned_batches(
    dataset: Dataset, scan: Scan, keys: Sequence[Key], limit: int | None
) -> list[_Batch]:
    if dataset.stored_rows > _SMALL_TABLE and not scan.is_part_slow:
        return _packed(dataset, scan, keys)
    digits = [] if scan.part or limit else [*digits_among(keys, dataset.features)]
    return _side_by_side(keys, digits if len(digits) > _KEYS_PER_STATEMENT else [])


def _in_turns(dataset: Dataset, scan: Scan, keys: Sequence[Key], batch: _Batch) -> list[Scan]:
    """Some of the parts or values at a time, where all their groups would take too much memory."""
    key = keys[batch.positions[0]]
    values, groups = key.most_values or batch.fewest_values, dataset.stored_rows
    if scan.part and scan.has_many_parts:
        divided = scan.part if values > _NEARLY_DISTINCT * _FIRST_ROWS else None
    else:
        divided, groups = key.sql if key.is_for_repeats else None, min(values, groups)
    turns = min(math.ceil(groups / _GROUPS_IN_A_TURN), _MOST_TURNS)
    if not (divided and batch.fold and dataset.engine.groups_here and turns > 1):
        return [scan]
    turn = compose(scan.dialect.scatter, values=divided, limit=turns)
    chosen = (compose("{turn} = {k}", turn=turn, k=k) for k in range(turns))
    return [replace(scan, rows=scan.rows.where(condition)) for condition in chosen]


def _joined(answers: list[Answer]) -> Answer:
    if len(answers) == 1:
        return answers[0]
    join: Callable[[list[Values]], Values] = np.ma.concatenate  # it keeps the mask of NULLs
    return {name: join([each[name] for each in answers]) for name in answers[0]}


def _tuned_statement(scan: Scan, keys: Sequence[Key], batch: _Batch, limit: int | None) -> Sql:
    own = [keys[position] for position in batch.positions]
    if batch.bundles:
        own = [as_one_key(bundle, scan.dialect) for bundle in batch.bundles]
    fold_below = own[0].fold_below if batch.fold else 0
    statement = tuned_counts(scan, own, batch.packed, fold_below, batch.fewest_values)
    most = _MOST_UNFOLDED if _may_overflow(batch, keys) else limit
    return limited(statement, most) if most else statement


def _may_overflow(batch: _Batch, keys: Sequence[Key]) -> bool:
    if batch.fold or batch.bundles:
        return False
    return any(keys[position].fold_below for position in batch.positions)


def _side_by_side(keys: Sequence[Key], digits: Sequence[Digit]) -> list[_Batch]:
    """For a small table: many short statements, which keep all the cores busy."""
    batches = [_Batch([position]) for position, key in enumerate(keys) if key.extent]
    for bundles in _to_each_statement(bundles_of(digits)):
        batches.append(_Batch([digit.position for digit in chain(*bundles)], bundles=bundles))
    taken = {position for batch in batches for position in batch.positions}
    others = [position for position in range(len(keys)) if position not in taken]
    for foldable in (False, True):
        alike = [position for position in others if bool(keys[position].fold_below) == foldable]
        batches += map(_Batch, _to_each_statement(alike))
    return batches


def _to_each_statement(items: list[V]) -> list[list[V]]:
    starts = range(0, len(items), _KEYS_PER_STATEMENT)
    return [items[start : start + _KEYS_PER_STATEMENT] for start in starts]


def _packed(dataset: Dataset, scan: Scan, keys: Sequence[Key]) -> list[_Batch]:
    """Small keys share a scan, the largest first into the first statement with room."""
    sizes = _expected_values(dataset, scan, keys)
    batches: list[_Batch] = []
    shared: list[_Batch] = []
    for position in sorted(range(len(keys)), key=lambda position: -sizes[position]):
        key = keys[position]
        if sizes[position] * scan.parts > _MOST_COMBINATIONS or key.extent:
            seen = 0 if key.most_values else sizes[position]
            batches.append(_Batch([position], fold=bool(key.fold_below), fewest_values=seen))
            continue
        # Whole numbers keep DuckDB's perfect hash table only among themselves.
        for batch in (
            each for each in shared if keys[each.positions[0]].wire_type == key.wire_type
        ):
            if _fit([sizes[p] for p in [*batch.positions, position]], key.wire_type, scan):
                batch.positions.append(position)
                break
        else:
            shared.append(_Batch([position], packed=True))
            batches.append(shared[-1])
    return batches


def _fit(sizes: list[int], wire_type: WireType, scan: Scan) -> bool:
    """Whether one GROUP BY over keys with so many values stays quick."""
    if wire_type == "whole" and scan.target and scan.target.is_stored_number:
        # With one count to a slot, a whole perfect hash table is quick. NULL takes a slot too.
        grouped = [*sizes, scan.parts, len(scan.target.classes)]
        return sum((size + 1).bit_length() for size in grouped) <= PERFECT_HASH_BITS
    return math.prod(sizes) * scan.parts <= _MOST_COMBINATIONS


def _expected_values(dataset: Dataset, scan: Scan, keys: Sequence[Key]) -> list[int]:
    """What is not known is guessed from the first rows."""
    sizes = [key.most_values or dataset.stored_rows for key in keys]
    unknown = [p for p, key in enumerate(keys) if key.fold_below and not key.most_values]
    if unknown:
        statement = early_values(scan, [keys[position] for position in unknown], _FIRST_ROWS)
        found = dataset.engine.row(statement, "Planning").values()
        for position, values in zip(unknown, found, strict=True):
            sizes[position] = values or 0
    return [max(size, 2) for size in sizes]
