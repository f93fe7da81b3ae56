"""The result of `rank`."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlimp.common.notes import Note
from sqlimp.common.personal import masked
from sqlimp.common.text import percent, plural, sparkline, visible
from sqlimp.output.document import (
    Bar,
    Block,
    Cell,
    Chart,
    Definitions,
    Entry,
    Findings,
    Glossary,
    Grid,
    Heading,
    Means,
    Paragraph,
    Series,
    Shares,
    Term,
)
from sqlimp.output.result import ByColumn, Judged
from sqlimp.ranking.directions import Direction
from sqlimp.ranking.findings import finding
from sqlimp.ranking.order import DEFAULT_SORT, place
from sqlimp.ranking.series import series, title_of, writer
from sqlimp.scoring.catalogue import MEASURES, ColumnScore
from sqlimp.scoring.columns import TargetSummary
from sqlimp.scoring.layout import FLAG_MEANINGS, flag_legend, share_of, target_heading, written
from sqlimp.stats.purity import FEWEST_ROWS_TO_JUDGE

_GROUPS_SIDE_BY_SIDE = 7
_DIRECTIONS_SHOWN = 5


@dataclass(frozen=True)
class GroupScores:
    """`name` is None for the rows where the grouping column is missing."""

    name: str | None
    target: TargetSummary
    columns: list[ColumnScore]


@dataclass(frozen=True)
class Pair:
    """Two columns' adjusted gain, in bits. `synergy` is `together` less `apart`."""

    names: list[str]
    together: float
    apart: float
    synergy: float


@dataclass(frozen=True, repr=False)
class Ranking(ByColumn[ColumnScore], Judged):
    """Columns in rank order."""

    target: TargetSummary
    columns: list[ColumnScore]
    scans: int
    notes: list[Note]
    sort: str
    group_by: str | None
    groups: list[GroupScores]
    pairs: list[Pair] | None
    _overview: Paragraph = field(compare=False)
    _breakdowns: Callable[[], list[Shares | Means]] = field(compare=False)
    _mean_ranges: list[Callable[[], tuple[float, float] | None]] = field(compare=False)
    _dropped_from: int | None
    # For each real column. A wide table has thousands, of which five are printed.
    _pointers: list[Callable[[], Direction]] = field(compare=False)

    @property
    def directions(self) -> list[Direction]:
        return [pointer() for pointer in self._pointers]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"directions": [*map(asdict, self.directions)]}

    def render(self, format: str = "table") -> str:
        if format == "csv" and self.pairs == []:
            return "first,second,together,apart,synergy\n"
        return super().render(format)

    def _records(self) -> list[dict[str, Any]]:
        if self.pairs is not None:
            return [
                {"first": pair.names[0], "second": pair.names[1]}
                | {name: getattr(pair, name) for name in ("together", "apart", "synergy")}
                for pair in self.pairs
            ]
        grouped = [{"group": g.name} | asdict(c) for g in self.groups for c in g.columns]
        return grouped or [asdict(column) for column in self.columns]

    def _blocks(self) -> list[Block]:
        shown = {"gain": "gain", "gain_ratio": "gain ratio", "gini_impurity": "Gini"}
        if is_amount := self.target.mean is not None:
            shown = {"adjusted_variance_explained": "of variance"}
        if self.sort not in (DEFAULT_SORT, "explained", *shown):
            shown = dict([*shown.items()][:1]) | {self.sort: self.sort.replace("_", " ")}
        flags = [flag for column in self.columns for flag in column.flags]
        rows: list[list[Cell]] = [
            [
                visible(column.name),
                percent(column.explained),
                Bar(column.explained),
                *(writer(measure)(getattr(column, measure)) for measure in shown),
                *(self._means(position) if is_amount else ()),
                ", ".join(column.flags),
            ]
            for position, column in enumerate(self.columns)
        ]
        figures = [*shown.values(), "low mean", "high mean"] if is_amount else [*shown.values()]
        header = ["column", "explained", "", *figures, "flags" if flags else ""]
        grid = Grid(header, f"<><{'>' * len(figures)}<", rows)
        more = [*self._by_pair(), *self._by_group()]
        directions = (pointer() for pointer in self._pointers[:_DIRECTIONS_SHOWN])
        findings = Findings([f"{visible(each.name)}: {each.text}" for each in directions])
        return [self._heading, grid, findings, flag_legend(flags), *more]

    @property
    def _heading(self) -> Heading:
        return target_heading(self.target, grouping=self._grouping)

    def _means(self, position: int) -> list[str]:
        return [written(self.target, end) for end in self._mean_ranges[position]() or (None, None)]

    @property
    def _leading(self) -> str:
        """The measure that shows the order."""
        return "explained" if self.sort == DEFAULT_SORT else self.sort

    def _page_blocks(self) -> list[Block]:
        name = visible(self.target.name)
        times = {column.name for column in self.columns if column.kind == "temporal"}
        found = {way.name: finding(way, self.target, way.name in times) for way in self.directions}
        others = (m for m in MEASURES if any(getattr(c, m) is not None for c in self.columns))
        measures = dict.fromkeys([self._leading, *others])
        entries = [
            Entry(
                visible(column.name),
                [Term(flag, FLAG_MEANINGS[flag]) for flag in column.flags],
                breakdown,
                found.get(column.name, ""),
            )
            for column, breakdown in zip(self.columns, self._breakdowns(), strict=True)
        ]
        shares = Paragraph(f"Percentages are of the uncertainty about {name}, and are not rates.")
        terms = [(title_of(measure), MEASURES[measure].meaning) for measure in measures]
        return [
            Heading(f"What tells most about {name}"),
            self._overview,
            Heading("Findings"),
            self._findings(found),
            *self._by_pair(),
            *([shares] if self.pairs else []),
            Heading("How much each column tells"),
            Chart([*map(self._series, measures)], entries),
            flag_legend(flag for column in self.columns for flag in column.flags),
            *self._by_group(on_page=True),
            *([shares] if self.groups and self._leading == "explained" else []),
            Glossary([("target", self._heading.text), *terms], "Technical terms"),
        ]

    def _findings(self, found: dict[str, str]) -> Block:
        if self.target.row_count < FEWEST_ROWS_TO_JUDGE:
            return Paragraph("There are too few rows to tell a finding from chance.")
        if not found:
            return Paragraph("By itself, none of these columns tells more than chance would.")
        return Definitions(
            [
                (visible(name), " ".join([text, *(FLAG_MEANINGS[f] for f in self[name].flags)]))
                for name, text in [*found.items()][:_DIRECTIONS_SHOWN]
            ]
        )

    def _series(self, measure: str) -> Series:
        sort = self.sort if measure == self._leading else measure
        places = [place(column, sort, self._dropped_from) for column in self.columns]
        order = sorted(range(len(places)), key=places.__getitem__)
        return series(measure, self.columns, order, visible(self.target.name))

    def _by_pair(self) -> list[Block]:
        if not self.pairs:
            none = Paragraph("No pair tells clearly more together than apart.")
            return [] if self.pairs is None else [none]
        rows: list[list[Cell]] = [
            [
                " + ".join(map(visible, pair.names)),
                *(percent(share_of(self.target, bits)) for bits in (pair.together, pair.apart)),
                percent(share_of(self.target, pair.synergy)),
                Bar(share_of(self.target, pair.synergy)),
            ]
            for pair in self.pairs
        ]
        grid = Grid(["pair", "together", "apart", "synergy", ""], "<>>><", rows)
        return [Heading("Pairs that explain more together than apart"), grid]

    def _by_group(self, on_page: bool = False) -> list[Block]:
        if not self.groups:
            return []
        measure = self._leading
        write = writer(measure)
        names = ["(missing)" if g.name is None else visible(g.name) for g in self.groups]
        names = [*map(masked, names)] if on_page else names
        few = len(names) <= _GROUPS_SIDE_BY_SIDE
        rows: list[list[Cell]] = []
        for position, column in enumerate(self.columns):
            values = [getattr(group.columns[position], measure) or 0.0 for group in self.groups]
            ends = [f"{write(v)} {names[values.index(v)]}" for v in (min(values), max(values))]
            cells = [*map(write, values)] if few else [*ends, sparkline(values)]
            rows.append([visible(column.name), *cells])
        header = ["column", *(names if few else ["lowest", "highest", "first to last"])]
        if few:
            rows.append(["(rows)", *(f"{group.target.row_count:,}" for group in self.groups)])
        title = f"{measure.replace('_', ' ').capitalize()}, by {visible(str(self.group_by))}"
        return [
            Heading(f"{title}: {plural(len(names), 'group')}"),
            Grid(header, "<".ljust(len(header), ">" if few else "<"), rows),
        ]
