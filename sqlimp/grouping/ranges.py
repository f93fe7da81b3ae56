"""Divides a column's values into ranges of about equal rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sqlimp.counting.scan import Scan
from sqlimp.counting.statement import portable_steps
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.engines.base import Answer, typed
from sqlimp.grouping.entities import FEWEST_MEMBERS, LARGEST_SHARE
from sqlimp.sql.dialect import is_writable
from sqlimp.sql.rows import Rows, passed_on, select_from
from sqlimp.sql.text import Sql, compose, with_steps
from sqlimp.stats.arrays import Floats, Values
from sqlimp.stats.bins import Bins
from sqlimp.stats.cuts import NUDGE, quantile_starts
from sqlimp.stats.tally import Tally

MOST_RANGES = 100
_LONGEST_CUT = 100
_PLACEHOLDER_TIMES_NEXT = 5


@dataclass(frozen=True)
class Ranges:
    feature: Feature
    highs: Values  # the greatest value of each
    rows: Floats
    values: int  # in all of them
    rows_per_value: float  # of the value that a row has, on average

    @classmethod
    def of(cls, feature: Feature, tally: Tally) -> "Ranges":
        """From a tally that has no folded values."""
        sizes = tally.sizes
        starts = [0, *_starts(sizes, MOST_RANGES)]
        highs, rows = tally.highs[np.array([*starts[1:], 0]) - 1], np.add.reduceat(sizes, starts)
        return cls(feature, highs, rows, len(sizes), float(sizes @ sizes / sizes.sum()))

    @property
    def loose(self) -> int | None:
        """The range of a placeholder, such as a guest's id, whose rows do not belong together."""
        if self.values < FEWEST_MEMBERS or len(self.rows) < 2:
            return None
        second, largest = np.sort(self.rows)[-2:]
        least = max(LARGEST_SHARE * self.rows.sum(), _PLACEHOLDER_TIMES_NEXT * second)
        return int(self.rows.argmax()) if largest > least else None

    @property
    def rows_per_member(self) -> float:
        """As `rows_per_value`, with each row of a placeholder on its own."""
        rows = 0 if self.loose is None else self.rows[self.loose]
        return float(max(self.rows_per_value - rows * (rows - 1) / max(self.rows.sum(), 1), 1))

    def cuts(self, most: int) -> list[Any]:
        """Those that leave at most so many ranges."""
        return [self.highs.item(start - 1) for start in _starts(self.rows, most)]

    def bins(self, cuts: Sequence[Any]) -> Bins:
        if self.feature.sql.wire_type == "text":
            cuts = [cut[:_LONGEST_CUT] for cut in cuts if is_writable(cut)]
        ascending = tuple(sorted(set(cuts)))
        return Bins(self.feature.sql.type, ascending, special=self.feature.special)


def _starts(sizes: Floats, most: int) -> list[int]:
    return [*range(1, len(sizes))] if len(sizes) <= most else quantile_starts([sizes], most)[0]


def counted_ranges(dataset: Dataset, features: Sequence[Feature]) -> Mapping[str, Ranges]:
    """For columns whose tallies do not name every value. Where scans are dear, it takes one."""
    if not features:
        return {}
    batches = [[each] for each in features] if dataset.is_tuned else [[*features]]
    dataset.note_scan(feature.name for feature in features)
    statements = [_statement(dataset, batch) for batch in batches]
    answers = dataset.engine.run(statements, "Looking for groups")
    return {
        feature.name: _decoded(answer, position, feature)
        for batch, answer in zip(batches, answers, strict=True)
        for position, feature in enumerate(batch)
    }


def _statement(dataset: Dataset, features: Sequence[Feature]) -> Sql:
    """A value goes to the range of its middle row, as in `quantile_starts`."""
    keys = [feature.by_value() for feature in features]
    steps, columns = portable_steps(Scan(dataset.dialect, dataset.rows), keys)
    slots = [name for name in columns if name.endswith("_key")]
    place = compose(
        "FLOOR((SUM(n) OVER (PARTITION BY feature ORDER BY {slots}) - n / 2) * {ranges}"
        " / SUM(n) OVER (PARTITION BY feature) + {nudge})",
        slots=Sql(", ".join(slots)),
        ranges=MOST_RANGES,
        nudge=dataset.dialect.literal(NUDGE),
    )
    is_known = Sql(" OR ".join(f"{slot} IS NOT NULL" for slot in slots))
    known = Rows(Sql("counts")).where(is_known)
    steps["placed"] = known.select(passed_on("feature", *slots, "n") | {"place": place})
    sums = {"members": "COUNT(*)", "total": "SUM(n)", "squares": "SUM(n * n)"}
    outputs = passed_on("feature") | {f"last_{slot}": Sql(f"MAX({slot})") for slot in slots}
    outputs |= {name: dataset.dialect.as_double(Sql(sql)) for name, sql in sums.items()}
    return with_steps(steps, select_from("placed", outputs, ["feature", "place"]))


def _decoded(answer: Answer, position: int, feature: Feature) -> Ranges:
    own, wire_type = np.asarray(answer["feature"]) == position, feature.sql.wire_type
    highs = typed(np.asarray(answer[f"last_{wire_type}_key"])[own], wire_type)
    members, rows, squares = (
        np.asarray(answer[name], np.float64)[own] for name in ("members", "total", "squares")
    )
    order, per_value = np.argsort(highs), float(squares.sum() / rows.sum()) if own.any() else 1
    return Ranges(feature, highs[order], rows[order], round(members.sum()), per_value)
