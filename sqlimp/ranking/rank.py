"""Which columns tell me most about the target?"""

from functools import partial
from typing import Unpack

from sqlimp.common.errors import SqlimpError, unknown
from sqlimp.common.options import SampledOptions, whole_number
from sqlimp.common.settings import Settings
from sqlimp.findings.groups import score_groups
from sqlimp.findings.portrait import Portrait
from sqlimp.ranking.order import DEFAULT_SORT, place
from sqlimp.ranking.pairs import require_few_pairs, telling_pairs
from sqlimp.ranking.repeats import is_news, with_repeats_flagged
from sqlimp.ranking.result import Ranking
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
    positive: object = None,
    **options: Unpack[SampledOptions],
) -> Ranking:
    """Score every column of `source` against `target`, best first.

    `source` is a path, a table in memory, or a database with `table` or `query`. `sort`
    names a measure, and `top` keeps that many columns. `group_by` also scores them in each group.
    `pairs` lists the pairs that tell more together than apart. Of two classes, `positive` is the
    one whose rate is given. Raises `SqlimpError` on bad input.
    """
    settings = Settings.parse(options, SampledOptions)
    scoring, sort = settings.scoring, _measure_named(sort)
    if top is not None:
        whole_number("--top", top, 1)
    if pairs:
        scoring.require_all_rows("--pairs")
    source, target = with_target(source, target)
    needs = Needs([target, group_by], wide=True, grouping=True)
    with opened(source, settings, needs=needs) as session:
        dataset, classes = session.labelled(
            target, as_amount=sort in AMOUNT_MEASURES, with_scores=True
        )
        if sort == "information_value" and len(classes.classes) != 2:
            raise SqlimpError(
                f"Information value needs two classes, but '{classes.name}' has"
                f" {len(classes.classes):,}. Choose another measure for --sort."
            )
        [dataset] = session.with_words(classes, dataset, weak_too=True)
        classes, groups = classes.following(positive), None
        if group_by is not None:
            dataset, groups = session.grouped(dataset, group_by)
        _require_columns(len(dataset.features), pairs)

        dropped_from = dataset.row_count if scoring.drop_missing else None
        shown = partial(_best, sort=sort, dropped_from=dropped_from, top=top)
        summary, scored = session.scores(
            dataset, classes, scoring, keep_histograms=pairs, shown=shown
        )
        found = telling_pairs(session, dataset, classes, scored, scoring)[:top] if pairs else None
        best = shown(with_repeats_flagged(session, dataset, classes, scored))
        by_group = None
        if groups:
            by_group = score_groups(session, dataset, classes, groups, best, scoring)
        with_missing = not scoring.drop_missing
        ranking = Ranking(
            target=summary,
            columns=[column.score for column in (by_group.columns if by_group else best)],
            scans=dataset.scans,
            notes=session.notes,
            sort=sort,
            group_by=groups.column.name if groups else None,
            pairs=found,
            _overview=overview(classes, summary),
            _portraits=[
                Portrait(column.counted.without_histogram(), classes, with_missing)
                for column in best
            ],
            _real=[position for position, column in enumerate(best) if is_news(column)],
            _by_group=by_group,
            _dropped_from=dropped_from,
        )
        return session.deliver(ranking, shown=Top(len(best), len(scored)))


def _measure_named(sort: object) -> str:
    name = str(sort).replace("-", "_")
    if name not in MEASURES:
        raise unknown("measure", name, MEASURES)
    return name


def _require_columns(columns: int, pairs: bool) -> None:
    if not columns:
        raise SqlimpError("No column is left to score beside that of --group-by.")
    if pairs:
        require_few_pairs(columns)


def _best(
    scored: list[Scored], sort: str, dropped_from: int | None, top: int | None
) -> list[Scored]:
    return sorted(scored, key=lambda column: place(column.score, sort, dropped_from))[:top]
