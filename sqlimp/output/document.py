"""The few kinds of block that every result is laid out in. All their text is plain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

_MOST_OPEN_NODES = 32
_PAPER_WIDTH, _LONGEST_WORD = 72, 28  # in characters


class Ends(NamedTuple):
    low: float
    high: float

    def place(self, value: float) -> float:
        """From the low end, in percent."""
        width = self.high - self.low
        return round(100 * (value - self.low) / width, 2) if width > 0 else 50


class Term(NamedTuple):
    name: str
    meaning: str


@dataclass(frozen=True)
class Heading:
    text: str
    anchor: str = ""  # for a page's links to it


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Findings:
    """A list of short statements."""

    lines: list[str]


@dataclass(frozen=True)
class Bar:
    share: float

    def __str__(self) -> str:
        """Up to ten blocks, in eighths."""
        whole, eighths = divmod(round(min(self.share, 1) * 80), 8)
        return ("█" * whole + " ▏▎▍▌▋▊▉"[eighths]).rstrip()


Cell = str | Bar


@dataclass(frozen=True)
class Grid:
    """A table whose first column names the row. `align` has `<` or `>` per column."""

    header: list[str]
    align: str
    rows: list[list[Cell]]
    name_width: int = 16  # how far names may be shortened to keep the table in one piece
    widest_cell: int = 24
    tied: frozenset[int] = frozenset()  # columns that make no sense without the one before

    def lines(self) -> list[list[Cell]]:
        return [[*self.header], *self.rows]

    def panels(self) -> list[list[int]]:
        """The columns of each table that it is parted into on paper, which cannot scroll."""
        widths = [*map(self._least_width, range(len(self.header)))]
        panels = [[0]]
        for run in self.runs():
            if panels[-1][1:] and sum(widths[k] for k in [*panels[-1], *run]) > _PAPER_WIDTH:
                panels.append([0])
            panels[-1] += run
        return panels

    def runs(self) -> list[range]:
        """The columns after the first, in the runs that may not be parted."""
        count = len(self.header)
        starts = [column for column in range(1, count) if column not in self.tied]
        return [range(*ends) for ends in pairwise([*starts, count])]

    def _least_width(self, column: int) -> int:
        """With its padding. Names and figures stay whole, and other text may break anywhere."""
        is_whole = column == 0 or self.align[column] == ">"
        lines = self.lines() if is_whole else self.lines()[:1]
        longest = max((len(word) for row in lines for word in str(row[column]).split()), default=0)
        return min(longest, _LONGEST_WORD) + 2


@dataclass(frozen=True)
class Definitions:
    """Terms, each with a line or more of text."""

    entries: list[tuple[str, str]]


@dataclass(frozen=True)
class Glossary(Definitions):
    """On a page, it is folded away under its title."""

    title: str


@dataclass(frozen=True)
class Branch:
    text: str
    outcome: str | None  # of a leaf
    detail: str
    shares: list[float]
    children: list["Branch"]
    rule: Callable[[], list[str]]  # every condition on the way here, in full
    is_shortened: bool  # `text` leaves out some values

    def size(self, levels: int) -> int:
        """The nodes down to so many levels below."""
        return 1 + sum(child.size(levels - 1) for child in self.children if levels)

    @property
    def depth(self) -> int:
        return max((child.depth + 1 for child in self.children), default=0)


@dataclass(frozen=True)
class Outline:
    """A tree. `classes` names each branch's shares."""

    root: Branch
    target: str
    classes: list[str]

    def open_levels(self) -> int:
        """How many a page shows at first."""
        levels = range(2, min(self.root.depth, _MOST_OPEN_NODES) + 1)
        return 1 + sum(self.root.size(each) <= _MOST_OPEN_NODES for each in levels)


class SharesRow(NamedTuple):
    name: str
    counts: list[float]  # by class


@dataclass(frozen=True)
class Shares:
    """A column's values, each with its rows by class. Only a page draws it.

    Of two classes, the first is the one whose rate is given.
    """

    column: str
    target: str
    classes: list[str]
    rows: list[SharesRow]
    whole: str = "overall"  # all its rows together, in words

    @property
    def overall_rate(self) -> float:
        return sum(row.counts[0] for row in self.rows) / sum(sum(row.counts) for row in self.rows)


class MeansRow(NamedTuple):
    name: str
    rows: float
    mean: float
    deviation: float


@dataclass(frozen=True)
class Means:
    """An amount by a column's values, against its overall mean. Only a page draws it."""

    column: str
    target: str
    overall: float
    rows: list[MeansRow]
    written: Callable[[float], str]
    whole: str = "overall"

    @cached_property
    def ends(self) -> Ends:
        reach = [row.mean + side * row.deviation for row in self.rows for side in (-1, 1)]
        return Ends(min(reach), max(reach))

    def place(self, value: float) -> float:
        """From the left, in percent."""
        return self.ends.place(value)


@dataclass(frozen=True)
class RatesRow:
    name: str
    rows: int
    rate: float | None
    weight: float
    is_thin: bool
    others: Term | None = None  # the values that `name` leaves out: how many, and which


@dataclass(frozen=True)
class Rates:
    """A column's bins, on the scale that all the columns share. Only a page draws it."""

    overall: float
    highest: float  # the rate that fills a bar
    rows: list[RatesRow]

    def length(self, rate: float) -> float:
        """In percent."""
        return round(100 * min(rate / self.highest, 1), 2)


LEAST_SCALE_OF_SHARES = 0.01


@dataclass(frozen=True)
class Series:
    """A figure for each entry of a chart. `order` has their positions, best first."""

    name: str
    meaning: str
    sizes: list[float]  # of the bars
    texts: list[str]
    order: list[int]
    least_scale: float = 1e-12  # or the best of useless columns would get a full bar
    verb: str = ""  # stands before each figure, so that a percentage does not pass for a rate
    intervals: list[Ends] = field(default_factory=list)

    @cached_property
    def bars(self) -> list[list[float]]:
        """Each one's length, then the ends of any interval, in percent of the longest."""
        ends: Sequence[Sequence[float]] = self.intervals or [()] * len(self.sizes)
        bars = [[size, *own] for size, own in zip(self.sizes, ends, strict=True)]
        longest = max(*map(max, bars), self.least_scale)
        return [[round(100 * max(each, 0) / longest, 2) for each in bar] for bar in bars]


@dataclass(frozen=True)
class Entry:
    name: str
    flags: list[Term]
    breakdown: Shares | Means | Rates
    finding: str = ""


@dataclass(frozen=True)
class Chart:
    """Bars that sort and open. The first measure leads. Only a page draws it."""

    measures: list[Series]
    entries: list[Entry]
    open_at_first: int = 0


@dataclass(frozen=True)
class Changes:
    """Figures before and after, as pairs of bars."""

    caption: str
    rows: list[tuple[str, float, float]]
    written: Callable[[float], str]
    ends: tuple[float, float] = (0, 1)  # of the bars

    def length(self, value: float) -> float:
        low, high = self.ends
        return (value - low) / ((high - low) or 1)


@dataclass(frozen=True)
class Passage:
    """What an alarm says of one group. It has a title if there are several."""

    title: str
    sentences: list[str]
    changes: list[Changes] = field(default_factory=list)


@dataclass(frozen=True)
class Alarm:
    status: str
    subject: str
    passages: list[Passage]
    advice: list[str] = field(default_factory=list)
    since: str = ""


@dataclass(frozen=True)
class Alarms(Definitions):
    """On a page, each alarm is drawn, and the `others` are folded away."""

    alarms: list[Alarm]
    others: Callable[[], Grid]


class Mark(NamedTuple):
    label: str
    status: str  # fail, warn, pass or unchecked


@dataclass(frozen=True)
class Strip:
    """How the latest periods went. Only a page draws it."""

    caption: str
    marks: list[Mark]


class Standing(NamedTuple):
    name: str
    anchor: str
    outcome: str
    gist: str
    strip: Strip | None


@dataclass(frozen=True)
class Roster(Definitions):
    """On a page, each table has a row, with a link to its report."""

    tables: list[Standing]


@dataclass(frozen=True)
class Point:
    label: str
    value: float | None
    limits: tuple[float | None, float | None] | None = None  # None stands for no limit
    status: str = "pass"


class Line(NamedTuple):
    """Level, between the positions of two points."""

    height: float
    start: int
    stop: int


@dataclass(frozen=True)
class Plot:
    title: str
    points: list[Point]
    written: Callable[[float], str]
    note: str = ""
    limit: Line | None = None  # the one that was last broken

    @cached_property
    def ends(self) -> Ends:
        """Of the values and the limits."""
        heights = [y for p in self.points for y in (p.value, *(p.limits or ())) if y is not None]
        return Ends(min(heights, default=0), max(heights, default=0))

    def drop(self, value: float) -> float:
        """From the top of the plot, in percent."""
        low, high = self.ends
        return round(100 * (high - value) / (high - low), 2) if high > low else 50


class Drawn(NamedTuple):
    shown: list[Plot]
    folded: list[Plot]
    scope: str  # says what is left out


@dataclass(frozen=True)
class Plots:
    """Figures over time. Only a page draws them."""

    drawn: Callable[[], Drawn]


class Span(NamedTuple):
    """A bar from `start` to `end` or, with no start, a mark at a level."""

    name: str
    detail: str
    start: float | None
    end: float
    figure: str
    is_faint: bool = False


@dataclass(frozen=True)
class Spans:
    """Bars on one scale, each under its name. Only a page draws them."""

    spans: list[Span]
    legend: str
    mark: float | None = None  # a line through all the bars; without one they are a waterfall

    @cached_property
    def ends(self) -> Ends:
        reach = [x for s in self.spans for x in (s.start, s.end, self.mark) if x is not None]
        return Ends(min(reach), max(reach))


Drawing = Shares | Means | Chart | Plots | Spans | Strip
Block = Heading | Paragraph | Findings | Grid | Definitions | Outline | Drawing
