"""Each pick is the column that adds most to one score, which sums all the picks before it.

Pairs of columns cannot show what several picks already say together, nor what tells only once they
are known. Among many summaries of the same rows, both are the rule.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sqlimp.common.schema import Value
from sqlimp.common.settings import Scoring
from sqlimp.counting.pairs import PairCounter
from sqlimp.engines.duck import DuckDB
from sqlimp.scoring.columns import Scored
from sqlimp.scoring.conditional import in_quantiles
from sqlimp.selection.picker import Picker
from sqlimp.stats.purity import FEWEST_ROWS_TO_JUDGE
from sqlimp.stats.residuals import Residuals
from sqlimp.stats.sample import as_sample
from sqlimp.stats.significance import TO_CHI_SQUARED
from sqlimp.stats.tails import log_tail

_QUANTILES = 5
_RISK = 0.01
_POINTS = 1000  # to a unit of log odds. Whole points give the same score on every engine.
_MOST_VALUES_WITH_POINTS = 100


def with_bins_for_boosting(scored: list[Scored], local: DuckDB) -> list[Scored]:
    """Quantiles for each number with few cuts of its own, since it may tell more beside others."""
    quantiles = Scoring("quantile", _QUANTILES)
    return in_quantiles(
        scored, quantiles, local, lambda c: len(c.score.cuts or ()) < _QUANTILES - 1
    )


class _Step(NamedTuple):
    bits: float
    p_value: float
    points: dict[Value | None, int]


class Booster(Picker):
    """For a target of two classes."""

    def __init__(
        self, columns: list[Scored], counter: PairCounter, local: DuckDB, adjust: bool
    ) -> None:
        super().__init__(columns, counter, local, "boost", adjust)
        self._steps: dict[int, _Step] = {}

    def pick(self, candidates: Sequence[int]) -> int:
        points = {pick: self._steps[pick].points for pick in self.picks}
        for column, values, tally in self._counter.count_by_score(points, candidates):
            sample = as_sample(tally, self._columns[column].counted.effect.factor).evened
            found = Residuals.of(sample, len(values) + 1)
            self._steps[column] = self._step(found, [*values.tolist(), None], sample.total)
        self.picks.append(best := min(candidates, key=self._order))
        return best

    def adds(self, column: int) -> float:
        is_first = self.picks[:1] in ([], [column])
        return self.alone(column) if is_first else self._steps[column].bits

    def adds_noise(self, column: int) -> bool:
        if round(self._columns[column].measures["row_count"]) < FEWEST_ROWS_TO_JUDGE:
            return False
        # With nothing to tell alone, it is only the luckiest of all that were tried.
        tried = 1 if self.tells_alone(column) else len(self._columns)
        return self._steps[column].p_value > _RISK / tried

    def _order(self, column: int) -> tuple[bool, float]:
        return self._adjust and self.adds_noise(column), -round(self.adds(column), 12)

    def _step(self, found: Residuals, values: list[Value | None], rows: float) -> _Step:
        beyond = found.statistic - found.freedom if self._adjust else found.statistic
        p_value = math.exp(log_tail(found.statistic, found.freedom, 2 * found.freedom))
        weightiest = np.argsort(-abs(found.excess).round(6), kind="stable")
        steps = found.steps
        points = {
            values[k]: round(_POINTS * steps[k]) for k in weightiest[:_MOST_VALUES_WITH_POINTS]
        }
        return _Step(beyond / (TO_CHI_SQUARED * rows), p_value, points)
