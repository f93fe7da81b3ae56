"""The one definition of every measure, as SQL over cells.

A row of `cells(feature, label, n, value_n, repeats)` says that `repeats` values of the feature
each have `value_n` rows, `n` of them in the class. `class_n` and `total_n` are the rows of the
class and of the table. A formula may use those, the `TERMS`, and other measures. `{n}` is the
rows of all repeats.

Where the target is an amount, cells also have its sum, `amount`, and `amount_squares`. The sum of
squares if each row had the mean of its value is `amount_fitted`.
"""

from dataclasses import dataclass, field, fields
from typing import Any

from sqlimp.common.schema import Value


@dataclass(frozen=True)
class Measure:
    meaning: str
    formula: str | None  # None where it is out of SQL's reach, and Python works it out
    lower_is_better: bool
    of_amounts: bool = False  # it is None for classes


def _measure(meaning: str, formula: str | None = None, lower_is_better: bool = False) -> Any:
    return field(metadata={"measure": Measure(meaning, formula, lower_is_better)})


def _amount_measure(meaning: str, formula: str) -> Any:
    return field(default=None, metadata={"measure": Measure(meaning, formula, False, True)})


def _mean(per_row: str) -> str:
    return f"{{sum}}({{n}} * {per_row}) / MAX(total_n)"


def _bits(odds: str) -> str:
    return _mean(f"{{before_log2}}{odds}{{after_log2}}")


def _ratio(above: str, below: str, least: str = "0") -> str:
    divisor = f"({below})" if " " in below else below
    return f"CASE WHEN {below} > {least} THEN {above} / {divisor} ELSE 0 END"


def _share_of_bits(above: str, below: str) -> str:
    """With sample weights, rounding can leave a constant a trace of entropy."""
    return _ratio(above, below, "1e-14")


_OTHER_SHARE = "CASE WHEN n < value_n THEN value_n - n ELSE 0.5 END / NULLIF(total_n - class_n, 0)"
_OF_THE_MEAN = "{sum}(amount) * {sum}(amount) / MAX(total_n)"
TERMS = {
    "row_count": "MAX(total_n)",
    "distinct_values": "FLOOR(SUM({n} / value_n) + 0.5)",
    "classes": "FLOOR(SUM({n} / class_n) + 0.5)",
    "target_entropy": _bits("total_n / class_n"),
    "target_gini": _mean("(1 - class_n / total_n)"),
    # Rounding can push these past their bounds.
    "raw_gain": _bits("n * total_n / (value_n * class_n)"),
    "raw_gini_gain": _mean("(n / value_n - class_n / total_n)"),
    # A value that has both classes is met twice, so each of its cells counts half.
    "raw_value": "{sum}({repeats}CASE WHEN n < value_n THEN 0.5 ELSE 1 END"
    f"\n      * (n / class_n - {_OTHER_SHARE})\n      * LN(n / class_n / ({_OTHER_SHARE})))",
    "raw_between": f"{{sum}}(amount_fitted) - {_OF_THE_MEAN}",
    # What is left of the squares of a constant is rounding.
    "raw_total": f"CASE WHEN {{sum}}(amount_squares) * (1 - 1e-13) > {_OF_THE_MEAN}"
    f"\n      THEN {{sum}}(amount_squares) - {_OF_THE_MEAN} ELSE 0 END",
}


@dataclass(frozen=True)
class ColumnScore:
    """One column against the target. Entropies and gains are in bits."""

    name: str
    kind: str
    distinct_values: int
    missing: int
    cuts: list[Value] | None
    special: list[Value]
    exact: bool
    flags: list[str]
    conditional_entropy: float = _measure(
        "The target's entropy once the column is known, in bits.", _bits("value_n / n"), True
    )
    gain: float = _measure(
        "The bits of the target's entropy that the column removes. It favours many values.",
        "{greatest}(0, {least}(raw_gain, target_entropy, split_info))",
    )
    split_info: float = _measure("The column's own entropy, in bits.", _bits("total_n / value_n"))
    gain_ratio: float = _measure(
        "Gain, divided by the column's own entropy. It favours few values.",
        _share_of_bits("gain", "split_info"),
    )
    gini_impurity: float = _measure(
        "The target's Gini impurity once the column is known.", _mean("(1 - n / value_n)"), True
    )
    gini_gain: float = _measure(
        "How much of the target's Gini impurity the column removes.",
        "{greatest}(0, {least}(raw_gini_gain, target_gini))",
    )
    within_class_entropy: float = _measure(
        "The column's entropy within each class, in bits.", _bits("class_n / n"), True
    )
    within_class_gini: float = _measure(
        "The column's Gini impurity within each class.", _mean("(1 - n / class_n)"), True
    )
    theils_u: float = _measure(
        "Gain, as a share of the target's entropy.", _share_of_bits("gain", "target_entropy")
    )
    symmetric_uncertainty: float = _measure(
        "Gain, as a share of the mean of both entropies.",
        _share_of_bits("2 * gain", "split_info + target_entropy"),
    )
    information_value: float | None = _measure(
        "How far the column's values differ between the two classes.",
        "CASE WHEN classes = 2 THEN raw_value END",
    )
    adjusted_gain: float = _measure("Gain in bits, less what chance would give.")
    explained: float = _measure(
        "The share of the target's entropy that the column removes, beyond chance."
    )
    adjusted_gini_gain: float = _measure(
        "Gini gain, less what chance would give.",
        "gini_gain - " + _ratio("target_gini * (distinct_values - 1)", "row_count - 1"),
    )
    p_value: float = _measure("How often a useless column would seem to tell as much.", None, True)
    q_value: float = _measure(
        "The share of false finds among the columns that are at least this sure.", None, True
    )
    explained_low: float = _measure("The low end of a 95% interval for the share explained.")
    explained_high: float = _measure("The high end of a 95% interval for the share explained.")
    variance_explained: float | None = _amount_measure(
        "The share of the target's variance that lies between the column's values or bins.",
        _ratio("{greatest}(0, {least}(raw_between, raw_total))", "raw_total"),
    )
    adjusted_variance_explained: float | None = _amount_measure(
        "Variance explained, less what chance would give.",
        "variance_explained - CASE WHEN raw_total > 0 AND row_count > 1"
        "\n      THEN (distinct_values - 1) / (row_count - 1) ELSE 0 END",
    )


MEASURES: dict[str, Measure] = {
    each.name: each.metadata["measure"] for each in fields(ColumnScore) if each.metadata
}
SQL_MEASURES = {name: each.formula for name, each in MEASURES.items() if each.formula}
AMOUNT_MEASURES = tuple(name for name, each in MEASURES.items() if each.of_amounts)
CLASS_MEASURES = tuple(name for name in SQL_MEASURES if name not in AMOUNT_MEASURES)
