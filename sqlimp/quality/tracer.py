"""Adds to alarms the rows that each is confined to."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import CATEGORIES, T, Value, value_name
from sqlimp.common.text import percent
from sqlimp.counting.groups import Groups
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.quality.cases import ColumnCase
from sqlimp.quality.finding import Affected
from sqlimp.quality.places import Place, as_stored, find_place, where_sql
from sqlimp.quality.rulings import Ruling
from sqlimp.quality.schema import disguised
from sqlimp.quality.slices import SliceCounter
from sqlimp.sql.conditions import Categories, IsIn
from sqlimp.sql.dialect import is_writable

# Each search costs a scan or two, and a table with more alarms is broken all over.
_MOST_SEARCHES = 10
# A shift is confined to a place if the drift of the other rows is so many times smaller.
_CONFINED = 2.5


@dataclass(frozen=True)
class _Location:
    where: str | None  # for --where; None if values are hidden
    clause: str  # for the end of the alarm's summary


class Tracer:
    def __init__(self, counter: SliceCounter) -> None:
        self._counter, self._searches = replace(counter, labels=None, scoring=None), 0

    def traced(self, found: Sequence[Ruling], rows: Callable[[], Dataset]) -> list[Ruling]:
        traced, rows = [*found], cache(rows)
        located: dict[tuple[str | None, str], _Location | None] = {}
        for position in _alarms(found):
            ruling = found[position]
            if not (ruling.case and (affected := ruling.finding.affected)):
                continue
            # The checks on a shift share one search.
            key = ruling.verdict.column, affected.shift or ruling.verdict.rule
            if key not in located and self._searches < _MOST_SEARCHES:
                self._searches += 1
                with suppress(SqlimpError):  # the verdict stands even if time runs out
                    located[key] = self._located(ruling.case, affected, rows())
            if location := located.get(key):
                traced[position] = ruling.located(location.where, location.clause)
                located[key] = replace(location, clause="")  # it is said once
        return traced

    def _located(self, case: ColumnCase, affected: Affected, dataset: Dataset) -> _Location | None:
        columns, salt = self._counter.columns, self._counter.salt
        feature = next(
            (f for f in dataset.features if columns[f.name].name == case.column.name), None
        )
        if feature is None or (affected.shift and salt and feature.categorical):
            return None  # hidden categories cannot be named to the engine
        condition = affected.condition(dataset, feature)
        place = condition and find_place(dataset, feature.name, condition, affected.usual_share)
        if not place:
            return None
        if affected.shift and not self._is_sound_elsewhere(case, dataset, feature, place):
            return None
        many = "all" if place.share > 1 - 1e-9 else percent(place.share)
        start = f". {affected.shift}, " if affected.shift else ", "
        where = None if salt else place.where
        return _Location(where, f"{start}{many} of them where {where or _hidden(place, salt)}")

    def _is_sound_elsewhere(
        self, case: ColumnCase, dataset: Dataset, feature: Feature, place: Place
    ) -> bool:
        """After a shift in every row, the bins that grew still go with some other column."""
        inside = place.test.sql({place.feature.name: place.feature.sql})
        outside = self._counter.count_by(dataset.with_features([feature]), inside)[0]
        if not (summary := outside.columns[case.column.name]).known:
            return False
        elsewhere, everywhere = case.reference.beside(summary).mix, case.reference.mix
        return elsewhere.known_only().psi() < everywhere.known_only().psi() / _CONFINED


def in_their_groups(found: Sequence[Ruling], dataset: Dataset, groups: Groups) -> list[Ruling]:
    """Each alarm on a group gets that group's condition, if it is of text or whole numbers."""
    column, traced = groups.column, [*found]
    if as_stored(column) is not column or column.sql.type not in (*CATEGORIES, T.WHOLE):
        return traced
    for position in _alarms(found)[:_MOST_SEARCHES]:
        if (name := found[position].verdict.group) and name in groups.names and is_writable(name):
            value: Value = int(name) if column.sql.type is T.WHOLE else name
            test = IsIn(column.name, Categories(column.sql.type, (value,)))
            with suppress(SqlimpError):
                traced[position] = found[position].amended(where=where_sql(dataset, column, test))
    return traced


def _alarms(found: Sequence[Ruling]) -> list[int]:
    """Their positions, failures first."""
    return [k for s in ("fail", "warn") for k, each in enumerate(found) if each.verdict.status == s]


def _hidden(place: Place, salt: str | None) -> str:
    test = place.test
    if not isinstance(test, IsIn):
        return test.text()
    missing = " or missing" if test.or_missing else ""
    if not isinstance(test.values, Categories):
        return f"{test.column} is in one range{missing}"
    names = (disguised(value_name(value, test.values.type), salt) for value in test.values.values)
    listed = f"not {' or '.join(names)}" if test.values.negated else " or ".join(names)
    return f"{test.column} is {listed}{missing}"
