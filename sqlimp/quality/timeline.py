"""Sets a period beside the normal ones before it, and decides whether it is normal itself."""

from collections.abc import Collection
from functools import lru_cache
from itertools import takewhile

from sqlimp.quality.cases import Changes, ColumnCase, TableCase
from sqlimp.quality.periods import THE_TABLE, Period
from sqlimp.quality.references.learned import Learned
from sqlimp.quality.references.past import Past
from sqlimp.quality.references.shared_bins import SharedBins
from sqlimp.quality.rules import Rulebook
from sqlimp.quality.schema import KnownColumn
from sqlimp.quality.stored.history import History
from sqlimp.quality.verdicts import Ruling, advice_on, rulings


class Timeline:
    """Periods must be judged in order, since one that fails is no reference for later ones."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._shared_bins = SharedBins(history.every)
        self._before = lru_cache(maxsize=1)(history.before)

    def past_of_rows(self, period: Period) -> Past:
        return Past.of(THE_TABLE, period, self._before(period.number), self.history.every)

    def reference(self, column: KnownColumn, period: Period) -> Learned | None:
        history, earlier = self.history, self._before(period.number)
        if not history.schema or column.name not in period.columns:
            return None
        return Learned(column, period, earlier, history.every, history.schema, self._shared_bins)

    def case(
        self, period: Period, columns: list[KnownColumn], changes: Changes, rules: Rulebook
    ) -> TableCase:
        target = self.history.schema.target if self.history.schema else None
        references = filter(None, (self.reference(column, period) for column in columns))
        cases = [ColumnCase(each, rules, target) for each in references]
        past = self.past_of_rows(period)
        return TableCase(rules, period.row_count, cases, changes=changes, past=past)

    def judged(
        self, period: Period, case: TableCase, accept: bool, still_failed: Collection[str] = ()
    ) -> list[Ruling]:
        """The period is told which of its columns failed. With `accept`, they become normal."""
        found = rulings(case)
        failures = [each for each in found if each.verdict.status == "fail"]
        period.failed = {*still_failed, *map(_subject, failures)}
        period.failed.update(*(each.finding.involves for each in failures))
        if accept:
            period.accepted |= period.failed | {_subject(r) for r in found if r.verdict.is_alarm}
        return [self._advised(period, each) if each.verdict.is_alarm else each for each in found]

    def _advised(self, period: Period, alarm: Ruling) -> Ruling:
        name, verdict = _subject(alarm), alarm.verdict
        if name in period.accepted:
            summary = f"{verdict.summary} This was accepted."
            return alarm.amended(status="pass", summary=summary, advice=None)
        latest_first = reversed(self._before(period.number))
        failing = [period, *takewhile(lambda each: not each.is_normal(name), latest_first)]
        since = self.history.every.label(failing[-1].number)
        renewal = f"run with --accept {since}," if verdict.status == "fail" else "do nothing,"
        return alarm.amended(advice=advice_on(verdict.rule, renewal))

    def with_hindsight(self, period: Period, ruling: Ruling) -> Ruling:
        """To accept a change that has passed would make the sound periods after it fail."""
        if ruling.verdict.status != "fail":
            return ruling
        latest = self.history.periods[max(self.history.periods)]
        if _subject(ruling) not in period.failed - latest.failed or not latest.row_count:
            return ruling
        label = self.history.every.label(latest.number)
        return ruling.amended(advice=f"It is normal again in {label}. Do not accept it.")


def _subject(ruling: Ruling) -> str:
    return ruling.verdict.column or THE_TABLE
