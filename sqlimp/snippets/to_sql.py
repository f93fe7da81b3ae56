"""Give me SQL to paste into my warehouse."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack, cast

from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.options import Options, PathName, as_list, one_of
from sqlimp.common.schema import WHOLE_NUMBERS, Column
from sqlimp.common.settings import Settings
from sqlimp.counting.classes import require_amount
from sqlimp.counting.statement import Scan
from sqlimp.dataset.choice import Choice, choose
from sqlimp.dataset.feature import Feature, Key
from sqlimp.dataset.target import Target
from sqlimp.engines.duck import DUCKDB
from sqlimp.engines.registry import dialect_named
from sqlimp.output import files
from sqlimp.scoring.catalogue import AMOUNT_MEASURES, CLASS_MEASURES, SQL_MEASURES
from sqlimp.scoring.columns import Scored
from sqlimp.session import Session, opened
from sqlimp.snippets.statement import Wanted, snippet
from sqlimp.sources.additions import Additions
from sqlimp.sources.base import Needs, with_own_names
from sqlimp.sources.copies import columns_in, own_reader, table_name
from sqlimp.sources.declared_columns import declared_columns
from sqlimp.sources.queries import row_names
from sqlimp.sql import user
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, compose
from sqlimp.stats.amounts import Amount
from sqlimp.stats.bins import Bins


def to_sql(
    source: object = None,
    target: str | None = None,
    *,
    schema: str | None = None,
    measure: str | Sequence[str] | None = None,
    **options: Unpack[Options],
) -> str:
    """One SELECT that ranks a table's columns against `target`, in `dialect`.

    With a `source`, cuts are found there and written in. Without one, give `table` and its
    `schema`, such as "age INT, plan TEXT". `measure` names the only measures to work out.
    Raises `SqlimpError` on bad input.
    """
    settings = Settings.parse(options, Options, "auto" if schema is None else "quantile:10")
    if target is None:
        raise SqlimpError("Name the target column.")
    files.choose_format(settings.format, settings.output, ["sql"])
    dialect = dialect_named(settings.dialect) if settings.dialect else None
    known = (*SQL_MEASURES, "target_entropy", "target_gini")
    asked = (
        name.strip().replace("-", "_") for each in as_list(measure) for name in each.split(",")
    )
    wanted = Wanted([*dict.fromkeys(one_of("measure for SQL", name, known) for name in asked)])
    if schema is None:
        if source is None and not settings.init:
            raise SqlimpError('Name a SOURCE, or give --table and --schema "age INT, plan TEXT".')
        text = _from_source(source, target, dialect, settings, wanted)
    elif source is not None:
        raise SqlimpError("A SOURCE has its own schema. Leave out one of the two.")
    else:
        text = from_schema(
            str(schema), target, dialect or dialect_named(DUCKDB.name), settings, wanted
        )
    if output := settings.output:
        files.write_text(output, text + "\n")
    return text + "\n"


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
    if bool(settings.table) == bool(settings.query):
        raise SqlimpError("With --schema, name the rows by one of --table and --query.")
    relation = user.relations(settings.table, settings.query, dialect)[0]
    additions = Additions(relation, declared_columns(schema, dialect), dialect)
    additions.add_asked(settings)
    additions.add_target(str(target))
    choice = choose(additions.relation, additions.columns, dialect, settings, target)
    label = cast(Feature, choice.target)
    scan = _scan(choice, None, dialect)
    if _is_about_variance(wanted):
        require_amount(label)
        scan = replace(scan, target=_centred(label, wanted))
    is_classes = label.categorical or label.sql.type in WHOLE_NUMBERS
    if not is_classes and not {*AMOUNT_MEASURES} >= {*(wanted.measures or CLASS_MEASURES)}:
        raise SqlimpError(
            f"The target '{label.name}' is a {label.column.type_name}. Name it in --categorical if"
            " each value is a class, give a SOURCE to have it cut into classes, or ask for"
            " --measure variance_explained."
        )
    keys = [feature.by_value() for feature in choice.features]
    numbers = [p for p, feature in enumerate(choice.features) if not feature.categorical]
    numbers = numbers if scoring.method == "quantile" else []
    for position in numbers:
        if keys[position].wire_type == "huge":  # it would travel as digits, which sort otherwise
            keys[position] = Key(
                keys[position].column, dialect.as_double(keys[position].sql), "real"
            )
    if comments is None:
        binned = f"Numbers and dates get {scoring.quantiles} quantile bins."
        comments = [_title(label.name, dialect), *[binned] * bool(numbers), *choice.notes]
    wanted = replace(wanted, unbinned=numbers, quantiles=scoring.quantiles)
    return snippet(scan, keys, comments, replace(wanted, drop_missing=scoring.drop_missing))


def _from_source(
    source: object, target: str, dialect: Dialect | None, settings: Settings, wanted: Wanted
) -> Sql:
    scoring = settings.scoring
    wanted = replace(wanted, drop_missing=scoring.drop_missing)
    needs = Needs([target])
    with opened(source, settings, ["sql"], table_may_name_copy=True, needs=needs) as session:
        dataset, classes = session.labelled(target, as_amount=_is_about_variance(wanted))
        _, scored = session.scores(dataset, classes, scoring)
        found = session.source
        dialect = dialect or dialect_named(found.dialect.name)
        bins = {each.score.name: each.counted.bins for each in scored}
        comments = [_title(classes.name, dialect), *_remarks(scored), *session.notes]
        chosen = replace(settings, columns=tuple(bins), exclude=())
        own = [column for column in found.columns if not column.made_from]
        added = {column.name: column for column in columns_in(found.columns, dialect)}

        def written(
            relation: Sql, columns: list[Column], dialect: Dialect, wanted: Wanted = wanted
        ) -> Sql:
            additions = Additions(relation, columns, dialect)
            for definition in found.definitions:
                additions.add_stored(definition, added[definition.name])
            stored = [column.stored_name for column in additions.columns]
            where = chosen.where and user.translated(chosen.where, found.dialect, dialect, stored)
            there = replace(chosen, where=where)
            choice = choose(additions.relation, additions.columns, dialect, there, classes.name)
            keys = [_key(feature, bins[feature.name]) for feature in choice.features]
            is_summed = not wanted.measures or _is_about_variance(wanted)
            scan = _scan(choice, classes.bins, dialect, classes.amount if is_summed else None)
            return snippet(scan, keys, comments, wanted)

        name, query = settings.table, settings.query
        is_database = found.engine is not session.local
        if is_database and dialect.name == found.dialect.name and (name or query):
            return written(found.relation, found.columns, dialect)

        def queried(rows: Sql, dialect: Dialect) -> Sql:
            if not query:
                return rows
            text = user.translated(query, found.dialect, dialect)
            return user.query_on(text, dialect, row_names(source), rows)

        if is_database and query:
            relation = user.relations(None, user.translated(query, found.dialect, dialect), dialect)
            return written(relation[0], columns_in(own, dialect), dialect)
        if not name:
            path = source if isinstance(source, str | os.PathLike) else None
            if path and dialect.reads_files and (reader := own_reader(path, found.files)):
                try:
                    rows, parquet = queried(reader, DUCKDB), reader.startswith("read_parquet")
                    columns = own if parquet else _trimmed(session.local.describe(rows))
                    trial = replace(wanted, measures=["gain", "split_info"])
                    if parquet or _agrees(session, written(rows, columns, DUCKDB, trial), scored):
                        return written(rows, columns, DUCKDB)
                except SqlimpError:
                    pass  # DuckDB alone reads the file otherwise than sqlimp does
            name = table_name(cast(PathName | None, path))
            comments.append(f"It expects the rows in a table called {name}. See --table.")
        rows = queried(user.relations(name, None, dialect)[0], dialect)
        return written(rows, columns_in(own, dialect), dialect)


def _trimmed(columns: list[Column]) -> list[Column]:
    """DuckDB keeps the spaces around a JSON key, and sqlimp does not."""
    return with_own_names(columns, (column.name.strip() for column in columns))


def _agrees(session: Session, text: Sql, scored: list[Scored]) -> bool:
    answer = session.local.answer(text, "Trying the statement")
    found = dict(
        zip(answer["feature"], zip(answer["gain"], answer["split_info"], strict=True), strict=True)
    )
    expected = {s.score.name: (s.score.gain, s.score.split_info) for s in scored}
    return all(
        abs(own - other) < 1e-10
        for name, scores in expected.items()
        for own, other in zip(scores, found.get(name, (0, 0)), strict=True)
    )


def _key(feature: Feature, bins: Bins | None) -> Key:
    if bins and feature.categorical:
        raise SqlimpError(f"'{feature.name}' is not read as a number there.")
    return feature.by_bin(bins)


def _scan(
    choice: Choice, bins: Bins | None, dialect: Dialect, amount: Amount | None = None
) -> Scan:
    target = cast(Feature, choice.target)
    rows = choice.rows
    if choice.weight:
        rows = rows.weighted(dialect.as_double(choice.weight.sql.value))
    return Scan(dialect, rows, Target(target, _key(target, bins), bins).as_amount(amount))


def _is_about_variance(wanted: Wanted) -> bool:
    return any(name in AMOUNT_MEASURES for name in wanted.measures)


def _centred(column: Feature, wanted: Wanted) -> Target:
    """With no rows at hand, the statement finds the centre itself."""
    x, key = column.sql.dialect.as_double(column.sql.value), column.by_value()
    if all(name in AMOUNT_MEASURES for name in wanted.measures):
        key = Key(column.name, Sql("0"), "whole")
    return Target(column, key, amount_sql=compose("{x} - AVG({x}) OVER ()", x=x))


def _title(target: str, dialect: Dialect) -> str:
    return f"What each column tells about {target}, best first. Made by sqlimp for {dialect.name}."


def _remarks(scored: list[Scored]) -> list[str]:
    remarks = []
    if any(each.counted.bins for each in scored):
        remarks.append("The cuts were found on the source's rows as they were then.")
    if identifiers := [each.score.name for each in scored if each.counted.identifier]:
        remarks.append(f"Identifiers, whose gain cannot generalise: {some(identifiers)}.")
    return remarks
