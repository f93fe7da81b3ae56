"""Today's values of a column beside the usual ones, in the same bins."""

from dataclasses import dataclass, field

import numpy as np

from sqlimp.quality.finding import Move
from sqlimp.quality.summary import MISSING, UNNAMED
from sqlimp.stats import drift
from sqlimp.stats.arrays import Floats, Indices, total_by
from sqlimp.stats.bins import Bins
from sqlimp.stats.impurity import TINY

MOST_PSI = 0.25
_MOVES_SHOWN = 3


@dataclass(frozen=True)
class Mix:
    """`before` and `after` have the rows of each bin, and last the missing ones."""

    bins: Bins
    before: Floats
    after: Floats
    rest: str = "(other values)"  # what the categories with no bin are called
    newcomers: dict[int, str] = field(default_factory=dict)  # by bin, what a new one is called

    def known_only(self) -> "Mix":
        before, after = (np.append(rows[:MISSING], 0) for rows in (self.before, self.after))
        return Mix(self.bins, before, after, self.rest, self.newcomers)

    @property
    def shares(self) -> tuple[Floats, Floats]:
        return self.before / max(self.before.sum(), TINY), self.after / max(self.after.sum(), TINY)

    def pools(self, classes: int = 1) -> Indices:
        """A number for each bin, which those that are too small to judge share."""
        alone = [UNNAMED, MISSING, *self.newcomers]
        if self.bins.bounded:
            alone += [0, len(self.bins.cuts)]
        return drift.pools(self.before, self.after, alone, classes)

    def pooled(self) -> tuple[Floats, Floats]:
        pools = self.pools()
        return total_by(pools, self.before), total_by(pools, self.after)

    def psi(self) -> float:
        return float(drift.psi_terms(*self.pooled()).sum())

    def in_words(self, k: int) -> str:
        """What follows a column's name, for the rows in this bin."""
        if k == self.bins.count:
            return "is missing"
        if self.bins.special and k == self.bins.count - 1:
            return "has a word or code"
        if self.bins.groups is None:
            return f"is {self.bins.names()[k]}"
        return (
            "has rare or new values"
            if k == len(self.bins.groups)
            else f"is '{self.bins.groups[k][0]}'"
        )

    def moves(self, first: int | None = None) -> list[Move]:
        """The largest, after that of the bin `first`."""
        names, (then, now) = [*self.bins.names(self.rest), "(missing)"], self.shares
        gaps = abs(now - then).round(12)
        order = [k for k in np.argsort(-gaps, kind="stable").tolist() if gaps[k] and k != first]
        shown = (order if first is None else [first, *order])[:_MOVES_SHOWN]
        return [Move(self.newcomers.get(k, names[k]), float(then[k]), float(now[k])) for k in shown]


@dataclass(frozen=True)
class Link:
    """How closely the classes follow a column in the way that they usually do, as a correlation."""

    usual: float
    now: float
    noise: float  # how far sampling moves it
    lowest: float  # that would be no surprise

    @property
    def kept(self) -> float:
        """The share of its usual power that it has."""
        return min(max(self.now / self.usual, 0), 1) ** 2

    @property
    def has_turned(self) -> bool:
        return self.now < min(self.lowest, -3 * self.noise, -self.usual / 4)
