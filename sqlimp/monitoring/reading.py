"""Finds the history's columns in today's source, and the column that gives a row its period."""

from dataclasses import replace

from sqlimp.checks.matching import Match, match_columns
from sqlimp.checks.record import FrozenColumn, StoredSchema, suffix_of
from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import find_columns
from sqlimp.common.schema import TEMPORAL, ColumnType
from sqlimp.common.settings import Settings
from sqlimp.dataset.choice import choose
from sqlimp.dataset.feature import Feature
from sqlimp.monitoring.history import History
from sqlimp.monitoring.sketch import Sketch
from sqlimp.session import Session
from sqlimp.sql.text import compose
from sqlimp.sql.values import ColumnSql, sql_for


def matched(session: Session, history: History, target: str | None, accepting: set[int]) -> Match:
    """A column that has gone or changed is forgotten, once a period that showed it is accepted."""
    schema = history.schema
    if schema is None:
        labels = session.choose(target).target if target is not None else None
        match = match_columns(session.source, None, session.settings, None)
        features = [f for f in match.choice.features if not labels or f.name != labels.name]
        match.frozen = {f.name: match.frozen[f.name] for f in features}
        match.choice = replace(match.choice, features=features, target=labels)
        return match
    match = match_columns(session.source, schema, session.settings, None)
    accepted = [history.periods.get(number) for number in accepting]
    dropped = {
        name
        for name in [*match.gone, *match.changed]
        if any(period is None or name in period.failed for period in accepted)
    }
    if schema.target and schema.target.name in dropped:
        raise SqlimpError(f"The target '{schema.target.name}' has changed. Start a new --history.")
    if not dropped:
        return match
    history.schema = replace(schema, columns=[c for c in schema.columns if c.name not in dropped])
    for period in history.periods.values():
        period.columns = {n: s for n, s in period.columns.items() if n not in dropped}
        period.failed -= dropped
    match = match_columns(session.source, history.schema, session.settings, None)
    match.new = [name for name in match.new if name not in dropped]
    return match


def first_schema(session: Session, source: object, match: Match, salt: str | None) -> StoredSchema:
    names = [column.name for column in session.source.columns]
    weight, target = match.choice.weight.name if match.choice.weight else None, match.choice.target
    sampled = match.choice.rows.sampled
    return StoredSchema(
        target=None,
        columns=[],
        ignored=[n for n in names if n not in match.frozen and not (target and n == target.name)],
        weight=None if sampled else weight,
        sample_weight=weight if sampled else None,
        suffix=suffix_of(source),
        text_options=session.source.settled | session.settings.text.as_options(),
        salt=salt,
        derived=session.source.definitions,
    )


def described(
    session: Session, feature: Feature, name: str, sketches: list[Sketch]
) -> FrozenColumn:
    """With enough of its values to recognise a boolean that is spelled another way."""
    asked = [*session.settings.categorical, *session.settings.numeric]
    forced = find_columns(asked, [column.name for column in session.source.columns])
    values = sorted({str(value) for each in sketches for value in each.shares})
    values = values if feature.categorical and len(values) <= 2 else []
    has_values = any(each.known for each in sketches)
    distinct = (len(values) + 1) * has_values  # more than are named, since others may come
    return FrozenColumn(
        name, feature.sql.type, feature.categorical, feature.name in forced, distinct, [], values
    )


def time_of(session: Session, name: str) -> ColumnSql:
    source = session.source
    [time] = choose(source.relation, source.columns, source.dialect, Settings(), only=name).features
    if doubt := source.doubts.get(time.name):
        raise SqlimpError(doubt)
    if time.sql.type in TEMPORAL - {ColumnType.TIME}:
        return time.sql
    if time.sql.type is ColumnType.TEXT and source.dialect.reads_files:  # such as ISO 8601
        cast = compose("CAST({x} AS TIMESTAMPTZ)", x=time.sql.stored)
        return replace(
            sql_for(replace(time.column, type=ColumnType.INSTANT), source.dialect), stored=cast
        )
    raise SqlimpError(
        f"--time needs a date or a timestamp, and '{time.name}' is a {time.column.type_name}."
        ' Make one with --derive "NAME = SQL".'
    )
