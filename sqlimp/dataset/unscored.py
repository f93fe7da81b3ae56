"""The columns that are left out, but may still group or order the rows: people exclude ids."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import MOST_UNSCORED, find_columns, is_row_index
from sqlimp.common.schema import CATEGORIES, TEMPORAL, Column, ColumnType
from sqlimp.common.settings import Settings
from sqlimp.dataset.choice import Choice
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.sources.base import Source
from sqlimp.sql.values import sql_for

Columns = TypeVar("Columns", Choice, Dataset)
T = TypeVar("T")


def named_columns(given: tuple[str, ...] | None, source: Source) -> list[str] | None:
    """Those of `--entity` or `--time`, in the table's order. None leaves them to be found."""
    if given is None:
        return None
    names = _names(source)
    found = find_columns(given, names)
    return [name for name in names if name in found]


def with_unscored(choice: Choice, source: Source, settings: Settings) -> Choice:
    named, scored = _named(choice, source, settings), {each.name for each in choice.features}
    categorical = find_columns(settings.categorical, _names(source))

    def feature(column: Column) -> Feature:
        is_categorical = column.type in CATEGORIES or column.name in categorical
        return Feature(column, sql_for(column, source.dialect), is_categorical)

    left = [column for column in source.columns if column.name not in scored]
    always = [feature(column) for column in left if column.name in named]
    unnamed = (column for column in left[:MOST_UNSCORED] if column.name not in named)
    others = [feature(column) for column in unnamed if _may_group(column, choice, source)]
    return _with_sought(replace(choice, unscored=tuple(always)), others, source, settings)


def despite_unreadable(
    work: Callable[[Columns], T], given: Columns, source: Source, settings: Settings
) -> tuple[T, list[str]]:
    """The work and its notes. A column may have been left out just because it cannot be read."""
    try:
        return work(given), []
    except SqlimpError as error:
        named = find_columns([*(settings.entity or ()), *(settings.time or ())], _names(source))
        needed = tuple(each for each in given.unscored if each.name in named)
        if len(needed) == len(given.unscored):
            raise
        try:
            done = work(replace(given, unscored=needed))
        except SqlimpError:
            raise error from None
    return done, ["A column that is left out cannot be read, so no entity is sought among those."]


def _names(source: Source) -> list[str]:
    return [column.name for column in source.columns]


def _with_sought(
    choice: Choice, others: list[Feature], source: Source, settings: Settings
) -> Choice:
    always = [*choice.unscored]
    if_small: list[Feature] = []
    for each in others:
        if _has_a_sought_type(each, settings):
            # With sample weights, each category would have to be fetched.
            (if_small if each.categorical and choice.rows.sampled else always).append(each)
        # The rest may be ids kept as reals, or be alike within a member and so show an entity up.
        # A warehouse would bill for the whole of each, however few rows meet --where.
        elif settings.entity is None and source.engine.scans_cheaply(choice.rows):
            if_small.append(each)
    return replace(choice, unscored=tuple(always), unscored_if_small=tuple(if_small))


def _named(choice: Choice, source: Source, settings: Settings) -> set[str]:
    """By the options, or else as the keys of joins."""
    entities, times = (named_columns(each, source) for each in (settings.entity, settings.time))
    if times and times[1:]:
        raise SqlimpError(f"--time takes one column, not {len(times):,}.")
    named = {*(entities or ()), *(times or ())}
    for column in (each for each in source.columns if each.name in named):
        _require_usable(column, choice, source)
    if entities is None:
        named |= source.join_keys - {each.name for each in (choice.target, choice.weight) if each}
    return named


def _require_usable(column: Column, choice: Choice, source: Source) -> None:
    if doubt := source.doubts.get(column.name):
        raise SqlimpError(doubt)
    if choice.target and column.name == choice.target.name:
        raise SqlimpError(f"'{column.name}' is the target, so it cannot be --entity or --time.")
    if column.type is ColumnType.UNSUPPORTED:
        raise SqlimpError(
            f"'{column.name}' is a {column.type_name}, so it cannot be --entity or --time."
        )


def _may_group(column: Column, choice: Choice, source: Source) -> bool:
    if column.type in (ColumnType.UNSUPPORTED, ColumnType.DURATION, ColumnType.TIME):
        return False
    if column.name in source.doubts or column.numerals is not None or is_row_index(column.name):
        return False
    roles = [each.column for each in (choice.target, choice.weight) if each]
    origins = set().union(*(each.made_from | {each.name} for each in roles))
    return not column.made_from and column.name not in origins


def _has_a_sought_type(feature: Feature, settings: Settings) -> bool:
    """Text and whole numbers can be an entity or a time, and dates only a time."""
    if feature.sql.type in TEMPORAL:
        return settings.time is None
    if feature.sql.wire_type == "real" or feature.sql.type is ColumnType.BOOLEAN:
        return False
    return settings.entity is None or settings.time is None
