"""Counts every column of some periods, and of their groups."""

from dataclasses import dataclass, replace

from sqlimp.common.errors import NoRows, SqlimpError
from sqlimp.common.settings import Scoring
from sqlimp.counting.groups import Groups
from sqlimp.dataset.choice import Choice
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.survey import survey
from sqlimp.quality.condensed import Detail
from sqlimp.quality.every import Every
from sqlimp.quality.history_columns import with_new_columns
from sqlimp.quality.labels import find_labels
from sqlimp.quality.match import Match
from sqlimp.quality.period import Period
from sqlimp.quality.privacy import group_labels
from sqlimp.quality.schema import Schema
from sqlimp.quality.slices import SliceCounter
from sqlimp.quality.summary import Slice
from sqlimp.quality.traits import Traits
from sqlimp.session import Session
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import ColumnSql

_MOST_CLASSES = 100
_MOST_GROUPS = 100
_FEW_PERIODS = 31


@dataclass(frozen=True)
class Counted:
    periods: dict[int, Period]  # those that have rows
    schema: Schema | None = None  # with any new columns, if rows were counted
    scans: int = 0


@dataclass(frozen=True)
class PeriodCounter:
    session: Session
    every: Every
    schema: Schema
    match: Match
    time: ColumnSql | None  # without it, the whole source is one period
    group_by: str | None
    with_scores: bool
    choose_ties: bool

    @property
    def counter(self) -> SliceCounter:
        scoring = Scoring() if self.with_scores else None
        local, salt = self.session.local, self.schema.salt
        return SliceCounter(self.match.columns, Detail.PERIOD, salt, local, None, scoring)

    def dataset_of(self, number: int) -> Dataset:
        choice = replace(self._choice(range(number, number + 1)), target=None)
        return survey(self.session.source, choice)[0]

    def count(self, span: range) -> Counted:
        try:
            dataset, target = self.session.survey(self._choice(span))
        except NoRows:
            return Counted({})
        labels = find_labels(dataset, target, self.schema) if target else None
        if labels and len(labels.classes) > _MOST_CLASSES:
            raise SqlimpError(
                f"monitor takes a target of at most {_MOST_CLASSES} classes. Group them first."
            )
        counter = replace(self.counter, labels=labels, has_many_parts=len(span) > _FEW_PERIODS)
        part = None
        if self.time:
            part = compose("({n} - {first})", n=self.every.sql(self.time), first=span.start)
        watched = dataset.with_features([*dataset.features, target] if target else dataset.features)
        slices = counter.count(watched, part)
        watched = watched.with_features(counter.features[each.name] for each in watched.features)
        features = {self.match.columns[each.name].name: each for each in watched.features}
        schema = with_new_columns(self.session, self.schema, features, labels, slices.values())
        traits = Traits(schema, features, self.every.zone)
        schema = traits.add_to(slices, dataset, part, self.choose_ties)
        periods = {span[k]: _period(rows, span[k]) for k, rows in slices.items()}
        if dataset.rows.sampled and not self.time:
            periods[span.start].row_count = dataset.stored_rows
        if self.group_by:
            self._add_groups(periods, watched, counter, replace(traits, schema=schema), part, span)
        return Counted(periods, schema, dataset.scans)

    def groups_in(self, dataset: Dataset) -> tuple[Dataset, Groups]:
        dataset, groups = self.session.grouped(dataset, str(self.group_by))
        if len(groups.names) > _MOST_GROUPS:
            raise SqlimpError(
                f"monitor takes at most {_MOST_GROUPS} groups, and '{groups.column.name}' has more."
                " Choose some with --where, or a coarser column."
            )
        return dataset, groups

    def _add_groups(
        self,
        periods: dict[int, Period],
        dataset: Dataset,
        counter: SliceCounter,
        traits: Traits,
        period: Sql | None,
        span: range,
    ) -> None:
        dataset, groups = self.groups_in(dataset)
        salt = self.schema.salt if groups.column.categorical else None
        names = group_labels(groups.names, salt)
        template = "({period} * {groups} + {group})"
        part = compose(template, period=period or 0, groups=len(names), group=groups.number)
        slices = counter.count(dataset, part)
        features = {n: f for n, f in traits.features.items() if f.name != groups.column.name}
        replace(traits, features=features).add_to(slices, dataset, part)
        for number, rows in slices.items():
            place, group = divmod(number, len(names))
            periods[span[place]].groups[names[group]] = _period(rows, span[place])

    def _choice(self, span: range) -> Choice:
        """The rows of these periods, or all rows where the source is one period."""
        rows = self.match.choice.rows
        for condition in self.every.condition(self.time, span[0], span[-1]) if self.time else []:
            rows = rows.where(condition)
        return replace(self.match.choice, rows=rows)


def _period(rows: Slice, number: int) -> Period:
    return Period(rows.row_count, rows.columns, rows.copies, number=number)
