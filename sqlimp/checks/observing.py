"""Counts today's rows, group by group: in the baseline's bins, and scored as `rank` would."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from sqlimp.checks.gists import Gist, gist_of
from sqlimp.checks.means import Moments, moments_of
from sqlimp.checks.record import MISSING, OTHER, FrozenColumn, disguised
from sqlimp.common.schema import CATEGORIES, Value, value_name
from sqlimp.common.settings import Scoring
from sqlimp.counting.columns import Counted, binned_column, folding_limit
from sqlimp.counting.groups import Groups
from sqlimp.counting.histograms import distributions
from sqlimp.counting.identifiers import is_identifier
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.target import Target
from sqlimp.engines.duck import DuckDB
from sqlimp.scoring.catalogue import ColumnScore
from sqlimp.scoring.columns import score_columns
from sqlimp.sql.text import compose
from sqlimp.stats.arrays import Floats, total_by
from sqlimp.stats.purity import highest_purity
from sqlimp.stats.sample import as_sample
from sqlimp.stats.tally import Tally


@dataclass(frozen=True)
class Observation:
    """One column in one group. Its tallies are by the baseline's bins, in effective rows."""

    labelled: Tally
    unlabelled: Tally
    ends: set[Value] = field(default_factory=set)  # one value only, if the column has no other
    newcomer: tuple[float, str] = (0, "")  # the largest value that has no bin
    score: ColumnScore | None = None
    purity: float = 0  # of the rows that come nearest to giving a class away
    gist: Gist = field(default_factory=Gist)
    commonest: Value | None = None  # of an identifier, and never hidden

    @classmethod
    def of_rows(cls, counts: Floats, classes: int = 1) -> "Observation":
        labelled = Tally.of_table(np.zeros((len(counts), classes)))
        return cls(labelled, Tally.of_table(counts[:, None]))

    @cached_property
    def class_counts(self) -> Floats:
        """Per class, then bin."""
        return self.labelled.table().T

    @cached_property
    def counts(self) -> Floats:
        return np.asarray(self.class_counts.sum(axis=0) + self.unlabelled.table().sum(axis=1))


@dataclass
class Group:
    name: str | None
    columns: dict[str, Observation] = field(default_factory=dict)
    weighted_rows: float = 0
    amount: Moments | None = None  # of the target

    @property
    def rows(self) -> int:
        return round(self.weighted_rows)

    @property
    def unlabelled(self) -> float:
        return next(iter(self.columns.values())).unlabelled.total

    @property
    def class_counts(self) -> Floats:
        return np.asarray(next(iter(self.columns.values())).class_counts.sum(axis=1))


def observe(
    dataset: Dataset,
    target: Target | None,
    groups: Groups | None,
    frozen: Mapping[str, FrozenColumn],
    salt: str | None,
    scoring: Scoring,
    local: DuckDB,
) -> list[Group]:
    part, sides = groups.number if groups else None, 1
    target = target if target and target.classes else None
    if target and target.unlabelled:  # each group has two parts, the labelled one first
        template = "2 * {group} + CASE WHEN {missing} THEN 1 ELSE 0 END"
        part, sides = compose(template, group=part or 0, missing=target.column.sql.missing), 2
        target = target.read_as(target.class_number(unlabelled=len(target.classes) - 1))
    found = [Group(name) for name in (groups.names if groups else [None])]
    unscored: list[tuple[Group, Counted]] = []
    arriving = distributions(dataset, dataset.features, target, part, folding_limit(dataset))
    for feature, parts in arriving:
        column = frozen[feature.name]
        empty = Observation.of_rows(np.zeros(column.size), len(target.classes) if target else 0)
        for group in found:
            group.columns[column.name] = empty
        for number, tally in parts.items():
            group, is_labelled = found[number // sides], bool(target) and number % sides == 0
            worth = as_sample(tally).counts
            seen = _with_rows(group.columns[column.name], worth, is_labelled, column, salt)
            if target and is_labelled:
                group.amount = group.amount or moments_of(target, worth, worth.total)
                identifier = is_identifier(feature, tally, round(tally.total)) is True
                identifier = "identifier" in column.flags if column.counts else identifier
                binned = binned_column(feature, tally, identifier, scoring)
                seen = replace(seen, purity=max(map(highest_purity, (tally, binned.tally))))
                unscored.append((group, binned))
            group.columns[column.name] = seen
            group.weighted_rows += tally.total * (feature is dataset.features[0])
        for number in {number // sides for number in parts}:
            own = [parts[k] for k in range(number * sides, (number + 1) * sides) if k in parts]
            columns = found[number].columns
            columns[column.name] = _with_gist(columns[column.name], Tally.sum(own), column, feature)
    numbers = {id(group): number for number, group in enumerate(found)}
    places = [numbers[id(group)] for group, _ in unscored]
    scored = score_columns([counted for _, counted in unscored], scoring, local, places)
    for (group, _), each in zip(unscored, scored, strict=True):
        name = frozen[each.score.name].name
        group.columns[name] = replace(group.columns[name], score=each.score)
    return found


def _with_gist(
    seen: Observation, tally: Tally, column: FrozenColumn, today: Feature
) -> Observation:
    # A column that was empty is read as it is today, whatever its type was.
    is_date = column.is_date and (today.sql.wire_type == "text") == (column.type in CATEGORIES)
    seen = replace(seen, gist=gist_of(tally, column.type, is_date, not today.categorical))
    if "identifier" not in column.flags or not len(tally.values):
        return seen
    largest = int((tally.sizes * (tally.values == tally.highs)).argmax())
    return replace(seen, commonest=tally.values.item(largest))


def _with_rows(
    seen: Observation, tally: Tally, is_labelled: bool, column: FrozenColumn, salt: str | None
) -> Observation:
    ends = {*tally.values[:1].tolist(), *tally.highs[-1:].tolist()}
    ends |= {0, 1} if len(tally.folded.n) else set()
    bins, newcomer = np.full(len(tally.values), column.size + OTHER), seen.newcomer
    if column.edges:
        bins = column.bins.place(tally)
    elif tally.exact:
        names = [disguised(value_name(v, column.type), salt) for v in tally.values.tolist()]
        bins = column.bins.place(replace(tally, values=np.array(names, object)))
        if (sizes := tally.sizes * (bins == column.size + OTHER)).any():
            newcomer = max(newcomer, (sizes.max(), names[sizes.argmax()]))
    cells = bins[tally.index] * tally.classes + tally.label
    table = total_by(cells, tally.n, column.size * tally.classes).reshape(column.size, -1)
    table[OTHER] += tally.folded.class_counts(tally.classes)
    table[MISSING] = tally.missing
    side: dict[str, Any] = {"labelled" if is_labelled else "unlabelled": Tally.of_table(table)}
    return replace(seen, **side, ends=seen.ends | ends, newcomer=newcomer)
