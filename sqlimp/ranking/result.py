"""The result of `rank`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlimp.common.notes import Note
from sqlimp.common.text import percent, visible
from sqlimp.findings.by_group import ByGroup, GroupScores
from sqlimp.findings.portrait import Direction, Portrait
from sqlimp.findings.sentences import as_sentence, finding, line
from sqlimp.findings.within import Within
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
    Paragraph,
    Series,
    Term,
)
from sqlimp.output.records import plain
from sqlimp.output.result import ByColumn, Judged
from sqlimp.ranking.groups import group_blocks
from sqlimp.ranking.order import DEFAULT_SORT, place
from sqlimp.ranking.series import series, title_of, writer
from sqlimp.scoring.catalogue import MEASURES, ColumnScore
from sqlimp.scoring.columns import TargetSummary
from sqlimp.scoring.layout import FLAG_MEANINGS, flag_legend, share_of, target_heading, written
from sqlimp.stats.purity import FEWEST_ROWS_TO_JUDGE

_DIRECTIONS_SHOWN = 5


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
    pairs: list[Pair] | None
    _overview: Paragraph = field(compare=False)
    _portraits: list[Portrait] = field(compare=False)
    _real: list[int]  # the positions of the columns that tell more than chance would
    _by_group: ByGroup | None = field(compare=False)
    _dropped_from: int | None

    @property
    def directions(self) -> list[Direction]:
        return [self._portraits[position].direction() for position in self._real]

    @property
    def groups(self) -> list[GroupScores]:
        return self._by_group.scores if self._by_group else []

    @property
    def within(self) -> list[Within]:
        """For each column, what it tells in the groups taken together."""
        return self._by_group.within() if self._by_group else []

    def to_dict(self) -> dict[str, Any]:
        lists = ("groups", "within", "directions")
        return super().to_dict() | {name: plain(getattr(self, name)) for name in lists}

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
        if not (found := self._by_group):
            return [asdict(column) for column in self.columns]
        return [
            {"group": name}
            | asdict(column.groups[group].score)
            | {"explained_within": column.explained, "reversed": column.contrast.is_reversed}
            for group, name in enumerate(found.names)
            for column in found.columns
        ]

    def _blocks(self) -> list[Block]:
        shown = {"gain": "gain", "gain_ratio": "gain ratio", "gini_impurity": "Gini"}
        if is_amount := self.target.mean is not None:
            shown = {"adjusted_variance_explained": "of variance"}
        if self.sort not in (DEFAULT_SORT, "explained", *shown):
            shown = dict([*shown.items()][:1]) | {self.sort: self.sort.replace("_", " ")}
        flags = [flag for column in self.columns for flag in column.flags]
        writers = {measure: writer(measure) for measure in shown}
        rows: list[list[Cell]] = [
            [
                visible(column.name),
                percent(column.explained),
                Bar(column.explained),
                *(write(getattr(column, measure)) for measure, write in writers.items()),
                *(self._means(position) if is_amount else ()),
                ", ".join(column.flags),
            ]
            for position, column in enumerate(self.columns)
        ]
        figures = [*shown.values(), "low mean", "high mean"] if is_amount else [*shown.values()]
        header = ["column", "explained", "", *figures, "flags" if flags else ""]
        grid = Grid(header, f"<><{'>' * len(figures)}<", rows)
        more = [*self._by_pair(), *self._group_blocks(on_page=False)]
        findings = Findings([*map(self._line, self._told())])
        return [self._heading, grid, findings, flag_legend(flags), *more]

    @property
    def _heading(self) -> Heading:
        return target_heading(self.target, grouping=self._grouping)

    def _means(self, position: int) -> list[str]:
        ends = self._portraits[position].mean_range() or (None, None)
        return [written(self.target, end) for end in ends]

    def _told(self) -> list[int]:
        """The columns that get a sentence: the best, and the best of those that are reversed."""
        turned = [k for k in self._real if "reversed" in self.columns[k].flags]
        return sorted({*self._real[:_DIRECTIONS_SHOWN], *turned[:_DIRECTIONS_SHOWN]})

    def _line(self, position: int) -> str:
        text = self._reversal(position, on_page=False) or line(self._portraits[position].pattern)
        return f"{visible(self.columns[position].name)}: {text}"

    def _reversal(self, position: int, on_page: bool) -> str:
        """What holds within the groups, if it is the reverse of what holds over all rows."""
        found = self._by_group
        if found and (column := found.columns[position]).contrast.is_reversed:
            return found.text(column, on_page)
        return ""

    @property
    def _leading(self) -> str:
        """The measure that shows the order."""
        return "explained" if self.sort == DEFAULT_SORT else self.sort

    def _page_blocks(self) -> list[Block]:
        name = visible(self.target.name)
        others = (m for m in MEASURES if any(getattr(c, m) is not None for c in self.columns))
        measures = dict.fromkeys([self._leading, *others])
        entries = [*map(self._entry, range(len(self.columns)))]
        shares = Paragraph(f"Percentages are of the uncertainty about {name}, and are not rates.")
        terms = [(title_of(measure), MEASURES[measure].meaning) for measure in measures]
        return [
            Heading(f"What tells most about {name}"),
            self._overview,
            Heading("Findings"),
            self._findings(),
            *self._by_pair(),
            *([shares] if self.pairs else []),
            Heading("How much each column tells"),
            Chart([*map(self._series, measures)], entries),
            flag_legend(flag for column in self.columns for flag in column.flags),
            *self._group_blocks(True, [shares] if self._leading == "explained" else []),
            Glossary([("target", self._heading.text), *terms], "Technical terms"),
        ]

    def _entry(self, position: int) -> Entry:
        """Its bars are those of all the rows, so its sentence starts with what they show."""
        column, portrait = self.columns[position], self._portraits[position]
        text = finding(portrait.pattern) if position in self._real else ""
        if reversal := self._reversal(position, on_page=True):
            text += f" But {reversal}."
        flags = [Term(flag, FLAG_MEANINGS[flag]) for flag in column.flags]
        return Entry(visible(column.name), flags, portrait.drawing(with_finding=bool(text)), text)

    def _findings(self) -> Block:
        if self.target.row_count < FEWEST_ROWS_TO_JUDGE:
            return Paragraph("There are too few rows to tell a finding from chance.")
        if not self._real:
            return Paragraph("By itself, none of these columns tells more than chance would.")
        entries = []
        for position in self._told():
            column, reversal = self.columns[position], self._reversal(position, on_page=True)
            text = as_sentence(reversal) if reversal else finding(self._portraits[position].pattern)
            meanings = (FLAG_MEANINGS[flag] for flag in column.flags)
            entries.append((visible(column.name), " ".join([text, *meanings])))
        return Definitions(entries)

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

    def _group_blocks(self, on_page: bool, under_table: Sequence[Block] = ()) -> list[Block]:
        found = self._by_group
        return group_blocks(found, self._leading, on_page, under_table) if found else []
