"""The result of `bins`."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from sqlimp.common.notes import Note
from sqlimp.common.options import COMMON_FORMATS, PathName
from sqlimp.common.schema import ColumnType, Value, spell
from sqlimp.common.text import decimal, percent, plural, visible
from sqlimp.engines.duck import DUCKDB
from sqlimp.models import storage
from sqlimp.models.frames import outputs_for
from sqlimp.models.result import ModelResult
from sqlimp.output import records
from sqlimp.output.document import Bar, Block, Cell, Grid, Heading, Paragraph
from sqlimp.output.result import ByColumn
from sqlimp.scorecards.fit import Fit
from sqlimp.scorecards.model import ClassRows, Scorecard, Weighted
from sqlimp.scoring.layout import flag_legend
from sqlimp.sources.arrays import frame_like
from sqlimp.sql.conditions import ORDINARY_VALUES, Categories, Range
from sqlimp.sql.labels import shown_value
from sqlimp.sql.singles import as_shown

FORMATS = (*COMMON_FORMATS, "sql")
_VALUES_SHOWN = 6
# The usual bound of a strong column, so that the best of weak ones gets no full bar.
_STRONG = 0.3


@dataclass(frozen=True)
class Bin:
    """Numbers above `lower` and up to `upper`, or the categories or special value in `values`."""

    label: str
    lower: Value | None
    upper: Value | None
    values: list[Value] | None
    is_missing: bool
    is_rest: bool
    is_special: bool
    row_count: int
    rate: float | None
    weight_of_evidence: float
    weight: float  # the one that is applied


@dataclass(frozen=True)
class BinnedColumn:
    name: str
    information_value: float
    adjusted_information_value: float
    flags: list[str]
    bins: list[Bin]


def _binned(column: Weighted, name_range: Callable[[Range], str] = Range.symbols) -> BinnedColumn:
    """The bins for rare, special and missing values are listed only if they have rows."""
    textbook = column.weights_of_evidence.tolist()
    *known, missing = map(_unnamed_bin, column.counts, textbook, column.weights)
    if column.categorical:
        *grouped, rare = known
        bins = [_of_group(*each, column.type) for each in zip(grouped, column.groups, strict=True)]
        if any(column.counts[-2]):
            bins.append(replace(rare, label="(rare values)", is_rest=True))
    else:
        ranges = column.bins.ranges()
        special = [
            replace(_of_group(own, (value,), column.type), is_special=True)
            for own, value in zip(known[len(ranges) :], column.special, strict=True)
            if own.rate is not None
        ]
        bins = [_of_range(*each, name_range) for each in zip(known, ranges, strict=False)]
        if special and len(bins) == 1:
            bins = [replace(bins[0], label=ORDINARY_VALUES)]
        bins += special
    if any(column.counts[-1]):
        bins.append(replace(missing, label="(missing)", is_missing=True))
    values = column.information_value, column.adjusted_information_value
    return BinnedColumn(column.name, *values, column.flags, bins)


def _unnamed_bin(counts: ClassRows, textbook: float, weight: float) -> Bin:
    rows = sum(counts)
    return Bin(
        label="",
        lower=None,
        upper=None,
        values=None,
        is_missing=False,
        is_rest=False,
        is_special=False,
        row_count=round(rows),
        rate=counts.positives / rows if rows else None,
        weight_of_evidence=textbook,
        weight=weight,
    )


def _of_group(unnamed: Bin, group: tuple[Value, ...], column_type: ColumnType) -> Bin:
    label = Categories(column_type, group).words(_VALUES_SHOWN)
    values = [spell(shown_value(value, column_type), column_type) for value in group]
    return replace(unnamed, label=label, values=values)


def _of_range(unnamed: Bin, own: Range, name_range: Callable[[Range], str]) -> Bin:
    if own.type is ColumnType.REAL:  # a cut given for 32-bit floats is stored as one
        own = replace(own, low=own.low and as_shown(own.low), high=own.high and as_shown(own.high))
    lower, upper = (None if end is None else spell(end, own.type) for end in (own.low, own.high))
    return replace(unnamed, label=name_range(own), lower=lower, upper=upper)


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
        return [*map(_binned, self._model.columns)]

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
        """A page names ranges in words, with `3 to 8` for `(2.5, 8.5]` where numbers are whole."""
        columns = []
        for column in self._model.columns:
            if column.type is ColumnType.WHOLE or column.name in self._whole:
                columns.append(_binned(column, lambda own: own.of_whole_numbers().words()))
            else:
                columns.append(_binned(column, Range.words))
        return self._laid_out(columns)

    def _blocks(self) -> list[Block]:
        return self._laid_out(self.columns)

    def _laid_out(self, columns: list[BinnedColumn]) -> list[Block]:
        longest = max(_STRONG, *(column.adjusted_information_value for column in self.columns))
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
        positive = visible(self.positive)
        return [
            Heading(
                f"{visible(self.target)}: {plural(self.row_count, 'row')}{self._of_its_rows},"
                f" of which {percent(self.rate)} are {positive}"
            ),
            Grid(header, "<>><><", rows),
            Paragraph(
                "By a common rule, an information value under 0.02 is useless, and one over 0.3 is"
                " strong. The adjusted value is what to expect on new rows. A bin's rate is the"
                f" share of its rows that are {positive}. Its weight is above 0 where that is more"
                f" than {percent(self.rate)}."
            ),
            flag_legend(flag for column in self.columns for flag in column.flags),
            *self._fit_blocks(),
            *(block for column in columns if column.bins[1:] for block in _plotted(column)),
        ]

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


def _plotted(column: BinnedColumn) -> list[Block]:
    most_rows = max(each.row_count for each in column.bins) or 1
    highest = max(each.rate or 0 for each in column.bins) or 1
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
