"""The rows and columns that one analysis works on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sqlimp.common.schema import Column
from sqlimp.dataset.feature import Feature
from sqlimp.engines.base import Engine
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, compose
from sqlimp.stats.tally import Tally

_MOST_AGGREGATES = 500


@dataclass(frozen=True)
class Dataset:
    """`stored_rows` plans the work, and `weighted_rows` is what each tally must add up to."""

    engine: Engine
    dialect: Dialect
    rows: Rows
    features: tuple[Feature, ...] = ()
    stored_rows: int = 0
    weighted_rows: float = 0
    single_rows: int = 0  # with --weight, the stored rows that stand for one
    unscored: tuple[Feature, ...] = ()  # left out, but they may yet group or order the rows
    # What the survey counted on its way, by the rows and the value that were counted.
    surveyed: Mapping[tuple[Rows, Sql], Tally] = field(default_factory=dict, compare=False)

    @property
    def row_count(self) -> int:
        return round(self.weighted_rows)

    @property
    def is_tuned(self) -> bool:
        """Whether it is counted in the tuned shape, with a scan for each question."""
        return self.dialect.has_tuned_shape and self.engine.scans_cheaply(self.rows)

    def where(self, condition: Sql, weighted_rows: float) -> "Dataset":
        return replace(self, rows=self.rows.where(condition), weighted_rows=weighted_rows)

    def with_features(self, features: Iterable[Feature]) -> "Dataset":
        return replace(self, features=tuple(features))

    def note_scan(self, columns: Iterable[str]) -> None:
        self.engine.reads.update(set(columns))

    def aggregate(
        self, outputs: dict[str, Sql], scanned: Iterable[Feature], stage: str
    ) -> dict[str, Any]:
        """Aggregates over all the rows, in statements that run side by side."""
        shares = self.engine.shared_out([*outputs.items()], self.rows, _MOST_AGGREGATES)
        statements = [self.rows.select(dict(share)) for share in shares]
        self.note_scan(feature.name for feature in scanned)
        answers = self.engine.run(statements, stage, side_by_side=True)
        return {name: values.tolist()[0] for answer in answers for name, values in answer.items()}

    def empty_among(self, columns: list[Column]) -> list[str]:
        """The columns that are NULL in every row, and whose type may so be a guess."""
        names = (self.dialect.identifier(column.stored_name) for column in columns)
        counts = {f"n{k}": compose("COUNT({x})", x=name) for k, name in enumerate(names)}
        found = self.aggregate(counts, [], "Checking values").values()
        return [column.name for column, known in zip(columns, found, strict=True) if not known]

    @property
    def scans(self) -> int:
        """How often the most-read column was read."""
        reads = max((self.engine.reads[feature.name] for feature in self.features), default=0)
        return self.engine.scans_to_describe + reads
