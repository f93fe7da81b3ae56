"""Finds the rows that a fault is confined to, by a search for the segment that holds it."""

from dataclasses import dataclass, replace

import numpy as np

from sqlimp.common.settings import Scoring
from sqlimp.counting.columns import Counted, Unbinned, binned_columns, folding_limit
from sqlimp.counting.histograms import distributions
from sqlimp.counting.identifiers import is_identifier
from sqlimp.counting.personal import personal_share
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.target import Target
from sqlimp.search.counts import Table
from sqlimp.search.goals import Extreme
from sqlimp.search.judging import choose
from sqlimp.search.moments import Moments
from sqlimp.search.picks import Aim, Candidate, best_by_column
from sqlimp.search.search import first_counts
from sqlimp.sql.conditions import ColumnTest
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import sql_for
from sqlimp.stats.arrays import Flags

# A place holds at least this share of the fault, in at most this share of the rows.
_CONFINED, _WIDEST = 0.9, 0.6
_LEAST_Z = 4.5
# A missing value, or one number among many, is more often a second symptom than the cause.
_SYMPTOM = 0.25


@dataclass(frozen=True)
class Place:
    feature: Feature
    test: ColumnTest
    share: float  # of the affected rows
    where: str  # as a person would write it, where that selects the same rows


@dataclass(frozen=True)
class _Confined(Extreme):
    """It holds nearly all the affected rows beyond their usual share."""

    usual_share: float = 0

    def _can_be_chosen(self, inside: Moments, outside: Moments) -> Flags:
        own, others = inside[0], outside[0]
        here, elsewhere = (each.total - self.usual_share * each.rows for each in (own, others))
        holds = (here > 0) & (here >= _CONFINED * (here + elsewhere)) & (own.total > others.total)
        is_narrow = own.rows <= _WIDEST * (own.rows + others.rows)
        return np.asarray(holds & is_narrow & (self.contrast(inside, outside).z > _LEAST_Z))


def find_place(dataset: Dataset, column: str, affected: Sql, usual_share: float) -> Place | None:
    """Where the rows that meet `affected` are, or None unless they are confined."""
    features = [*filter(None, (as_stored(f) for f in dataset.features if f.name != column))]
    target = Target.meeting(affected, dataset.dialect)
    table = Table(dataset, target)
    if not (first := first_counts(table, _counted(dataset, features, target), by_outcome=True)):
        return None
    goal = _Confined(least_rows=0, is_rate=True, usual_share=usual_share)
    aim = Aim([goal], top=1, max_conditions=1, columns=len(first.columns))
    if not (candidates := best_by_column(first, goal, aim)):
        return None
    if not (finds := choose(table, [max(candidates, key=_as_cause).segment], aim).finds):
        return None
    [test] = finds[0].segment.tests
    share = finds[0].moments.total.item() / first.by_part.total.item()
    where = test.sql if test in finds[0].unplain else test.plain_sql
    return Place(test.axis.feature, test.condition, share, str(where))


def _counted(dataset: Dataset, features: list[Feature], target: Target) -> list[Counted]:
    """In the table's order. Nothing is guessed anew of how a column is read."""
    by_name = {}
    for feature, parts in distributions(dataset, features, target, None, folding_limit(dataset)):
        if not parts:
            continue
        identifier = is_identifier(feature, parts[0], dataset.row_count) is True
        [column] = binned_columns([Unbinned(feature, parts[0], identifier)], Scoring("mdl"))
        personal = personal_share(feature, parts[0])
        by_name[feature.name] = replace(column, histogram=parts[0], personal=personal)
    return [by_name[each.name] for each in features if each.name in by_name]


def _as_cause(candidate: Candidate) -> float:
    [test] = candidate.segment.tests
    axis, taken = test.axis, test.taken
    is_one_of_many = axis.ranges > len(axis.numbers) and taken.sum() == 1
    is_symptom = is_one_of_many or (axis.has_missing and taken[-1])
    return candidate.score * (_SYMPTOM if is_symptom else 1)


def as_stored(feature: Feature) -> Feature | None:
    """A condition must name today's values, and not the baseline's spelling of them."""
    own = sql_for(feature.column, feature.sql.dialect)
    if own == feature.sql:
        return feature
    return Feature(feature.column, own, True) if feature.categorical else None


def where_sql(dataset: Dataset, feature: Feature, test: ColumnTest) -> str:
    """As a person would write it, where that selects the same rows."""
    columns = {feature.name: feature.sql}
    plain, exact = test.plain_sql(columns), test.sql(columns)
    template = "COUNT(CASE WHEN {x} THEN 1 END)"
    counts = {"n0": compose(template, x=plain), "n1": compose(template, x=exact)}
    is_same = len({*dataset.aggregate(counts, [], "Locating").values()}) == 1
    return str(plain if is_same else exact)
