"""The first look at the chosen rows: how many there are, and in what range their numbers lie."""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sqlimp.common.errors import NoRows, SqlimpError
from sqlimp.common.personal import masked
from sqlimp.common.schema import ColumnType
from sqlimp.common.special import MOST_WORDS
from sqlimp.dataset.choice import Choice
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Bounds, Feature
from sqlimp.dataset.weights import weighted
from sqlimp.dataset.words import stray_words, with_words
from sqlimp.engines.base import Answer, nulls, typed
from sqlimp.sources.base import Source
from sqlimp.sql.text import Sql, compose, limited
from sqlimp.sql.values import ColumnSql, for_wire
from sqlimp.stats.tally import Tally

# Up to this many rows, or whole numbers in this range, every value is counted.
EXACT_LIMIT = 100_000
# Within these, the scan that finds the ranges also counts the target's classes.
_MOST_CLASSES = 1000
_MOST_AGGREGATES = 1000
# From so many rows and whole numbers, their bounds save more in counting than they cost.
_ROWS_TO_BUNDLE, _COLUMNS_TO_BUNDLE = 30_000, 50


def survey(source: Source, choice: Choice) -> tuple[Dataset, Feature | None]:
    """The dataset to count, and its target column."""
    used = choice.features + ([choice.target] if choice.target else [])
    names = {feature.name for feature in filter(None, [*used, choice.weight])}
    for name, doubt in source.doubts.items():
        if name in names or name.casefold() in choice.filtered_by:
            raise SqlimpError(doubt)
    if not choice.weight and any(column.name == source.weights for column in source.columns):
        raise SqlimpError(
            f"The file gives its rows weights. Add --weight {source.weights} if they count equal"
            f" rows, or else --sample-weight {source.weights}."
        )
    chosen = source.skipping_files(choice.rows)
    dataset = Dataset(source.engine, source.dialect, chosen, tuple(used))
    dataset = dataset.with_features([*choice.unscored, *_with_their_words(dataset, choice.target)])
    if choice.weight:
        dataset = _measured(weighted(dataset, choice.weight, choice.target), None)
    else:
        dataset = _measured(dataset, choice.target)
    if not dataset.stored_rows:
        cause = "No row meets --where" if choice.rows.conditions else "The table has no rows"
        raise NoRows(f"{cause}, so there is nothing to count.")
    first = len(choice.unscored)
    unscored, features = dataset.features[:first], dataset.features[first:]
    if dataset.stored_rows <= EXACT_LIMIT:
        unscored += choice.unscored_if_small
    dataset = replace(dataset, unscored=unscored)
    return dataset.with_features(features[: len(choice.features)]), choice.target and features[-1]


def _with_their_words(dataset: Dataset, target: Feature | None) -> list[Feature]:
    features = {feature.name: feature for feature in dataset.features}
    for name, word in stray_words(dataset, dataset.features).items():
        word = f"{masked(word):.40}"
        remedy = "Leave such rows out with --where, or name missing values with --null."
        if features[name] is target:
            raise SqlimpError(f"The target '{name}' is a number, but holds '{word}'. {remedy}")
        worded = with_words(dataset, features[name])
        if not (worded and _may_be_number(dataset, worded)):
            rest = "and no number" if worded else f"among over {MOST_WORDS} different words"
            raise SqlimpError(f"'{name}' cannot be --numeric: it holds '{word}' {rest}. {remedy}")
        features[name] = worded
    return [*features.values()]


def _may_be_number(dataset: Dataset, feature: Feature) -> bool:
    if feature.column.numerals is not None:  # a file's reader has seen its numbers
        return True
    numbers = {"n": compose("COUNT({x})", x=feature.sql.value)}
    return bool(dataset.aggregate(numbers, [feature], "Checking values")["n"])


def with_bounds(dataset: Dataset, features: list[Feature]) -> Sequence[Feature]:
    """For columns that became numbers after the survey."""
    if dataset.stored_rows <= EXACT_LIMIT:
        return features
    return _measured(dataset.with_features(features), None).features


def _measured(dataset: Dataset, target: Feature | None) -> Dataset:
    """Count the rows and, in a table large enough for a grid, find the bounds of its numbers."""
    numbers = {i: f for i, f in enumerate(dataset.features) if f.sql.wire_type != "text"}
    look = _look(dataset, numbers, target)
    rows = int(look.found["n"])
    if rows <= EXACT_LIMIT:  # only the plan is helped by bounds here
        numbers = {i: f for i, f in numbers.items() if _is_narrow(look.found, i, f)}
    features = [*dataset.features]
    for index, feature in numbers.items():
        features[index] = _with_bounds(feature, look.found, index)
    if target and look.classes:
        dataset = replace(dataset, surveyed={(dataset.rows, target.sql.value): look.classes})
    total = dataset.weighted_rows or rows
    return replace(dataset, features=tuple(features), stored_rows=rows, weighted_rows=total)


class _Look(NamedTuple):
    found: dict[str, Any]  # `n`, and `min0`, `max0` and `infinite0` for the feature at 0
    classes: Tally | None = None  # the target's, where the same scan could count them


def _look(dataset: Dataset, numbers: dict[int, Feature], target: Feature | None) -> _Look:
    def ends(which: dict[int, Feature], finite_only: bool, **more: Sql) -> dict[str, Any]:
        outputs = more | _all_ends(which, finite_only)
        return dataset.aggregate(outputs, which.values(), "Finding ranges")

    engine = dataset.engine
    is_cheap = dataset.is_tuned or (engine.grouped_by and engine.scans_cheaply(dataset.rows))
    if not is_cheap:  # scans are dear, so one answers everything
        by_class = _by_class(dataset, numbers, target) if target else None
        return by_class or _Look(ends(numbers, finite_only=True, n=Sql("COUNT(*)")))
    found = ends({}, finite_only=False, n=Sql("COUNT(*)"))
    if found["n"] > EXACT_LIMIT:
        # Plain MIN and MAX come free from a Parquet footer, and usually they are finite.
        found |= ends(numbers, finite_only=False)
        found |= ends({i: f for i, f in numbers.items() if not _finite(found, i)}, finite_only=True)
    elif found["n"] >= _ROWS_TO_BUNDLE and engine.groups_here:
        whole = {i: f for i, f in numbers.items() if f.sql.wire_type == "whole"}
        if len(whole) >= _COLUMNS_TO_BUNDLE:
            found |= ends(whole, finite_only=False)
    return _Look(found)


def _with_bounds(feature: Feature, found: dict[str, Any], index: int) -> Feature:
    if found[f"min{index}"] is None:
        return feature
    kind = float if feature.sql.wire_type == "real" else int
    low, high = kind(found[f"min{index}"]), kind(found[f"max{index}"])
    return replace(feature, bounds=Bounds(low, high, bool(found.get(f"infinite{index}"))))


def _by_class(dataset: Dataset, numbers: dict[int, Feature], target: Feature) -> _Look | None:
    """The same look in each of the target's classes, which saves the scan that counts them."""
    sql, outputs = target.sql, _all_ends(numbers, True) | {"n": Sql("COUNT(*)")}
    if len(outputs) > _MOST_AGGREGATES:
        return None
    select = dataset.rows.select(_class_outputs(sql) | outputs, [Sql(1)])
    dataset.note_scan(feature.name for feature in numbers.values())
    answer = dataset.engine.answer(limited(select, _MOST_CLASSES + 2), "Finding ranges")
    if len(answer["n"]) > _MOST_CLASSES + 1:
        return None
    found = {name: _over_all_classes(name, answer[name].tolist()) for name in outputs}
    return _Look(found, _classes_in(answer, sql))


def _over_all_classes(output: str, values: list[Any]) -> Any:
    # Huge whole numbers travel as digits.
    known = [int(each) if isinstance(each, str) else each for each in values if each is not None]
    if output.startswith("min"):
        return min(known, default=None)
    if output.startswith("max"):
        return max(known, default=None)
    return sum(known)


def _classes_in(answer: Answer, sql: ColumnSql) -> Tally | None:
    """None if some group of a number holds several values."""
    lows, highs = (answer.get(end, answer["sqlimp_class"]) for end in ("low", "high"))
    if lows.tolist() != highs.tolist():
        return None
    named, sizes = ~nulls(lows), np.asarray(answer["n"], np.float64)
    values = typed(np.asarray(lows)[named], sql.wire_type)
    order = np.argsort(values)
    table = np.append(sizes[named][order], sizes[~named].sum())[:, None]
    return Tally.of_table(table, values[order])


def _class_outputs(sql: ColumnSql) -> dict[str, Sql]:
    """A number may have a value for each row. So its groups are few, and report their ends."""
    x, wire_type, dialect = sql.value, sql.wire_type, sql.dialect
    if wire_type == "text":
        return {"sqlimp_class": for_wire(x, wire_type, dialect)}
    template = "CASE WHEN {x} BETWEEN -{end} AND {end} THEN FLOOR({x}) WHEN {known} THEN {rest} END"
    rest, real = _MOST_CLASSES // 2, dialect.as_double(x)
    return {
        "sqlimp_class": compose(template, x=real, end=rest - 1, known=sql.known, rest=rest),
        "low": for_wire(compose("MIN({x})", x=x), wire_type, dialect),
        "high": for_wire(compose("MAX({x})", x=x), wire_type, dialect),
    }


def _all_ends(numbers: dict[int, Feature], finite_only: bool) -> dict[str, Sql]:
    return {
        f"{name}{index}": sql
        for index, feature in numbers.items()
        for name, sql in _ends(feature.sql, finite_only).items()
    }


def _ends(sql: ColumnSql, finite_only: bool) -> dict[str, Sql]:
    dialect, outputs = sql.dialect, {}
    x, conversion = sql.stored, sql.conversion
    if finite_only and sql.type is ColumnType.REAL and dialect.infinity:
        largest = dialect.literal(sys.float_info.max)
        x = compose("CASE WHEN ABS({x}) <= {most} THEN {x} END", x=sql.value, most=largest)
        outputs["infinite"] = compose("COUNT({all}) - COUNT({x})", all=sql.value, x=x)
        conversion = "{x}"
    elif dialect.dates_can_be_invalid:
        x, conversion = sql.raw, "{x}"
    for end in ("min", "max"):
        extreme = compose(conversion, x=compose(end.upper() + "({x})", x=x))
        outputs[end] = for_wire(extreme, sql.wire_type, dialect)
    return outputs


def _finite(found: dict[str, Any], index: int) -> bool:
    ends = found[f"min{index}"], found[f"max{index}"]
    return all(math.isfinite(end) for end in ends if isinstance(end, float))


def _is_narrow(found: dict[str, Any], index: int, feature: Feature) -> bool:
    low, high = found.get(f"min{index}"), found.get(f"max{index}", 0)
    return (
        feature.sql.wire_type != "real" and low is not None and int(high) - int(low) < EXACT_LIMIT
    )
