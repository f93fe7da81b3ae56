"""The mean of a target that is an amount: how it is summed, kept and compared."""

from dataclasses import dataclass, replace

import numpy as np

from sqlimp.common.schema import kind_of
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.target import Target
from sqlimp.quality.schema import KnownColumn
from sqlimp.sql.text import compose
from sqlimp.stats.amounts import Amount
from sqlimp.stats.tally import Tally

# Values are held to this, so that no engine overflows on their squares.
_LARGEST = 1e100


@dataclass(frozen=True)
class Moments:
    rows: float  # that have a value; with sample weights, what they are worth
    mean: float
    deviation: float
    infinite: bool = False  # then the mean and the deviation say nothing

    def __post_init__(self) -> None:
        if self.rows <= 0 or self.deviation < 0:
            raise ValueError("a mean has no rows, or a spread below zero")


def moments_of(target: Target, labelled: Tally) -> Moments | None:
    sums, rows = labelled.amount_totals(), labelled.total
    if target.amount is None or sums is None or rows <= 0:
        return None
    if sums[1] > _LARGEST**1.9:
        return Moments(rows, 0, 0, infinite=True)
    return Moments(rows, target.amount.mean(rows, sums), target.amount.deviation(rows, sums))


def summed_as_before(target: Target, column: Feature, was: KnownColumn) -> Target:
    """An amount stays one whatever today's values are, and infinite ones are left to a verdict."""
    if kind_of(column.sql.type) != "numeric" or not (was.class_cuts or "amount" in was.flags):
        return target
    values = np.array(was.class_cuts or target.classes or [0], float)
    amount = Amount.around(np.nan_to_num(values, posinf=0, neginf=0), np.ones(len(values)))
    y = replace(target, column=column).as_amount(amount).amount_sql or column.sql.value
    template = "CASE WHEN ABS({y}) > {most} THEN {most} ELSE {y} END"
    held = compose(template, y=y, most=column.sql.dialect.literal(_LARGEST))
    return replace(target, amount=amount, amount_sql=held)
