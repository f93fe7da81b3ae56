"""Ways in which a day's load goes wrong."""

from collections.abc import Callable

import numpy as np
from pandas import DataFrame, Series, concat

# What it does to a day's rows, and the columns of which an alarm must name one.
Fault = tuple[Callable[[DataFrame], DataFrame], set[str]]
ROWS = "(rows)"


def _drawn(day: DataFrame | Series, share: float) -> np.ndarray:
    return np.random.default_rng(len(day)).random(len(day)) < share


def converted(name: str, convert: Callable[[Series], Series], where: str = "") -> Fault:
    def damage(day: DataFrame) -> DataFrame:
        new = convert(day[name])
        return day.assign(**{name: new.where(day.eval(where), day[name]) if where else new})

    return damage, {name}


def filled(name: str, share: float, value: object = None) -> Fault:
    return converted(name, lambda column: column.mask(_drawn(column, share), value))


def inverted(name: str, one: str, other: str) -> Fault:
    return converted(name, lambda column: column.map({one: other, other: one}))


def shuffled(name: str) -> Fault:
    """As a join on the wrong key leaves it."""
    return converted(name, lambda x: x.sample(frac=1, random_state=len(x)).set_axis(x.index))


def gone(name: str, value: object = None, where: str = "") -> Fault:
    if where:
        return lambda day: day[~day.eval(where)], {name, ROWS}
    return lambda day: day[day[name] != value], {name}


def swapped(one: str, other: str) -> Fault:
    return lambda day: day.assign(**{one: day[other], other: day[one]}), {one, other}


def thinned(share: float) -> Fault:
    return lambda day: day[_drawn(day, share)], {ROWS}


def repeated(*keys: str, share: float = 1) -> Fault:
    return lambda day: concat([day, day[_drawn(day, share)]]), {ROWS, *keys}
