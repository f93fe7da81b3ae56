"""The result of `compare`."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import accumulate
from typing import Any

from sqlimp.common.notes import Note
from sqlimp.common.text import percent, plural, rate, visible
from sqlimp.output.document import Block, Cell, Definitions, Grid, Heading, Paragraph, Span, Spans
from sqlimp.output.result import Judged, Result
from sqlimp.search.judging import RISK
from sqlimp.segmentation.figures import Figure, p_text

_MOST_COLUMNS = 5
_WORTH_SAYING = 0.25  # the smaller of a step's two parts, as a share of the larger
_WORTH_LISTING = 0.1  # a column's mix, as a share of the change


@dataclass(frozen=True)
class Step:
    """Rows that no earlier step has. `mix` and `rate` add up to its `contribution`."""

    where: str | None
    text: str
    before: float | None  # a rate or a mean is None on a side that has none of its rows
    after: float | None
    contribution: float
    mix: float
    rate: float
    rows_before: int
    rows_after: int
    moved: str | None = None  # "rate" or "share": the one that stands out, with this `p_value`
    p_value: float | None = None


@dataclass(frozen=True)
class ColumnChange:
    """The whole change: what is due to its values' shares, and what happened within them."""

    name: str
    mix: float
    rate: float
    shifted: float  # the share of the rows that would have to move to make the sides alike


@dataclass(frozen=True, repr=False)
class Comparison(Result, Judged):
    """It iterates over its segments. Their contributions and the `rest`'s add up to `change`."""

    target: str | None
    positive: str | None
    figure: str
    before: float
    after: float
    change: float
    p_value: float
    rows_before: int
    rows_after: int
    segments: list[Step]
    rest: Step
    columns: list[ColumnChange]
    scans: int
    notes: list[Note]
    _figure: Figure = field(compare=False)
    _sides: tuple[str, str] = field(compare=False)

    def __iter__(self) -> Iterator[Step]:
        return iter(self.segments)

    def __len__(self) -> int:
        return len(self.segments)

    def __getitem__(self, position: int) -> Step:
        return self.segments[position]

    def _records(self) -> list[dict[str, Any]]:
        return [asdict(each) for each in [*self.segments, self.rest]]

    def _blocks(self) -> list[Block]:
        sides = Definitions([*zip(("before", "after"), self._side_texts(), strict=True)])
        entries = [
            (self._signed(step.contribution), f"{name}\n{self._story(step)}")
            for name, step in self._named_steps()
        ]
        verdict = Paragraph(f"{self._on_chance()} ({p_text(self.p_value)}).{self._on_segments()}")
        return [
            self._heading(),
            sides,
            verdict,
            Definitions(entries if self.segments else []),
            *self._by_column(),
        ]

    def _page_blocks(self) -> list[Block]:
        named = self._named_steps()
        starts = accumulate((step.contribution for _, step in named), initial=self.before)
        steps = [
            Span(
                name,
                self._story(step),
                start,
                start + step.contribution,
                self._signed(step.contribution),
                step is self.rest,
            )
            for (name, step), start in zip(named, starts, strict=False)
        ]
        first, last = (
            Span(name, text, None, value, self._written(value))
            for name, text, value in zip(
                ("Before", "After"), self._side_texts(), (self.before, self.after), strict=True
            )
        )
        legend = (
            "Each bar starts where the one above ends, so together they lead from before to after."
        )
        verdict = Paragraph(f"{self._on_chance()}.{self._on_segments()}")
        return [self._heading(), verdict, Spans([first, *steps, last], legend), *self._by_column()]

    def _heading(self) -> Heading:
        name = self._figure.name[0].upper() + self._figure.name[1:]
        movement = _movement(self.before, self.after, self._written)
        return Heading(
            f"{name} {movement} ({self._signed(self.change)})"
            if self.change
            else f"{name} {movement}"
        )

    def _side_texts(self) -> list[str]:
        rows = self.rows_before, self.rows_after
        return [f"{name}: {plural(n, 'row')}" for name, n in zip(self._sides, rows, strict=True)]

    def _on_chance(self) -> str:
        rows = f", for rows{self._grouping}" if self._grouping else ""
        if self.p_value < RISK:
            return f"The change is more than chance would explain{rows}"
        return f"Chance alone could explain a difference of that size{rows}"

    def _on_segments(self) -> str:
        if not self.segments:
            return " No group of rows stands out from the others by more than chance."
        if self.p_value >= RISK:
            return " But some groups of rows did move."
        share, groups = 1 - self.rest.contribution / self.change, len(self.segments)
        subject = (
            "One group of rows accounts" if groups == 1 else f"{groups} groups of rows account"
        )
        if len({each.contribution > 0 for each in self.segments if self._is_large(each)}) > 1:
            return " Some groups of rows pushed it up, and others pulled it down."
        if share <= 0:
            return " The groups of rows that stand out moved the other way."
        part = f"{share:.0%}" if share < 0.995 else "all" if share < 1.1 else "more than all"
        return f" {subject} for {part} of it."

    def _is_large(self, step: Step) -> bool:
        return abs(step.contribution) >= _WORTH_SAYING * abs(self.change)

    def _named_steps(self) -> list[tuple[str, Step]]:
        named = [(f"{k}. {step.text}", step) for k, step in enumerate(self.segments, 1)]
        return [*named, ("All other rows" if named else "All rows", self.rest)]

    def _story(self, step: Step) -> str:
        """Whether its own rate moved or its share of the rows did."""
        its = "Their" if step is self.rest else "Its"
        if not (step.rows_before and step.rows_after):
            return self._new_or_gone(step)
        if self.figure == "rows":
            return f"{its} rows {self._rows_moved(step)}."
        average, means = self._figure.average, self._means(step)
        written = partial(self._figure.written_average, step=means[1] - means[0])
        own = f"own {average} {_movement(means[0], means[1], written)}"
        rows = (
            f"rows {self._rows_moved(step)}"
            if self._figure.is_sum
            else f"share of the rows {self._share_moved(step)}"
        )
        is_rate, is_mix = (
            abs(a) >= _WORTH_SAYING * abs(b)
            for a, b in ((step.rate, step.mix), (step.mix, step.rate))
        )
        if (is_rate or step.moved == "rate") and (is_mix or step.moved == "share") and step.mix:
            first, second = (rows, own) if step.moved == "share" else (own, rows)
            return f"{its} {first}, and {its.lower()} {second}."
        if is_rate:
            share = (step.rows_before + step.rows_after) / (self.rows_before + self.rows_after)
            return f"{its} {own}, in {percent(share)} of the rows."
        return f"{its} {rows}, at a {average} of {self._beside_the_rest(step)}."

    def _new_or_gone(self, step: Step) -> str:
        rows = plural(step.rows_before + step.rows_after, "row")
        text = f"It is new, with {rows}" if step.rows_after else f"It is gone, and had {rows}"
        if self.figure == "rows":
            return f"{text}."
        return f"{text} at a {self._figure.average} of {self._beside_the_rest(step)}."

    def _beside_the_rest(self, step: Step) -> str:
        own, rest = (sum(self._means(each)) / 2 for each in (step, self.rest))
        written = partial(self._figure.written_average, step=own - rest)
        return (
            written(own)
            if self._figure.is_sum or step is self.rest
            else f"{written(own)} against {written(rest)} for the other rows"
        )

    def _means(self, step: Step) -> list[float]:
        """Before and after, where a side with no rows takes the other's."""
        sides = (step.before, step.rows_before), (step.after, step.rows_after)
        means = [(x or 0) / (rows if self._figure.is_sum else 1) for x, rows in sides if rows] or [
            0
        ]
        return [means[0], means[-1]]

    def _rows_moved(self, step: Step) -> str:
        text = _movement(step.rows_before, step.rows_after, "{:,}".format)
        growth = step.rows_after / step.rows_before - 1
        return f"{text} ({growth:+z,.0%})" if abs(growth) >= 0.005 else text

    def _share_moved(self, step: Step) -> str:
        return _movement(
            step.rows_before / self.rows_before, step.rows_after / self.rows_after, rate
        )

    def _by_column(self) -> list[Block]:
        if self._figure.is_sum or not (self.segments or self.p_value < RISK):
            return []
        columns = [c for c in self.columns if abs(c.mix) >= _WORTH_LISTING * self._largest_step]
        if not columns:
            return []
        rows: list[list[Cell]] = [
            [visible(each.name), self._signed(each.mix), self._signed(each.rate)]
            for each in columns[:_MOST_COLUMNS]
        ]
        average = self._figure.average
        text = (
            f"Each line splits the whole change in two. Mix is due to rows moving between the"
            f" column's values, and {average} to what happened within them."
        )
        return [
            Heading("By column"),
            Paragraph(text),
            Grid(["column", "mix", average], "<>>", rows, 40),
        ]

    @property
    def _largest_step(self) -> float:
        return max(abs(x) for x in [self.change, *(each.contribution for each in self.segments)])

    def _written(self, value: float) -> str:
        """An amount's change is written with three digits, so its ends show as many."""
        return self._figure.written(value, self.change / (10 if self._figure.amount else 1))

    def _signed(self, change: float) -> str:
        return self._figure.written_change(change, self._largest_step)


def _movement(before: float, after: float, written: Callable[[float], str]) -> str:
    if written(before) == written(after):
        return f"stayed at {written(after)}"
    return f"{'rose' if after > before else 'fell'} from {written(before)} to {written(after)}"
