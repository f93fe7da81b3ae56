"""Two columns that went together no longer do, as after a join on the wrong key."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlimp.common.text import percent, visible
from sqlimp.quality.cases import Check, ColumnCase, TableCase
from sqlimp.quality.finding import Finding
from sqlimp.quality.reading import Reading
from sqlimp.quality.references.shares import limits
from sqlimp.quality.summary import Share, Summary
from sqlimp.quality.ties import FEWEST_ROWS

_CLOSE, _FIXED = 0.4, 0.99
# A tie holds while it keeps this much of its strength, however sure the fall is.
_KEPT, _KEPT_IF_FIXED = 0.4, 0.9
_SPREADS = 4.0
_LARGER = 3


@dataclass(frozen=True)
class _Judged:
    names: tuple[str, str]
    usual: float
    now: float
    limit: float

    @property
    def holds(self) -> bool:
        return self.now >= self.limit

    def other(self, name: str) -> str:
        return self.names[self.names[0] == name]


def judge(table: TableCase) -> Iterator[Finding]:
    """A column is to blame if the columns that it broke away from are tied to others as before."""
    # Where a column's own values are at fault, that has been said.
    cases = {c.column.name: c for c in table.columns if not c.has_failed(*c.findings)}
    ties = [tie for case in cases.values() for tie in _judged(case) if tie.names[0] in cases]
    held = {name: _share_held(name, ties) for tie in ties for name in tie.names}
    for name in held:
        if worst := _weakest(name, ties, held):
            yield _finding(cases[name], worst)


def _weakest(name: str, ties: list[_Judged], held: dict[str, float]) -> _Judged | None:
    """None if its ties broke, but the other columns are to blame."""
    own = [tie for tie in ties if name in tie.names]
    if held[name] < 1:
        own = [tie for tie in own if not tie.holds and held[name] <= held[tie.other(name)]]
    return min(own, key=lambda tie: tie.now / tie.usual, default=None)


def _judged(case: ColumnCase) -> Iterator[_Judged]:
    for other, now in case.now.ties.items():
        found = (_comparable(case, each, other) for each in case.reference.summaries)
        past = [each for each in found if each and each.rows >= FEWEST_ROWS]
        if not past or now.rows < FEWEST_ROWS:
            continue
        usual, low, _ = limits(past, now.rows, _SPREADS)
        if usual >= _CLOSE:
            weakest = min(each.value for each in past)
            kept = _KEPT_IF_FIXED if weakest >= _FIXED else _KEPT
            limit = min(low, kept * usual, usual * (1 - case.lump) ** 2)
            if limit > 0:  # or the rows are too few to tell
                yield _Judged((other, case.column.name), usual, now.value, limit)


def _comparable(case: ColumnCase, before: Summary, other: str) -> Share | None:
    """A loose tie in a large baseline may rest on rows that one night's load does not have."""
    tie = before.ties.get(other)
    is_baseline = len(case.reference.summaries) == 1 and not case.is_early
    is_larger = is_baseline and before.known > _LARGER * case.now.known
    return None if tie and is_larger and tie.value < _FIXED else tie


def _share_held(name: str, ties: list[_Judged]) -> float:
    own = [tie.holds for tie in ties if name in tie.names]
    return sum(own) / len(own)


def _finding(case: ColumnCase, tie: _Judged) -> Finding:
    other = tie.other(case.column.name)
    return Finding(
        tie.holds,
        f"a tie to {visible(other)} of at least {percent(tie.limit)}",
        percent(tie.now),
        tie.now,
        tie.limit,
        f"no longer goes with {visible(other)}: their tie is {percent(tie.now)},"
        f" against {percent(tie.usual)} {case.reference.when}",
        involves=[other],
        column=case.column.name,
        reading=Reading("tie", tie.now, tie.limit),
    )


CHECK = Check("ties", "the join that brings the two together, and at the order of its rows", judge)
