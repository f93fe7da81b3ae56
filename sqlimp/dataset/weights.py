"""Checks a column of weights, and has the rows counted by it."""

import math
import sys
from dataclasses import replace
from typing import NamedTuple

from sqlimp.common.errors import NoRows, SqlimpError
from sqlimp.dataset.choice import bad_weight
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.sql.grids import LARGEST_EXACT_DOUBLE
from sqlimp.sql.text import Sql, compose

# Sample weights are rounded to this fraction of their mean. Equal ones are then exactly 1, and sums
# hardly depend on the order in which an engine adds.
_STEPS = 2**36
# Counts of equal rows are often 1. Weights that were scaled up and rounded are all large.
_INFLATED_MEAN, _INFLATED_ONES, _FEWEST_TO_TELL = 10, 0.05, 100


class _Weights(NamedTuple):
    """What one scan finds in a column of weights. With no rows, its sums are None."""

    gaps: int
    odd: float | None  # the least weight that is not allowed
    total: float | None
    mean: float | None  # over the labelled rows
    ones: int


def weighted(dataset: Dataset, weight: Feature, target: Feature | None) -> Dataset:
    """Sample weights are scaled to average 1 over the labelled rows, so their scale is lost."""
    dialect = dataset.dialect
    w = dialect.as_double(weight.sql.value)
    found = _look(dataset, w, target)
    _require_usable(found, weight.name, dataset.rows.sampled)
    total, mean = found.total or 0, found.mean or 1.0
    if not dataset.rows.sampled:
        rows = dataset.rows.weighted(w)
        return replace(dataset, rows=rows, weighted_rows=int(total), single_rows=found.ones)
    scaled = compose(
        "(FLOOR({w} / {mean} * {steps} + 0.5) / {steps})",
        w=w,
        mean=dialect.as_double(dialect.literal(mean)),
        steps=_STEPS,
    )
    # Without the cast, MariaDB would round the sums of such a quotient to a few decimals.
    rows = dataset.rows.weighted(dialect.as_double(scaled))
    return replace(dataset, rows=rows, weighted_rows=total / mean)


def _look(dataset: Dataset, w: Sql, target: Feature | None) -> _Weights:
    unfit = "{w} > {largest}" if dataset.rows.sampled else "{w} <> FLOOR({w})"
    labelled = "{w} > 0 AND {known}" if target else "{w} > 0"
    checks = {
        "gaps": "COUNT(*) - COUNT({w})",
        "odd": f"MIN(CASE WHEN {{w}} < 0 OR {unfit} THEN {{w}} END)",
        "total": "SUM({w})",
        "mean": f"AVG(CASE WHEN {labelled} THEN {{w}} END)",
        "ones": "COUNT(CASE WHEN {w} = 1 THEN 1 END)",
    }
    parts = {"largest": dataset.dialect.literal(sys.float_info.max), "w": w}
    parts["known"] = target.sql.known if target else Sql("")
    outputs = {output: compose(template, **parts) for output, template in checks.items()}
    return _Weights(*dataset.aggregate(outputs, [], "Checking weights").values())


def _require_usable(found: _Weights, name: str, sampled: bool) -> None:
    if found.gaps:
        raise bad_weight(name, "has missing values", sampled)
    if found.odd is not None:
        raise bad_weight(name, f"holds {found.odd:g}", sampled, fractional=0 < found.odd < math.inf)
    if found.total == 0:
        raise NoRows(f"Every weight in '{name}' is 0, so there is nothing to count.")
    if (found.total or 0) >= (math.inf if sampled else LARGEST_EXACT_DOUBLE):
        limit = "the largest number" if sampled else "the limit of 2^53"
        raise SqlimpError(f"The weights in '{name}' pass {limit}. Scale them down.")


def weight_notes(dataset: Dataset) -> list[str]:
    stored, mean = dataset.stored_rows, dataset.weighted_rows / dataset.stored_rows
    few_ones = dataset.single_rows < _INFLATED_ONES * stored
    if dataset.rows.sampled or stored < _FEWEST_TO_TELL or mean < _INFLATED_MEAN or not few_ones:
        return []
    return [
        f"--weight takes {stored:,} rows for {dataset.row_count:,} that were each observed, so"
        " little will look like noise. For survey or sample weights, use --sample-weight."
    ]
