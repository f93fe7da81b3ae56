"""The result of `select`."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlimp.common.errors import SqlimpError
from sqlimp.common.notes import Note
from sqlimp.common.options import COMMON_FORMATS
from sqlimp.common.text import decimal, percent, plural, printable, visible
from sqlimp.engines.registry import dialect_named
from sqlimp.joins.export import Export
from sqlimp.output.document import (
    LEAST_SCALE_OF_SHARES,
    Bar,
    Block,
    Cell,
    Chart,
    Entry,
    Grid,
    Heading,
    Means,
    Paragraph,
    Series,
    Shares,
    Term,
)
from sqlimp.output.result import ByColumn, Judged
from sqlimp.scoring.columns import TargetSummary
from sqlimp.scoring.layout import FLAG_MEANINGS, flag_legend, share_of, target_heading

FORMATS = (*COMMON_FORMATS, "names", "sql")
_NOISE = "It adds no more than a shuffled column could."


@dataclass(frozen=True)
class Pick:
    """`adds` and `alone` are in bits. `repeats` names a pick that tells over half of the same."""

    name: str
    adds: float
    alone: float
    kept: bool
    repeats: str | None
    flags: list[str]


@dataclass(frozen=True)
class PassedOver:
    """`adds` is what it tells once the pick that it `repeats` is known."""

    name: str
    alone: float
    repeats: str
    adds: float


@dataclass(frozen=True, repr=False)
class Selection(ByColumn[Pick], Judged):
    """The picks in order, and the strong columns that they repeat."""

    _formats = FORMATS

    target: TargetSummary
    method: str
    adjusted: bool
    columns: list[Pick]
    passed_over: list[PassedOver]
    scans: int
    notes: list[Note]
    _overview: Paragraph = field(compare=False)
    _shares: Callable[[], list[Shares | Means]] = field(compare=False)
    _labels: dict[str, Any] = field(compare=False)
    _export: Export = field(compare=False)
    _dialect: str = field(compare=False)

    @property
    def names(self) -> list[str]:
        return [pick.name for pick in self.columns]

    @property
    def labels(self) -> list[Any]:
        """The names as the frame has them, where they are not text. For an array, positions."""
        return [self._labels.get(name, name) for name in self.names]

    def to_sql(self, dialect: str | None = None) -> str:
        """A SELECT of the picks and the target, with the keys of any joins.

        By default it is in the source's dialect.
        """
        target = self.target.name
        title = f"The columns that sqlimp picked to tell about {target}."
        there = dialect_named(dialect or self._dialect)
        return str(self._export.select(there, title, [*self.names, target]))

    def render(self, format: str = "table") -> str:
        if format == "sql":
            return self.to_sql() + "\n"
        if format != "names":
            return super().render(format)
        if broken := [name for name in self.names if name.splitlines() != [name]]:
            raise SqlimpError(f"The name {broken[0]!r} does not fit a line. Use --format json.")
        return "".join(f"{printable(name)}\n" for name in self.names)

    def _records(self) -> list[dict[str, Any]]:
        return [asdict(pick) for pick in self.columns]

    def _share(self, bits: float) -> float:
        return share_of(self.target, bits)

    def _blocks(self) -> list[Block]:
        rows: list[list[Cell]] = [
            [
                visible(pick.name),
                percent(self._share(pick.adds)),
                Bar(self._share(pick.adds)),
                decimal(pick.adds),
                percent(self._share(pick.alone)),
                "" if pick.repeats is None else visible(pick.repeats),
                ", ".join(["kept", *pick.flags] if pick.kept else pick.flags),
            ]
            for pick in self.columns
        ]
        header = ["column", "adds", "", "bits", "alone"]
        header.append("repeats" if any(pick.repeats is not None for pick in self) else "")
        header.append("flags" if any(pick.kept or pick.flags for pick in self) else "")
        return [
            target_heading(self.target, grouping=self._grouping),
            Grid(header, "<><>><<", rows),
            Paragraph(
                f"In the order that {self._picker} picked them. Percentages are of the"
                f" target's entropy, {self._chance}."
            ),
            self._legend(),
            *self._passed_over(),
        ]

    @property
    def _picker(self) -> str:
        return "boosting" if self.method == "boost" else self.method.upper()

    @property
    def _chance(self) -> str:
        return "beyond chance" if self.adjusted else "not corrected for chance"

    def _legend(self) -> Block:
        return flag_legend((flag for pick in self.columns for flag in pick.flags), noise=_NOISE)

    def _page_blocks(self) -> list[Block]:
        name = visible(self.target.name)
        entries = [
            Entry(visible(pick.name), _remarks(pick), shares)
            for pick, shares in zip(self.columns, self._shares(), strict=True)
        ]
        return [
            Heading(f"{plural(len(self), 'column')} picked to tell about {name}"),
            self._overview,
            Paragraph(
                f"Each column was picked, by {self._picker}, for what it adds to those"
                f" before it. Percentages are of the uncertainty about {name}, {self._chance},"
                " and are not rates."
            ),
            *([Chart(self._series(), entries)] if entries else []),
            self._legend(),
            *self._passed_over(),
        ]

    def _series(self) -> list[Series]:
        adds, alone = ([self._share(getattr(p, name)) for p in self] for name in ("adds", "alone"))
        picked = [*range(len(self))]
        strongest = sorted(picked, key=lambda position: -alone[position])
        return [
            Series(name, meaning, own, [*map(percent, own)], order, LEAST_SCALE_OF_SHARES, name)
            for name, meaning, own, order in (
                ("adds", "A bar is what the column adds, in the order picked.", adds, picked),
                ("alone", "A bar is what the column explains by itself.", alone, strongest),
            )
        ]

    def _passed_over(self) -> list[Block]:
        rows: list[list[Cell]] = [
            [
                visible(each.name),
                percent(self._share(each.alone)),
                visible(each.repeats),
                percent(self._share(each.adds)),
            ]
            for each in self.passed_over
        ]
        grid = Grid(["column", "alone", "repeats", "adds to it"], "<><>", rows)
        return [Heading("Strong, but passed over"), grid] if rows else []


def _remarks(pick: Pick) -> list[Term]:
    remarks = [Term("kept", "It was named in --keep.")] if pick.kept else []
    remarks += [
        Term(flag, _NOISE if flag == "noise" else FLAG_MEANINGS[flag]) for flag in pick.flags
    ]
    if pick.repeats is not None:
        meaning = "Over half of what it tells is known from that pick."
        remarks.append(Term(f"repeats {visible(pick.repeats)}", meaning))
    return remarks
