"""Design effects: how many rows are worth one, where rows come in groups.

The groups are gathered into blocks, which are independent of each other. A column's link to the
target is a sum over the blocks, and how much its terms differ shows what chance can do to it.
This is Rao and Scott's correction, with the variance of a cluster-robust regression.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sqlimp.stats.arrays import Flags, Floats, Indices
from sqlimp.stats.impurity import TINY

# A column that stays within so many deviations of independent rows is judged as they are.
_DEVIATIONS = 2.5
# With less of a bin than this in the other blocks, they no longer predict a block's rows in it.
_LEAST_ELSEWHERE = 0.1
_ROUNDING = 1e-9


class Correction(NamedTuple):
    """Of one test."""

    factor: float = 1  # by which groups raise the statistic's mean
    evenness: float = 1  # the share of its degrees of freedom that they leave it
    freedom: float = math.inf  # the degrees with which the factor is known


NO_CORRECTION = Correction()


@dataclass(frozen=True)
class DesignEffect:
    """Of one column. The default is that of independent rows."""

    # For the tests of any difference, of a trend, of a bend and of the missing rows.
    corrections: tuple[Correction, ...] = (NO_CORRECTION,) * 4
    of_shares: float = 1  # for the column's own shares, whatever the target

    @property
    def factor(self) -> float:
        """How many rows are worth one, on average over all the ways in which they could tell."""
        return max(self.corrections[0].factor, 1)

    @cached_property
    def at_worst(self) -> float:
        """The same, for the way in which chance has most room. A search for cuts finds that way."""
        return max(1, *(each.factor / each.evenness for each in self.corrections))

    @classmethod
    def largest(cls, effects: Sequence["DesignEffect"]) -> "DesignEffect":
        """Of a column under several groupings."""
        if len(found := [each for each in effects if each != INDEPENDENT]) < 2:
            return found[0] if found else INDEPENDENT
        by_test = zip(*(each.corrections for each in found), strict=True)
        corrections = (max(own, key=lambda each: each.factor / each.evenness) for own in by_test)
        return cls(tuple(corrections), max(each.of_shares for each in found))

    def beside(self, given: "DesignEffect", parts: int) -> "DesignEffect":
        """Once another column, which has so many values, is known.

        One part's worth of the gain is the column's own. The rest lies in how the two go together,
        which is no more alike within a group than the less grouped of them.
        """
        own, both = self.factor, min(self.factor, given.factor)
        mean = (own + (parts - 1) * both) / parts
        evenness = mean**2 * parts / (own**2 + (parts - 1) * both**2)
        first = self.corrections[0]
        return self._only(Correction(mean, first.evenness * evenness, first.freedom))

    def against(self, other: "DesignEffect") -> "DesignEffect":
        """For the link between two columns, where neither is the target."""
        return self._only(Correction(min(self.of_shares, other.of_shares)))

    def _only(self, correction: Correction) -> "DesignEffect":
        if correction.factor <= 1:
            return INDEPENDENT
        return replace(self, corrections=(correction,) * len(self.corrections))


INDEPENDENT = DesignEffect()


class BlockTables(NamedTuple):
    """Some columns' rows by column, block, bin and class.

    The last block has the rows that are in no group, and the last bin the missing values.
    """

    n: Floats
    squares: Floats  # of the sample weights, or else `n` again
    ordered: Indices  # for each column, how many of its first bins have an order

    def where(self, columns: Flags) -> "BlockTables":
        return BlockTables(self.n[columns], self.squares[columns], self.ordered[columns])

    def in_runs(self, runs: int) -> "BlockTables":
        """With neighbouring blocks joined."""
        blocks = self.n.shape[1] - 1
        starts = np.unique(np.arange(runs + 1) * blocks // runs)
        n, squares = (np.add.reduceat(each, starts, axis=1) for each in (self.n, self.squares))
        return BlockTables(n, squares, self.ordered)


def design_effects(tables: BlockTables) -> list[DesignEffect]:
    """One for each column."""
    sizes = tables.n[:, :-1].sum(axis=(2, 3))
    blocks = sizes.sum(axis=1) ** 2 / np.maximum((sizes**2).sum(axis=1), TINY)
    residuals = _Residuals(tables)
    found = [residuals.corrections(scores) for scores in bin_scores(tables)]
    factor, evenness, ways = (np.array(each).T for each in zip(*found, strict=True))
    freedom = ways * np.maximum(blocks - 1, 1)[:, None]
    shares, share_ways = _of_shares(tables)
    is_grouped = is_above_one(shares, share_ways)
    is_grouped |= is_above_one(factor, freedom).any(axis=1)
    is_grouped &= (sizes > 0).sum(axis=1) > 1
    effects = [INDEPENDENT] * len(sizes)
    for k in np.flatnonzero(is_grouped):
        corrections = map(Correction, *(each[k].tolist() for each in (factor, evenness, freedom)))
        effects[k] = DesignEffect(tuple(corrections), max(float(shares[k]), 1))
    return effects


def bin_scores(tables: BlockTables) -> list[Floats]:
    """For each test, the directions in which it looks: by column, direction and bin."""
    rows = tables.n.sum(axis=(1, 3))
    share = rows / np.maximum(rows.sum(axis=1, keepdims=True), TINY)
    bins = share.shape[1]
    scale = np.where(share > 0, 1 / np.sqrt(np.maximum(share, _ROUNDING**2)), 0)
    apart = (np.eye(bins) - share[:, :, None]) * scale[:, :, None]
    known = (np.arange(bins) < tables.ordered[:, None]).astype(np.float64)
    rank = (share.cumsum(axis=1) - share / 2) * known
    _, trend, bend = _orthonormal(share, [known, rank, rank**2])
    _, absence = _orthonormal(share, [np.ones_like(known), known])
    return [apart, trend[:, None], bend[:, None], absence[:, None]]


def _orthonormal(share: Floats, scores: list[Floats]) -> list[Floats]:
    done: list[Floats] = []
    for left in scores:
        for earlier in done:
            left = left - earlier * (share * left * earlier).sum(axis=1, keepdims=True)
        length = np.sqrt((share * left**2).sum(axis=1, keepdims=True))
        done.append(left / np.where(length > _ROUNDING, length, np.inf))
    return done


class _Residuals:
    """What each block's classes differ by from those that the other blocks predict for its bins.

    So a link that holds in every block leaves nothing, however strong it is.
    """

    def __init__(self, tables: BlockTables) -> None:
        n, squares = tables.n, tables.squares
        rows, whole = n.sum(axis=3, keepdims=True), n.sum(axis=1, keepdims=True)
        bin_n, class_n = whole.sum(axis=3, keepdims=True), whole.sum(axis=2, keepdims=True)
        overall = class_n / np.maximum(class_n.sum(axis=3, keepdims=True), TINY)
        weight = np.where(overall > 0, 1 / np.maximum(overall, _ROUNDING**2), 0)

        share = rows / np.maximum(bin_n, _ROUNDING)
        divisor = np.maximum(1 - share, _LEAST_ELSEWHERE)
        elsewhere = whole - n - (bin_n - rows) * overall
        predicted = overall + elsewhere / (np.maximum(bin_n, _ROUNDING) * divisor)
        # The prediction has its own error, which is no part of the block's.
        error = ((share**2).sum(axis=1, keepdims=True) - share**2) / divisor**2
        self._by_block = ((n - rows * predicted) * np.sqrt(weight / (1 + error)))[:, :-1]

        # The same squared, if each row were a group of its own.
        lengths = weight * (1 - 2 * predicted) + (weight * predicted**2).sum(axis=3, keepdims=True)
        self._by_row = (squares * lengths).sum(axis=3)
        self._blocks = np.maximum((rows[:, :-1].sum(axis=(2, 3)) > 0).sum(axis=1), 2)
        self._class_ways = (overall > 0).sum(axis=(1, 2, 3)) - 1

    def corrections(self, scores: Floats) -> tuple[Floats, Floats, Floats]:
        """For each column: the factor, the evenness, and the degrees of freedom that are left."""
        columns, blocks = self._by_block.shape[:2]
        terms = (scores[:, None] @ self._by_block).reshape(columns, blocks, -1)
        transposed = terms.transpose(0, 2, 1)
        products = terms @ transposed if blocks < terms.shape[2] else transposed @ terms
        grouped, spread = (terms**2).sum(axis=(1, 2)), (products**2).sum(axis=(1, 2))
        plain = (self._by_row * (scores**2).sum(axis=1)[:, None]).sum(axis=2)
        # One row's worth on both sides settles the case of a column that leaves no residual.
        factor = (grouped + plain[:, -1] + 1) / (plain.sum(axis=1) + 1)

        directions = scores.any(axis=2).sum(axis=1) - (scores.shape[1] > 1)
        ways = np.maximum(directions * self._class_ways, 1)
        # Few blocks look uneven by chance alone.
        lumpiness = spread / np.maximum(grouped**2, TINY) - 1 / self._blocks
        left = 1 / np.clip(lumpiness * (self._blocks + 1) / self._blocks, 1 / ways, 1)
        return factor, left / ways, left


def _of_shares(tables: BlockTables) -> tuple[Floats, Floats]:
    """How much more each column differs between blocks than by chance, and in how many ways."""
    n, squares = tables.n.sum(axis=3), tables.squares.sum(axis=3)
    sizes, bin_n = n.sum(axis=2, keepdims=True), n.sum(axis=1, keepdims=True)
    total = np.maximum(sizes.sum(axis=1, keepdims=True), TINY)
    share = bin_n / total
    weight = np.where(share > 0, 1 / np.maximum(share, _ROUNDING**2), 0)
    grouped = ((n - sizes * share) ** 2 * weight)[:, :-1].sum(axis=(1, 2))
    plain = (squares * np.maximum(weight - 1, 0)).sum(axis=2)
    concentration = np.clip(((sizes[:, :-1] / total) ** 2).sum(axis=(1, 2)), TINY, 0.5)
    factor = (grouped / (1 - concentration) + plain[:, -1] + 1) / (plain.sum(axis=1) + 1)
    bins = (share > 0).sum(axis=(1, 2))
    return factor, np.maximum(bins - 1, 1) * (1 / concentration - 1)


def is_above_one(ratio: Floats | float, freedom: Floats | float) -> Flags:
    """The cube root of a ratio of variances is close to normal."""
    variance = 2 / (9 * freedom)
    return np.asarray(np.cbrt(ratio) - 1 + variance > _DEVIATIONS * np.sqrt(variance))
