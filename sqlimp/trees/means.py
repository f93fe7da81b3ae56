"""Sums an amount around each node's own mean, so that no far value costs another node its digits.

`totals` has a row for each node: its rows, the sum, and the sum of squares.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sqlimp.dataset.target import Target
from sqlimp.sql.text import Sql, compose
from sqlimp.stats.amounts import Sums
from sqlimp.stats.arrays import Floats, Indices, total_by
from sqlimp.stats.parted import PartedTally
from sqlimp.stats.tally import Tally
from sqlimp.trees.nodes import Node
from sqlimp.trees.routes import Router

# Sums of reals are not sure past so many digits.
_SURE_DIGITS = 9
_ROUNDING = 10.0**-_SURE_DIGITS
_FAR = 1e-12
_MOST_COUNTS = 3


def unit_of(target: Target) -> float:
    return target.amount.unit if target.amount else 1


def centred(value: Sql, router: Router, nodes: Sequence[Node], target: Target) -> Sql:
    """`value` less the mean of the row's node."""
    dialect = target.column.sql.dialect
    # With an exponent, no engine takes a numeral for a decimal.
    centres = router.case(nodes, [Sql(f"{node.mean:.16e}") for node in nodes])
    return compose(
        "({x} - {centre}) / {unit}",
        x=dialect.as_double(value),
        centre=dialect.as_double(centres),
        unit=dialect.literal(unit_of(target)),
    )


def totals_of(tally: Tally, node: Indices, nodes: int) -> Floats:
    """`node` says whose each value is."""
    sums = tally.amounts.named.T if tally.amounts else ()
    return np.column_stack([total_by(node, each, nodes) for each in (tally.sizes, *sums)])


def moved(centre: float, offset: float) -> float:
    """What is left where the two cancel is rounding, so rows that are all 0 have the mean 0."""
    mean = centre + offset
    return mean if abs(mean) > _ROUNDING * abs(centre) else 0.0


def settle(nodes: Sequence[Node], count: Callable[[], Floats], unit: float) -> None:
    """Gives each node its mean and spread. `count` gives the totals around the present means."""
    for _ in range(_MOST_COUNTS):
        again = False
        offsets, spreads = (unit * _moments(count())).tolist()
        for node, offset, spread in zip(nodes, offsets, spreads, strict=True):
            node.mean, node.spread = moved(node.mean, offset), spread
            # Seen from far away, as beside a wild value, any rows look alike.
            again |= not spread and abs(offset) > _FAR * abs(node.mean)
        if not again:
            return


def standardised(tally: PartedTally) -> PartedTally:
    """With a mean of 0 and a variance of 1 in each part. A part that is pure has no sums."""
    offset, spread = _moments(totals_of(tally, tally.part, 0))[:, tally.part]
    rows, total, squares = totals_of(tally, np.arange(len(tally.part)), 0).T
    spread[spread == 0] = np.inf
    around = total - rows * offset
    sums = around / spread, (squares - offset * (total + around)) / spread**2
    return replace(tally, amounts=Sums(np.column_stack(sums)))


def tidy(root: Node) -> None:
    """Drops the digits that depend on the order in which an engine adds."""
    for node in root.nodes():
        if node.spread:
            places = _SURE_DIGITS - math.floor(math.log10(node.spread))
            node.mean, node.spread = round(node.mean, places) + 0.0, round(node.spread, places)


def _moments(totals: Floats) -> Floats:
    """Each node's mean, then each node's standard deviation."""
    mean, squares = totals[:, 1:].T / totals[:, 0]
    variance = squares - mean**2
    return np.array([mean, np.sqrt(np.where(variance > _ROUNDING * squares, variance, 0))])
