"""What a sample of whole rows adds to the summaries: copies, shapes of text, hours and ties."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from statistics import median
from zoneinfo import ZoneInfo

import numpy as np
from msgspec.structs import replace

from sqlimp.common.schema import ColumnType
from sqlimp.counting.row_sample import RowSample, SampledColumn, row_sample
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.quality.schema import KnownColumn, Schema, Tie
from sqlimp.quality.summary import Share, Slice
from sqlimp.quality.ties import close_ties, strengths
from sqlimp.quality.zones import local_times
from sqlimp.sql.text import Sql
from sqlimp.stats.arrays import Indices, numbered, one_of_each

MOST_COLUMNS = 200
# A slice's sample has so many rows, as far as all of them together keep to so many cells.
_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 300, 5000, 2_000_000
_HASHED_COLUMNS = 30
_SHAPES_KEPT, _LONGEST_SHAPE = 8, 20
_HOUR = 3_600_000_000
_SHORTEST_SPAN = 5 * _HOUR  # fewer hours are a batch, which may come at any time
_RUN = re.compile(r"([Aa9])\1+")
_MANY_WORDS = re.compile(r"\b(\w+)(?: \1\b){2,}")


class _Kinds(dict[int, str]):
    """A table for `str.translate`, which learns each character as it comes."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character.isalpha():
            self[code] = "A" if character.isupper() else "a"
        else:
            self[code] = "9" if character.isnumeric() else character
        return self[code]


_KINDS = _Kinds()


@dataclass(frozen=True)
class Traits:
    schema: Schema
    features: Mapping[str, Feature]  # by the schema's names
    zone: ZoneInfo | None = None

    def add_to(
        self,
        slices: Mapping[int, Slice],
        dataset: Dataset,
        part: Sql | None,
        choose_ties: bool = False,
    ) -> Schema:
        """The schema comes back with the ties that were chosen."""
        columns = [c for c in self.schema.columns if c.name in self.features][:MOST_COLUMNS]
        if not slices or not columns:
            return self.schema
        # A row that was loaded twice may have been given a new key.
        content = [column for column in columns if "identifier" not in column.flags]
        shows_copies = bool(content) and _combinations(slices, content) > 1
        sample = row_sample(
            dataset,
            {column.name: self.features[column.name] for column in columns},
            part,
            _share_to_sample(slices, dataset, len(columns)),
            _names(content if shows_copies else columns)[:_HASHED_COLUMNS],
        )
        rows_of, schema = _rows_by_part(sample), self.schema
        if choose_ties:
            schema = replace(schema, ties=close_ties(content, sample.columns, [*rows_of.values()]))
        for column in columns:
            self._add_to_column(column, slices, sample, rows_of, schema.ties or [])
        if shows_copies and not dataset.rows.weight:
            _add_copies(slices, sample, rows_of, content)
        return schema

    def _add_to_column(
        self,
        column: KnownColumn,
        slices: Mapping[int, Slice],
        sample: RowSample,
        rows_of: Mapping[int, Indices],
        ties: list[Tie],
    ) -> None:
        name, sampled = column.name, sample.columns[column.name]
        shaped = _shaped(sampled) if column.type is ColumnType.TEXT else None
        has_hours = column.type in (ColumnType.TIMESTAMP, ColumnType.INSTANT)
        own_ties = [tie for tie in ties if tie.second == name and tie.first in sample.columns]
        all_rows = [*rows_of.values()]
        found = {
            tie.first: strengths(tie, sample.columns, all_rows) for tie in own_ties if all_rows
        }
        for k, (number, rows) in enumerate(rows_of.items()):
            summaries = slices[number].columns
            summaries[name] = replace(
                summaries[name],
                shapes=_commonest(shaped, rows) if shaped else {},
                hours=self._hours(column, sampled, rows) if has_hours else [],
                ties={other: each[k] for other, each in found.items()},
            )

    def _hours(self, column: KnownColumn, sampled: SampledColumn, rows: Indices) -> list[int]:
        codes = sampled.codes[rows]
        times = sampled.values[codes[codes >= 0]].astype(np.float64)
        if self.zone and column.type is ColumnType.INSTANT:
            times = local_times(times, self.zone)
        if not len(times) or (np.ptp(times) < _SHORTEST_SPAN and (times % (24 * _HOUR)).any()):
            return []
        counted: list[int] = np.bincount((times // _HOUR % 24).astype(int), minlength=24).tolist()
        return counted


def shape_of(text: str) -> str:
    """Runs of capitals, of other letters and of digits become A, a and 9, so `ORD-12` is `A-9`."""
    return _in_runs(text[: 4 * _LONGEST_SHAPE].translate(_KINDS))


@lru_cache(maxsize=4096)
def _in_runs(kinds: str) -> str:
    return _MANY_WORDS.sub(r"\1 \1", _RUN.sub(r"\1", kinds))[:_LONGEST_SHAPE] or " "


def _share_to_sample(slices: Mapping[int, Slice], dataset: Dataset, columns: int) -> float:
    """Of the stored rows, each of which may have a weight."""
    wanted = min(max(_MOST_CELLS / columns / len(slices), _FEWEST_ROWS), _MOST_ROWS)
    sizes = [each.row_count for each in slices.values()]
    usual = max(median(sizes), sum(sizes) / len(sizes) / 2, 1)
    return wanted / usual * sum(sizes) / max(dataset.stored_rows, 1)


def _combinations(slices: Mapping[int, Slice], columns: list[KnownColumn]) -> float:
    """How many different rows these columns could make, for each row that the largest slice has."""
    largest = max(slices.values(), key=lambda each: each.row_count)
    summaries = [largest.columns[column.name] for column in columns]
    if any(sum(each.shares.values()) < 0.99 for each in summaries if each.known):
        return math.inf
    return math.prod(len(each.shares) or 1 for each in summaries[:64]) / max(largest.row_count, 1)


def _rows_by_part(sample: RowSample) -> dict[int, Indices]:
    order = np.argsort(sample.parts, kind="stable")
    parts, starts = np.unique(sample.parts[order], return_index=True)
    return dict(zip(parts.tolist(), np.split(order, starts[1:]), strict=False))


def _names(columns: list[KnownColumn]) -> list[str]:
    return [column.name for column in columns]


def _add_copies(
    slices: Mapping[int, Slice],
    sample: RowSample,
    rows_of: Mapping[int, Indices],
    content: list[KnownColumn],
) -> None:
    alike = np.zeros(len(sample.parts), np.intp)
    # The most varied columns come first, since a few of them mostly tell all rows apart.
    for name in sorted(_names(content), key=lambda name: -len(sample.columns[name].values)):
        if alike.max(initial=-1) + 1 < len(alike):
            alike = numbered(alike, sample.columns[name].codes + 1)
    for number, rows in rows_of.items():
        copies = np.bincount(numbered(alike[rows]), sample.copies[rows])
        slices[number].copies = Share(round(float((copies > 1).mean()), 6), len(copies))


def _shaped(column: SampledColumn) -> SampledColumn:
    shapes = np.array([*map(shape_of, column.values.tolist())], object)
    places = numbered(shapes)
    return SampledColumn(shapes[one_of_each(places)], np.append(places, -1)[column.codes])


def _commonest(shaped: SampledColumn, rows: Indices) -> dict[str, int]:
    codes = shaped.codes[rows]
    [found] = (sizes := np.bincount(codes[codes >= 0])).nonzero()
    counts = Counter(dict(zip(shaped.values[found].tolist(), sizes[found].tolist(), strict=True)))
    kept = dict(counts.most_common(_SHAPES_KEPT))
    others = counts.total() - sum(kept.values())
    return kept | {"": others} if others else kept
