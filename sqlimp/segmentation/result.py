"""The result of `segments`."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any

from sqlimp.common.notes import Note
from sqlimp.common.text import percent, plural
from sqlimp.output.document import Block, Definitions, Heading, Paragraph, Span, Spans
from sqlimp.output.result import Judged, Result
from sqlimp.segmentation.figures import Figure, p_text


@dataclass(frozen=True)
class Segment:
    """It has a `rate` or a `mean`, and the other is None."""

    where: str
    text: str
    row_count: int
    share: float
    new_rows: int  # those that no earlier segment has
    rate: float | None
    mean: float | None
    new_rate: float | None  # of the `new_rows`
    new_mean: float | None
    p_value: float


@dataclass(frozen=True, repr=False)
class Segments(Result, Judged):
    """It iterates over its segments, best first. `rate` or `mean` is that of all the rows."""

    target: str
    positive: str | None
    lowest: bool
    row_count: int
    rate: float | None
    mean: float | None
    segments: list[Segment]
    scans: int
    notes: list[Note]
    _figure: Figure = field(compare=False)

    def __iter__(self) -> Iterator[Segment]:
        return iter(self.segments)

    def __len__(self) -> int:
        return len(self.segments)

    def __getitem__(self, position: int) -> Segment:
        return self.segments[position]

    def to_dict(self) -> dict[str, Any]:
        """The same data as `--format json`."""
        data = super().to_dict() | {"segments": self._records()}
        return {name: value for name, value in data.items() if name != self._unused}

    def render(self, format: str = "table") -> str:
        """The result as the command prints it in that `--format`."""
        return super().render(format) or ",".join(self._header()) + "\n"  # a CSV with no rows

    def _records(self) -> list[dict[str, Any]]:
        return [{name: getattr(each, name) for name in self._header()} for each in self.segments]

    def _header(self) -> list[str]:
        return [each.name for each in fields(Segment) if not each.name.endswith(self._unused)]

    @property
    def _unused(self) -> str:
        return "mean" if self.mean is None else "rate"

    def _blocks(self) -> list[Block]:
        entries = [
            (self._written(each), f"{each.text}\n{self._detail(each)}; {p_text(each.p_value)}")
            for each in self.segments
        ]
        return [*self._opening(), Definitions(entries)]

    def _page_blocks(self) -> list[Block]:
        if not self.segments:
            return self._opening()
        spans = [
            Span(each.text, f"{self._detail(each)}.", 0, _value(each), self._written(each))
            for each in self.segments
        ]
        spans.append(
            Span(
                "All rows",
                plural(self.row_count, "row"),
                0,
                _value(self),
                self._written(self),
                True,
            )
        )
        average = self._figure.average
        legend = (
            f"A bar is the {average} in one group of rows, and the line is the overall {average}."
        )
        order = (
            f"The groups are in order of their size and their {average} together. Each stands out"
            " by more than chance would explain, even without the rows of those above it. That"
            " shows where to look, and not what the cause is."
        )
        return [*self._opening(), Spans(spans, legend, _value(self)), Paragraph(order)]

    def _opening(self) -> list[Block]:
        name, end = self._figure.name, "lowest" if self.lowest else "highest"
        rows = plural(self.row_count, "row") + self._grouping
        text = f"Over all {rows}, it is {self._written(self)}."
        if not self.segments:
            text += " No group of rows stands out by more than chance would explain."
        return [Heading(f"Where {name} is {end}"), Paragraph(text)]

    def _written(self, rows: "Segment | Segments") -> str:
        return self._figure.written(_value(rows), self._least_gap)

    @property
    def _least_gap(self) -> float | None:
        return min((abs(_value(each) - _value(self)) for each in self.segments), default=None)

    def _detail(self, segment: Segment) -> str:
        text = f"{plural(segment.row_count, 'row')} ({percent(segment.share)})"
        own, overall = _value(segment), _value(self)
        if overall > 0 and own >= 1.15 * overall:
            text += f"; {own / overall:,.1f} times the overall {self._figure.average}"
        if segment.new_rows < segment.row_count:
            new = self._figure.written(segment.new_rate or segment.new_mean or 0, self._least_gap)
            text += f"; {new} in the {segment.new_rows:,} that no group above has"
        return text


def _value(rows: Segment | Segments) -> float:
    return rows.rate or rows.mean or 0.0
