"""The column that gives each row its period, and the periods that have rows."""

from dataclasses import dataclass, replace
from itertools import pairwise

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import TEMPORAL, ColumnType
from sqlimp.common.settings import Settings
from sqlimp.counting.core import count
from sqlimp.dataset.choice import choose
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Extent, Key
from sqlimp.quality.periods import Every
from sqlimp.sources.base import Source
from sqlimp.sql.text import compose
from sqlimp.sql.values import ColumnSql, sql_for

# A first run goes back at most so many periods from the latest.
_MOST_PERIODS = 2000
_SILENCE = 28


@dataclass(frozen=True)
class RowsByPeriod:
    rows: dict[int, int]
    latest: dict[int, int]  # each period's last time
    timeless: int


def time_of(source: Source, name: str) -> ColumnSql:
    [time] = choose(source.relation, source.columns, source.dialect, Settings(), only=name).features
    if doubt := source.doubts.get(time.name):
        raise SqlimpError(doubt)
    if time.sql.type in TEMPORAL - {ColumnType.TIME}:
        return time.sql
    if time.sql.type is ColumnType.TEXT and source.dialect.reads_files:  # such as ISO 8601
        instant = sql_for(replace(time.column, type=ColumnType.INSTANT), source.dialect)
        return replace(instant, stored=compose("CAST({x} AS TIMESTAMPTZ)", x=time.sql.stored))
    raise SqlimpError(
        f"--time needs a date or a timestamp, and '{time.name}' is a {time.column.type_name}."
        ' Make one with --derive "NAME = SQL".'
    )


def rows_by_period(dataset: Dataset, time: ColumnSql, every: Every) -> RowsByPeriod:
    if dataset.rows.sampled:
        rows = replace(dataset.rows, weight=None, sampled=False)
        dataset = replace(dataset, rows=rows, weighted_rows=dataset.stored_rows)
    [(_, tally)] = count(dataset, [Key("", every.sql(time), "whole", Extent(time.raw, "whole"))])
    numbers = [] if tally.buckets is None else tally.buckets.tolist()
    return RowsByPeriod(
        dict(zip(numbers, map(round, tally.sizes.tolist()), strict=True)),
        dict(zip(numbers, tally.highs.tolist(), strict=True)),
        round(tally.missing.sum()),
    )


def span_of(numbers: set[int], every: Every, is_first_run: bool) -> range:
    """From the first period to the last. A first run starts after the last long silence."""
    last = max(numbers, default=-1)
    recent = sorted(number for number in numbers if number > last - _MOST_PERIODS)
    starts = recent[:1]
    if is_first_run:
        starts += [b for a, b in pairwise(recent) if b - a > _SILENCE * every.stride]
    return range(max(starts, default=0), last + 1)
