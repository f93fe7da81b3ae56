"""Keeps a history's schema in step with the table."""

import dataclasses
from collections.abc import Collection, Container, Mapping

from msgspec.structs import replace

from sqlimp.common.errors import SqlimpError
from sqlimp.dataset.feature import Feature
from sqlimp.quality.labels import Labels
from sqlimp.quality.match import Match, forced_columns, match_columns, new_schema
from sqlimp.quality.schema import KnownColumn, Schema
from sqlimp.quality.stored.history import History
from sqlimp.quality.summary import Slice, Summary
from sqlimp.session import Session


def first_match(session: Session, target: str | None, salt: str | None) -> tuple[Schema, Match]:
    """The columns that a target is made from are watched too."""
    session.add_words(target)
    labels = None if target is None else session.choose(target).target
    choice = session.choose()
    features = [each for each in choice.features if not labels or each.name != labels.name]
    choice = dataclasses.replace(choice, features=features, target=labels)
    return new_schema(session, choice, salt), Match.of_unknown(choice)


def later_match(
    session: Session,
    history: History,
    schema: Schema,
    unmade: Mapping[str, str],
    accepting: Mapping[int, Container[str]],
) -> tuple[Schema, Match]:
    """A column that has gone or changed is forgotten, once a period that showed it is accepted."""
    match = match_columns(session, schema, unmade)
    changes = match.changes  # two tables may well have one name in common, such as that of the time
    if len(changes.gone) > 1 and len(changes.expected) - len(changes.gone) <= 1 and changes.new:
        raise SqlimpError(
            "The history is about a table with other columns. Name that table, or start a new"
            " --history."
        )
    forgotten = {
        name
        for name in (*match.changes.gone, *match.changes.changed)
        for number, names in accepting.items()
        if name in names
        and (number not in history.periods or name in history.periods[number].failed)
    }
    if not forgotten:
        return schema, match
    if schema.target and schema.target.name in forgotten:
        raise SqlimpError(f"The target '{schema.target.name}' has changed. Start a new --history.")
    history.forget(forgotten)
    schema = history.schema or schema
    return schema, match_columns(session, schema, unmade)


def with_new_columns(
    session: Session,
    schema: Schema,
    features: Mapping[str, Feature],
    labels: Labels | None,
    periods: Collection[Slice],
) -> Schema:
    """`features` are by the history's names. A column that had no values counts as new."""
    known = {column.name: column for column in schema.columns_and_target}
    target_name = schema.target.name if schema.target else labels and labels.target.name
    forced = forced_columns(session)
    for name, feature in features.items():
        if name not in known or not known[name].distinct_values:
            known[name] = _described(name, feature, feature.name in forced, periods)
            if labels and name == target_name:
                known[name] = _as_target(known[name], labels)
    target = known.pop(target_name) if target_name else None
    classes = labels.classes if labels else schema.classes
    return replace(schema, columns=[*known.values()], target=target, classes=classes)


def _described(
    name: str, feature: Feature, forced: bool, periods: Collection[Slice]
) -> KnownColumn:
    """With enough of its values to recognise a boolean that is spelled another way."""
    summaries = [period.columns[name] for period in periods]
    values = sorted({value for each in summaries for value in each.names})
    values = values if len(values) <= 2 else []
    # It has more values than are named, since others may come.
    distinct = len(values) + 1 if any(each.known for each in summaries) else 0
    flags = [flag for flag in ("identifier", "personal") if _is_flagged(summaries, flag)]
    column = KnownColumn.of(feature, forced)
    return replace(column, name=name, distinct_values=distinct, flags=flags, values=values)


def _is_flagged(summaries: list[Summary], flag: str) -> bool:
    return bool(summaries) and all(flag in each.flags for each in summaries)


def _as_target(column: KnownColumn, labels: Labels) -> KnownColumn:
    target = labels.target
    cuts = [*target.bins.cuts] if target.bins else []
    return replace(column, class_cuts=cuts, flags=["amount"] if target.amount else [])
