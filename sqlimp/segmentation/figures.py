"""The figure that is asked about, in numbers and in words."""

import math
from dataclasses import dataclass
from typing import Literal, SupportsFloat

from sqlimp.common.text import amount, rate, visible
from sqlimp.stats.amounts import Amount


@dataclass(frozen=True)
class Figure:
    kind: Literal["rate", "mean", "total", "rows"]
    target: str | None = None
    positive: str | None = None  # the class that is rated or counted
    amount: Amount | None = None

    @property
    def is_sum(self) -> bool:
        return self.kind in ("total", "rows")

    @property
    def zero(self) -> float:
        """The search's outcome for a row that adds nothing. With no target, every row has 0."""
        if self.amount:
            return -self.amount.centre / self.amount.unit
        return -1 if self.kind == "rows" else 0

    def value(self, found: SupportsFloat) -> float:
        """In the target's own units, and without the digits in which engines differ."""
        if not self.amount:
            return float(found)
        value = float(found) * self.amount.unit
        return (
            float(f"{value:.13g}") if self.is_sum else round(value, self.amount.places + 3)
        ) + 0.0

    @property
    def name(self) -> str:
        """Such as `the rate of churned = yes`, to follow or start a sentence."""
        if self.target is None:
            return "the number of rows"
        target = visible(self.target)
        if self.positive is None:
            return (
                f"the {self.kind} {target}"
                if target.isidentifier()
                else f"the {self.kind} of {target}"
            )
        is_condition = self.positive == "true" and not target.isidentifier()
        subject = target if is_condition else f"{target} = {visible(self.positive)}"
        return f"the number of rows with {subject}" if self.is_sum else f"the rate of {subject}"

    @property
    def average(self) -> str:
        return "mean" if self.positive is None else "rate"

    def written(self, value: float, step: float | None = None) -> str:
        """With the digits that show a difference of `step`."""
        if self.is_sum and not self.amount:
            return f"{value:z,.0f}"
        return self.written_average(value, step)

    def written_average(self, value: float, step: float | None = None) -> str:
        if self.amount:
            return (
                f"{value:z,.{_places(value, step)}f}" if 1e-6 < abs(value) < 1e15 else amount(value)
            )
        if step and abs(step) < 0.002 and value >= 0.01:
            return f"{100 * value:.{_places(100 * value, 100 * step)}f}%"
        return rate(value)

    def written_change(self, change: float, step: float) -> str:
        """With a sign, and the decimals of `step`, so that a list of changes lines up."""
        if self.kind == "rate":
            return f"{100 * change:+z,.{max(_decimals(100 * step, 2), 1)}f} points"
        if not self.amount:
            return f"{change:+z,.0f}"
        return (
            f"{change:+z,.{_decimals(step, 3)}f}" if 1e-6 < abs(step) < 1e15 else f"{change:+z.3g}"
        )


def _places(value: float, step: float | None) -> int:
    """For three digits of the value and two of the step, but not for rounding errors."""
    return min(max(_decimals(value, 3), _decimals(step or value, 2)), _decimals(value, 9))


def _decimals(size: float, digits: int) -> int:
    return min(max(digits - 1 - math.floor(math.log10(abs(size))), 0), 9) if size else 0


def p_text(p_value: float) -> str:
    return "p\xa0<\xa00.001" if p_value < 0.001 else f"p\xa0=\xa0{p_value:.2g}"
