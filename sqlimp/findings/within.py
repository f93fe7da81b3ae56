"""What a column tells within the groups of `--group-by`, taken together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sqlimp.common.errors import some
from sqlimp.findings.contrasts import Contrast
from sqlimp.findings.pattern import needs_column, short
from sqlimp.findings.portrait import Portrait
from sqlimp.stats.sides import Gap

_MOST_QUOTED = 3


@dataclass(frozen=True)
class Within:
    """A column's score once the group is known, and one comparison that is made in every group.

    For the shapes "rises" and "falls", `rate` is that of a number's high values and `other_rate`
    that of its low ones. For "group", they are those of `group` and of the other rows. The shape is
    "unclear" where chance could explain the gap. Both rates are for the same mix of groups.
    """

    name: str
    adjusted_gain: float
    explained: float
    shape: str
    text: str
    label: str | None = None
    group: str | None = None
    p_value: float | None = None
    rate: float | None = None
    other_rate: float | None = None
    # For an amount, these take the place of the rates.
    mean: float | None = None
    other_mean: float | None = None


@dataclass(frozen=True)
class Comparison:
    """A contrast in words. `names` are those of the groups, as they may be shown."""

    whole: Portrait
    contrast: Contrast
    group_by: str
    names: Sequence[str]

    def record(self, adjusted_gain: float, explained: float) -> Within:
        contrast, column = self.contrast, self.whole.column
        scores = column.feature.name, adjusted_gain, explained
        if not contrast.by_group:
            return Within(*scores, "unclear", self.text())
        sign = contrast.together.sign if contrast.is_reversed else contrast.sign
        shape = "group" if contrast.bars else "rises" if sign > 0 else "falls"
        label, gap, group = contrast.subject.class_name, contrast.together, None
        if contrast.bars and not column.is_private:
            group = self.whole.place(contrast.bars, contrast.subject).name
        found = Within(
            *scores, shape if sign else "unclear", self.text(), label, group, gap.p_value
        )
        first, second = self._figures(gap)
        if label is None:
            return replace(found, mean=first, other_mean=second)
        return replace(found, rate=first, other_rate=second)

    def text(self) -> str:
        """It follows the column's name and a colon."""
        contrast, by = self.contrast, short(self.group_by)
        if not contrast.by_group:
            return f"it does not vary enough within any {by} to be compared there"
        if contrast.sign:
            return self._on_all(contrast.sign)
        if contrast.holds_anywhere:
            return self._on_some()
        first, second = self._sides()
        own, other = map(contrast.subject.written, self._figures(contrast.together))
        return (
            f"for the same {by}, chance could explain the gap in {contrast.subject.words}:"
            f" {own} {first}, against {other} {second}"
        )

    def _on_all(self, sign: int) -> str:
        """Where the groups taken together go one way."""
        contrast, (first, second) = self.contrast, self._sides()
        gaps, by = contrast.by_group, short(self.group_by)
        is_unanimous = all(gap.sign == sign for gap in gaps.values())
        text = f"within each {by}" if is_unanimous else f"for the same {by}"
        text += f", {contrast.subject.compared(sign)} {first} than {second}: "
        if is_unanimous and len(gaps) <= _MOST_QUOTED:
            return text + _listed([f"{self._pair(gaps[k])} {self._in([k])}" for k in sorted(gaps)])
        text += f"{self._pair(contrast.together)} on average"
        if against := contrast.groups_with(-sign):
            text += f", but {contrast.subject.way(-sign)} {self._with_figures(against)}"
        return text

    def _on_some(self) -> str:
        """Where only single groups go one way or the other."""
        contrast, (first, second) = self.contrast, self._sides()
        sure = {sign: own for sign in (1, -1) if (own := contrast.groups_with(sign))}
        subject, ((sign, groups), *others) = contrast.subject, sure.items()
        clauses = [f"{subject.compared(sign)} {first} than {second} {self._with_figures(groups)}"]
        clauses += [f"{subject.way(sign)} {self._with_figures(groups)}" for sign, groups in others]
        text = f"taking each {short(self.group_by)} by itself, {_listed(clauses)}"
        if sum(map(len, sure.values())) < len(contrast.by_group):
            text += ", with no clear difference in the other groups"
        return text

    def _sides(self) -> tuple[str, str]:
        whole, bars, subject = self.whole, self.contrast.bars, self.contrast.subject
        name = whole.column.feature.name
        if bars is None and whole.column.kind == "temporal":
            return f"late in {short(name)}", "early"
        if bars is None:
            return f"for high values of {short(name)}", "for low ones"
        if whole.column.is_private:
            return "for some of its values", "for the rest"
        first = whole.place(bars, subject).where(name)
        if other := whole.only_other(bars):
            second = whole.place(other, subject).where(name)
            return first, second.replace(f"where {short(name)} is", "where it is", 1)
        return first, "for the rest" if first.startswith("for") else "elsewhere"

    def _with_figures(self, groups: list[int]) -> str:
        figures = f" ({self._pair(self.contrast.by_group[groups[0]])})" if len(groups) == 1 else ""
        return self._in(groups) + figures

    def _in(self, groups: list[int]) -> str:
        names = [short(self.names[group]) for group in sorted(groups)]
        start = f"where {short(self.group_by)} is" if any(map(needs_column, names)) else "in"
        return f"{start} {some(names, _MOST_QUOTED)}"

    def _pair(self, gap: Gap) -> str:
        return " against ".join(map(self.contrast.subject.written, self._figures(gap)))

    def _figures(self, gap: Gap) -> tuple[float, float]:
        if amount := self.whole.target.amount:
            return amount.mean(1, np.array([gap.first])), amount.mean(1, np.array([gap.second]))
        return gap.first, gap.second


def _listed(parts: list[str]) -> str:
    return f"{', '.join(parts[:-1])}, and {parts[-1]}" if parts[1:] else parts[0]
