"""`--cuts`: the thresholds that users set by hand."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import find_column
from sqlimp.common.options import Names, as_list
from sqlimp.common.schema import TEMPORAL, ColumnType, Number
from sqlimp.dataset.feature import Feature
from sqlimp.sql.singles import as_stored, is_single
from sqlimp.stats.bins import Bins

Cuts = Names | Mapping[str, Iterable[object]]
MOST_BINS = 100
_CLOCK = re.compile(r"(-?)(\d{1,9}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")


class AskedCuts(NamedTuple):
    column: str
    texts: list[str]


def parse_cuts(cuts: Cuts) -> list[AskedCuts]:
    if isinstance(cuts, Mapping):
        lists = {str(name): as_list(own) for name, own in cuts.items()}
        return [AskedCuts(name, ",".join(own).split(",")) for name, own in lists.items()]
    found = []
    for item in as_list(cuts):
        name, _, listed = item.rpartition("=")
        if not name:
            raise SqlimpError(f'--cuts takes "NAME=CUTS", such as "age=25,40,60", not \'{item}\'.')
        found.append(AskedCuts(name, listed.split(",")))
    return found


def cut_columns(cuts: list[AskedCuts], features: Sequence[Feature]) -> dict[str, list[str]]:
    """Each column's cuts as they were typed, by its own name."""
    found = {}
    for asked, texts in cuts:
        if (name := find_column(asked, [feature.name for feature in features])) in found:
            raise SqlimpError(f"--cuts names '{name}' twice. Give all its cuts at once.")
        found[name] = texts
    return found


def given_bins(cuts: Mapping[str, list[str]], features: Sequence[Feature]) -> dict[str, Bins]:
    """For the features as they were counted."""
    by_name, found = {feature.name: feature for feature in features}, {}
    for name, texts in cuts.items():
        feature = by_name[name]
        if feature.categorical:
            raise SqlimpError(
                f"'{name}' holds categories, so it cannot be cut. If they are numbers, name it in"
                " --numeric."
            )
        numbers = [_number(text.strip(), feature) for text in texts if text.strip()]
        if numbers != sorted(set(numbers)) or len(numbers) >= MOST_BINS:
            raise SqlimpError(
                f"--cuts takes under {MOST_BINS} cuts for '{name}', each above the one before."
                " Write numbers with a decimal point and no other commas."
            )
        if is_single(feature.column, feature.sql.dialect):
            numbers = [*map(as_stored, numbers)]
        found[name] = Bins(feature.sql.type, tuple(numbers), special=feature.special)
    return found


def _number(text: str, feature: Feature) -> Number:
    """As the column is counted: a date in days, and a time in microseconds."""
    kind = feature.sql.type
    try:
        if kind is ColumnType.DATE:
            return (date.fromisoformat(text) - date(1970, 1, 1)).days
        if kind in TEMPORAL:
            moment = (
                datetime.combine(date(1970, 1, 1), time.fromisoformat(text))
                if kind is ColumnType.TIME
                else datetime.fromisoformat(text)
            )
            since = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.fromtimestamp(0, UTC)
            return since // timedelta(microseconds=1)
        if kind is ColumnType.DURATION and (clock := _CLOCK.fullmatch(text)):
            seconds = 3600 * int(clock[2]) + 60 * int(clock[3]) + float(clock[4] or 0)
            return -seconds if clock[1] else seconds
        if math.isfinite(float(text)):
            return int(text) if text.lstrip("+-").isdecimal() else float(text)
    except ValueError:
        pass
    example = {ColumnType.TIME: "14:30"}.get(kind, "2025-01-31" if kind in TEMPORAL else "2.5")
    raise SqlimpError(f"--cuts takes values such as {example} for '{feature.name}', not '{text}'.")
