"""Tells identifiers from measurements."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlimp.common.schema import TEMPORAL, ColumnType, Number
from sqlimp.counting.histograms import FollowUp
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Bounds, Feature, Key
from sqlimp.sql.grids import LARGEST_EXACT_DOUBLE
from sqlimp.sql.text import Sql, compose, with_steps
from sqlimp.sql.values import for_wire
from sqlimp.stats.sample import as_sample
from sqlimp.stats.tally import Tally

_TEXT_SHARE = 0.95
_DENSITY = 20
_LONGEST_BITSTRING = 1_000_000_000
_BITS_IN_A_GROUP = 800
_STAGE = "Looking for identifiers"


@dataclass(frozen=True)
class PossibleIdentifier:
    """Whole numbers whose counts leave something open: their range, or on a grid their repeats."""

    feature: Feature
    rows: int  # those that have a number
    ends: Bounds | None = None


def is_identifier(feature: Feature, tally: Tally, rows: int) -> bool | PossibleIdentifier:
    """From unbinned counts."""
    column_type = feature.sql.type
    if column_type in TEMPORAL or column_type in (ColumnType.BOOLEAN, ColumnType.DURATION):
        return False
    values = tally.value_count()
    if tally.squares and tally.exact:  # a value with one row is worth one, whatever its weight
        rows = round(as_sample(tally).evened.total)
    if feature.categorical and feature.sql.wire_type != "real":
        return values > 1 and values >= _TEXT_SHARE * rows
    if tally.special:  # a word among row numbers leaves them what they are
        values, rows = values - len(tally.special.values), rows - round(tally.special_rows)
    if tally.has_missing or rows < 2 or (tally.exact and values < rows):
        return False
    if len(tally.folded.n):
        return PossibleIdentifier(feature, rows)
    return _is_row_number(feature, tally, rows)


def _is_row_number(feature: Feature, tally: Tally, rows: int) -> bool | PossibleIdentifier:
    """Of numbers with no missing value, and no repeat that has been seen."""
    low, high = tally.values.item(0), tally.highs.item(-1)
    if not tally.is_whole or not _dense(low, high, rows):
        return False
    if tally.exact:
        return True
    room = tally.highs.astype(object) - tally.values.astype(object) + 1
    if not tally.squares and (tally.sizes > room).any():  # some value in that bucket repeats
        return False
    return PossibleIdentifier(feature, rows, Bounds(int(low), int(high)))


def repeats_follow_up(dataset: Dataset, fold_below: int) -> FollowUp:
    """Where scans are billed, a second pass also counts the values of possible identifiers."""

    def key_for(feature: Feature, tally: Tally) -> Key | None:
        if dataset.is_tuned or not fold_below:
            return None
        doubt = is_identifier(feature, tally, dataset.row_count)
        on_a_grid = isinstance(doubt, PossibleIdentifier) and doubt.ends
        return feature.by_value(fold_below) if on_a_grid and not tally.special else None

    return FollowUp(key_for)


def settle(dataset: Dataset, doubts: list[PossibleIdentifier], counted: FollowUp) -> set[str]:
    """Which of them are identifiers, from one more scan for those that were not `counted`."""
    values = {name: tally.value_count() for name, tally in counted.tallies.items()}
    unique = {d.feature.name for d in doubts if values.get(d.feature.name) == dataset.row_count}
    return unique | _confirmed(dataset, [d for d in doubts if d.feature.name not in values])


def shown_unique(dataset: Dataset, numbers: Iterable[tuple[Feature, int]]) -> set[str]:
    """The numbers in which a set of bits shows no repeat. Each comes with its count of values.

    That takes a small part of the time and memory of a group for each value. The others may repeat.
    """
    if dataset.rows.weight or not dataset.dialect.has_bit_sets:
        return set()
    doubts = [
        PossibleIdentifier(feature, rows, ends)
        for feature, rows in numbers
        if (ends := feature.bounds) and _fits_bit_set(feature, ends) and not feature.special
        if rows <= ends.high - ends.low + 1 <= _BITS_IN_A_GROUP * rows
    ]
    # One at a time, since each core fills a set of its own for each of them.
    return {name for doubt in doubts for name in _confirmed(dataset, [doubt])}


def _confirmed(dataset: Dataset, doubts: list[PossibleIdentifier]) -> set[str]:
    found = _answers(dataset, doubts)

    def is_confirmed(index: int, doubt: PossibleIdentifier) -> bool:
        if doubt.ends:
            return bool(found[f"distinct{index}"] == doubt.rows)
        typed = float if doubt.feature.sql.wire_type == "real" else int
        low, high = typed(found[f"min{index}"]), typed(found[f"max{index}"])
        return not found[f"fractions{index}"] and _dense(low, high, dataset.row_count)

    return {d.feature.name for index, d in enumerate(doubts) if is_confirmed(index, d)}


def _answers(dataset: Dataset, doubts: list[PossibleIdentifier]) -> dict[str, Any]:
    """The answers to the `_questions` about each doubt, from one scan."""
    features, apart = [doubt.feature for doubt in doubts], dataset.dialect.count_dense_apart
    if apart and len(doubts) == 1 and (ends := doubts[0].ends) and _fits_bit_set(features[0], ends):
        keyed = dataset.rows.select({"x": _number(features[0])})
        dataset.note_scan([features[0].name])
        counted = dataset.engine.row(with_steps({"keyed": keyed}, Sql(apart)), _STAGE)
        return {"distinct0": counted["n"]}
    outputs = {
        f"{name}{index}": sql
        for index, doubt in enumerate(doubts)
        for name, sql in _questions(doubt).items()
    }
    return dataset.aggregate(outputs, features, _STAGE)


def _fits_bit_set(feature: Feature, ends: Bounds) -> bool:
    is_whole = feature.sql.wire_type == "whole" and not ends.infinite
    return is_whole and ends.high - ends.low < _LONGEST_BITSTRING


def _dense(low: Number, high: Number, rows: int) -> bool:
    """Consecutive, or so close together that chance would repeat some."""
    if isinstance(low, float) and max(-low, high) > LARGEST_EXACT_DOUBLE:
        return False
    room = int(high) - int(low) + 1
    return room == rows or (room > rows and rows**2 >= _DENSITY * room)


def _number(feature: Feature) -> Sql:
    """NULL for a code."""
    if not feature.codes:
        return feature.sql.raw
    other = feature.sql.among(feature.codes, negated=True)
    return compose("CASE WHEN {other} THEN {x} END", other=other, x=feature.sql.raw)


def _questions(doubt: PossibleIdentifier) -> dict[str, Sql]:
    sql = doubt.feature.sql
    x, wire_type, dialect = _number(doubt.feature), sql.wire_type, sql.dialect
    if not doubt.ends:
        ends = {
            end: for_wire(compose(end + "({x})", x=x), wire_type, dialect) for end in ("min", "max")
        }
        return ends | {"fractions": compose("COUNT(CASE WHEN {x} <> FLOOR({x}) THEN 1 END)", x=x)}
    low, high = int(doubt.ends.low), int(doubt.ends.high)
    dense = _fits_bit_set(doubt.feature, doubt.ends)
    distinct = dialect.count_dense if dense else "COUNT(DISTINCT {x})"
    return {"distinct": compose(distinct, x=x, low=low, high=high)}
