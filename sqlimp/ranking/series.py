"""Each measure as figures and bars."""

import math
from collections.abc import Callable
from typing import Any

from sqlimp.common.text import decimal, percent
from sqlimp.output.document import LEAST_SCALE_OF_SHARES, Ends, Series
from sqlimp.ranking.order import CHANCES, ORDERED_LIKE
from sqlimp.scoring.catalogue import MEASURES, ColumnScore

_LEAST_CHANCE = 0.0001


def writer(measure: str) -> Callable[[Any], str]:
    if measure in CHANCES:
        return lambda chance: decimal(chance) if chance >= _LEAST_CHANCE else f"<{_LEAST_CHANCE}"
    return (lambda share: percent(max(share, 0))) if "explained" in measure else decimal


def title_of(measure: str) -> str:
    return measure.replace("_", " ").replace("gini", "Gini").replace("theils u", "Theil's U")


def series(measure: str, columns: list[ColumnScore], order: list[int], target: str) -> Series:
    texts = [writer(measure)(getattr(column, measure)) for column in columns]
    # Most measures flatter an identifier, whose bar would dwarf the others.
    drawn = ["identifier" not in column.flags for column in columns]
    sizes = [
        size if own else 0.0 for size, own in zip(_sizes(measure, columns), drawn, strict=True)
    ]
    if measure == "explained":
        meaning = (
            f"A bar is the share of the uncertainty about {target} that the column explains, beyond"
            " chance: 0% tells nothing, and 100% gives it away. Bars are stretched to fit the page,"
            " and the thin line shows where the true share probably lies (a 95% interval)."
        )
        ends = [
            Ends(column.explained_low, column.explained_high) if own else Ends(0.0, 0.0)
            for column, own in zip(columns, drawn, strict=True)
        ]
        return Series(
            measure, meaning, sizes, texts, order, LEAST_SCALE_OF_SHARES, "explains", ends
        )
    about = MEASURES[measure]
    meaning = about.meaning
    if about.lower_is_better:
        meaning += " Lower is better, and has the longer bar."
    least = 1 if measure in CHANCES else LEAST_SCALE_OF_SHARES if "explained" in measure else 1e-12
    return Series(title_of(measure), meaning, sizes, texts, order, least)


def _sizes(measure: str, columns: list[ColumnScore]) -> list[float]:
    """The better, the larger."""
    measure = ORDERED_LIKE.get(measure, measure)
    values = [getattr(column, measure) or 0.0 for column in columns]
    if measure in CHANCES:
        return [math.log(max(chance, _LEAST_CHANCE), _LEAST_CHANCE) for chance in values]
    if not MEASURES[measure].lower_is_better:
        return values
    pairs = [*zip(columns, values, strict=True)]
    worst = max((v for column, v in pairs if "identifier" not in column.flags), default=0)
    return [worst - value if column.distinct_values > 1 else 0.0 for column, value in pairs]
