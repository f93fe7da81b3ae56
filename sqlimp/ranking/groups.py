"""Scores the columns within each group of `--group-by`."""

from sqlimp.common.settings import Scoring
from sqlimp.counting.columns import Counted, binned_column, folding_limit
from sqlimp.counting.groups import Groups
from sqlimp.counting.histograms import distributions
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.target import Target
from sqlimp.engines.duck import DuckDB
from sqlimp.ranking.result import GroupScores
from sqlimp.scoring.columns import Scored, score_columns, target_summaries


def score_groups(
    dataset: Dataset,
    target: Target,
    groups: Groups,
    best: list[Scored],
    scoring: Scoring,
    local: DuckDB,
) -> list[GroupScores]:
    """Each group as if it were the whole table, with cuts of its own."""
    features = [each.counted.feature for each in best]
    overall = {each.score.name: each.counted for each in best}
    columns: dict[tuple[int, str], Counted] = {}
    per_value, fold_below = scoring.method == "none", folding_limit(dataset)
    for feature, parts in distributions(
        dataset, features, target, groups.number, fold_below, per_value
    ):
        for part, tally in parts.items():
            whole = overall[feature.name]
            own = binned_column(feature, tally, whole.identifier, scoring)
            columns[part, feature.name] = own.in_groups(whole.effect, whole.is_entity, scoring)
    firsts = [columns[part, features[0].name].tally for part in range(len(groups.names))]
    scored = score_columns([*columns.values()], scoring, local, [part for part, _ in columns])
    targets = target_summaries(target, firsts, local)
    scores = {place: each.score for place, each in zip(columns, scored, strict=True)}
    return [
        GroupScores(name, own, [scores[part, f.name] for f in features])
        for part, (name, own) in enumerate(zip(groups.names, targets, strict=True))
    ]
