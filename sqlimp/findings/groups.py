"""Scores the columns within each group of `--group-by`, and in the groups taken together."""

from dataclasses import replace

import numpy as np

from sqlimp.common.settings import Scoring
from sqlimp.counting.columns import Counted, Unbinned, binned_columns, folding_limit
from sqlimp.counting.groups import Groups
from sqlimp.counting.histograms import distributions
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.target import Target
from sqlimp.engines.duck import DuckDB
from sqlimp.findings.by_group import ByGroup, ColumnByGroup
from sqlimp.findings.contrasts import contrast
from sqlimp.findings.portrait import Portrait
from sqlimp.grouping.grouping import Grouping
from sqlimp.scoring.columns import Scored, score_columns, target_summaries
from sqlimp.session import Session
from sqlimp.stats.design import INDEPENDENT
from sqlimp.stats.sides import MANY_GROUPS
from sqlimp.stats.tally import Tally

_RISK = 0.01  # of flagging any column as reversed by chance


def score_groups(
    session: Session,
    dataset: Dataset,
    target: Target,
    groups: Groups,
    best: list[Scored],
    scoring: Scoring,
) -> ByGroup:
    """Each group as if it were the whole table, with cuts of its own."""
    local, are_members = session.local, _are_members(groups, session.grouping(dataset, target))
    features = [each.counted.feature for each in best]
    overall = {each.score.name: each for each in best}
    columns: dict[tuple[int, str], Counted] = {}
    in_same_bars: dict[tuple[int, str], Counted] = {}
    per_value, fold_below = scoring.method == "none", folding_limit(dataset)
    contrasts, portraits, risk = {}, {}, _RISK / len(dataset.features)
    for feature, parts in distributions(
        dataset, features, target, groups.number, fold_below, per_value
    ):
        name, whole = feature.name, overall[feature.name].counted.without_histogram()
        portraits[name] = portrait = Portrait(whole, target, not scoring.drop_missing)
        tallies = [parts[part] for part in range(len(groups.names))]
        effect = INDEPENDENT if are_members else whole.effect
        contrasts[name] = contrast(portrait, overall[name].is_real, tallies, effect, risk)
        binned = binned_columns([Unbinned(feature, t, whole.identifier) for t in tallies], scoring)
        for part, (tally, own) in enumerate(zip(tallies, binned, strict=True)):
            own = own.in_groups(effect, whole.is_entity, scoring)
            columns[part, name] = replace(own, personal=whole.personal)
            if whole.bins:
                in_same_bars[part, name] = replace(_in_bars_of(portrait, tally), effect=effect)
    scored, in_same = (_scored(each, scoring, local) for each in (columns, in_same_bars))
    summaries = target_summaries(target, scored[features[0].name], scoring, local)
    found = [
        ColumnByGroup(
            overall[name].score,
            overall[name].is_real,
            portraits[name],
            contrasts[name],
            scored[name],
            *max(_together(each[name], scoring) for each in (scored, in_same) if name in each),
        )
        for name in overall
    ]
    return ByGroup(groups.column.name, groups.names, summaries, found)


def _are_members(groups: Groups, grouping: Grouping) -> bool:
    """Whether each group is one entity. Chance between entities then has no part in a group."""
    is_alone = grouping.entity_names == [groups.column.name] and not grouping.time
    return is_alone and len(groups.names) >= MANY_GROUPS


def _in_bars_of(whole: Portrait, tally: Tally) -> Counted:
    """A small group earns no cuts of its own, though many such groups together may tell much."""
    starts = np.unique(np.searchsorted(tally.highs, whole.bars.values[1:])).tolist()
    binned = tally.merged([start for start in starts if 0 < start < len(tally.values)])
    return replace(whole.column, tally=binned, bins=None, quantiles=None, thresholds=0)


def _scored(
    columns: dict[tuple[int, str], Counted], scoring: Scoring, local: DuckDB
) -> dict[str, list[Scored]]:
    """By column, in the order of the groups."""
    by_column: dict[str, list[Scored]] = {}
    for each in score_columns([*columns.values()], scoring, local, [part for part, _ in columns]):
        by_column.setdefault(each.score.name, []).append(each)
    return by_column


def _together(groups: list[Scored], scoring: Scoring) -> tuple[float, float]:
    """The adjusted gain once the group is known, and its share of the entropy that is then left."""
    tallies = [each.counted.tally for each in groups]
    rows = np.array([tally.total for tally in tallies])
    if scoring.drop_missing:
        rows -= [tally.missing.sum() for tally in tallies]
    bits = float(rows @ [each.score.adjusted_gain for each in groups])
    entropy = float(rows @ [each.measures["target_entropy"] for each in groups])
    return (bits / float(rows.sum()), max(bits, 0) / entropy) if entropy else (0.0, 0.0)
