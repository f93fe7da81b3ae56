"""Counts columns by block, for several ways of making blocks in the same scan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sqlimp.counting.core import count
from sqlimp.dataset.copies import copied, narrowed
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature, Key
from sqlimp.dataset.target import Target
from sqlimp.grouping.grouping import Blocks
from sqlimp.sql.text import Sql
from sqlimp.sql.values import comparable
from sqlimp.stats.arrays import Floats
from sqlimp.stats.bins import Bins
from sqlimp.stats.design import BlockTables, DesignEffect, design_effects
from sqlimp.stats.tally import Tally
from sqlimp.stats.wandering import effects_over_time

_COLUMNS_AT_ONCE = 300
_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Coarse:
    """A column in the few bins by which its design effect is measured."""

    feature: Feature
    bins: Bins
    is_ordered: bool


@dataclass(frozen=True)
class Measured:
    """What the counts by one column's blocks show."""

    effects: dict[str, DesignEffect]  # by column
    classes: Tally | None = None  # the target's rows in each block


def measure_by_block(
    dataset: Dataset,
    target: Target | None,
    columns: Sequence[Coarse],
    groupings: Sequence[Blocks],
    is_own: bool,
) -> list[Measured]:
    """One for each of the `groupings`. In sqlimp's own DuckDB, the bins are first stored."""
    found = [Measured({}) for _ in groupings]
    width = max(column.bins.count for column in columns) + 1
    for start in range(0, len(columns), _COLUMNS_AT_ONCE):
        batch = columns[start : start + _COLUMNS_AT_ONCE]
        tallies = dict(_counted(dataset, target, batch, groupings, width, is_own))
        for position, blocks in enumerate(groupings):
            own = [tallies[k * len(groupings) + position] for k in range(len(batch))]
            found[position].effects.update(_effects(batch, own, blocks, width))
            found[position] = replace(found[position], classes=_by_block(own[0], blocks, width))
    return found


def _counted(
    dataset: Dataset,
    target: Target | None,
    columns: Sequence[Coarse],
    groupings: Sequence[Blocks],
    width: int,
    is_own: bool,
) -> Iterator[tuple[int, Tally]]:
    """A key holds both a row's block and its bin, so that one scan serves every grouping."""
    outputs = {f"block{k}": blocks.position for k, blocks in enumerate(groupings)}
    for k, column in enumerate(columns):
        outputs[f"bin{k}"] = column.bins.sql(comparable(column.feature.sql), missing=width - 1)
    if is_own:
        # A block's type must also hold the key that is made of it.
        most = {name: width if name.startswith("bin") else 2**15 for name in outputs}
        outputs = {name: narrowed(sql, most[name]) for name, sql in outputs.items()}
    if target:
        outputs["outcome"] = target.key.sql
        target = replace(target.as_amount(None), key=replace(target.key, sql=Sql("outcome")))
    keys = [
        Key(
            "",  # many keys read each column, which is noted below
            Sql(f"block{position} * {width} + bin{k}"),
            "whole",
            most_values=(blocks.count + 1) * width,
        )
        for k, column in enumerate(columns)
        for position, blocks in enumerate(groupings)
    ]
    dataset.note_scan([*(each.feature.name for each in columns), *(b.name for b in groupings)])
    return count(copied(dataset, outputs, "blocks" if is_own else None), keys, target)


def _effects(
    columns: Sequence[Coarse], tallies: Sequence[Tally], blocks: Blocks, width: int
) -> Iterator[tuple[str, DesignEffect]]:
    step = max(_CELLS_AT_ONCE // ((blocks.count + 1) * width * tallies[0].classes), 1)
    effects_of = effects_over_time if blocks.is_time else design_effects
    for start in range(0, len(columns), step):
        own, counts = columns[start : start + step], tallies[start : start + step]
        n = _dense(counts, blocks, width)
        squares = [each.squares for each in counts if each.squares]
        ordered = np.array([len(c.bins.cuts) + 1 if c.is_ordered else 0 for c in own])
        tables = BlockTables(n, _dense(squares, blocks, width) if squares else n, ordered)
        yield from zip((column.feature.name for column in own), effects_of(tables), strict=True)


def _dense(tallies: Sequence[Tally], blocks: Blocks, width: int) -> Floats:
    n = np.zeros((len(tallies), (blocks.count + 1) * width, tallies[0].classes))
    for table, tally in zip(n, tallies, strict=True):
        table[tally.values[tally.index], tally.label] = tally.n
    return n.reshape(len(tallies), blocks.count + 1, width, -1)


def _by_block(tally: Tally, blocks: Blocks, width: int) -> Tally:
    """The rows in no group count as missing."""
    by_block = Tally.of_table(_dense([tally], blocks, width)[0].sum(axis=1))
    return replace(by_block, squares=tally.squares and _by_block(tally.squares, blocks, width))
