"""The result of `explain`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from sqlimp.common.notes import Note
from sqlimp.common.text import decimal, percent, plural, rate, visible
from sqlimp.explanation.formulas import class_formulas, variance_formulas
from sqlimp.explanation.rows import ClassRow, GroupRow, ValueRow
from sqlimp.findings.by_group import ByGroup
from sqlimp.findings.sentences import as_sentence
from sqlimp.findings.within import Within
from sqlimp.output.document import Block, Cell, Grid, Heading, Means, Paragraph, Shares
from sqlimp.output.result import Judged, Result
from sqlimp.scoring.catalogue import ColumnScore
from sqlimp.scoring.columns import TargetSummary
from sqlimp.scoring.layout import flag_legend, row_name, target_heading, written
from sqlimp.stats.design import DesignEffect

_MOST_CLASSES_SHOWN = 30
_UNCUT = "No cut between these ranges was worth making, so the arithmetic takes them as one bin."


@dataclass(frozen=True, repr=False)
class Explanation(Result, Judged):
    """One column's count table, its score, and the figures between the two."""

    target: TargetSummary
    column: ColumnScore
    positive: str | None
    values: list[ValueRow]
    classes: list[ClassRow]
    shuffled_gain: float
    threshold_cost: float
    group_by: str | None
    groups: list[GroupRow]
    within: Within | None
    scans: int
    notes: list[Note]
    _drawing: Shares | Means = field(compare=False)
    _page_values: list[ValueRow] = field(compare=False)
    _is_private: bool
    _effect: DesignEffect = field(compare=False)
    _by_group: ByGroup | None = field(compare=False)

    def _records(self) -> list[dict[str, Any]]:
        grouped = [{"group": g.name} | _record(row) for g in self.groups for row in g.values]
        return grouped or [*map(_record, self.values)]

    def _blocks(self) -> list[Block]:
        return [*self._overall_blocks(), *self._group_blocks(), self._legend()]

    def _legend(self) -> Block:
        return flag_legend(self.column.flags, noise="Chance alone could tell as much.")

    def _overall_blocks(self) -> list[Block]:
        heading = target_heading(
            self.target, f"{visible(self.column.name)} against ", self._grouping
        )
        if self.target.mean is not None:
            return [
                heading,
                self._mean_table(),
                Heading("The arithmetic"),
                variance_formulas(self.target, self.column, self.values, self._effect.at_worst),
                *_on_design_effect(self._effect.at_worst),
            ]
        shown = self._classes_shown()
        inside: list[list[Cell]] = [
            [visible(c.name), f"{c.row_count:,}", *map(decimal, (c.entropy, c.gini_impurity))]
            for c in shown
        ]
        return [
            heading,
            self._count_table(shown),
            *map(Paragraph, self._remarks(len(shown))),
            Heading(f"How mixed {visible(self.column.name)} is within each class"),
            Grid(["class", "rows", "entropy", "Gini"], "<>>>", inside),
            Heading("The arithmetic, with X the column and Y the target"),
            class_formulas(
                self.target,
                self.column,
                self.values,
                self.classes,
                self.shuffled_gain,
                self.threshold_cost,
                self._effect.factor,
            ),
            *_on_design_effect(self._effect.factor),
        ]

    def _classes_shown(self) -> list[ClassRow]:
        largest = sorted(self.classes, key=lambda row: -row.row_count)[:_MOST_CLASSES_SHOWN]
        return [row for row in self.classes if row in largest]

    def _page_blocks(self) -> list[Block]:
        figures = replace(self, values=self._page_values)._overall_blocks()
        title = Heading(f"{visible(self.target.name)}, by {visible(self.column.name)}")
        hidden = [Paragraph("Its values are not shown.")] if self._is_private else []
        is_uncut = self.column.cuts == [] and len(self._drawing.rows) > len(self._page_values)
        uncut = [Paragraph(_UNCUT)] if is_uncut else []
        groups = self._group_blocks(on_page=True)
        return [title, self._legend(), *hidden, self._drawing, *uncut, *groups, *figures]

    def _group_blocks(self, on_page: bool = False) -> list[Block]:
        if not (found := self._by_group):
            return []
        [column], names = found.columns, found.shown_names(on_page)
        by = visible(found.group_by)
        shares = (
            f"It explains {percent(column.explained)} within the groups,"
            f" and {percent(self.column.explained)} over all rows."
        )
        if len(found.largest) < len(names):
            shares += f" These are the {len(found.largest)} largest groups; JSON has all."
        blocks: list[Block] = [
            Heading(f"By {by}: {plural(len(names), 'group')}"),
            Paragraph(f"{as_sentence(found.text(column, on_page))} {shares}"),
        ]
        for position in found.largest:
            group = self.groups[position]
            rows, explained = plural(group.target.row_count, "row"), percent(group.column.explained)
            flags = "".join(f", {flag}" for flag in group.column.flags)
            blocks.append(
                Heading(f"{by} is {names[position]}: {rows}, {explained} explained{flags}")
            )
            if group.direction:
                blocks.append(Paragraph(f"Here, {group.direction.text}."))
            if group.values:
                drawn = column.portrait(position).drawing
                blocks.append(drawn(bool(group.direction)) if on_page else self._table_of(group))
        return blocks

    def _table_of(self, group: GroupRow) -> Grid:
        own = replace(self, target=group.target, column=group.column, values=group.values)
        if self.target.mean is None:
            return own._count_table(self._classes_shown())
        return own._mean_table()

    def _mean_table(self) -> Grid:
        overall = self.target.mean or 0
        rows: list[list[Cell]] = []
        for row in self.values:
            gap = (row.mean or 0) - overall
            if min(abs(overall), self.target.standard_deviation or 0) >= 100:
                gap = round(gap)  # as the means are, however small it is
            mean, spread, apart = (
                written(self.target, x) for x in (row.mean, row.standard_deviation, gap)
            )
            name = row_name(row.value, row.is_rest)
            rows.append(
                [name, f"{row.row_count:,}", mean, f"+{apart}" if gap > 0 else apart, spread]
            )
        first = "value" if self.column.cuts is None else "bin"
        header = [first, "rows", "mean", "against overall", "standard deviation"]
        return Grid(header, "<>>>>", rows, name_width=60 if self.column.cuts else 20)

    def _count_table(self, shown: list[ClassRow]) -> Grid:
        def count_of(name: str) -> Callable[[ValueRow], str]:
            return lambda row: f"{row.counts[name]:,}"

        first = "value" if self.column.cuts is None else "bin"
        columns: list[tuple[str, Callable[[ValueRow], str]]] = [
            (first, lambda row: row_name(row.value, row.is_rest)),
            ("rows", lambda row: f"{row.row_count:,}"),
            *((visible(each.name), count_of(each.name)) for each in shown),
            ("entropy", lambda row: decimal(row.entropy)),
            ("Gini", lambda row: decimal(row.gini_impurity)),
        ]
        if self.positive is not None:
            columns += [
                ("rate", lambda row: "" if row.rate is None else rate(row.rate)),
                ("lift", lambda row: decimal(row.lift, 2)),
                ("WoE", lambda row: decimal(row.weight_of_evidence, 3)),
            ]
        rows: list[list[Cell]] = [[cell(row) for _, cell in columns] for row in self.values]
        header, align = [name for name, _ in columns], "<".ljust(len(columns), ">")
        return Grid(header, align, rows, name_width=60 if self.column.cuts else 20)

    def _remarks(self, classes_shown: int) -> list[str]:
        remarks = []
        if self.positive is not None:
            remarks.append(f"Rate, lift and weight of evidence (WoE) are for '{self.positive}'.")
        if any(row.is_rest for row in self.values):
            remarks.append("The others' entropy and Gini are means, weighted by rows.")
        if classes_shown < len(self.classes):
            remarks.append(f"These are the {classes_shown} largest classes; JSON has all.")
        return [" ".join(remarks)] if remarks else []


def _on_design_effect(factor: float) -> list[Block]:
    text = f"The design effect says that {factor:.2f} of these rows are worth one independent row."
    return [Paragraph(text)] if factor > 1 else []


def _record(row: ValueRow) -> dict[str, Any]:
    return (
        {name: value for name, value in vars(row).items() if name != "counts"}
        | {"is_missing": row.value is None}
        | {f"count_{name}": n for name, n in row.counts.items()}
    )
