"""The result of `bins`."""

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from typing import Any

from sqlimp.common.notes import Note
from sqlimp.common.options import COMMON_FORMATS, PathName
from sqlimp.common.text import decimal, percent, plural, visible
from sqlimp.engines.duck import DUCKDB
from sqlimp.models import storage
from sqlimp.models.frames import outputs_for
from sqlimp.models.result import ModelResult
from sqlimp.output import records
from sqlimp.output.document import Bar, Block, Cell, Grid, Heading, Paragraph
from sqlimp.output.result import ByColumn
from sqlimp.scorecards.binned import STRONG, BinnedColumn, binned, full_rate
from sqlimp.scorecards.fit import Fit
from sqlimp.scorecards.model import Scorecard
from sqlimp.scorecards.page import chart
from sqlimp.scoring.layout import flag_legend
from sqlimp.sources.arrays import frame_like

FORMATS = (*COMMON_FORMATS, "sql")


@dataclass(frozen=True, repr=False)
class Binning(ModelResult[Scorecard], ByColumn[BinnedColumn]):
    """Each column's bins and their weights of evidence, the most telling column first."""

    _formats = FORMATS

    scans: int
    notes: list[Note]
    holdout: Fit | None = None
    later: Fit | None = None  # on the latest rows, where `holdout` is on whole entities
    # The columns of reals that hold only whole numbers, as one with gaps does in pandas.
    _whole: frozenset[str] = field(default=frozenset(), compare=False)

    @classmethod
    def load(cls, path: PathName) -> "Binning":
        """The bins that `save` stored."""
        return cls(storage.load(path, Scorecard), DUCKDB.name, 0, [])

    @property
    def target(self) -> str:
        return self._model.target

    @property
    def positive(self) -> str:
        return self._model.positive

    @property
    def row_count(self) -> int:
        return round(sum(map(sum, self._model.columns[0].counts)))

    @property
    def rate(self) -> float:
        counts = self._model.columns[0].counts
        return sum(each.positives for each in counts) / sum(map(sum, counts))

    @cached_property
    def columns(self) -> list[BinnedColumn]:  # type: ignore[override]
        return [*map(binned, self._model.columns)]

    @property
    def training(self) -> Fit:
        return Fit.of(self._model, [column.table for column in self._model.columns])

    def transform(self, frame: object) -> Any:
        """A column NAME_woe for each column, with the rows in the order of `frame`.

        A Polars or Arrow table gives one of its kind, and any other a pandas frame.
        """
        return frame_like(frame, outputs_for(self._model, frame))

    def to_dict(self) -> dict[str, Any]:
        about = ("target", "positive", "row_count", "rate", "entities", "time")
        names = (*about, "columns", "training", "holdout", "later", "held_out", "scans", "notes")
        return {name: records.plain(getattr(self, name)) for name in names}

    def render(self, format: str = "table") -> str:
        if format == "csv":  # a list of plain words would be written as flags are
            as_json = partial(json.dumps, ensure_ascii=False)
            rows = [r | {"values": r["values"] and as_json(r["values"])} for r in self._records()]
            return records.to_csv(rows)
        return super().render(format)

    def _records(self) -> list[dict[str, Any]]:
        return [
            {"name": column.name, "information_value": column.information_value, **asdict(each)}
            | {"adjusted_information_value": column.adjusted_information_value}
            for column in self.columns
            for each in column.bins
        ]

    def _page_blocks(self) -> list[Block]:
        return [
            self._heading,
            self._how_to_read,
            chart(self._model, self._whole, self.rate),
            self._legend,
            *self._fit_blocks(),
        ]

    def _blocks(self) -> list[Block]:
        longest = max(STRONG, *(column.adjusted_information_value for column in self.columns))
        rows: list[list[Cell]] = [
            [
                visible(column.name),
                decimal(column.information_value),
                decimal(column.adjusted_information_value),
                Bar(column.adjusted_information_value / longest),
                f"{len(column.bins):,}",
                ", ".join(column.flags),
            ]
            for column in self.columns
        ]
        flags_title = "flags" if any(column.flags for column in self.columns) else ""
        header = ["column", "information value", "adjusted", "", "bins", flags_title]
        highest = full_rate(self.columns, self.rate)
        return [
            self._heading,
            Grid(header, "<>><><", rows),
            self._how_to_read,
            self._legend,
            *self._fit_blocks(),
            *(block for column in self if column.bins[1:] for block in _plotted(column, highest)),
        ]

    @property
    def _heading(self) -> Heading:
        return Heading(
            f"{visible(self.target)}: {plural(self.row_count, 'row')}{self._of_its_rows},"
            f" of which {percent(self.rate)} are {visible(self.positive)}"
        )

    @property
    def _how_to_read(self) -> Paragraph:
        return Paragraph(
            "By a common rule, an information value under 0.02 is useless, and one over 0.3 is"
            " strong. The adjusted value is what to expect on new rows. A bin's rate is the"
            f" share of its rows that are {visible(self.positive)}. Its weight is above 0 where"
            f" that is more than {percent(self.rate)}."
        )

    @property
    def _legend(self) -> Block:
        return flag_legend(flag for column in self.columns for flag in column.flags)

    def _fit_blocks(self) -> list[Block]:
        if not self.holdout:
            return []
        names = ("training", "holdout", "later")
        sides: dict[str, Fit] = {name: side for name in names if (side := getattr(self, name))}
        rows: list[list[Cell]] = [["rows", *(f"{s.row_count:,}" for s in sides.values())]]
        for name in self.holdout.auc:
            rows.append(
                [f"AUC of {visible(name)}", *(decimal(s.auc[name]) for s in sides.values())]
            )
        return [Grid(["", *sides], "<" + ">" * len(sides), rows), *self._held_out_blocks()]


def _plotted(column: BinnedColumn, highest: float) -> list[Block]:
    most_rows = max(each.row_count for each in column.bins) or 1
    rows: list[list[Cell]] = [
        [
            each.label,
            f"{each.row_count:,}",
            Bar(each.row_count / most_rows),
            "" if each.rate is None else percent(each.rate),
            Bar((each.rate or 0) / highest),
            decimal(each.weight, 3),
        ]
        for each in column.bins
    ]
    value, adjusted = map(decimal, (column.information_value, column.adjusted_information_value))
    return [
        Heading(f"{visible(column.name)}: information value {value}, adjusted {adjusted}"),
        Grid(["bin", "rows", "", "rate", "", "weight"], "<><><>", rows),
    ]
