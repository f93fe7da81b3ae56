"""Writes the measures as steps of a statement, and runs them over cells in the local DuckDB."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sqlimp.counting.scan import AMOUNT_TOTALS
from sqlimp.engines.base import Answer, rows_of
from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.scoring.catalogue import CLASS_MEASURES, SQL_MEASURES, TERMS
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows, passed_on
from sqlimp.sql.text import Sql, window, with_steps
from sqlimp.stats.arrays import Floats, Indices, numbered, total_by
from sqlimp.stats.cells import Cells
from sqlimp.stats.stack import Stack

Measures = dict[str, Any]

_STEPS = ("cells", "sums", "gains", "measures")


class Windows(NamedTuple):
    """What the cells of one value, and of one class, are partitioned by."""

    value: Sql
    label: Sql


def measure_steps(
    dialect: Dialect,
    counts: Rows,
    wanted: Sequence[str],
    by: Sequence[str],
    windows: Windows | None = None,
    bounded: bool = True,
) -> dict[str, Sql]:
    """The steps that `wanted` needs. The last has a row per `by`.

    Without `windows`, the counts have `value_n`, `class_n`, `total_n` and `repeats`. Unless
    `bounded`, a gain may pass its bounds by a rounding error.
    """
    per_cell = _cell_formulas(by, windows)
    formulas = per_cell | _formulas(dialect, has_repeats=windows is None, bounded=bounded)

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
        groups = [*map(Sql, by)] if number == 1 else []
        steps = {_STEPS[number]: rows.select(outputs, groups)} | steps
        needed = sorted(set(inputs(" ".join(outputs.values()))), key=[*formulas].index)
    return steps


def _cell_formulas(by: Sequence[str], windows: Windows | None) -> dict[str, Sql]:
    formulas = passed_on("n", "value_n", "repeats", "class_n", "total_n", *AMOUNT_TOTALS)
    if windows:
        value, label = window(*by, windows.value), window(*by, windows.label)
        within = {"value_n": value, "class_n": label, "total_n": window(*by)}
        formulas |= {name: Sql(f"SUM(n) {over}") for name, over in within.items()}
        formulas["amount_fitted"] = Sql(f"amount * SUM(amount) {value}\n      / SUM(n) {value}")
    return formulas


def _formulas(dialect: Dialect, has_repeats: bool, bounded: bool) -> dict[str, Sql]:
    """The catalogue's terms and measures, in the dialect's words."""
    before_log2, after_log2 = dialect.log2.split("{x}")
    repeats = "repeats * " if has_repeats else ""
    words = {
        "before_log2": before_log2,
        "after_log2": after_log2,
        "greatest": dialect.greatest,
        "least": dialect.least,
        # It is compensated where the engine can, since a plain SUM drifts in the eleventh place.
        "sum": dialect.exact_sum.removesuffix("({x})"),
        "repeats": repeats,
        "n": f"{repeats}n",
    }
    texts = TERMS | SQL_MEASURES
    if not bounded:
        texts = {name: texts.get(f"raw_{name}", text) for name, text in texts.items()}
    return {name: Sql(text.format(**words)) for name, text in texts.items()}


def measure(
    local: DuckDB, features: Sequence[Cells], wanted: tuple[str, ...] | None = None
) -> list[Measures]:
    """The `wanted` measures or all of SQL's, per feature. A feature with no rows scores 0."""
    return measure_stack(local, Stack.of(features), wanted)


def measure_stack(
    local: DuckDB,
    stack: Stack,
    wanted: tuple[str, ...] | None = None,
    amounts: Sequence[Floats] = (),
) -> list[Measures]:
    """`amounts` has each feature's three totals, where the target is an amount."""
    feature, sums = stack.table, None
    if amounts:  # measures only add them up, so a feature's first cell can hold them all
        sums = np.array(amounts)[feature] * np.diff(feature, prepend=-1)[:, None].clip(0, 1)
    answer = measure_arrays(local, feature, stack.cells, wanted, sums)
    found = {row[0]: dict(zip(answer, row, strict=True)) for row in rows_of(answer)}
    nothing = dict.fromkeys(answer, 0.0) | {"information_value": None}
    return [found.get(position, nothing) for position in range(len(stack.tables))]


def measure_arrays(
    local: DuckDB,
    feature: Indices,
    cells: Cells,
    wanted: tuple[str, ...] | None = None,
    amounts: Floats | None = None,
) -> Answer:
    """A row for each number in `feature`, which says whose each cell is."""
    sums = {} if amounts is None else dict(zip(AMOUNT_TOTALS, amounts.T.copy(), strict=True))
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
