"""Why that score? The counts and the arithmetic."""

from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.common.options import SampledOptions, whole_number
from sqlimp.common.settings import Settings
from sqlimp.counting.columns import NAMED_VALUES, Counted
from sqlimp.counting.core import count
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.target import Target
from sqlimp.engines.duck import DuckDB
from sqlimp.explanation.result import Explanation
from sqlimp.explanation.rows import ClassRow, GroupRow, ValueRow
from sqlimp.findings.by_group import ByGroup
from sqlimp.findings.groups import score_groups
from sqlimp.findings.portrait import Portrait
from sqlimp.output.document import Means, Shares
from sqlimp.scoring.breakdowns import Line, count_table, drawing, page_table
from sqlimp.scoring.columns import Scored, TargetSummary
from sqlimp.scoring.measures import Measures, measure
from sqlimp.session import opened
from sqlimp.sources.arrays import with_target
from sqlimp.sources.base import Needs
from sqlimp.stats.arrays import Floats
from sqlimp.stats.optimal_bins import weights_of_evidence
from sqlimp.stats.tally import Tally


def explain(
    source: object,
    target: object,
    column: str,
    *,
    positive: object = None,
    top: int = 20,
    group_by: str | None = None,
    **options: Unpack[SampledOptions],
) -> Explanation:
    """The count table of `column` against `target`, and each formula with its numbers.

    Of two classes, `positive` is the one whose rate is shown: by default the rarer. The `top`
    largest values are listed and the rest summed. `group_by` also counts the column in each
    group. Raises `SqlimpError` on bad input.
    """
    settings = Settings.parse(options, SampledOptions)
    scoring, with_missing = settings.scoring, not settings.scoring.drop_missing
    if whole_number("--top", top, 1) > NAMED_VALUES:
        raise SqlimpError(f"--top takes at most {NAMED_VALUES:,} here, not {top:,}.")
    source, target = with_target(source, target)
    needs = Needs([target, column, group_by], only_named=True, grouping=True)
    with opened(source, settings, needs=needs) as session:
        dataset, classes = session.labelled(target, only=column, by_means=True, with_scores=True)
        chosen, groups = classes.positive(positive), None
        classes = replace(classes, chosen=chosen)
        if group_by is not None:
            dataset, groups = session.grouped(dataset, group_by)
            if not dataset.features:
                raise SqlimpError("--group-by must name another column than --column does.")
        summary, [scored] = session.scores(dataset, classes, scoring)
        if not scored.measures["row_count"]:
            raise SqlimpError(f"'{column}' is missing in every row. Leave out --missing drop.")
        counts = _with_largest_named(dataset, classes, scored.counted, top)
        listed = count_table(scored.counted, counts, top, scoring.drop_missing)
        cells = counts.cells(with_missing)
        class_n = cells.class_counts(counts.classes)
        per_class = [cells.where(cells.label == k) for k in range(counts.classes)]
        page_lines = partial(page_table, scored.counted, counts, drop_missing=scoring.drop_missing)
        # The arithmetic is that of the bins, so the page's table cannot join them.
        on_page = page_lines(len(counts.values) if scored.counted.bins else top, join=False)
        values, page_values = _value_rows(session.local, [listed, on_page], classes, [class_n] * 2)
        inside = [
            ClassRow(
                name, round(own["row_count"]), own["within_class_entropy"], own["within_class_gini"]
            )
            for name, own in zip(
                classes.class_names, measure(session.local, per_class), strict=True
            )
        ]
        by_group = None
        if groups:
            by_group = score_groups(session, dataset, classes, groups, [scored], scoring)
        explanation = Explanation(
            target=_of_rows_listed(summary, scored, classes, with_missing),
            column=by_group.columns[0].score if by_group else scored.score,
            positive=None if chosen is None else classes.class_names[chosen],
            values=values,
            classes=inside,
            shuffled_gain=scored.evidence.shuffled,
            threshold_cost=scored.threshold_cost,
            group_by=by_group.group_by if by_group else None,
            groups=_group_rows(session.local, by_group, classes, top) if by_group else [],
            within=by_group.within()[0] if by_group else None,
            scans=dataset.scans,
            notes=session.notes,
            _drawing=_drawing(Portrait(scored.counted, classes, with_missing), page_lines(top)),
            _page_values=page_values,
            _is_private=scored.counted.is_private,
            _effect=scored.counted.effect,
            _by_group=by_group,
        )
        return session.deliver(explanation)


def _drawing(portrait: Portrait, lines: list[Line]) -> Shares | Means:
    """A number that has no cuts is drawn in a few ranges, as in a ranking."""
    column, target = portrait.column, portrait.target
    if column.bins and not column.bins.cuts:
        return portrait.drawing(with_finding=False)
    return replace(drawing(column, lines, target, target.chosen), whole=portrait.rows_counted)


def _with_largest_named(dataset: Dataset, target: Target, column: Counted, top: int) -> Tally:
    """Count again if the engine folded values that are large enough to be listed."""
    counts, folded = column.tally, column.tally.folded
    fold_below, named = 0, len(counts.values)
    for size in np.unique(folded.value_n)[::-1]:
        more = round((folded.repeats * folded.n)[folded.value_n == size].sum() / size)
        if named >= top or named + more > NAMED_VALUES:
            break
        fold_below, named = int(size), named + more
    if fold_below:
        [(_, counts)] = count(dataset, [column.feature.by_value(fold_below)], target)
    return counts


def _of_rows_listed(
    summary: TargetSummary, scored: Scored, target: Target, with_missing: bool
) -> TargetSummary:
    """With --missing drop, the formulas are about the rows that are left."""
    tally = scored.counted.tally
    rows = tally.cells(with_missing).class_counts().sum()
    mean, spread = target.moments(rows, tally.amount_totals(with_missing))
    return replace(
        summary,
        row_count=round(rows),
        entropy=scored.measures["target_entropy"],
        gini_impurity=scored.measures["target_gini"],
        mean=mean,
        standard_deviation=spread,
    )


def _group_rows(local: DuckDB, found: ByGroup, target: Target, top: int) -> list[GroupRow]:
    [column] = found.columns
    with_missing, counted = column.whole.with_missing, [each.counted for each in column.groups]
    tables = [count_table(each, each.tally, top, not with_missing) for each in counted]
    class_n = [each.tally.cells(with_missing).class_counts(each.tally.classes) for each in counted]
    values = _value_rows(local, tables, target, class_n)
    return [
        GroupRow(
            found.names[group],
            _of_rows_listed(found.targets[group], scored, target, with_missing),
            scored.score,
            column.direction(group),
            values[group],
        )
        for group, scored in enumerate(column.groups)
    ]


def _value_rows(
    local: DuckDB, tables: list[list[Line]], target: Target, class_n: list[Floats]
) -> list[list[ValueRow]]:
    """`class_n` has each table's rows by class. All the lines are measured at once."""
    measures = iter(measure(local, [line.cells for lines in tables for line in lines]))
    return [
        [_value_row(line, next(measures), target, own) for line in lines]
        for lines, own in zip(tables, class_n, strict=True)
    ]


def _value_row(group: Line, measures: Measures, target: Target, class_n: Floats) -> ValueRow:
    counts, positive = group.cells.class_counts(len(class_n)), target.chosen
    rate = lift = evidence = None
    if positive is not None:
        rate = float(counts[positive] / counts.sum())
    if positive is not None and rate is not None and class_n.all():
        lift = float(rate * class_n.sum() / class_n[positive])
        order = [1 - positive, positive]
        evidence = float(weights_of_evidence(counts[order], class_n[order]))
    mean, spread = target.moments(group.rows, group.sums)
    return ValueRow(
        value=group.name,
        is_rest=group.is_rest,
        distinct_values=int(measures["distinct_values"]),
        row_count=round(counts.sum()),
        counts=dict(zip(target.class_names, map(round, counts), strict=True)),
        entropy=measures["conditional_entropy"],
        gini_impurity=measures["gini_impurity"],
        rate=rate,
        lift=lift,
        weight_of_evidence=evidence,
        mean=mean,
        standard_deviation=spread,
    )
