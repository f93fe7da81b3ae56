"""Finds the rows that a fault is confined to, by ranking the other columns against it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sqlimp.checks.record import disguised
from sqlimp.common.schema import CATEGORIES, TEMPORAL, T, Value, value_name
from sqlimp.common.text import percent
from sqlimp.counting.columns import folding_limit
from sqlimp.counting.histograms import distributions
from sqlimp.counting.identifiers import is_identifier
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.target import Target
from sqlimp.engines.duck import DUCKDB
from sqlimp.session import Session
from sqlimp.sql.dialect import Dialect, is_writable
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import ColumnSql, comparable, sql_for
from sqlimp.stats.arrays import Floats
from sqlimp.stats.sample import as_sample
from sqlimp.stats.significance import differ
from sqlimp.stats.tally import Tally

# Each search costs a scan or two, and a table with more alarms is broken all over.
MOST_LOCATED = 10
# A place holds at least this share of the fault, in at most this share of the rows.
_CONFINED, _WIDEST = 0.9, 0.6
_MOST_LISTED = 3
_FEW_VALUES = 50
_RISK = 1e-6  # small, since every value of every column is tried
# A missing value, or one number among many, is more often a second symptom than the cause.
_SYMPTOM = 0.25


@dataclass(frozen=True)
class Location:
    where: str | None  # for --where; None if values are hidden
    phrase: str
    condition: Sql  # for sqlimp's own statements, and never shown


@dataclass(frozen=True)
class _Place:
    """Some values of a column, or with none its missing rows."""

    feature: Feature
    values: list[Value]
    inside: Floats  # its sound and its affected rows
    worth: float
    is_range: bool = False


def locate(
    session: Session,
    dataset: Dataset,
    column_name: str,
    affected: Sql,
    salt: str | None = None,
    usual: float = 0,
) -> Location | None:
    """Where the rows that meet `affected` are, or None unless they are confined.

    `usual` is the share of rows that meet it in a sound table. With a `salt`, values are hidden.
    """
    dialect = session.source.dialect
    features = [*filter(None, (_as_stored(f) for f in dataset.features if f.name != column_name))]
    if not features:
        return None
    target = Target.meeting(affected, dialect)
    found: list[tuple[float, _Place, Floats]] = []
    for feature, parts in distributions(dataset, features, target, None, folding_limit(dataset)):
        if parts and is_identifier(feature, parts[0], dataset.row_count) is not True:
            tally = as_sample(parts[0]).counts
            whole = tally.cells().class_counts(2)
            simplicity = 1 / (10 + math.log2(tally.value_count() + 1))
            found += [
                (_fit(place.inside, whole) * place.worth * simplicity, place, whole)
                for place in _places(feature, tally, whole)
                if _is_confined(place.inside, whole, usual) and is_writable(place.values)
            ]
    if not found:
        return None
    _, place, whole = max(found, key=lambda each: (each[0], -features.index(each[1].feature)))
    share = place.inside[1] / whole[1]
    many = "all" if share > 1 - 1e-9 else percent(share)
    condition = _condition(place, dataset, dialect)
    if salt is None:
        return Location(condition, f"{many} of them where {condition}", condition)
    names = [disguised(value_name(value, place.feature.sql.type), salt) for value in place.values]
    held = "in one range" if place.is_range else " or ".join(names) or "missing"
    return Location(None, f"{many} of them where {place.feature.name} is {held}", condition)


def selecting(dataset: Dataset, feature: Feature, name: str) -> Sql | None:
    """The condition for one named value of a column of text or whole numbers."""
    as_stored = _as_stored(feature) is feature and is_writable(name)
    if not as_stored or feature.sql.type not in (*CATEGORIES, T.WHOLE):
        return None
    value: Value = int(name) if feature.sql.type is T.WHOLE else name
    return _condition(_Place(feature, [value], np.zeros(2), 1), dataset, dataset.dialect)


def _as_stored(feature: Feature) -> Feature | None:
    """A condition must name today's values, and not the baseline's spelling of them."""
    own = sql_for(feature.column, feature.sql.dialect)
    if own == feature.sql:
        return feature
    return Feature(feature.column, own, True) if feature.categorical else None


def _places(feature: Feature, tally: Tally, whole: Floats) -> Iterator[_Place]:
    table, values = tally.table(), tally.values.tolist()
    yield _Place(feature, [], table[-1], _SYMPTOM)
    excess = table[:-1, 1] - table[:-1].sum(axis=1) * whole[1] / whole.sum()
    if not (excess > 0).any():
        return
    is_code = feature.categorical or len(values) <= _FEW_VALUES
    if tally.exact and is_code and feature.sql.type not in TEMPORAL:
        best = [k for k in np.argsort(-excess)[:_MOST_LISTED].tolist() if excess[k] > 0]
        for listed in (sorted(best[:n]) for n in range(1, len(best) + 1)):
            inside = table[listed].sum(axis=0)
            yield _Place(feature, [values[k] for k in listed], inside, 0.9 ** (len(listed) - 1))
    if not feature.categorical:
        running = np.append(0, excess.cumsum())
        stop = int((running - np.minimum.accumulate(running)).argmax())
        start = int(running[:stop].argmin())
        ends = [values[start], tally.highs.item(stop - 1)]
        worth = _SYMPTOM if ends[0] == ends[1] and not is_code else 0.85
        yield _Place(feature, ends, table[start:stop].sum(axis=0), worth, is_range=True)


def _is_confined(inside: Floats, whole: Floats, usual: float) -> bool:
    outside = whole - inside
    here, elsewhere = (side[1] - usual * side.sum() for side in (inside, outside))
    narrow = inside.sum() <= _WIDEST * whole.sum()
    holds = here > 0 and here >= _CONFINED * (here + elsewhere) and inside[1] > outside[1]
    return bool(narrow and holds) and differ(inside, outside.clip(0), _RISK)


def _fit(inside: Floats, whole: Floats) -> float:
    """The F-score: 1 where the place has the affected rows and no others."""
    return float(2 * inside[1] / (inside.sum() + whole[1]))


def _condition(place: _Place, dataset: Dataset, dialect: Dialect) -> Sql:
    """As a person would write it, where that selects the same rows."""
    name, values = _name(place.feature.column.stored_name, dialect), place.values
    sql = replace(place.feature.sql, stored=name)
    if not values:
        plain = compose("{x} IS NULL", x=name)
        return plain if _agree(dataset, plain, sql.missing) else sql.missing
    if sql.type is T.BOOLEAN:
        return name if values == ["true"] else compose("NOT {x}", x=name)
    if place.is_range and sql.type in TEMPORAL:
        low, high = map(int, values)
        after, until = sql.compared(">=", low), sql.compared("<=", high)
        return compose("{after} AND {until}", after=after, until=until)
    bare = sql.raw if sql.type in (T.DURATION, *TEMPORAL) else name
    if place.is_range and values[0] != values[1]:
        least, most = map(dialect.literal, values)
        return compose("{x} BETWEEN {least} AND {most}", x=bare, least=least, most=most)
    values = [*dict.fromkeys(values)]
    plain = ColumnSql(dialect, T.TEXT, sql.wire_type, bare).among(values)
    exact = comparable(sql).among(values)
    return plain if sql.type not in CATEGORIES or _agree(dataset, plain, exact) else exact


def _agree(dataset: Dataset, plain: Sql, exact: Sql) -> bool:
    """They do not where a column holds NaN, or its collation ignores case."""
    if plain == exact:
        return True
    template = "COUNT(CASE WHEN {x} THEN 1 END)"
    counts = {"n0": compose(template, x=plain), "n1": compose(template, x=exact)}
    return len({*dataset.aggregate(counts, [], "Locating").values()}) == 1


def _name(name: str, dialect: Dialect) -> Sql:
    """In quotes only where it may need them."""
    from sqlglot import Dialect as Grammar  # sqlglot is slow to import

    grammar, duckdb = map(Grammar.get_or_raise, (dialect.grammar, DUCKDB.grammar))
    reserved = {
        *grammar.generator_class.RESERVED_KEYWORDS,
        *duckdb.generator_class.RESERVED_KEYWORDS,
    }
    is_word = name.upper() in grammar.tokenizer_class.KEYWORDS or name.lower() in {
        *reserved,
        "user",
    }
    is_plain = re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and dialect.fold(name) == name
    return Sql(name) if is_plain and not is_word else dialect.identifier(name)
