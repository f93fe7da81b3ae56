"""What does a sound table look like?"""

import secrets
from dataclasses import replace
from typing import Unpack

import numpy as np

from sqlimp.checks.observing import Group, Observation, observe
from sqlimp.checks.record import (
    FEWEST_ROWS_TO_NAME,
    ISO_DATE,
    MOST_NAMED,
    BaselineRecord,
    FrozenColumn,
    FrozenGroup,
    disguised,
    suffix_of,
    with_usual_values,
)
from sqlimp.checks.results import Baseline
from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import find_column, find_columns
from sqlimp.common.options import BaselineOptions
from sqlimp.common.schema import ColumnType, Number, value_name
from sqlimp.common.settings import Scoring, Settings
from sqlimp.counting.classes import count_classes, quantile_note, require_classes
from sqlimp.counting.columns import Counted, count_columns
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.target import Target
from sqlimp.scoring.catalogue import MEASURES
from sqlimp.session import Session, opened
from sqlimp.sources.base import Needs
from sqlimp.stats.arrays import plain_counts
from sqlimp.stats.bins import short_cut
from sqlimp.stats.cuts import distinct_values
from sqlimp.stats.tally import Tally

BINS = 20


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
    settings = Settings.parse(options, BaselineOptions)
    salt = secrets.token_hex(16) if hide_values else None
    needs = Needs([target], spellings=True)
    with opened(source, settings, ["json"], needs=needs) as session:
        dataset, labels = session.survey(session.choose(target))
        classes = count_classes(dataset, labels) if labels else None
        if classes:
            require_classes(classes)
            session.note(*quantile_note(classes))
        names = [column.name for column in session.source.columns]
        forced = find_columns(settings.categorical, names)
        forced |= find_columns(settings.numeric, names)
        counted = count_columns(dataset, None, Scoring("quantile", BINS), keep_histograms=True)
        frozen = {each.feature.name: _binned(each, forced, salt) for each in counted}
        dataset = dataset.with_features(
            with_usual_values(f, frozen[f.name]) for f in dataset.features
        )
        [whole] = observe(dataset, classes, None, frozen, salt, Scoring(), session.local)
        groups: list[FrozenGroup] = []
        if group_by is not None:
            group_by = find_column(str(group_by), names)
            groups = _groups(session, dataset, classes, group_by, frozen, forced, salt)
        weight, sample_weight = (
            None if name is None else find_column(str(name), names)
            for name in (settings.weight, settings.sample_weight)
        )
        record = BaselineRecord(
            row_count=dataset.row_count,
            target=_classes(classes, whole, forced, salt) if classes else None,
            columns=[_filled(column, whole.columns[name]) for name, column in frozen.items()],
            ignored=[n for n in names if n not in frozen and not (labels and n == labels.name)],
            weight=weight,
            sample_weight=sample_weight,
            bins="auto",
            suffix=suffix_of(source),
            text_options=session.source.settled | settings.text.as_options(),
            salt=salt,
            derived=session.source.definitions,
            group_by=group_by,
            groups=groups,
        )
        # The notes quote values.
        result = Baseline(record, dataset.scans, [] if salt else session.notes)
        return session.deliver(result, hide_values=hide_values)


def _groups(
    session: Session,
    dataset: Dataset,
    target: Target | None,
    name: str,
    frozen: dict[str, FrozenColumn],
    forced: set[str],
    salt: str | None,
) -> list[FrozenGroup]:
    if name not in frozen:
        raise SqlimpError(f"--group-by takes one of the stored columns, and '{name}' is not one.")
    if frozen[name].is_date:
        raise SqlimpError(f"Later tables have other dates in '{name}'. Give --group-by to check.")
    dataset, groups = session.grouped(dataset, name)
    if not dataset.features:
        raise SqlimpError(f"No column is left to store beside '{name}'. Leave out --group-by.")
    hidden = salt if frozen[name].categorical else None
    stored = []
    for group in observe(dataset, target, groups, frozen, salt, Scoring(), session.local):
        own = [_filled(frozen[column], seen) for column, seen in group.columns.items()]
        own += [_classes(target, group, forced, salt)] if target else []
        columns = {column.name: replace(column, values=[], edges=[]) for column in own}
        called = None if group.name is None else disguised(group.name, hidden)
        stored.append(FrozenGroup(called, group.rows, columns))
    return sorted(stored, key=lambda group: group.name or "") if hidden else stored


def _binned(column: Counted, forced: set[str], salt: str | None) -> FrozenColumn:
    feature, tally = column.feature, column.histogram or column.tally
    values = tally.value_count() if tally.exact else int(distinct_values(tally).sum())
    frozen = FrozenColumn(
        feature.name,
        feature.sql.type,
        feature.categorical,
        feature.name in forced,
        values,
        column.flags,
    )
    if not feature.categorical:
        return replace(frozen, edges=_edges(tally, column.tally, frozen.type))
    examples = tally.values.tolist() or [tally.folded.commonest]
    if all(ISO_DATE.fullmatch(str(value)) for value in examples):
        return replace(frozen, flags=[*frozen.flags, "dates"])
    if column.identifier:
        return frozen
    named = tally.values
    if values > MOST_NAMED:
        named = named[tally.sizes >= max(tally.total / MOST_NAMED, FEWEST_ROWS_TO_NAME)]
    names = [disguised(value_name(value, frozen.type), salt) for value in named.tolist()]
    return replace(frozen, values=sorted(names) if salt else names)


def _edges(histogram: Tally, binned: Tally, column_type: ColumnType) -> list[Number]:
    ends = np.concatenate([histogram.values, histogram.highs])
    finite = ends[np.isfinite(ends.astype(np.float64))].tolist()
    if not finite:
        return []
    low, high = min(finite), max(finite)
    gaps = zip(binned.highs[:-1].tolist(), binned.values[1:].tolist(), strict=True)
    cuts = (short_cut(below, above, column_type) for below, above in gaps)
    return [low, *(cut for cut in cuts if low <= cut < high), high]


def _filled(column: FrozenColumn, seen: Observation) -> FrozenColumn:
    score = seen.score
    flags = {*column.flags, *(score.flags if score else ())}
    return replace(
        column,
        flags=sorted(flags),
        purity=seen.purity,
        gist=seen.gist,
        counts=plain_counts(seen.counts),
        class_counts=plain_counts(seen.class_counts),
        scores={name: getattr(score, name) for name in MEASURES} if score else {},
    )


def _classes(target: Target, whole: Group, forced: set[str], salt: str | None) -> FrozenColumn:
    names = target.class_names
    return FrozenColumn(
        target.name,
        target.column.sql.type,
        categorical=not target.bins,
        forced=target.name in forced,
        distinct_values=len(names),
        flags=["amount"] * bool(target.amount),
        values=names if target.bins else [disguised(name, salt) for name in names],
        edges=[*target.bins.cuts] if target.bins else [],
        counts=plain_counts(np.append(whole.class_counts, [0, whole.unlabelled])),
        amount=whole.amount,
    )
