"""Finds what has come, changed or gone since the last run, and brings the history up to date."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from msgspec.structs import replace

from sqlimp.common.errors import SqlimpError
from sqlimp.common.text import plural
from sqlimp.quality.period import THE_TABLE, Lost, Period, Undated
from sqlimp.quality.period_counter import PeriodCounter
from sqlimp.quality.stored.history import History
from sqlimp.quality.summary import Summary
from sqlimp.quality.time_column import RowsByPeriod, main_span, rows_by_period, without_far_future
from sqlimp.sql.values import ColumnSql

# The rows of each period are counted so many times as far back as its columns are.
_FURTHER = 5
_FEWEST_TO_KEEP = 2  # periods, after which the first is taken to be complete


@dataclass
class Arrivals:
    new: set[int] = field(default_factory=set)  # periods
    changed: set[int] = field(default_factory=set)
    scans: int = 0
    latest: datetime | None = None  # the time of the latest row
    shortened_by: int = 0  # the oldest periods that the table has lost at once


def whole_source(counter: PeriodCounter, history: History, number: int) -> Arrivals:
    if (gap := number - 1 - max(history.periods, default=number)) > 0:
        counter.session.note(f"The history lacks {plural(gap, 'period')} before this one.")
    counted = counter.count(range(number, number + 1))
    history.schema = counted.schema or history.schema
    _store(history, counted.periods.get(number) or Period(0, number=number))
    return Arrivals({number}, scans=counted.scans)


@dataclass(frozen=True)
class ByTime:
    counter: PeriodCounter
    history: History
    time: ColumnSql
    time_name: str
    since: int | None
    delay: timedelta

    def arrivals(self) -> Arrivals:
        history, every, source = self.history, self.counter.every, self.counter.session.source
        last_stored = max(history.periods, default=None)
        first = self.since
        if first is None and last_stored is not None:
            first = last_stored - _FURTHER * self._looks_back
        found = rows_by_period(source, self.counter.match.choice, self.time, every, first)
        if self.since is not None and not found.rows:
            raise SqlimpError(f"There are no rows since {every.label(self.since)}. Check --since.")
        current = every.number(every.now(self.time))
        found = without_far_future(found, current, every)
        span = self._span(found, current)
        arrivals = Arrivals(latest=self._latest(found, span, current))
        ready = range(span.start, min(span.stop, self._first_to_wait(arrivals.latest, current)))
        self._note_left_out(found, span, ready, current)
        had = {
            n: period.lost.has if period.lost else period.row_count
            for n, period in history.periods.items()
        }
        self._take_in(found, self._to_count(found, ready, had, first), had, arrivals)
        self._track_depth(found, first, last_stored, arrivals)
        came = sum(
            max(found.rows.get(n, 0) - had.get(n, 0), 0) for n in arrivals.new | arrivals.changed
        )
        strays = sum(rows for n, rows in found.rows.items() if span.stop <= n < current)
        self._track_undated(found.undated, came, strays, arrivals)
        return arrivals

    def _span(self, found: RowsByPeriod, current: int) -> range:
        """The periods that have ended, from the first with rows to the last."""
        every = self.counter.every
        stored = {n: each.row_count for n, each in self.history.periods.items()}
        ended = {n: rows for n, rows in found.rows.items() if n < current}
        span = main_span(ended if self.since is not None else stored | ended, every)
        if span and current in found.rows and current - span.stop <= every.recounted:
            return range(span.start, current)  # the rows have gone on, so a gap before them is real
        return span

    @property
    def _looks_back(self) -> int:
        every = self.counter.every
        return min(max(every.recounted, self.history.loads.lateness + 1), every.kept // 2)

    def _latest(self, found: RowsByPeriod, span: range, current: int) -> datetime | None:
        times = [found.latest[n] for n in found.latest if n in span or n == current]
        return self.counter.every.moment_of(max(times), self.time) if times else None

    def _first_to_wait(self, latest: datetime | None, current: int) -> int:
        """A period waits for --delay to pass: by the clock, or in old rows by their own time."""
        if not self.delay or latest is None:
            return current
        every = self.counter.every
        end_of_latest = every.start(every.number(latest - timedelta(microseconds=1)) + 1)
        by_the_clock = every.number(every.now(self.time) - self.delay)
        if end_of_latest >= every.start(by_the_clock):
            return by_the_clock
        return every.number(end_of_latest - self.delay)

    def _note_left_out(self, found: RowsByPeriod, span: range, ready: range, current: int) -> None:
        note, rows = self.counter.session.note, found.rows
        early = sum(rows[n] for n in rows if n < span.start)
        waiting = sum(rows[n] for n in rows if n >= current or ready.stop <= n < span.stop)
        if found.undated:
            undated = plural(found.undated, "row")
            note(f"Left out {undated}, with no time, a far future one, or one such as 1970-01-01.")
        if early and not self.history.periods:
            note(f"Left out {plural(early, 'row')}, from long before the others.")
        if waiting:
            note(f"Left {plural(waiting, 'row')} for later, as their period is not complete.")

    def _to_count(
        self, found: RowsByPeriod, ready: range, had: dict[int, int], first: int | None
    ) -> range:
        """Periods from before the table's oldest row have aged out, and keep their counts."""
        oldest = min((n for n in found.rows if n >= ready.start), default=ready.stop)
        if oldest in had and oldest < max(had) and found.rows[oldest] < had[oldest]:
            oldest += oldest != first or self.since is not None  # it has begun to age out
        if self.since is not None or not had:
            return range(oldest, ready.stop)
        last = max(had)
        # The first period has nothing to be judged by. If it were counted again, a fault in every
        # row of the table would become what is normal.
        earliest = min(had) + 1 if len(had) > _FEWEST_TO_KEEP else min(had)
        differing = [
            n for n in had if n >= max(oldest, earliest) and found.rows.get(n, 0) != had[n]
        ]
        start = max(min([last - self._looks_back, *differing]), min(oldest, last), earliest)
        return range(start, max(ready.stop, last + 1))

    def _take_in(
        self, found: RowsByPeriod, span: range, had: dict[int, int], arrivals: Arrivals
    ) -> None:
        history, last = self.history, max(had, default=span.start)
        counted = self.counter.count(span) if span else None
        if counted:
            history.schema, arrivals.scans = counted.schema or history.schema, counted.scans
        if self.since is not None:
            self._drop_after(span)
        for number in span:
            period = (counted and counted.periods.get(number)) or Period(0, number=number)
            period.row_count = found.rows.get(number, 0)  # whatever the rows' sample weights
            if self.since is not None or number not in had:
                _store(history, period)
                arrivals.new.add(number)
            elif self._has_changed(history.periods[number], period, had[number]):
                arrivals.changed.add(number)
                history.loads.lateness = max(history.loads.lateness, last - number)

    def _has_changed(self, was: Period, now: Period, had: int) -> bool:
        """If so, the history is changed too. Rows that have all gone keep their stored counts."""
        if not now.row_count:
            was.lost = Lost(was.row_count, 0) if was.row_count else None
            return bool(had)
        both = _alike_columns(was, now)
        if now.row_count == had and (both or not now.columns):
            was.columns, was.copies = was.columns | both, now.copies  # they may have more detail
            return False
        most = was.lost.had if was.lost else was.row_count
        is_repair = bool(was.failed - was.accepted) and not was.lost  # as of a double load
        now.lost = Lost(most, now.row_count) if now.row_count < most and not is_repair else None
        if THE_TABLE in was.failed and 0 < had < now.row_count:
            self.counter.session.note(
                "Rows have come for a period that failed. If they are always late, give --delay."
            )
        now.undated = was.undated
        _store(self.history, now)
        return True

    def _drop_after(self, span: range) -> None:
        if strays := [number for number in self.history.periods if number >= span.stop]:
            self.history.periods = {n: p for n, p in self.history.periods.items() if n < span.stop}
            dropped = plural(len(strays), "period")
            self.counter.session.note(f"Dropped {dropped} after the latest row.")

    def _track_depth(
        self, found: RowsByPeriod, first: int | None, last_stored: int | None, arrivals: Arrivals
    ) -> None:
        """A table that keeps only some days loses them one by one, and never many at once."""
        history = self.history
        if self.since is not None or not found.rows or not history.periods:
            return
        oldest, reach = min(found.rows), _FURTHER * self.counter.every.recounted
        if first is not None and last_stored is not None:
            due = max(history.periods) - history.loads.depth
            lost = [p for n, p in history.periods.items() if due + 1 < n < oldest and p.row_count]
            arrivals.shortened_by = len(lost) if history.loads.depth else 0
        history.loads.depth = min(max(history.periods) - max(oldest, min(history.periods)), reach)

    def _track_undated(self, undated: int, came: int, strays: int, arrivals: Arrivals) -> None:
        """They are charged to the latest period."""
        history, loads = self.history, self.history.loads
        more = 0 if loads.undated is None or self.since else max(undated - loads.undated, 0)
        if loads.undated is None:
            loads.undated_share = undated / max(undated + came, 1) if came else 0
        loads.undated = undated
        if not history.periods or not (more or strays):
            return
        latest = history.periods[max(history.periods)]
        before = latest.undated or Undated(self.time_name, 0, 0, loads.undated_share)
        rows, among = before.rows + more, before.among + more + came
        latest.undated = replace(before, rows=rows, among=among, strays=strays)
        if latest.undated != before:
            arrivals.changed.add(latest.number)


def _alike_columns(was: Period, now: Period) -> dict[str, Summary]:
    """Those that both have, unless one differs. A column comes or goes in a later period."""
    both = {name: now.columns[name] for name in now.columns if name in was.columns}
    return both if all(both[name].is_like(was.columns[name]) for name in both) else {}


def _store(history: History, period: Period) -> None:
    """It keeps what was accepted and reported. A known group that it lacks is given no rows."""
    grouped = history.periods.values() if history.group_by else ()
    known = {name for each in grouped for name, group in each.groups.items() if group.row_count}
    for name in known - period.groups.keys() if period.row_count else ():
        period.groups[name] = Period(0, number=period.number)
    if was := history.periods.get(period.number):
        period.accepted, period.alarms = was.accepted, was.alarms
        for name in period.groups.keys() & was.groups.keys():
            period.groups[name].accepted = was.groups[name].accepted
    history.periods[period.number] = period
