"""Why did the number move?"""

import operator
from dataclasses import replace
from functools import reduce
from typing import Any, Unpack

import numpy as np

from sqlimp.common.errors import NoRows, SqlimpError, some
from sqlimp.common.options import ModelOptions
from sqlimp.common.settings import Settings
from sqlimp.common.text import plural
from sqlimp.search.changes import Change, RateMoved, ShareMoved
from sqlimp.search.counts import Counts, Stretches, Table
from sqlimp.search.goals import Goal
from sqlimp.search.judging import Find, Found
from sqlimp.search.moments import Moments
from sqlimp.search.picks import Aim
from sqlimp.search.search import first_counts, search
from sqlimp.segmentation.comparison import ColumnChange, Comparison, Step
from sqlimp.segmentation.figures import Figure
from sqlimp.segmentation.question import (
    Limits,
    Question,
    asked,
    note_leaks,
    searchable,
    suspect_notes,
)
from sqlimp.segmentation.sides import OPTIONS, Sides, opened_sides
from sqlimp.segmentation.where import where_writer
from sqlimp.sources.arrays import with_target
from sqlimp.stats.arrays import Floats

# A column tells the sides apart if so many of the rows would have to move to make them alike.
_APART, _APART_IF_LIKELY = 0.9, 0.5
_MOST_BY_CHANCE = 0.8
_AS_TELLING = 0.5  # a leak on one side, beside the other


def compare(
    source: object = None,
    target: object = None,
    *,
    before: object = None,
    after: object = None,
    total: bool = False,
    positive: object = None,
    top: int = 5,
    max_conditions: int = 3,
    min_share: float = 0.01,
    **options: Unpack[ModelOptions],
) -> Comparison:
    """Explain the change in a rate, a mean, a `total` or, with no target, the number of rows.

    `before` and `after` are SQL conditions on `source`. For a database with no `table` they name
    two tables, and with no `source` they are two files or frames. The other arguments are those
    of `segments`. Raises `SqlimpError` on bad input.
    """
    settings, limits = Settings.parse(options, ModelOptions), Limits(top, max_conditions, min_share)
    source, name = _with_target(source, target, positive)
    if settings.sample_weight and (total or name is None):
        raise SqlimpError(
            "Sample weights have no scale, so they give no total. Use --total with the weight"
            " times the amount as the target."
        )
    with opened_sides(source, before, after, settings, name) as sides:
        session = sides.session
        question = _on_both_sides(sides, name, positive, bool(total))
        figure, found = question.figure, searchable(session, question)
        groupings = [*filter(None, [*found.grouping.entities, found.grouping.time])]
        table = Table(question.dataset, question.outcome, sides.number, groupings)
        first = first_counts(table, found.columns)
        whole = _whole(first or table.count_sides(), question)
        change = Change(whole, not figure.amount, figure.is_sum, figure.zero)
        columns, searched = _explaining(first, sides, found.leaks) if first else [], Found([])
        if first and columns:
            goals = _goals(change, figure, limits.min_share)
            aim = Aim(goals, limits.top, limits.max_conditions, len(columns))
            searched = search(table, replace(first, columns=columns), aim)
        finds = searched.finds
        session.note(*suspect_notes(finds, {*found.suspects, *found.leaks}))

        writer = where_writer(session, question)
        rest = reduce(operator.sub, map(operator.attrgetter("new"), finds), whole)
        steps = [
            Step(
                where=writer.where(find, [finds[k] for k in find.overlaps]),
                text=_text(find),
                **_figures(find.new, rest, change, figure),
                moved="rate" if isinstance(find.goal, RateMoved) else "share",
                p_value=find.p_value,
            )
            for find in finds
        ]
        ends = [figure.value(each) for each in change.figure(whole)]
        by_column = [_by_column(each, first, change, figure) for each in columns if first]
        result = Comparison(
            target=figure.target,
            positive=figure.positive,
            figure=figure.kind,
            before=ends[0],
            after=ends[1],
            change=figure.value(change.overall.gap.item()),
            p_value=change.p_value(table, searched.counts),
            rows_before=round(whole.rows[0]),
            rows_after=round(whole.rows[1]),
            segments=steps,
            rest=Step(None, "all other rows", **_figures(rest, rest, change, figure)),
            columns=sorted(
                by_column, key=lambda c: -round(c.shifted if figure.is_sum else abs(c.mix), 12)
            ),
            scans=question.dataset.scans,
            notes=session.notes,
            _figure=figure,
            _sides=sides.names,
        )
        return session.deliver(result)


def _with_target(source: object, target: object, positive: object) -> tuple[object, str | None]:
    if target is None:
        if positive is not None:
            raise SqlimpError("--positive names a class of the target. Give --target too.")
        return source, None
    if len(getattr(target, "shape", ())) == 2 and target.shape[1] > 1:  # type: ignore[attr-defined]
        raise SqlimpError("Give two tables as before= and after=, and a column as the target.")
    return with_target(source, target)


def _on_both_sides(sides: Sides, name: str | None, positive: object, total: bool) -> Question:
    session, settings = sides.session, sides.session.settings
    session.settings = replace(settings, where=sides.either or settings.where)
    try:
        return asked(session, name, positive, total, prefers_yes=True)
    except NoRows:
        raise NoRows("Neither side has a row, so there is nothing to compare.") from None
    finally:
        session.settings = settings


def _whole(counts: Counts, question: Question) -> Moments:
    """By side. It refuses sides that overlap or are empty."""
    if shared := counts.by_part.rows[counts.side == 2].sum():
        raise SqlimpError(
            f"--before and --after share {plural(shared, 'row')}. Make the two conditions"
            " exclude each other."
        )
    for side, option in enumerate(OPTIONS):
        if side not in counts.side:
            labelled = question.labelled
            rows = f"row with a '{labelled.name}'" if labelled and labelled.unlabelled else "row"
            raise NoRows(f"The {option} side has no {rows}, so there is nothing to compare.")
    return counts.sum_by_side(counts.by_part)[:, 0]


def _goals(change: Change, figure: Figure, min_share: float) -> list[Goal]:
    least_rows = min_share * change.whole.rows.sum()
    kinds = [ShareMoved] if figure.kind == "rows" else [ShareMoved, RateMoved]
    return [kind(least_rows, change.is_rate, change) for kind in kinds]


def _by_side(column: Stretches, counts: Counts) -> Moments:
    """By side and value. A number's fine ranges are joined, or chance would pass for a shift."""
    sums = column.moments.sums[:, counts.side.argsort()]
    return Moments(np.add.reduceat(sums, np.flatnonzero(column.axis.coarse_starts), axis=-1))


def _shifted(values: Moments) -> float:
    shares = values.rows / values.rows.sum(axis=1, keepdims=True)
    return float(np.abs(shares[1] - shares[0]).sum() / 2)


def _apart(column: Stretches, counts: Counts) -> float:
    """From 0 where the sides differ as by chance to 1 where they share no value.

    The values that have no name are left out, since they would look shared.
    """
    values, axis = column.moments[counts.side.argsort()], column.axis
    shares = values.rows / values.rows.sum(axis=1, keepdims=True)
    common = values.rows.sum(axis=0) / values.rows.sum()
    variances = common * (1 - common) * values.summed().uncertainty.sum()
    sums = np.array([np.abs(shares[1] - shares[0]), np.sqrt(2 / np.pi * variances), sum(shares)])
    if axis.rest is not None:
        sums = np.delete(sums, len(axis.named), axis=1)
    gap, by_chance, most = sums.sum(axis=1)
    by_chance = min(by_chance, _MOST_BY_CHANCE * most)
    return float((gap - by_chance) / (most - by_chance))


def _explaining(counts: Counts, sides: Sides, leaks: list[str]) -> list[Stretches]:
    """A leak gives the target away on both sides. What does so on one is what has changed."""
    columns = _not_defining(counts, sides)
    explained = {c.axis.name: _explained(c.moments) for c in columns if c.axis.name in leaks}
    left_out = [name for name, own in explained.items() if own.min() >= _AS_TELLING * own.max()]
    note_leaks(sides.session, left_out)
    return [each for each in columns if each.axis.name not in left_out]


def _explained(values: Moments) -> Floats:
    """For each side, the share of the outcome's variance that lies between the values."""
    whole = values.summed()
    between = (values.rows * (values.mean - whole.mean) ** 2).sum(axis=1)
    return np.asarray(between / (whole.rows * whole.variance)[:, 0].clip(1e-9))


def _not_defining(counts: Counts, sides: Sides) -> list[Stretches]:
    """A date, or a column that a side's condition names, is likelier to be what parts the two."""
    kept, left_out = [], []
    for column in counts.columns:
        feature = column.axis.feature
        is_named = feature.column.stored_name.casefold() in sides.used
        most = _APART_IF_LIKELY if is_named or feature.kind == "temporal" else _APART
        if _apart(column, counts) < most:
            kept.append(column)
        elif not is_named:
            left_out.append(feature.name)
    if left_out:
        sides.session.note(f"Left out, as they only tell the two sides apart: {some(left_out)}.")
    return kept


def _by_column(column: Stretches, counts: Counts, change: Change, figure: Figure) -> ColumnChange:
    values = _by_side(column, counts)
    mix, rate = (figure.value(each.sum()) for each in change.parts(values, change.whole))
    return ColumnChange(column.axis.name, mix, rate, _shifted(values))


def _text(find: Find) -> str:
    text, earlier = find.segment.condition().text(), [str(k + 1) for k in find.overlaps]
    if not earlier:
        return text
    listed = f"s {', '.join(earlier[:-1])} and {earlier[-1]}" if earlier[1:] else f" {earlier[0]}"
    return f"{text}, outside segment{listed}"


def _figures(rows: Moments, rest: Moments, change: Change, figure: Figure) -> dict[str, Any]:
    mix, rate = change.parts(rows, rest)
    has_figure = (rows.rows > 1e-9) | figure.is_sum
    before, after = (
        figure.value(x) if has else None
        for x, has in zip(change.figure(rows), has_figure, strict=True)
    )
    return {
        "before": before,
        "after": after,
        "contribution": figure.value(mix + rate),
        "mix": figure.value(mix),
        "rate": figure.value(rate),
        "rows_before": round(rows.rows[0]),
        "rows_after": round(rows.rows[1]),
    }
