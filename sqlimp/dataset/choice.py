"""Which rows and columns the options ask for. It runs nothing."""

from dataclasses import dataclass, replace

from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.names import find_column, find_columns, require_few_enough
from sqlimp.common.schema import CATEGORIES, TEMPORAL, Column, ColumnType
from sqlimp.common.settings import Settings
from sqlimp.dataset.feature import Feature
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql
from sqlimp.sql.values import sql_for


@dataclass(frozen=True)
class Choice:
    rows: Rows  # not yet weighted
    features: list[Feature]
    target: Feature | None
    weight: Feature | None
    filtered_by: set[str]  # case-folded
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
    if target is not None and len(names) == 1:
        raise SqlimpError(
            f"The table has only the column '{names[0]:.60}'. For a file, check --delimiter"
            " or --sheet."
        )
    if (sampled := settings.sample_weight is not None) and settings.weight is not None:
        raise SqlimpError("Give --weight or --sample-weight, not both.")
    rows = replace(rows, sampled=sampled)
    target, weight, only = (
        None if name is None else find_column(str(name), names)
        for name in (target, settings.sample_weight if sampled else settings.weight, only)
    )
    for role, name in (("the target", target), ("the weight", weight), ("counted", only)):
        if name is not None and columns[name].type is ColumnType.UNSUPPORTED:
            raise SqlimpError(f"'{name}' is a {columns[name].type_name}, so it cannot be {role}.")
    if len(roles := [n for n in (target, weight, only) if n is not None]) > len(set(roles)):
        raise SqlimpError("The target, the weight and the column must be different columns.")
    if weight is not None and columns[weight].type in CATEGORIES | TEMPORAL:
        raise bad_weight(weight, "is not a column of numbers", sampled)

    find_columns([*(settings.columns or ()), *settings.exclude], names)
    chosen, notes = (
        _wanted(columns, settings, {target, weight}, target) if only is None else ([only], [])
    )
    require_few_enough(len(chosen), wide)
    categorical = find_columns(settings.categorical, names)
    numeric = find_columns(settings.numeric, names)
    if both := categorical & numeric:
        raise SqlimpError(f"{some(sorted(both))} cannot be both --categorical and --numeric.")

    def feature(name: str) -> Feature:
        sql = sql_for(columns[name], dialect, as_number=name in numeric)
        return Feature(columns[name], sql, name in categorical or sql.type in CATEGORIES)

    labelled, weighted = (None if name is None else feature(name) for name in (target, weight))
    return Choice(rows, [*map(feature, chosen)], labelled, weighted, filtered_by, notes)


def filtered(
    relation: Sql, described: list[Column], dialect: Dialect, settings: Settings
) -> tuple[Rows, set[str]]:
    """The rows that meet `--where`, and the names that it uses."""
    stored = [column.stored_name for column in described]
    rows = Rows(relation, hidden_by_alias=frozenset(stored if dialect.aliases_hide_columns else ()))
    filtered_by: set[str] = set()
    if where := settings.where:
        from sqlimp.sql import user  # sqlglot is slow to import

        condition, filtered_by = user.condition(where, dialect, stored)
        rows = rows.where(condition)
    return rows, filtered_by


def bad_weight(name: str, fault: str, sampled: bool, fractional: bool = False) -> SqlimpError:
    needs = "--sample-weight needs finite numbers" if sampled else "--weight needs whole numbers"
    advice = " For survey or sample weights, use --sample-weight." * fractional
    return SqlimpError(f"{needs} of 0 or more, but '{name}' {fault}.{advice}")


def _wanted(
    columns: dict[str, Column], settings: Settings, taken: set[str | None], target: str | None
) -> tuple[list[str], list[str]]:
    names = [*columns]
    asked = settings.columns
    wanted = set(names) if asked is None else find_columns(asked, names)
    wanted -= find_columns(settings.exclude, names) | taken
    skipped = [n for n in names if n in wanted and columns[n].type is ColumnType.UNSUPPORTED]
    notes = [f"Skipped, as lists, structs and blobs are not scored: {some(skipped)}."] * bool(
        skipped
    )
    wanted.difference_update(skipped)
    origins = set() if target is None else columns[target].made_from or {target}
    if akin := [n for n in names if n in wanted and origins & (columns[n].made_from or {n})]:
        notes.append(f"Left out, as they could give the target away: {some(akin)}.")
        wanted.difference_update(akin)
        if not wanted:
            raise SqlimpError(f"No column is left to score beside the target's own: {some(akin)}.")
    if not wanted:
        raise SqlimpError("No column is left to score. Check the table, --columns and --exclude.")
    return [name for name in names if name in wanted], notes
