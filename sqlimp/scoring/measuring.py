"""Writes the measures as steps of a statement, and runs them over cells in the local DuckDB."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from sqlimp.counting.statement import AMOUNTS
from sqlimp.engines.base import Answer
from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.scoring.catalogue import CLASS_MEASURES, SQL_MEASURES, TERMS
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows, passed_on
from sqlimp.sql.text import Sql, window, with_steps
from sqlimp.stats.arrays import Floats, Indices, numbered, total_by
from sqlimp.stats.cells import Cells

Measures = dict[str, Any]

_STEPS = ("cells", "sums", "gains", "measures")
_AMOUNTS = (*AMOUNTS, "amount_fitted")


def measure_steps(
    dialect: Dialect,
    counts: Rows,
    wanted: Sequence[str],
    by: Sequence[str],
    windows: tuple[Sql, Sql] | None = None,
    bounded: bool = True,
) -> dict[str, Sql]:
    """The steps that `wanted` needs. The last has a row per `by`.

    `windows` are what a value's and a class's rows are partitioned by. Without them, the counts
    have `value_n`, `class_n`, `total_n` and `repeats`. Unless `bounded`, a gain may pass its bounds
    by a rounding error.
    """
    words = dict(zip(("before_log2", "after_log2"), dialect.log2.split("{x}"), strict=True))
    words |= {"greatest": dialect.greatest, "least": dialect.least}
    words |= {
        "sum": dialect.exact_sum.removesuffix("({x})"),
        "repeats": "repeats * " * (not windows),
    }
    words["n"] = words["repeats"] + "n"
    texts = TERMS | SQL_MEASURES
    texts |= {} if bounded else {name: texts.get(f"raw_{name}", texts[name]) for name in texts}
    formulas = passed_on("n", "value_n", "repeats", "class_n", "total_n", *_AMOUNTS)
    if windows:
        value, label, table = (window(*by, *own) for own in (windows[:1], windows[1:], ()))
        within = {"value_n": value, "class_n": label, "total_n": table}
        formulas |= {name: Sql(f"SUM(n) {over}") for name, over in within.items()}
        formulas["amount_fitted"] = Sql(f"amount * SUM(amount) {value}\n      / SUM(n) {value}")
    per_cell = {*formulas}
    formulas |= {name: Sql(text.format(**words)) for name, text in texts.items()}

    def inputs(sql: str) -> list[str]:
        return [word for word in re.findall(r"\w+", sql) if word in formulas]

    def step_of(name: str) -> int:
        """The first in which all that it needs is there. The second sums over cells."""
        return 0 if name in per_cell else 1 + max(map(step_of, inputs(formulas[name])))

    steps: dict[str, Sql] = {}
    needed = [*wanted]
    for number in range(max(map(step_of, needed)), -1, -1):
        outputs = passed_on(*by, *needed) | {n: formulas[n] for n in needed if step_of(n) == number}
        rows = Rows(Sql(_STEPS[number - 1])) if number else counts
        steps = {_STEPS[number]: rows.select(outputs, [*map(Sql, by)] * (number == 1))} | steps
        needed = sorted(set(inputs(" ".join(outputs.values()))), key=[*formulas].index)
    return steps


def measure(
    local: DuckDB,
    features: Sequence[Cells],
    wanted: tuple[str, ...] | None = None,
    amounts: Sequence[Floats] = (),
) -> list[Measures]:
    """The `wanted` measures or all of SQL's, per feature. A feature with no rows scores 0.

    `amounts` has each feature's three totals, where the target is an amount.
    """
    feature = np.repeat(np.arange(len(features)), [len(each.n) for each in features])
    # Measures only add them up, so a feature's first cell can hold them all.
    sums = (
        np.array(amounts)[feature] * np.diff(feature, prepend=-1)[:, None].clip(0, 1)
        if amounts
        else None
    )
    answer = measure_arrays(local, feature, Cells.joined([*features]), wanted, sums)
    rows = zip(*(values.tolist() for values in answer.values()), strict=True)
    found = {row[0]: dict(zip(answer, row, strict=True)) for row in rows}
    nothing = dict.fromkeys(answer, 0.0) | {"information_value": None}
    return [found.get(position, nothing) for position in range(len(features))]


def measure_arrays(
    local: DuckDB,
    feature: Indices,
    cells: Cells,
    wanted: tuple[str, ...] | None = None,
    amounts: Floats | None = None,
) -> Answer:
    """A row for each number in `feature`, which says whose each cell is."""
    sums = {} if amounts is None else dict(zip(_AMOUNTS, amounts.T.copy(), strict=True))
    # A window would reorder the cells, and so move the last digit of a sum from run to run.
    within = {"class_n": numbered(feature, cells.label), "total_n": feature}
    cell_rows = cells.n * cells.repeats
    totals = {name: total_by(own, cell_rows)[own] for name, own in within.items()}
    local.share("sqlimp_cells", {"feature": feature, **vars(cells), **totals, **sums})
    terms = (name for name in TERMS if not name.startswith("raw"))
    wanted = wanted or (*terms, *(SQL_MEASURES if sums else CLASS_MEASURES))
    return local.answer(_statement(wanted), "Measuring")


@cache
def _statement(wanted: tuple[str, ...]) -> Sql:
    steps = measure_steps(DUCKDB, Rows(Sql("sqlimp_cells")), wanted, ["feature"])
    return with_steps(steps, steps.popitem()[1])
