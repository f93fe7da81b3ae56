"""The column that gives each row its period, and the periods that have rows."""

from dataclasses import dataclass, replace
from itertools import chain, pairwise
from statistics import median

from sqlimp.common.errors import NoRows, SqlimpError
from sqlimp.common.schema import DATED, ColumnType
from sqlimp.common.settings import Settings
from sqlimp.counting.core import count
from sqlimp.dataset.choice import Choice, choose
from sqlimp.dataset.feature import Extent, Feature, Key
from sqlimp.dataset.survey import survey
from sqlimp.quality.every import Every
from sqlimp.quality.placeholders import is_early, is_placeholder
from sqlimp.sources.base import Source
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import ColumnSql, sql_for

# A first run goes back at most so many periods from the latest.
_MOST_PERIODS = 2000
# A silence is long if it has so many periods, and so many times those between two loads.
_LONG_SILENCE, _TIMES_THE_USUAL = 7, 3
_END_OF_AN_ERA = 28
_FEW_ROWS = 0.1  # of a usual period's
_ZONED, _LOCAL = (ColumnType.INSTANT, "TIMESTAMPTZ"), (ColumnType.TIMESTAMP, "TIMESTAMP")


class NotATime(SqlimpError):
    """The column holds no dates."""


@dataclass(frozen=True)
class RowsByPeriod:
    rows: dict[int, int]
    latest: dict[int, int]  # each period's last time
    undated: int  # rows with no time, or a placeholder for one


def time_of(source: Source, name: str) -> ColumnSql:
    [time] = choose(source.relation, source.columns, source.dialect, Settings(), only=name).features
    if doubt := source.doubts.get(time.name):
        raise SqlimpError(doubt)
    if time.sql.type in DATED:
        return time.sql
    is_readable = time.sql.type is ColumnType.TEXT and source.dialect.reads_files
    if is_readable and (parsed := _from_iso_text(source, time)):
        return parsed
    raise NotATime(
        f"--time needs a date or a timestamp, and '{time.name}' is a {time.column.type_name}."
        ' Make one with --derive "NAME = SQL".'
    )


def _from_iso_text(source: Source, time: Feature) -> ColumnSql | None:
    """Text that is no time counts as missing. None if that is so of most of it."""
    outputs = {
        "is_time": "2 * COUNT(TRY_CAST({x} AS TIMESTAMPTZ)) >= COUNT({x})",
        "has_zone": r"BOOL_OR(regexp_matches({x}, ':\d\d(\.\d+)? *([A-Za-z]|[-+]\d)'))",
    }
    asked = {name: compose(sql, x=time.sql.stored) for name, sql in outputs.items()}
    found = source.engine.row(Rows(source.relation).select(asked), "Checking values")
    if not found["is_time"]:
        return None
    kind, name = _ZONED if found["has_zone"] else _LOCAL
    parsed = compose(f"TRY_CAST({{x}} AS {name})", x=time.sql.stored)
    return replace(sql_for(replace(time.column, type=kind), source.dialect), stored=parsed)


def rows_by_period(
    source: Source, choice: Choice, time: ColumnSql, every: Every, first: int | None
) -> RowsByPeriod:
    """From the period `first` on. It reads only the time column."""
    if every.name == "hour" and time.type is ColumnType.DATE:
        raise SqlimpError(
            "--every hour needs a timestamp, and the time is a date. Use --every day."
        )
    is_undated = compose("({a} OR {b})", a=time.missing, b=is_placeholder(time, time.type))
    rows = replace(choice.rows, sampled=False)
    for recent in every.condition(time, first):
        # The first condition leaves out no more than the second, but an index can serve it.
        for also in (compose("{a} OR {b}", a=time.missing, b=is_early(time)), is_undated):
            rows = rows.where(compose("({recent} OR {also})", recent=recent, also=also))
    weight = None if choice.rows.sampled else choice.weight
    try:
        dataset, _ = survey(
            source, replace(choice, rows=rows, features=[], target=None, weight=weight)
        )
    except NoRows:
        if first is None:
            raise
        return RowsByPeriod({}, {}, 0)
    number: Sql = compose("CASE WHEN NOT {x} THEN {n} END", x=is_undated, n=every.sql(time))
    [(_, tally)] = count(dataset, [Key("", number, "whole", Extent(time.raw, "whole"))])
    numbers = [] if tally.buckets is None else tally.buckets.tolist()
    return RowsByPeriod(
        dict(zip(numbers, map(round, tally.sizes.tolist()), strict=True)),
        dict(zip(numbers, tally.highs.tolist(), strict=True)),
        round(tally.missing.sum()),
    )


def without_far_future(found: RowsByPeriod, current: int, every: Every) -> RowsByPeriod:
    """Bookings may be dated ahead, but rows that follow a long silence after now are misdated."""
    ahead = sorted({current, *(number for number in found.rows if number > current)})
    last = _parted(ahead, _END_OF_AN_ERA * every.stride)[0][-1]
    return RowsByPeriod(
        {number: rows for number, rows in found.rows.items() if number <= last},
        {number: time for number, time in found.latest.items() if number <= last},
        found.undated + sum(rows for number, rows in found.rows.items() if number > last),
    )


def main_span(rows: dict[int, int], every: Every) -> range:
    """The periods that have rows, less any few rows that lie far from the others."""
    numbers = sorted(number for number in rows if rows[number])
    if len(numbers) < 2:
        return range(min(numbers, default=0), max(numbers, default=-1) + 1)
    usual_gap = median(b - a for a, b in pairwise(numbers))
    silence = max(_LONG_SILENCE * every.stride, _TIMES_THE_USUAL * usual_gap)
    few = max(_FEW_ROWS * median(rows[number] for number in numbers), 2)
    eras = _parted(numbers, silence)
    large = [era for era in eras if sum(rows[number] for number in era) > few] or eras[-1:]
    first, last = large[0][0], large[-1][-1]
    # What came before a very long silence is left out, if enough has come since.
    latest = _parted([*chain(*large)], max(silence, _END_OF_AN_ERA * every.stride))
    first = latest[-1][0] if len(latest[-1]) > every.fewest else first
    return range(next(n for n in numbers if n >= first and n > last - _MOST_PERIODS), last + 1)


def _parted(numbers: list[int], silence: float) -> list[list[int]]:
    eras = [numbers[:1]]
    for before, after in pairwise(numbers):
        if after - before > silence:
            eras.append([])
        eras[-1].append(after)
    return eras
