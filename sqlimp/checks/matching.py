"""Finds the baseline's columns in today's table, and reads them as it did."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from sqlimp.checks.record import (
    FrozenColumn,
    StoredSchema,
    disguised,
    suffix_of,
    with_usual_values,
)
from sqlimp.common.definitions import text_inputs
from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import MOST_COLUMNS, find_column, find_columns, find_stored
from sqlimp.common.options import PlainOptions
from sqlimp.common.schema import CATEGORIES, Column, T, kind_of
from sqlimp.common.settings import Settings
from sqlimp.dataset.choice import Choice, choose
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.survey import stray_words
from sqlimp.dataset.type_changes import BOOLEAN_SPELLINGS, conformed
from sqlimp.session import Session, opened
from sqlimp.sources.base import Source
from sqlimp.sql.text import compose
from sqlimp.sql.values import ColumnSql


@dataclass
class Match:
    choice: Choice
    frozen: dict[str, FrozenColumn]  # by today's names; with no counts for a column that is new
    expected: list[FrozenColumn] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    unmade: dict[str, str] = field(default_factory=dict)  # why an added column has gone
    new: list[str] = field(default_factory=list)
    changed: dict[str, tuple[str, str]] = field(default_factory=dict)  # what it was, and is


def match_columns(
    source: Source, record: StoredSchema | None, settings: Settings, target: str | None
) -> Match:
    """`target` is for when there is no baseline."""
    if record is None:
        choice = choose(source.relation, source.columns, source.dialect, settings, target)
        return Match(choice, {each.name: _unknown(each) for each in choice.features})

    today = {column.name: column for column in source.columns}
    stored = record.columns_and_target
    now_called = {c.name: c.name if c.name in today else _recased(c.name, [*today]) for c in stored}
    by_today = {now_called[column.name]: column for column in stored}
    wanted = _wanted(settings, [*dict.fromkeys([*today, *(column.name for column in stored)])])
    expected = [c for c in stored if c.name in wanted or c is record.target]
    ignored = find_stored(record.ignored, [*today])
    new = [name for name in today if name in wanted and not (name in by_today or name in ignored)]
    everything = replace(settings, columns=None, exclude=())
    if len(today) > MOST_COLUMNS:  # the baseline's own columns were within the limit
        everything = replace(
            everything, columns=tuple(dict.fromkeys([*new, *today]))[:MOST_COLUMNS]
        )
    if not (settings.weight or settings.sample_weight):
        everything = replace(everything, weight=record.weight, sample_weight=record.sample_weight)
    choice = choose(source.relation, source.columns, source.dialect, everything)
    own = {feature.name: feature for feature in choice.features}
    match = Match(choice, {name: _unknown(own[name]) for name in new if name in own}, expected)
    match.new = [name for name in new if not (choice.weight and name == choice.weight.name)]
    match.gone = [column.name for column in expected if now_called[column.name] is None]
    asked = {column.name for column in expected}
    present = {name: column for name, column in by_today.items() if name and column.name in asked}

    features = {name: _conformed(source, today[name], present[name], record) for name in present}
    dataset = Dataset(source.engine, source.dialect, choice.rows)
    unfit = {name: kind_of(today[name].type) for name in present if not features[name]}
    for name in dataset.empty_among([today[name] for name in unfit]):
        nothing = compose("CASE WHEN 1 = 0 THEN {x} END", x=source.dialect.literal(""))
        features[name] = Feature(
            today[name], ColumnSql(dataset.dialect, T.TEXT, "text", nothing), True
        )
        del unfit[name]
    for name, word in stray_words(dataset, [*filter(None, features.values())]).items():
        unfit[name] = "text" if record.salt else f"text such as '{word}'"
    for name, kind in unfit.items():
        match.changed[present[name].name] = kind_of(present[name].type), kind

    fit = {name: feature for name, feature in features.items() if feature and name not in unfit}
    labels = next((fit.pop(name) for name in [*fit] if present[name] is record.target), None)
    chosen = [*fit.values(), *(own[name] for name in match.frozen)]
    match.frozen |= {name: present[name] for name in fit}
    match.choice = replace(choice, features=chosen, target=labels, notes=[])
    return match


def _unknown(feature: Feature) -> FrozenColumn:
    return FrozenColumn(feature.name, feature.sql.type, feature.categorical)


def _recased(name: str, names: list[str]) -> str | None:
    """Warehouses change the case of names."""
    if any(name.casefold() == other.casefold() for other in names):
        try:
            return find_column(name, names)
        except SqlimpError:
            return None
    return None


def _wanted(settings: Settings, names: list[str]) -> set[str]:
    asked = settings.columns
    wanted = set(names) if asked is None else find_columns(asked, names)
    return wanted - find_columns(settings.exclude, names)


def _conformed(
    source: Source, column: Column, was: FrozenColumn, record: StoredSchema
) -> Feature | None:
    # A column with no values has no kind to speak of, and some engines have no booleans.
    as_it_is = not was.distinct_values
    words = (word for each in BOOLEAN_SPELLINGS.values() for word in each)
    known = [word for word in words if disguised(word, record.salt) in was.values]
    truths = [word for word in known if word.lower() in ("true", "false")]
    is_boolean = was.type is T.BOOLEAN or len(truths) == was.distinct_values
    lenient = was.forced or as_it_is or (is_boolean and column.type in (T.WHOLE, T.REAL, T.DECIMAL))
    if not lenient and kind_of(was.type) != kind_of(column.type):
        return None
    sql = conformed(column, column.type if as_it_is else was.type, source.dialect, known)
    if sql is None:
        return None
    feature = Feature(column, sql, sql.wire_type == "text" or (was.categorical and not as_it_is))
    return with_usual_values(feature, was) if was.categorical else feature


@contextmanager
def opened_as_before(
    source: object, options: dict[str, Any], record: StoredSchema | None
) -> Iterator[tuple[Session, dict[str, str]]]:
    """With the record's text options and added columns, and why any of those could not be made."""
    settings = Settings.parse(options, PlainOptions)
    if record and record.suffix == suffix_of(source):
        settings = replace(settings, text=settings.text.over(record.text_options))
    stored, derived = (record.columns_and_target, record.derived) if record else ([], [])
    as_written = [c.name for c in stored if c.type in CATEGORIES and c.distinct_values]
    # The record's added columns come first, since the options may repeat or use them.
    opening = replace(
        settings, derive=(), date_parts=False, as_written=(*as_written, *text_inputs(derived))
    )
    with opened(source, opening) as session:
        yield session, session.add_columns(settings, derived)
