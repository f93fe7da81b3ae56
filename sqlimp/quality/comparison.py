"""Sets today's table, or each of its groups, beside a baseline."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from sqlimp.common.errors import NoRows, SqlimpError
from sqlimp.common.settings import Scoring
from sqlimp.counting.classes import MOST_CLASSES, quantile_note
from sqlimp.counting.groups import Groups, find_groups
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.quality import bounds
from sqlimp.quality.cases import ColumnCase, TableCase, Turnover
from sqlimp.quality.close_ups import CloseUps
from sqlimp.quality.condensed import Detail
from sqlimp.quality.labels import Labels, find_labels
from sqlimp.quality.match import Match
from sqlimp.quality.members import among_members, rows_per_member
from sqlimp.quality.privacy import MISSING_GROUP, group_labels
from sqlimp.quality.references.pinned import RISK, Pinned
from sqlimp.quality.rules import Rulebook
from sqlimp.quality.rulings import Ruling, rulings
from sqlimp.quality.schema import Schema
from sqlimp.quality.slices import SliceCounter
from sqlimp.quality.stored.baseline import BaselineRecord
from sqlimp.quality.summary import Slice, Summary
from sqlimp.quality.tracer import Tracer, in_their_groups
from sqlimp.quality.traits import Traits
from sqlimp.session import Session

_NO_ROWS = Summary(np.zeros((2, 1)))


@dataclass(frozen=True)
class Compared:
    rulings: list[Ruling]
    row_count: int
    group_by: str | None
    scans: int


@dataclass(frozen=True)
class Comparison:
    session: Session
    schema: Schema
    record: BaselineRecord | None  # without it, only rules on measures apply
    rules: Rulebook
    rows_per_member: float = 1  # today, of the baseline's entity

    def of(self, match: Match, group_by: str | None) -> Compared:
        group_by = group_by or self._stored_grouping(match)
        try:
            dataset, target = self.session.survey(match.choice)
        except NoRows:
            empty = TableCase(self.rules, 0, changes=match.changes)
            return Compared([*self._on(empty, is_known=True)], 0, group_by, 0)
        dataset, groups = self._grouped(dataset, match, group_by) if group_by else (dataset, None)
        labels = self._labels(dataset, target) if target else None
        if labels:
            dataset = dataset.with_features([*dataset.features, labels.target.column])
        elif target:
            match = self._with_too_many_classes(match, target)
        scoring, salt = Scoring(self.record.bins if self.record else "auto"), self.schema.salt
        counter = SliceCounter(
            match.columns, Detail.AGAINST_BASELINE, salt, self.session.local, labels, scoring
        )
        part = groups.number if groups else None
        slices = counter.count(dataset, part)
        dataset = dataset.with_features(counter.features[each.name] for each in dataset.features)
        if self.record:
            features = {match.columns[each.name].name: each for each in dataset.features}
            Traits(self.schema, features).add_to(slices, dataset, part)
        judge = self._with_members(dataset)
        scans = dataset.with_features(match.choice.features).scans
        if groups:
            found = judge._by_group(dataset, groups, slices, counter, match)
            found = found if salt else in_their_groups(found, dataset, groups)
        else:
            found = judge._as_a_whole(dataset, slices.get(0, Slice(0)), counter, match)
        return Compared(found, dataset.row_count, group_by, scans)

    def _with_members(self, dataset: Dataset) -> "Comparison":
        if not (entity := self.record and self.record.entity):
            return self
        return replace(self, rows_per_member=rows_per_member(self.session.source, dataset, entity))

    def _stored_grouping(self, match: Match) -> str | None:
        """By today's name. If that column is gone or unfit, the table is checked as a whole."""
        stored = self.record.group_by if self.record else None
        return next((name for name, known in match.columns.items() if known.name == stored), None)

    def _grouped(self, dataset: Dataset, match: Match, group_by: str) -> tuple[Dataset, Groups]:
        own = self._stored_grouping(match)
        if own is None or own.casefold() != str(group_by).casefold():
            return self.session.grouped(dataset, group_by)
        # It is read as the baseline read it, so that the groups keep their names.
        groups = find_groups(dataset, next(each for each in dataset.features if each.name == own))
        return dataset.with_features(each for each in dataset.features if each.name != own), groups

    def _labels(self, dataset: Dataset, column: Feature) -> Labels | None:
        labels = find_labels(dataset, column, self.schema)
        if len(labels.target.classes) > MOST_CLASSES:
            return None
        if not self.record:
            self.session.note(*quantile_note(labels.target))
        return labels

    def _with_too_many_classes(self, match: Match, target: Feature) -> Match:
        if not self.record:
            raise SqlimpError(f"The target has over {MOST_CLASSES:,} classes. Choose another.")
        change = f"{len(self.schema.classes):,} classes", f"over {MOST_CLASSES:,}"
        changed = {**match.changes.changed, match.columns[target.name].name: change}
        return replace(match, changes=replace(match.changes, changed=changed))

    def _as_a_whole(
        self, dataset: Dataset, today: Slice, counter: SliceCounter, match: Match
    ) -> list[Ruling]:
        was = self.record.whole if self.record else Slice(0)
        cases = self._cases(today, was, counter)
        table = TableCase(self.rules, dataset.row_count, cases, None, match.changes, today, [was])
        found = [*self._on(table, is_known=self.record is not None)]
        found = Tracer(counter).traced(found, lambda: dataset)
        return CloseUps(counter, lambda: dataset).added_to(found)

    def _by_group(
        self,
        dataset: Dataset,
        groups: Groups,
        slices: dict[int, Slice],
        counter: SliceCounter,
        match: Match,
    ) -> list[Ruling]:
        salt = self.schema.salt if self._is_category(groups.column) else None
        names = group_labels(groups.names, salt)
        today = {names[number]: rows for number, rows in sorted(slices.items())}
        pasts: dict[str, Slice] = {}
        if self.record and groups.column.name == self._stored_grouping(match):
            pasts = {MISSING_GROUP if g.name is None else g.name: g for g in self.record.groups}
        whole = self._across_groups(dataset, groups.column, today, pasts, match)
        found = [*rulings(whole), *bounds.on_columns(whole)]
        for name, rows in today.items():
            was = pasts.get(name) if pasts else self.record and self.record.whole
            cases = self._cases(rows, was or Slice(0), counter, len(today), bool(pasts), name)
            earlier = [was] if was and pasts else []
            table = TableCase(self.rules, rows.row_count, cases, name, today=rows, earlier=earlier)
            found += self._on(table, was is not None)
        return found

    def _is_category(self, column: Feature) -> bool:
        """Today or in the baseline, which may have taken numbers as codes."""
        codes = {c.name.casefold() for c in self.schema.columns_and_target if c.categorical}
        return column.categorical or column.name.casefold() in codes

    def _across_groups(
        self,
        dataset: Dataset,
        grouping: Feature,
        today: Mapping[str, Slice],
        pasts: Mapping[str, Slice],
        match: Match,
    ) -> TableCase:
        """The table's size and columns, and the column that parts it."""
        new = [name for name in match.changes.new if name != grouping.name]
        table = TableCase(self.rules, dataset.row_count, changes=replace(match.changes, new=new))
        if (column := match.columns.get(grouping.name)) is None or not today:
            return table
        was = self.record.whole.columns.get(column.name, _NO_ROWS) if self.record else _NO_ROWS
        missing = today[MISSING_GROUP].row_count if MISSING_GROUP in today else 0
        now = Summary(np.array([[dataset.row_count - missing], [missing]], float).clip(0))
        pinned = Pinned(column, was, now, self.schema.classes, RISK / (len(match.columns) + 1))
        table = replace(table, columns=[ColumnCase(pinned, self.rules, None, is_grouping=True)])
        if not was.rows or column.is_date:  # dates move on
            return table
        return replace(table, turnover=self._turnover(pinned, grouping, today, pasts, match))

    def _turnover(
        self,
        pinned: Pinned,
        grouping: Feature,
        today: Mapping[str, Slice],
        pasts: Mapping[str, Slice],
        match: Match,
    ) -> Turnover | None:
        column, before = pinned.column, _rows_by_name(pasts)
        if not pasts:
            self.session.note(
                "Each group was compared with the whole baseline. To compare it with itself, make"
                f" the baseline with --group-by {column.name}."
            )
            is_spelled_alike = grouping.sql in (each.sql for each in match.choice.features)
            if column.names_every_value and is_spelled_alike:
                before = dict(zip(pinned.was.names, pinned.was.sizes.tolist(), strict=True))
        is_chosen = grouping.name.casefold() in match.choice.filtered_by  # by --where
        if is_chosen or not before or not (after := _rows_by_name(today)):
            return None
        return Turnover(column.name, before, after, bool(pasts))

    def _cases(
        self,
        today: Slice,
        was: Slice,
        counter: SliceCounter,
        groups: int = 1,
        is_own_group: bool = False,
        group: str | None = None,
    ) -> list[ColumnCase]:
        labels, risk = counter.labels, RISK / groups / max(len(today.columns), 1)
        classes = labels.classes if labels else self.schema.classes
        target = counter.columns[labels.target.name] if labels else None
        calendar = {each.name for each in self.schema.derived if each.part in ("weekday", "month")}
        found = []
        for column in counter.columns.values():
            if now := today.columns.get(column.name):
                then = was.columns.get(column.name, _NO_ROWS)
                has_mix = column.name not in calendar
                found.append(Pinned(column, then, now, classes, risk, is_own_group, has_mix))
        if self.record and self.record.entity:
            found = among_members(found, self.record.entity, self.rows_per_member)
        return [ColumnCase(pinned, self.rules, target, group) for pinned in found]

    def _on(self, table: TableCase, is_known: bool) -> Iterator[Ruling]:
        """Rows that the baseline does not know are held only to the rules on measures."""
        yield from bounds.on_size(table)
        yield from rulings(table if is_known else replace(table, columns=()))
        yield from bounds.on_columns(table)


def _rows_by_name(groups: Mapping[str, Slice]) -> dict[str, float]:
    return {name: rows.row_count for name, rows in groups.items() if name != MISSING_GROUP}
