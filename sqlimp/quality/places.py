"""Finds the rows that a fault is confined to, by ranking the other columns against it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sqlimp.common.personal import is_personal
from sqlimp.common.schema import TEMPORAL, Value
from sqlimp.counting.columns import folding_limit
from sqlimp.counting.histograms import distributions
from sqlimp.counting.identifiers import is_identifier
from sqlimp.counting.personal import personal_share
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.target import Target
from sqlimp.sql.conditions import Categories, ColumnTest, IsIn, IsMissing, Range
from sqlimp.sql.dialect import is_writable
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import sql_for
from sqlimp.stats.arrays import Floats
from sqlimp.stats.sample import as_sample
from sqlimp.stats.significance import differ
from sqlimp.stats.tally import Tally

# A place holds at least this share of the fault, in at most this share of the rows.
_CONFINED, _WIDEST = 0.9, 0.6
_MOST_LISTED = 3
_FEW_VALUES = 50
_RISK = 1e-6  # small, since every value of every column is tried
# A missing value, or one number among many, is more often a second symptom than the cause.
_SYMPTOM = 0.25


@dataclass(frozen=True)
class Place:
    feature: Feature
    test: ColumnTest
    share: float  # of the affected rows


@dataclass(frozen=True)
class _Candidate:
    test: ColumnTest
    inside: Floats  # its sound and its affected rows
    worth: float


def find_place(dataset: Dataset, column: str, affected: Sql, usual_share: float) -> Place | None:
    """Where the rows that meet `affected` are, or None unless they are confined."""
    features = [*filter(None, (as_stored(f) for f in dataset.features if f.name != column))]
    target, found = Target.meeting(affected, dataset.dialect), []
    for feature, parts in distributions(dataset, features, target, None, folding_limit(dataset)):
        if not parts or is_identifier(feature, parts[0], dataset.row_count) is True:
            continue
        if personal_share(feature, parts[0]) > 0.5:
            continue
        tally = as_sample(parts[0]).counts
        whole = tally.cells().class_counts(2)
        simplicity = 1 / (10 + math.log2(tally.value_count() + 1))
        for each in _candidates(feature, tally, whole):
            if _is_confined(each.inside, whole, usual_share):
                rank = _fit(each.inside, whole) * each.worth * simplicity, -features.index(feature)
                found.append((rank, Place(feature, each.test, each.inside[1] / whole[1])))
    return max(found, key=lambda each: each[0])[1] if found else None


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


def _candidates(feature: Feature, tally: Tally, whole: Floats) -> Iterator[_Candidate]:
    table, values = tally.table(), tally.values.tolist()
    name, column_type = feature.name, feature.sql.type
    yield _Candidate(IsMissing(name), table[-1], _SYMPTOM)
    excess = table[:-1, 1] - table[:-1].sum(axis=1) * whole[1] / whole.sum()
    if not (excess > 0).any():
        return
    is_code = feature.categorical or len(values) <= _FEW_VALUES
    if tally.exact and is_code and column_type not in TEMPORAL:
        largest = np.argsort(-excess)[:_MOST_LISTED].tolist()
        best = [k for k in largest if excess[k] > 0 and _can_be_shown(values[k])]
        for listed in (sorted(best[:n]) for n in range(1, len(best) + 1)):
            test = IsIn(name, Categories(column_type, tuple(values[k] for k in listed)))
            yield _Candidate(test, table[listed].sum(axis=0), 0.9 ** (len(listed) - 1))
    if not feature.categorical:
        start, stop = _largest_run(excess)
        low, high = values[start], tally.highs.item(stop - 1)
        worth = _SYMPTOM if low == high and not is_code else 0.85
        test = IsIn(name, Range.closed(column_type, low, high))
        yield _Candidate(test, table[start:stop].sum(axis=0), worth)


def _can_be_shown(value: Value) -> bool:
    return is_writable(value) and not is_personal(str(value))


def _largest_run(excess: Floats) -> tuple[int, int]:
    running = np.append(0, excess.cumsum())
    stop = int((running - np.minimum.accumulate(running)).argmax())
    return int(running[:stop].argmin()), stop


def _is_confined(inside: Floats, whole: Floats, usual_share: float) -> bool:
    outside = whole - inside
    here, elsewhere = (side[1] - usual_share * side.sum() for side in (inside, outside))
    narrow = inside.sum() <= _WIDEST * whole.sum()
    holds = here > 0 and here >= _CONFINED * (here + elsewhere) and inside[1] > outside[1]
    return bool(narrow and holds) and differ(inside, outside.clip(0), _RISK)


def _fit(inside: Floats, whole: Floats) -> float:
    """The F-score: 1 where the place has the affected rows and no others."""
    return float(2 * inside[1] / (inside.sum() + whole[1]))
