"""Which columns tell me most about the target?"""

from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Unpack

from sqlimp.common.errors import SqlimpError, unknown
from sqlimp.common.options import Options, whole_number
from sqlimp.common.settings import Settings
from sqlimp.ranking.directions import direction, mean_range
from sqlimp.ranking.groups import score_groups
from sqlimp.ranking.order import DEFAULT_SORT, place
from sqlimp.ranking.pairs import require_few_pairs, telling_pairs
from sqlimp.ranking.result import Ranking
from sqlimp.scoring.breakdowns import breakdowns
from sqlimp.scoring.catalogue import AMOUNT_MEASURES, MEASURES
from sqlimp.scoring.columns import Scored
from sqlimp.scoring.layout import overview
from sqlimp.session import Top, opened
from sqlimp.sources.arrays import with_target
from sqlimp.sources.base import Needs


def rank(
    source: object,
    target: object,
    *,
    sort: str = DEFAULT_SORT,
    top: int | None = None,
    group_by: str | None = None,
    pairs: bool = False,
    **options: Unpack[Options],
) -> Ranking:
    """Score every column of `source` against `target`, best first.

    `source` is a path, a table in memory, or a database with `table` or `query`. `sort`
    names a measure, and `top` keeps that many columns. `group_by` also scores them in each group.
    `pairs` lists the pairs that tell more together than apart. Raises `SqlimpError` on bad input.
    """
    settings = Settings.parse(options, Options)
    scoring = settings.scoring
    sort = str(sort).replace("-", "_")
    if sort not in MEASURES:
        raise unknown("measure", sort, MEASURES)
    if top is not None:
        whole_number("--top", top, 1)
    if pairs:
        scoring.require_all_rows("--pairs")
    source, target = with_target(source, target)
    with opened(source, settings, needs=Needs([target, group_by], wide=True)) as session:
        dataset, classes = session.labelled(target, as_amount=sort in AMOUNT_MEASURES)
        dataset, groups = (
            (dataset, None) if group_by is None else session.grouped(dataset, group_by)
        )
        if not dataset.features:
            raise SqlimpError("No column is left to score beside that of --group-by.")
        if pairs:
            require_few_pairs(len(dataset.features))
        dropped_from = dataset.row_count if scoring.drop_missing else None

        def shown(scored: list[Scored]) -> list[Scored]:
            return sorted(scored, key=lambda column: place(column.score, sort, dropped_from))[:top]

        summary, scored = session.scores(
            dataset, classes, scoring, keep_histograms=pairs, shown=shown
        )
        found = telling_pairs(session, dataset, classes, scored, scoring)[:top] if pairs else None
        if sort == "information_value" and summary.classes != 2:
            session.note("Information value needs two classes, so the order is the table's.")
        best = shown(scored)
        by_group = groups and score_groups(dataset, classes, groups, best, scoring, session.local)
        counted = [replace(each.counted, histogram=None) for each in best]
        real, with_missing = compress(counted, (s.is_real for s in best)), not scoring.drop_missing
        ranking = Ranking(
            target=summary,
            columns=[column.score for column in best],
            scans=dataset.scans,
            notes=session.notes,
            sort=sort,
            group_by=groups.column.name if groups else None,
            groups=by_group or [],
            pairs=found,
            _overview=overview(classes, summary),
            _breakdowns=breakdowns(best, classes),
            _mean_ranges=[partial(mean_range, each, classes, with_missing) for each in counted],
            _dropped_from=dropped_from,
            _pointers=[partial(direction, each, classes, with_missing) for each in real],
        )
        return session.deliver(ranking, shown=Top(len(best), len(scored)))
