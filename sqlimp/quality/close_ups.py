"""Adds to an alarm that is confined to some rows what those very rows were, and are now."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.common.text import percent, plural, rounded
from sqlimp.dataset.dataset import Dataset
from sqlimp.quality.cases import ColumnCase
from sqlimp.quality.finding import Affected
from sqlimp.quality.rulings import Ruling
from sqlimp.quality.slices import SliceCounter
from sqlimp.quality.summary import Summary
from sqlimp.quality.verdict import CloseUp
from sqlimp.sql.text import Sql

_MOST = 0.5  # of the rows must be affected, for their typical value to show it


class Earlier(NamedTuple):
    """The rows of a period in which a column was normal."""

    rows: Dataset
    label: str


@dataclass(frozen=True)
class CloseUps:
    counter: SliceCounter
    today: Callable[[], Dataset]
    # By column. A baseline has no rows to count again, so there all of it is compared.
    earlier: Callable[[str], Earlier | None] = lambda _: None

    def added_to(self, found: Sequence[Ruling]) -> list[Ruling]:
        added, said = [*found], set()
        for position, ruling in sorted(enumerate(found), key=lambda x: x[1].verdict.status):
            case, affected, verdict = ruling.case, ruling.finding.affected, ruling.verdict
            if not (case and affected and verdict.where):
                continue
            if (key := (verdict.column, affected.shift or verdict.rule)) not in said:
                said.add(key)
                with suppress(SqlimpError):  # the verdict stands even if time runs out
                    added[position] = _with(ruling, self._of(case, affected, Sql(verdict.where)))
        return added

    def _of(self, case: ColumnCase, affected: Affected, where: Sql) -> CloseUp | None:
        share, name = affected.share, case.column.name
        if share is None or not (now := self._inside(self.today(), name, where)):
            return None
        is_typical = bool(affected.shift) and now.typical is not None and share(now) > _MOST
        figure: Callable[[Summary], float | None] = (lambda s: s.typical) if is_typical else share
        before, period, earlier = case.usual(figure), None, self.earlier(name)
        was = earlier and self._inside(earlier.rows, name, where)
        if earlier and was and (own := figure(was)) is not None:
            before, period = own, earlier.label
        what = "typical" if is_typical else "grown" if affected.shift else "missing"
        return CloseUp(round(now.rows), what, before, figure(now) or 0, period)

    def _inside(self, dataset: Dataset, name: str, where: Sql) -> Summary | None:
        counter = replace(self.counter, labels=None, scoring=None)
        own = [each for each in dataset.features if counter.columns[each.name].name == name]
        inside = counter.count_by(dataset.with_features(own), where).get(1) if own else None
        return inside.columns[name] if inside else None


def _with(ruling: Ruling, close_up: CloseUp | None) -> Ruling:
    if close_up is None or ruling.case is None:
        return ruling
    summary = str(ruling.verdict.summary)
    written: Callable[[float], str] = percent
    start = {"missing": "it is missing in", "grown": "they make up"}.get(close_up.figure)
    if close_up.figure == "typical":
        start, written = "its typical value is", rounded
        if ruling.verdict.rule == "drift":  # the whole table's would make light of it
            summary = summary.replace(str(ruling.finding.change), "has shifted", 1)
    when = f"there on {close_up.period}"
    if close_up.period is None:
        when = f"for all rows {ruling.case.reference.when}"
    summary += (
        f" In those {plural(close_up.rows, 'row')} {start} {written(close_up.after)},"
        f" against {written(close_up.before)} {when}."
    )
    return replace(ruling, verdict=replace(ruling.verdict, summary=summary, close_up=close_up))
