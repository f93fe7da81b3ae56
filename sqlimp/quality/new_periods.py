"""Counts the periods that a history lacks."""

from dataclasses import dataclass, field, replace
from datetime import timedelta

from sqlimp.common.errors import NoRows, SqlimpError
from sqlimp.common.settings import Scoring
from sqlimp.common.text import plural
from sqlimp.dataset.choice import Choice
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.survey import survey
from sqlimp.quality.condensed import Detail
from sqlimp.quality.history_columns import with_new_columns
from sqlimp.quality.labels import find_labels
from sqlimp.quality.match import Match
from sqlimp.quality.periods import Period, clock, moment_of
from sqlimp.quality.schema import Schema
from sqlimp.quality.slices import SliceCounter
from sqlimp.quality.stored.history import History
from sqlimp.quality.summary import Slice
from sqlimp.quality.time_column import RowsByPeriod, rows_by_period, span_of
from sqlimp.session import Session
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import ColumnSql

_MOST_CLASSES = 100


@dataclass(frozen=True)
class NewPeriods:
    periods: dict[int, Period]
    schema: Schema | None = None  # with any new columns, if rows were counted
    scans: int = 0
    age: timedelta | None = None  # of the latest row
    strays: list[int] = field(default_factory=list)  # stored periods after the latest row


@dataclass(frozen=True)
class PeriodCounter:
    session: Session
    history: History
    schema: Schema
    match: Match
    time: ColumnSql | None  # without it, the whole source is one period
    with_scores: bool

    @property
    def counter(self) -> SliceCounter:
        scoring = Scoring() if self.with_scores else None
        local, salt = self.session.local, self.schema.salt
        return SliceCounter(self.match.columns, Detail.PERIOD, salt, local, None, scoring)

    def dataset_of(self, number: int) -> Dataset:
        choice = replace(self._choice(number, number), target=None)
        return survey(self.session.source, choice)[0]

    def as_one(self, number: int) -> NewPeriods:
        try:
            dataset, target = self.session.survey(self.match.choice)
        except NoRows:
            return NewPeriods({number: Period(0, number=number)})
        if (gap := number - 1 - max(self.history.periods, default=number)) > 0:
            self.session.note(f"The history lacks {plural(gap, 'period')} before this one.")
        rows = dataset.stored_rows if dataset.rows.sampled else dataset.row_count
        slices, schema = self._slices(dataset, target, None)
        period = Period(rows, slices[0].columns, number=number)
        return NewPeriods({number: period}, schema, dataset.scans)

    def by_time(self, time: ColumnSql, since: int | None) -> NewPeriods:
        """From the last stored period, in case rows came late, or from `since`."""
        start = max(self.history.periods, default=None) if since is None else since
        stored = sorted(n for n in self.history.periods if start is not None and n >= start)
        try:
            dataset, target = self.session.survey(self._choice(start))
        except NoRows as error:
            return self._without_rows(stored, since, error)
        found = rows_by_period(dataset, time, self.history.every)
        span = self._span(found, time, stored if since is None else stored[:1])
        slices, schema = (
            self._slices(dataset, target, self._part(time, span)) if span else ({}, None)
        )
        periods = {
            number: Period(
                found.rows.get(number, 0), slices.get(k, Slice(0)).columns, number=number
            )
            for k, number in enumerate(span)
        }
        strays = [number for number in stored if number >= span.stop]
        return NewPeriods(periods, schema, dataset.scans, self._age(found, time), strays)

    def _without_rows(self, stored: list[int], since: int | None, error: NoRows) -> NewPeriods:
        if not self.history.periods:
            raise error
        if since is not None and not stored:
            label = self.history.every.label(since)
            raise SqlimpError(f"There are no rows since {label}. Check --since.") from None
        return NewPeriods({number: Period(0, number=number) for number in stored})

    def _span(self, found: RowsByPeriod, time: ColumnSql, stored: list[int]) -> range:
        every, rows = self.history.every, found.rows
        current = every.number(clock(time))
        ended = {number for number in rows if number < current}
        span = span_of({*ended, *stored}, every, is_first_run=not self.history.periods)
        early = sum(rows[n] for n in rows if n < span.start)
        waiting = sum(rows[n] for n in rows if n >= current)
        if found.timeless:
            self.session.note(f"Left out {plural(found.timeless, 'row')}, with no time.")
        if early:
            self.session.note(f"Left out {plural(early, 'row')}, from long before the others.")
        if waiting:
            later = "for later, as their period has not ended"
            self.session.note(f"Left {plural(waiting, 'row')} {later}.")
        return span

    def _age(self, found: RowsByPeriod, time: ColumnSql) -> timedelta | None:
        now = clock(time)
        current = self.history.every.number(now)
        past = [latest for number, latest in found.latest.items() if 0 <= number <= current]
        return now - moment_of(max(past), time) if past else None

    def _part(self, time: ColumnSql, span: range) -> Sql:
        """A row's place in the span. All other rows share the next number."""
        return compose(
            "CASE WHEN {n} BETWEEN {first} AND {last} THEN {n} - {first} ELSE {rest} END",
            n=self.history.every.sql(time),
            first=span.start,
            last=span.stop - 1,
            rest=len(span),
        )

    def _slices(
        self, dataset: Dataset, target: Feature | None, part: Sql | None
    ) -> tuple[dict[int, Slice], Schema]:
        labels = find_labels(dataset, target, self.schema) if target else None
        if labels and len(labels.classes) > _MOST_CLASSES:
            raise SqlimpError(
                f"monitor takes a target of at most {_MOST_CLASSES} classes. Group them first."
            )
        features = [*dataset.features, target] if target else dataset.features
        counter = replace(self.counter, labels=labels)
        slices = counter.count(dataset.with_features(features), part)
        by_name = {self.match.columns[f.name].name: counter.features[f.name] for f in features}
        return slices, with_new_columns(self.session, self.schema, by_name, labels, slices.values())

    def _choice(self, first: int | None, last: int | None = None) -> Choice:
        """The rows of these periods, or all rows where the source is one period."""
        rows = self.match.choice.rows
        for condition in self.history.every.condition(self.time, first, last) if self.time else []:
            rows = rows.where(condition)
        return replace(self.match.choice, rows=rows)
