"""A history's figures over time, each with the limits that it was held to, and its own alarms."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sqlimp.common.schema import Value
from sqlimp.common.text import percent, plural, visible
from sqlimp.output.document import Drawn, Line, Plot, Point
from sqlimp.quality.period import THE_TABLE, Period
from sqlimp.quality.reading import Part, Reading
from sqlimp.quality.reports.figures import Figure, figure_of
from sqlimp.quality.reports.track import Track
from sqlimp.quality.schema import KnownColumn
from sqlimp.quality.summary import Summary

_MOST_COLUMNS, _MOST_ALARMS = 60, 60
_COMMON = 0.05  # the mean share of a value that is worth a plot


class _Series(NamedTuple):
    column: str
    kind: str
    group: str | None = None
    part: Part | None = None


def plots(track: Track, current: Collection[str]) -> Drawn:
    """The figures with an alarm in the `current` periods come first, and the rest are folded."""
    every, schema = track.history.every, track.history.schema
    periods = [p for p in track.periods if p.number > track.periods[-1].number - every.kept]
    now = _with_alarms(track, [p for p in track.periods if track.label(p) in current], "warn")
    alarmed = [*dict.fromkeys([*now, *_with_alarms(track, periods, "fail")])]
    shown = dict.fromkeys([*now[:_MOST_ALARMS], _Series(THE_TABLE, "rows")])
    columns = schema.columns_and_target if schema else []
    usual = (each for column in columns[:_MOST_COLUMNS] for each in _usual(column, periods))
    folded = [s for s in dict.fromkeys([*alarmed[:_MOST_ALARMS], *usual]) if s not in shown]
    drawn = ([_plot(track, periods, series) for series in own] for own in (shown, folded))
    return Drawn(next(drawn), next(drawn), _left_out(track, len(columns), len(alarmed)))


def _left_out(track: Track, columns: int, alarmed: int) -> str:
    every, periods, said = track.history.every, track.periods, []
    if periods[-1].number - periods[0].number + 1 >= every.kept:
        said.append(f"Plots go back only {plural(every.kept, every.name)}.")
    if columns > _MOST_COLUMNS:
        said.append(
            f"Apart from figures with an alarm, only the first {_MOST_COLUMNS} of the"
            f" {columns:,} columns are plotted."
        )
    if alarmed > _MOST_ALARMS:
        said.append(f"Of {alarmed:,} figures with an alarm, {_MOST_ALARMS} are plotted.")
    return " ".join(said)


def _rows(period: Period, group: str | None) -> Period | None:
    return period if group is None else period.groups.get(group)


def _with_alarms(track: Track, periods: list[Period], least: str) -> list[_Series]:
    """Failures first, and then the latest."""
    found: dict[str, list[_Series]] = {"fail": [], "warn": []}
    for period in reversed(periods):
        for alarm in track.alarms(period):
            rows, column = _rows(period, alarm.group), alarm.column or THE_TABLE
            if rows and (reading := rows.readings.get(column, {}).get(alarm.rule)):
                series = _Series(column, reading.kind, alarm.group, reading.part)
                found.setdefault(track.status(alarm), []).append(series)
    return [*dict.fromkeys(found["fail"] + (found["warn"] if least == "warn" else []))]


def _usual(column: KnownColumn, periods: list[Period]) -> Iterator[_Series]:
    """What is plotted of a column whether it has alarms or not."""
    name = column.name
    summaries = [each.columns[name] for each in periods if name in each.columns]
    of_values = None if column.is_private or column.is_temporal else _of_values(column, summaries)
    if any(each.amount for each in summaries):
        yield _Series(name, "mean")
    if of_values:
        yield of_values
    if not of_values or any(each.missing for each in summaries):
        yield _Series(name, "missing")


def _of_values(column: KnownColumn, summaries: list[Summary]) -> _Series | None:
    """A number's typical value, or the share of the commonest category."""
    if not column.categorical:
        has_numbers = any(each.typical is not None for each in summaries)
        return _Series(column.name, "typical") if has_numbers else None
    shares: Counter[Value] = Counter()
    for each in summaries:
        shares.update(each.shares)
    for value, share in shares.most_common(1):
        if share >= _COMMON * len(summaries):
            return _Series(column.name, "part", None, Part(f"is '{value}'", str(value)))
    return None


def _plot(track: Track, periods: list[Period], series: _Series) -> Plot:
    figure = figure_of(series.kind, series.part)
    points = [_point(track, period, series, figure) for period in periods]
    title = (
        f"{visible(series.column)}: {figure.title:.80}"
        if series.column
        else figure.title.capitalize()
    )
    if series.group is not None:
        title += f", at {track.history.group_by} = {visible(series.group)}"
    alarms = [k for k, each in enumerate(points) if each.status == "fail"]
    if points[-1].status != "pass":
        alarms.append(len(points) - 1)
    note, limit = _breach(points[alarms[-1]], figure) if alarms else ("", None)
    if limit is None:
        return Plot(title, points, figure.written)
    # A band shows the other periods' limits. Without one, the line goes right across.
    has_band = 2 * sum(each.limits is not None for each in points) > len(points)
    reach = len(points) // 12 if has_band else len(points)
    line = Line(limit, max(alarms[-1] - reach, 0), min(alarms[-1] + 1 + reach, len(points)))
    return Plot(title, points, figure.written, note, line)


def _point(track: Track, period: Period, series: _Series, figure: Figure) -> Point:
    label, rows = track.label(period), _rows(period, series.group)
    if rows is None:
        return Point(label, None)
    readings = {
        rule: reading
        for rule, reading in rows.readings.get(series.column, {}).items()
        if (reading.kind, reading.part) == (series.kind, series.part)
    }
    for alarm in track.alarms(period) if readings else ():
        is_own = (alarm.column or THE_TABLE, alarm.group) == (series.column, series.group)
        if is_own and (reading := readings.get(alarm.rule)):
            return Point(label, reading.value, _limits(reading, figure), track.status(alarm))
    if reading := next(iter(readings.values()), None):
        return Point(label, reading.value, _limits(reading, figure))
    return Point(label, figure.find(rows, series.column))


def _limits(reading: Reading, figure: Figure) -> tuple[float | None, float | None]:
    """A limit that no share can pass is none."""
    low, high = reading.low, reading.high
    if figure.written is not percent:
        return low, high
    return low if low and low > 0 else None, high if high is not None and high < 1 else None


def _breach(point: Point, figure: Figure) -> tuple[str, float | None]:
    """In words, and the limit that was passed."""
    value, (low, high) = point.value or 0, point.limits or (None, None)
    side, limit = ("under", low) if low is not None and value <= low else ("over", high)
    if limit is None:
        return "", None
    found, allowed = figure.written(value), figure.written(limit)
    if found == allowed:
        found, allowed = (f"{each:,.12g}" for each in (value, limit))
    return f"{point.label}: {found}, {side} the limit of {allowed}.", limit
