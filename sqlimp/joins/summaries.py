"""Which columns a related table gives, and what they are called."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sqlimp.common.errors import NoRows, SqlimpError
from sqlimp.common.personal import is_personal
from sqlimp.common.related import Category, Join, Related, Statistic
from sqlimp.common.schema import CATEGORIES, DATED, WHOLE_NUMBERS, Column, T, kind_of
from sqlimp.common.settings import Scoring, Settings
from sqlimp.counting.columns import Counted, count_columns
from sqlimp.dataset.choice import choose
from sqlimp.dataset.survey import survey
from sqlimp.joins.link import Link
from sqlimp.joins.matches import rows_that_count
from sqlimp.sources.base import Source
from sqlimp.sql.dialect import is_writable

MOST_SUMMARIES = 600  # of one table. With them, PostgreSQL still has room for 1,000 other columns.
_MOST_CATEGORIES = 10
_COMMON_SHARE = 0.01
_MOST_NUMBERS_BY_CATEGORY = 40
_OF_A_NUMBER: tuple[Statistic, ...] = ("sum", "mean", "least", "greatest")
_SCORING = Scoring("quantile")


class Plan(NamedTuple):
    columns: dict[str, Related]  # by name
    notes: list[str]


def looked_up(join: Join, columns: Sequence[Column]) -> Plan:
    scored = (each for each in columns if each.type is not T.UNSUPPORTED)
    return _plan([Related(join, "value", each.name, each.type) for each in scored], [])


def summarised(link: Link, source: Source, columns: Sequence[Column]) -> Plan:
    """`columns` are the table's, without its keys and its time."""
    join = link.join
    counted = _counted(link, source, columns)
    types = {column.name: column.type for column in columns}
    numbers = [_number(join, each) for each in counted if not each.feature.categorical]
    categories = [
        Category(name := _own_name(join, each), types[name], value)
        for each in counted
        for value in _common_values(each)
    ]
    always = [*_of_all_rows(join, numbers, categories)]
    recent = [replace(each, window=w) for w in join.windows for each in always]
    once = [*_only_once(join, numbers, categories)]
    if len(always) + len(once) + len(join.windows) > MOST_SUMMARIES:
        raise SqlimpError(
            f"'{join.name}' would give {len(always) + len(once):,} summaries, which is past the"
            f" limit of {MOST_SUMMARIES}. Join a view or a file that has fewer of its columns."
        )
    notes = []
    if len(always) + len(once) + len(recent) > MOST_SUMMARIES:
        recent = [each for each in recent if each.statistic == "count"]
        notes.append(f"'{join.name}' has so many columns that its windows only count rows.")
    return _plan([*always, *once, *recent], notes)


def _counted(link: Link, source: Source, columns: Sequence[Column]) -> list[Counted]:
    """Its numbers and categories, in the rows that count, so that later ones decide nothing."""
    usable = [c for c in columns if kind_of(c.type) in ("numeric", "categorical")]
    if not usable:
        return []
    relation = rows_that_count(link, usable)
    named = [replace(c, name=f"{link.join.name}.{c.name}", stored_as=c.stored_name) for c in usable]
    choice = choose(relation, named, source.dialect, Settings(scoring=_SCORING))
    try:
        dataset, _ = survey(Source(source.engine, relation, named), choice)
    except NoRows:
        return []
    counted = count_columns(dataset, None, _SCORING, keep_histograms=True)
    return [each for each in counted if not each.is_private and each.tally.value_count()]


def _own_name(join: Join, column: Counted) -> str:
    return column.feature.name.removeprefix(f"{join.name}.")


def _number(join: Join, column: Counted) -> Related:
    feature, sql = column.feature, column.feature.sql
    numerals = sql.replacements if sql.text else None
    return Related(join, "sum", _own_name(join, column), sql.type, feature.codes, numerals)


def _common_values(column: Counted) -> list[str | int]:
    """Of categories, and of whole numbers that are few enough to be codes, such as 200 and 404."""
    tally, column_type = column.histogram or column.tally, column.feature.sql.type
    may_be_codes = column_type in WHOLE_NUMBERS and 2 < tally.value_count() <= _MOST_CATEGORIES
    if column.constant or not (column_type in CATEGORIES or (may_be_codes and tally.exact)):
        return []
    order = np.argsort(-tally.sizes, kind="stable")
    common = tally.values[order[tally.sizes[order] >= _COMMON_SHARE * tally.total]].tolist()
    shown = [each for each in common if is_writable(each) and not is_personal(str(each))]
    return shown[:_MOST_CATEGORIES]


def _of_all_rows(
    join: Join, numbers: list[Related], categories: list[Category]
) -> Iterator[Related]:
    """Those that each window has too."""
    yield Related(join, "count")
    yield from (replace(each, statistic=name) for each in numbers for name in _OF_A_NUMBER)
    yield from (Related(join, "share", category=each) for each in categories)


def _only_once(join: Join, numbers: list[Related], categories: list[Category]) -> Iterator[Related]:
    if join.as_of:
        yield from (Related(join, "first"), Related(join, "last"))
    if join.time:
        yield from (replace(each, statistic="latest") for each in numbers)
    # In a narrow table a category often says what the number is, as a test does of its result.
    texts = [each for each in categories if each.type in CATEGORIES]
    if len(numbers) * len(texts) <= _MOST_NUMBERS_BY_CATEGORY:
        names: tuple[Statistic, ...] = ("mean", "latest") if join.time else ("mean",)
        for number in numbers:
            yield from (replace(number, statistic=s, category=c) for c in texts for s in names)


def _plan(columns: list[Related], notes: list[str]) -> Plan:
    """Names that differ only in case or spacing would be taken for one, so they are numbered."""
    named, uses = {}, Counter[str]()
    for each in columns:
        name = _name(each)
        uses[folded := name.strip().casefold()] += 1
        named[name if uses[folded] == 1 else f"{name}_{uses[folded]}"] = each
    return Plan(named, notes)


def _name(related: Related) -> str:
    join, category, last = related.join, related.category, str(related.statistic)
    if last in ("first", "last"):
        last = f"{'days' if join.time_type in DATED else 'time'}_since_{last}"
    parts = [
        join.name,
        f"{category.column}={category.value}" if category else None,
        related.column,
        None if last == "value" else "_".join(filter(None, [last, related.window])),
    ]
    return ".".join(part for part in parts if part is not None)
