"""What `--group-by` found, as records and as sentences."""

from dataclasses import dataclass, replace
from functools import cached_property

from sqlimp.common.personal import masked
from sqlimp.common.text import visible
from sqlimp.findings.contrasts import Contrast
from sqlimp.findings.portrait import Direction, Portrait
from sqlimp.findings.within import Comparison, Within
from sqlimp.scoring.catalogue import ColumnScore
from sqlimp.scoring.columns import Scored, TargetSummary

GROUPS_SHOWN = 7


@dataclass(frozen=True)
class ColumnByGroup:
    """One column over all rows, in each group, and in the groups taken together."""

    _score: ColumnScore
    is_real: bool  # over all rows
    whole: Portrait
    contrast: Contrast
    groups: list[Scored]
    adjusted_gain: float
    explained: float

    @property
    def score(self) -> ColumnScore:
        """Over all rows, with the flag that only the groups can give it."""
        if not self.contrast.is_reversed:
            return self._score
        return replace(self._score, flags=[*self._score.flags, "reversed"])

    @property
    def tells_within(self) -> bool:
        return self.contrast.holds_anywhere and not self.whole.column.flags

    def portrait(self, group: int) -> Portrait:
        bars, subject = self.contrast.bars, self.contrast.subject
        named = self.whole.place(bars, subject).name if bars and self.is_real else None
        own = self.groups[group].counted
        return replace(self.whole, column=own, whole="in the whole group", preferred=named)

    def direction(self, group: int) -> Direction | None:
        """A reversed column has one even where it could be chance, since each group counts."""
        if self.groups[group].is_real:
            return self.portrait(group).direction()
        if self.contrast.is_reversed and (found := self.portrait(group).direction()).row_count:
            return replace(found, text=f"{found.text}, which could be chance")
        return None


@dataclass(frozen=True)
class GroupScores:
    """`name` is None for the rows where the grouping column is missing."""

    name: str | None
    target: TargetSummary
    columns: list[ColumnScore]
    directions: list[Direction]


@dataclass(frozen=True)
class ByGroup:
    group_by: str
    names: list[str | None]
    targets: list[TargetSummary]
    columns: list[ColumnByGroup]

    @cached_property
    def scores(self) -> list[GroupScores]:
        return [
            GroupScores(
                name,
                self.targets[group],
                [column.groups[group].score for column in self.columns],
                [found for column in self.columns if (found := column.direction(group))],
            )
            for group, name in enumerate(self.names)
        ]

    def within(self) -> list[Within]:
        return [
            self._comparison(each, False).record(each.adjusted_gain, each.explained)
            for each in self.columns
        ]

    def text(self, column: ColumnByGroup, on_page: bool) -> str:
        """What holds within the groups. It follows the column's name and a colon."""
        return self._comparison(column, on_page).text()

    def shown_names(self, on_page: bool) -> list[str]:
        names = ["(missing)" if name is None else visible(name) for name in self.names]
        return [*map(masked, names)] if on_page else names

    @cached_property
    def largest(self) -> list[int]:
        """The groups that there is room to show one by one, in their own order."""
        by_size = sorted(range(len(self.names)), key=lambda k: -self.targets[k].row_count)
        return sorted(by_size[:GROUPS_SHOWN])

    def _comparison(self, column: ColumnByGroup, on_page: bool) -> Comparison:
        names = self.shown_names(on_page)
        return Comparison(column.whole, column.contrast, self.group_by, names)
