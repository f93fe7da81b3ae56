"""Decides what is news. A fault is news when it begins and when it ends, and not in between."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import takewhile

from sqlimp.quality.night import Judged
from sqlimp.quality.period import THE_TABLE, Period
from sqlimp.quality.reports.listing import Listing
from sqlimp.quality.stored.history import History
from sqlimp.quality.stored.incidents import Incident, Incidents, News
from sqlimp.quality.verdict import Verdict

# As one fault goes on, the checks of a family fail by turns.
_FAMILIES = (
    {"rows", "volume", "age", "row_count"},
    {"drift", "values", "collapse", "mean", "signal", "direction", "shape", "hours", "ties"},
)


@dataclass(frozen=True)
class Faults:
    """Brings a history's incidents up to date with one run."""

    history: History
    fail_on: str

    def take_in(self, judged: Judged) -> None:
        incidents, every = self.history.incidents, self.history.every
        kept = self.history.periods
        latest = max(judged.verdicts, key=lambda period: period.number, default=None)
        verdicts_now = [*(judged.verdicts[latest] if latest else []), *judged.on_the_run]
        now = latest.number if latest else every.number(every.now())
        failing_now = self._failing(verdicts_now)
        for period, verdicts in judged.verdicts.items():
            if period.number in judged.deciding:
                self._take_in_period(period.number, verdicts, now, failing_now)
        for name, verdicts in self._failing(judged.on_the_run).items():
            self._open(name, verdicts, max(kept, default=now), since=now + 1 if latest else now)
        for name, incident in [*incidents.open.items()]:
            is_over = name not in failing_now and _is_over(name, incident, latest, verdicts_now)
            if is_over or self.history.loads.is_retired:
                self._end(name, now)
        incidents.known = {n: each for n, each in incidents.known.items() if each and n in kept}

    def _take_in_period(
        self, number: int, verdicts: list[Verdict], now: int, failing_now: Container[str]
    ) -> None:
        incidents, label = self.history.incidents, self.history.every.label
        known, failing = incidents.known.get(number, {}), self._failing(verdicts)
        incidents.known[number] = {name: _checks(own) for name, own in failing.items()}
        for name, own in failing.items():
            checks, incident = _checks(own), incidents.open.get(name)
            if _are_among(checks, known.get(name, set())):
                continue  # as on a retry
            if name in failing_now or (incident and _are_among(checks, incident.checks)):
                self._open(name, own, number, self._failing_since(number, name))
            elif not _are_among(checks, incidents.known.get(number - 1, {}).get(name, set())):
                self._tell(own, f"failed in {label(number)}, but not in {label(now)}")

    def _open(self, name: str, verdicts: list[Verdict], number: int, since: int) -> None:
        incident = self.history.incidents.open.setdefault(name, Incident(since, number, set()))
        if not _are_among(_checks(verdicts), incident.checks):
            self._tell(verdicts, f"failing since {self.history.every.label(incident.since)}")
        incident.checks |= _checks(verdicts)
        incident.until = max(incident.until, number)

    def _tell(self, verdicts: list[Verdict], when: str) -> None:
        cases = Listing(verdicts, self.fail_on, self.history.group_by).cases()
        heading = f"{'; '.join(case.name for case in cases)}, {when}"
        lines = [line for case in cases for line in case.lines]
        self.history.incidents.add(News(True, heading, lines))

    def _end(self, name: str, now: int) -> None:
        incident, label = self.history.incidents.open.pop(name), self.history.every.label
        is_accepted = any(
            name in period.accepted and number >= incident.since
            for number, period in self.history.periods.items()
        )
        if "gone" in incident.checks and name and (schema := self.history.schema):
            # A column is forgotten once its loss is accepted.
            is_accepted |= all(each.name != name for each in schema.columns_and_target)
        subject = name or "the table"
        if self.history.loads.is_retired:
            heading, is_accepted = f"the loss of {subject} was accepted", True
        elif is_accepted:
            heading = f"the change in {subject} was accepted"
        else:
            heading = f"{subject} passes again in {label(now)}"
        if is_accepted or incident.since < now:
            heading += f", after failing since {label(incident.since)}"
        self.history.incidents.add(News(False, heading))

    def _failing(self, verdicts: list[Verdict]) -> dict[str, list[Verdict]]:
        by_column = defaultdict(list)
        for verdict in verdicts:
            if verdict.status in ("fail", self.fail_on):
                by_column[verdict.column or THE_TABLE].append(verdict)
        return by_column

    def _failing_since(self, number: int, name: str) -> int:
        periods = self.history.periods
        earlier = (n for n in sorted(periods, reverse=True) if n < number and periods[n].row_count)
        return min(
            takewhile(lambda n: name in self._failing(periods[n].alarms), earlier), default=number
        )


def note_error(incidents: Incidents, subject: str, error: str | None) -> None:
    """Whether the subject could be checked in this run. Not to be checked is an incident too."""
    if error is None and subject in incidents.errors:
        since = incidents.errors.pop(subject)
        incidents.add(
            News(False, f"can be checked again, after errors since {since}", about=subject)
        )
    elif error is not None and subject not in incidents.errors:
        since = incidents.errors[subject] = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
        incidents.add(News(True, f"could not be checked at {since}", [error], about=subject))


def _checks(verdicts: list[Verdict]) -> set[str]:
    return {verdict.rule for verdict in verdicts}


def _are_among(checks: set[str], known: set[str]) -> bool:
    return checks <= known.union(*(family for family in _FAMILIES if family & known))


def _is_over(name: str, incident: Incident, latest: Period | None, verdicts: list[Verdict]) -> bool:
    """A period with no rows, or too few to tell, does not show that a column is sound again."""
    if latest is None:
        return name == THE_TABLE
    if latest.number < incident.until:
        return False
    if name == THE_TABLE:
        return bool(latest.row_count) or latest.number == incident.until
    own = {v.status for v in verdicts if v.column == name and v.rule in incident.checks}
    return bool(latest.row_count) and own != {"skipped"}
