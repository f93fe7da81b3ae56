"""Which rows stand out?"""

from typing import Any, Unpack

from sqlimp.common.options import ModelOptions
from sqlimp.common.settings import Settings
from sqlimp.search.counts import Table
from sqlimp.search.goals import Extreme
from sqlimp.search.judging import Find
from sqlimp.search.picks import Aim
from sqlimp.search.search import first_counts, search
from sqlimp.segmentation.figures import Figure
from sqlimp.segmentation.question import Limits, asked, note_leaks, searchable, suspect_notes
from sqlimp.segmentation.result import Segment, Segments
from sqlimp.segmentation.where import where_writer
from sqlimp.session import opened
from sqlimp.sources.arrays import with_target
from sqlimp.sources.base import Needs


def segments(
    source: object,
    target: object,
    *,
    lowest: bool = False,
    positive: object = None,
    top: int = 5,
    max_conditions: int = 3,
    min_share: float = 0.01,
    **options: Unpack[ModelOptions],
) -> Segments:
    """The groups of rows where the rate of the class `positive`, or an amount's mean, is highest.

    Each of at most `top` segments has up to `max_conditions` conditions, and at least `min_share`
    of the rows beside those of earlier ones. Raises `SqlimpError` on bad input.
    """
    settings, limits = Settings.parse(options, ModelOptions), Limits(top, max_conditions, min_share)
    source, name = with_target(source, target)
    with opened(source, settings, needs=Needs([name], grouping=True)) as session:
        question = asked(session, name, positive)
        dataset, figure = question.dataset, question.figure
        found = searchable(session, question)
        table, finds = Table(dataset, question.outcome), []
        note_leaks(session, found.leaks)
        columns = [each for each in found.columns if each.feature.name not in found.leaks]
        if first := first_counts(table, columns):
            goal = Extreme(
                min_share * dataset.weighted_rows, not figure.amount, -1 if lowest else 1
            )
            finds = search(
                table, first, Aim([goal], limits.top, limits.max_conditions, len(first.columns))
            ).finds
        session.note(*suspect_notes(finds, found.suspects))
        writer = where_writer(session, question)
        result = Segments(
            target=figure.target or name,
            positive=figure.positive,
            lowest=bool(lowest),
            row_count=dataset.row_count,
            **_average(figure, found.whole.mean.item()),
            segments=[_segment(f, writer.where(f), figure, dataset.weighted_rows) for f in finds],
            scans=dataset.scans,
            notes=session.notes,
            _figure=figure,
        )
        return session.deliver(result)


def _segment(find: Find, where: str, figure: Figure, rows: float) -> Segment:
    return Segment(
        where=where,
        text=find.segment.condition().text(),
        row_count=round(find.moments.rows.item()),
        share=find.moments.rows.item() / rows,
        new_rows=round(find.new.rows.item()),
        **_average(figure, find.moments.mean.item()),
        **_average(figure, find.new.mean.item(), "new_"),
        p_value=find.p_value,
    )


def _average(figure: Figure, outcome: float, prefix: str = "") -> dict[str, Any]:
    value = figure.value(outcome - figure.zero)
    return {prefix + kind: value if kind == figure.kind else None for kind in ("rate", "mean")}
