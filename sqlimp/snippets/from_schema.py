"""A snippet for a table of which only the names and types are known."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import WHOLE_NUMBERS
from sqlimp.common.settings import Settings
from sqlimp.counting.classes import require_amount
from sqlimp.dataset.choice import choose
from sqlimp.dataset.feature import Feature, Key
from sqlimp.dataset.target import Target
from sqlimp.scoring.catalogue import AMOUNT_MEASURES, CLASS_MEASURES
from sqlimp.snippets.scans import scan_of, title
from sqlimp.snippets.statement import Wanted, snippet
from sqlimp.sources.additions import Additions
from sqlimp.sources.declared_columns import declared_columns
from sqlimp.sql import user
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, compose


def from_schema(
    schema: str,
    target: str,
    dialect: Dialect,
    settings: Settings,
    wanted: Wanted,
    comments: Sequence[str] | None = None,
) -> Sql:
    scoring = settings.scoring
    if scoring.needs_target:
        raise SqlimpError(f"--bins {scoring.method} needs a SOURCE. Use quantile:N or none here.")
    if settings.words:
        raise SqlimpError("--words needs a SOURCE to choose the words from. Leave out --schema.")
    if settings.join or settings.as_of or settings.windows is not None:
        raise SqlimpError("--join looks at the tables' rows, so it needs a SOURCE, not --schema.")
    if bool(settings.table) == bool(settings.query):
        raise SqlimpError("With --schema, name the rows by one of --table and --query.")
    relation = user.relations(settings.table, settings.query, dialect)[0]
    additions = Additions(relation, declared_columns(schema, dialect), dialect)
    additions.add_asked(settings)
    additions.add_target(str(target))
    choice = choose(additions.relation, additions.columns, dialect, settings, target)
    label = cast(Feature, choice.target)
    scan = scan_of(choice, None, dialect)
    if wanted.is_about_variance:
        require_amount(label)
        scan = replace(scan, target=_centred(label, wanted))
    _require_classes(label, wanted)
    features = [*map(_with_named_words, choice.features)]
    in_quantiles = scoring.method == "quantile"
    numbers = [p for p, each in enumerate(features) if in_quantiles and not each.categorical]
    keys = [feature.by_value() for feature in features]
    for position in numbers:
        keys[position] = _sortable(keys[position], dialect)
    if comments is None:
        binned = [f"Numbers and dates get {scoring.quantiles} quantile bins."] if numbers else []
        comments = [title(label.name, dialect), *binned, *choice.notes]
    wanted = replace(wanted, unbinned=numbers, quantiles=scoring.quantiles)
    return snippet(scan, keys, comments, replace(wanted, drop_missing=scoring.drop_missing))


def _require_classes(label: Feature, wanted: Wanted) -> None:
    """Unless only variance is wanted. With no rows at hand, a number cannot be cut into classes."""
    is_classes = label.categorical or label.sql.type in WHOLE_NUMBERS
    if not is_classes and not {*AMOUNT_MEASURES} >= {*(wanted.measures or CLASS_MEASURES)}:
        raise SqlimpError(
            f"The target '{label.name}' is a {label.column.type_name}. Name it in --categorical if"
            " each value is a class, give a SOURCE to have it cut into classes, or ask for"
            " --measure variance_explained."
        )


def _with_named_words(feature: Feature) -> Feature:
    """With no rows at hand, text is a number only if `--numeric` says so."""
    if not feature.sql.text:
        return feature
    return replace(feature, sql=replace(feature.sql, words=feature.guesses.words))


def _sortable(key: Key, dialect: Dialect) -> Key:
    """A huge whole number would travel as digits, which sort otherwise."""
    if key.wire_type != "huge":
        return key
    return replace(key, sql=dialect.as_double(key.sql), wire_type="real")


def _centred(column: Feature, wanted: Wanted) -> Target:
    """With no rows at hand, the statement finds the centre itself."""
    x, key = column.sql.dialect.as_double(column.sql.value), column.by_value()
    if all(name in AMOUNT_MEASURES for name in wanted.measures):
        key = Key(column.name, Sql("0"), "whole")
    return Target(column, key, amount_sql=compose("{x} - AVG({x}) OVER ()", x=x))
