"""What does a sound table look like?"""

import dataclasses
import secrets
from typing import Unpack

import numpy as np
from msgspec.structs import replace

from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import find_column
from sqlimp.common.options import BaselineOptions
from sqlimp.common.personal import is_personal
from sqlimp.common.schema import ColumnType, Number, value_name
from sqlimp.common.settings import Scoring, Settings
from sqlimp.counting.classes import quantile_note, require_classes
from sqlimp.counting.columns import Counted
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.quality.condensed import Detail
from sqlimp.quality.labels import Labels, find_labels
from sqlimp.quality.match import forced_columns, new_schema, notes_of, with_usual_values
from sqlimp.quality.members import entity_of
from sqlimp.quality.privacy import label_of, needs_rounding, rounded_edges
from sqlimp.quality.references.pinned import FEWEST_ROWS_TO_NAME, MOST_NAMED
from sqlimp.quality.reports.baseline import Baseline
from sqlimp.quality.schema import ISO_DATE, KnownColumn, Schema, disguised
from sqlimp.quality.slices import SliceCounter
from sqlimp.quality.stored.baseline import BaselineRecord, Group
from sqlimp.quality.traits import Traits
from sqlimp.session import Session, opened
from sqlimp.sources.base import Needs
from sqlimp.stats.bins import short_cut
from sqlimp.stats.cuts import distinct_values
from sqlimp.stats.tally import Tally

_BINS = 20


def baseline(
    source: object,
    target: str | None = None,
    *,
    hide_values: bool = False,
    group_by: str | None = None,
    **options: Unpack[BaselineOptions],
) -> Baseline:
    """Each column's bins, counts and scores, for `check` to compare later tables with.

    `output` stores them. `hide_values` keeps hashes in place of category values. With `group_by`,
    `check` compares each group with itself. Raises `SqlimpError` on bad input.
    """
    settings = dataclasses.replace(Settings.parse(options, BaselineOptions), time=())
    settings = dataclasses.replace(settings, hides_values=hide_values)
    salt = secrets.token_hex(16) if hide_values else None
    with opened(source, settings, ["json"], needs=Needs([target], spellings=True)) as session:
        record, scans = _recorded(session, target, group_by, salt)
        result = Baseline(record, scans, notes_of(session, record.schema))
        return session.deliver(result, hide_values=hide_values)


def _recorded(
    session: Session, target: str | None, group_by: str | None, salt: str | None
) -> tuple[BaselineRecord, int]:
    session.add_words(target)
    choice, forced = session.with_unscored(session.choose(target)), forced_columns(session)
    dataset, target_column = session.survey(choice)
    schema = new_schema(session, choice, salt)
    labels = find_labels(dataset, target_column, schema) if target_column else None
    if labels:
        require_classes(labels.target)
        session.note(*quantile_note(labels.target))
    # Codes that nobody named are watched like any other value.
    as_named = dataset.with_features(each.guessing(codes=False) for each in dataset.features)
    if target_column and session.settings.entity != ():  # its classes may come in groups too
        as_named = dataclasses.replace(as_named, unscored=(*dataset.unscored, target_column))
    scoring = Scoring("quantile", _BINS)
    counted = session.count(as_named, None, scoring, keep_histograms=True, finds_entities=True)
    schema = replace(schema, columns=[_binned(each, forced, salt) for each in counted])
    settled = (each.feature.guessing(number=False) for each in counted)
    features = [*map(with_usual_values, settled, schema.columns)]
    if labels:
        schema = replace(schema, target=_classes(labels, forced), classes=labels.classes)
        features.append(_as_classes(labels))
    watched = dataset.with_features(features)
    columns = {column.name: column for column in schema.columns_and_target}
    counter = SliceCounter(columns, Detail.BASELINE, salt, session.local, labels, Scoring())
    whole = counter.count(watched)
    schema = _traits(schema, watched).add_to(whole, watched, None, choose_ties=True)
    entity = entity_of(session.grouping(dataset, None))
    record = BaselineRecord(schema=schema, whole=whole[0], entity=entity)
    if group_by is not None:
        name = find_column(str(group_by), [column.name for column in session.source.columns])
        groups = _groups(session, watched, counter, schema, name)
        record = replace(record, group_by=name, groups=groups)
    return record, dataset.scans


def _traits(schema: Schema, dataset: Dataset) -> Traits:
    return Traits(schema, {feature.name: feature for feature in dataset.features})


def _groups(
    session: Session, dataset: Dataset, counter: SliceCounter, schema: Schema, name: str
) -> list[Group]:
    target = counter.labels.target.name if counter.labels else None
    if name not in counter.columns or name == target:
        raise SqlimpError(f"--group-by takes one of the stored columns, and '{name}' is not one.")
    if counter.columns[name].is_date:
        raise SqlimpError(f"Later tables have other dates in '{name}'. Give --group-by to check.")
    if not counter.columns.keys() - {name, target}:
        raise SqlimpError(f"No column is left to store beside '{name}'. Leave out --group-by.")
    dataset, groups = session.grouped(dataset, name)
    salt = counter.salt if counter.columns[name].categorical else None
    names = [None if each is None else label_of(each, salt) for each in groups.names]
    slices = counter.count(dataset, groups.number)
    _traits(schema, dataset).add_to(slices, dataset, groups.number)
    found = [
        Group(s.row_count, s.columns, s.copies, name=names[k]) for k, s in sorted(slices.items())
    ]
    return sorted(found, key=lambda group: group.name or "") if salt else found


def _binned(counted: Counted, forced: set[str], salt: str | None) -> KnownColumn:
    feature, tally = counted.feature, counted.histogram or counted.tally
    values = tally.value_count() if tally.exact else int(distinct_values(tally).sum())
    column = KnownColumn.of(feature, feature.name in forced)
    column = replace(column, distinct_values=values, flags=counted.flags)
    examples = tally.values.tolist() or [tally.folded.commonest]
    if feature.categorical and all(ISO_DATE.fullmatch(str(value)) for value in examples):
        return replace(column, flags=[*column.flags, "dates"])
    if counted.is_private:
        return column if counted.identifier else replace(column, flags=[*column.flags, "personal"])
    if feature.categorical:
        return replace(column, values=_named(tally, column, salt))
    edges = _edges(tally, counted.tally, column.type)
    if edges and needs_rounding(column, edges[0], edges[-1], salt):
        edges = rounded_edges(edges)
    return replace(column, edges=edges)


def _named(tally: Tally, column: KnownColumn, salt: str | None) -> list[str]:
    named = tally.values
    if column.distinct_values > MOST_NAMED:
        named = named[tally.sizes >= max(tally.total / MOST_NAMED, FEWEST_ROWS_TO_NAME)]
    names = [value_name(value, column.type) for value in named.tolist()]
    if salt:
        return sorted(disguised(name, salt) for name in names)
    return [name for name in names if not is_personal(name)]


def _edges(histogram: Tally, binned: Tally, column_type: ColumnType) -> list[Number]:
    ends = np.concatenate([histogram.values, histogram.highs])
    finite = ends[np.isfinite(ends.astype(np.float64))].tolist()
    if not finite:
        return []
    low, high = min(finite), max(finite)
    gaps = zip(binned.highs[:-1].tolist(), binned.values[1:].tolist(), strict=True)
    cuts = (short_cut(below, above, column_type) for below, above in gaps)
    return [low, *(cut for cut in cuts if low <= cut < high), high]


def _classes(labels: Labels, forced: set[str]) -> KnownColumn:
    target = labels.target
    return KnownColumn(
        target.name,
        target.column.sql.type,
        categorical=not target.bins,
        forced=target.name in forced,
        distinct_values=len(labels.classes),
        flags=["amount"] if target.amount else [],
        values=[] if target.bins else labels.classes,
        class_cuts=[*target.bins.cuts] if target.bins else [],
    )


def _as_classes(labels: Labels) -> Feature:
    """A few numbers are each a class, and so a category."""
    return dataclasses.replace(labels.target.column, categorical=not labels.target.bins)
