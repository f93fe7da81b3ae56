"""What a column's values say of two classes, beyond the rate of the part that each row is in."""

from typing import NamedTuple

import numpy as np

from sqlimp.stats.arrays import Floats, total_by
from sqlimp.stats.parted import PartedTally

# A value's step is drawn towards 0, as if it also had rows of this much variance and no excess.
_PRIOR_VARIANCE = 5


class Residuals(NamedTuple):
    """For each value, summed over the parts."""

    excess: Floats  # its rows of the second class, less those that their parts' rates predict
    variance: Floats  # of those rows
    by_chance: Floats  # the mean square of the excess, over shuffles within each part

    @classmethod
    def of(cls, tally: PartedTally, values: int) -> "Residuals":
        sizes, part = tally.sizes, tally.part
        seconds = total_by(tally.index, tally.n * (tally.label == 1), len(sizes))
        rows = total_by(part, sizes)[part]
        rate = total_by(part, seconds)[part] / rows
        variance = sizes * rate * (1 - rate)
        by_chance = variance * (rows - sizes) / np.maximum(rows - 1, 1)
        figures = seconds - sizes * rate, variance, by_chance
        return cls(*(total_by(tally.values, each, values) for each in figures))

    @property
    def statistic(self) -> float:
        """It is about chi-squared, with `freedom` for its mean."""
        return self._relative(self.excess**2)

    @property
    def freedom(self) -> float:
        return self._relative(self.by_chance)

    @property
    def steps(self) -> Floats:
        """Newton's step in each value's log odds."""
        return self.excess / (self.variance + _PRIOR_VARIANCE)

    def _relative(self, squares: Floats) -> float:
        varies = self.variance > 0
        return float((squares[varies] / self.variance[varies]).sum())
