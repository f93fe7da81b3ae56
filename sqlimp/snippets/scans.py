"""What a snippet counts, and what it says of itself, whether from a source or a schema."""

from typing import cast

from sqlimp.common.errors import SqlimpError
from sqlimp.counting.scan import Scan
from sqlimp.dataset.choice import Choice
from sqlimp.dataset.feature import Feature, Key
from sqlimp.dataset.target import Target
from sqlimp.sql.dialect import Dialect
from sqlimp.stats.amounts import Amount
from sqlimp.stats.bins import Bins


def key_of(feature: Feature, bins: Bins | None) -> Key:
    if bins and feature.categorical:
        raise SqlimpError(f"'{feature.name}' is not read as a number there.")
    return feature.by_bin(bins)


def scan_of(
    choice: Choice, bins: Bins | None, dialect: Dialect, amount: Amount | None = None
) -> Scan:
    target = cast(Feature, choice.target)
    rows = choice.rows
    if choice.weight:
        rows = rows.weighted(dialect.as_double(choice.weight.sql.value))
    return Scan(dialect, rows, Target(target, key_of(target, bins), bins).as_amount(amount))


def title(target: str, dialect: Dialect) -> str:
    return f"What each column tells about {target}, best first. Made by sqlimp for {dialect.name}."
