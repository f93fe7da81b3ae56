"""Which rows and columns the options ask for. It runs nothing."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.names import find_column, find_columns, require_few_enough
from sqlimp.common.schema import CATEGORIES, TEMPORAL, WHOLE_NUMBERS, Column, ColumnType, kind_of
from sqlimp.common.settings import Settings
from sqlimp.common.special import Special, special_by_column
from sqlimp.dataset.asked import asked_for
from sqlimp.dataset.feature import Feature, Guesses
from sqlimp.sources.base import Source
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.singles import as_stored, is_single
from sqlimp.sql.text import Sql
from sqlimp.sql.values import sql_for

_guesses = lru_cache(Guesses)  # the columns of a wide table have the same


@dataclass(frozen=True)
class Choice:
    rows: Rows  # not yet weighted
    features: list[Feature]
    target: Feature | None
    weight: Feature | None
    filtered_by: set[str]  # case-folded
    notes: list[str]
    unscored: tuple[Feature, ...] = ()  # as `Dataset` has them
    unscored_if_small: tuple[Feature, ...] = ()


class Filtered(NamedTuple):
    rows: Rows
    by: set[str]  # the case-folded names that --where uses


class _Roles(NamedTuple):
    """The columns that have a job of their own, as the table spells them."""

    target: str | None
    weight: str | None
    only: str | None


class _Chosen(NamedTuple):
    names: list[str]
    notes: list[str]


def choose(
    relation: Sql,
    described: list[Column],
    dialect: Dialect,
    settings: Settings,
    target: str | None = None,
    only: str | None = None,
    wide: bool = False,
) -> Choice:
    """`only` narrows the choice to one feature, and `wide` allows more of them."""
    columns = {column.name: column for column in described}
    names = [*columns]
    rows, filtered_by = filtered(relation, described, dialect, settings)
    roles = _roles(columns, settings, target, only)
    asked = asked_for(described, settings)  # it also refuses unknown names
    chosen = _Chosen([roles.only], []) if roles.only else _wanted(columns, asked, settings, roles)
    require_few_enough(len(chosen.names), wide)
    categorical = find_columns(settings.categorical, names)
    numeric = find_columns(settings.numeric, names)
    if both := categorical & numeric:
        raise SqlimpError(f"{some(sorted(both))} cannot be both --categorical and --numeric.")

    special = special_by_column(settings.special, names)

    def feature(name: str) -> Feature:
        column = columns[name]
        if name in categorical:
            return Feature(column, sql_for(column, dialect), True)
        sql = sql_for(column, dialect, as_number=name in numeric or column.numerals is not None)
        return Feature(column, sql, sql.type in CATEGORIES)

    nothing_special = Special()

    def scored(name: str) -> Feature:
        own = feature(name)
        if name in categorical or kind_of(own.sql.type) == "temporal":
            return own
        return _left_to_guess(own, special.get(name, nothing_special), name in numeric, settings)

    return Choice(
        rows=replace(rows, sampled=settings.sample_weight is not None),
        target=None if roles.target is None else feature(roles.target),
        weight=None if roles.weight is None else feature(roles.weight),
        features=[*map(scored, chosen.names)],
        filtered_by=filtered_by,
        notes=chosen.notes,
    )


def _left_to_guess(
    feature: Feature, special: Special, is_numeric: bool, settings: Settings
) -> Feature:
    if feature.sql.type is ColumnType.DURATION:
        return feature
    method, codes = settings.scoring.method, special.codes
    guesses = _guesses(
        number=feature.categorical,
        categories=method == "auto" and not is_numeric,
        codes=method != "mdl" and special.seeks_codes,  # mdl gives the textbook's cuts
        words=special.words,
    )
    if feature.sql.type in WHOLE_NUMBERS:
        codes = tuple(int(code) for code in codes if code == int(code))
    elif codes and is_single(feature.column, feature.sql.dialect):
        codes = tuple(map(as_stored, codes))
    return Feature(feature.column, feature.sql, feature.categorical, codes=codes, guesses=guesses)


def _roles(
    columns: dict[str, Column], settings: Settings, target: str | None, only: str | None
) -> _Roles:
    names = [*columns]
    if target is not None and len(names) == 1:
        raise SqlimpError(
            f"The table has only the column '{names[0]:.60}'. For a file, check --delimiter"
            " or --sheet."
        )
    sampled = settings.sample_weight is not None
    if sampled and settings.weight is not None:
        raise SqlimpError("Give --weight or --sample-weight, not both.")
    asked = target, settings.sample_weight if sampled else settings.weight, only
    roles = _Roles(*(None if name is None else find_column(str(name), names) for name in asked))
    _require_fit(roles, columns, sampled)
    return roles


def _require_fit(roles: _Roles, columns: dict[str, Column], sampled: bool) -> None:
    described = {"the target": roles.target, "the weight": roles.weight, "counted": roles.only}
    named = {role: name for role, name in described.items() if name is not None}
    for role, name in named.items():
        if columns[name].places:
            inside = [each.name for each in columns.values() if name in each.within]
            raise SqlimpError(f"'{name}' is nested, so it cannot be {role}. Try {some(inside)}.")
        if columns[name].type is ColumnType.UNSUPPORTED:
            raise SqlimpError(f"'{name}' is a {columns[name].type_name}, so it cannot be {role}.")
    if len(set(named.values())) < len(named):
        raise SqlimpError("The target, the weight and the column must be different columns.")
    if roles.weight is not None and columns[roles.weight].type in CATEGORIES | TEMPORAL:
        raise bad_weight(roles.weight, "is not a column of numbers", sampled)


def filtered(
    relation: Sql, described: list[Column], dialect: Dialect, settings: Settings
) -> Filtered:
    """The rows that meet `--where`."""
    stored = [column.stored_name for column in described]
    rows = Rows(relation, hidden_by_alias=frozenset(stored if dialect.aliases_hide_columns else ()))
    filtered_by: set[str] = set()
    if where := settings.where:
        from sqlimp.sql import user  # sqlglot is slow to import

        where = user.with_dotted_names(where, dialect, stored)
        condition, filtered_by = user.condition(where, dialect, stored)
        reals = {c.stored_name.casefold() for c in described if c.type is ColumnType.REAL}
        if dialect.reads_files:  # in a server's SQL, NaN means what that server says
            condition = user.with_nan_as_missing(condition, dialect, reals)
        rows = rows.where(condition)
    return Filtered(rows, filtered_by)


def narrowed(source: Source, settings: Settings, relation: Sql) -> Rows:
    """The rows that will be counted, as far as that can be told before any column is added."""
    dialect, columns = source.dialect, source.columns
    rows = Rows(relation)
    if settings.where:
        from sqlimp.sql import user  # sqlglot is slow to import

        if user.uses_only(settings.where, dialect, [each.stored_name for each in columns]):
            rows = source.skipping_files(filtered(relation, columns, dialect, settings).rows)
    asked = settings.weight and settings.weight.casefold()
    weights = (each for each in columns if each.name.casefold() == asked)
    if (weight := next(weights, None)) and kind_of(weight.type) == "numeric":
        rows = rows.weighted(sql_for(weight, dialect).value)
    return rows


def bad_weight(name: str, fault: str, sampled: bool, fractional: bool = False) -> SqlimpError:
    needs = "--sample-weight needs finite numbers" if sampled else "--weight needs whole numbers"
    advice = " For survey or sample weights, use --sample-weight." if fractional else ""
    return SqlimpError(f"{needs} of 0 or more, but '{name}' {fault}.{advice}")


def _wanted(
    columns: dict[str, Column], asked: set[str], settings: Settings, roles: _Roles
) -> _Chosen:
    opened = {column.name for column in columns.values() if column.places}
    asked = asked - opened - {roles.target, roles.weight}
    wanted = [column for column in columns.values() if column.name in asked]
    notes = []
    if skipped := [each.name for each in wanted if each.type is ColumnType.UNSUPPORTED]:
        notes.append(f"Skipped, as their types are not scored: {some(skipped)}.")
    akin = [] if roles.target is None else _akin(wanted, columns[roles.target], columns)
    if akin:
        notes.append(f"Left out, as they could give the target away: {some(akin)}.")
    asked.difference_update(skipped, akin)
    if not (asked or settings.words):  # which are yet to be added
        raise _nothing_left(akin)
    return _Chosen([name for name in columns if name in asked], notes)


def _nothing_left(akin: list[str]) -> SqlimpError:
    if akin:
        return SqlimpError(f"No column is left to score beside the target's own: {some(akin)}.")
    return SqlimpError("No column is left to score. Check the table, --columns and --exclude.")


def _akin(columns: list[Column], target: Column, every: dict[str, Column]) -> list[str]:
    """Those that could be scored, but are made from some of the same columns as the target."""

    def origins(column: Column) -> set[str]:
        """What reads the whole of a nested column reads each place in it."""
        names = column.made_from or {column.name}
        return {*names}.union(*(every[name].places for name in names if name in every))

    def is_akin(column: Column) -> bool:
        own = origins(column)
        return bool(of_target & (own | column.within) or own & target.within)

    of_target = origins(target)

    scored = (each for each in columns if each.type is not ColumnType.UNSUPPORTED)
    return [each.name for each in scored if is_akin(each)]
