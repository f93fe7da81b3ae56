"""One run on one table: count the periods that the history lacks, and judge them."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import islice

from sqlimp.checks.judging import Judge
from sqlimp.checks.locating import MOST_LOCATED, Location, locate
from sqlimp.checks.observing import observe
from sqlimp.checks.record import FrozenColumn
from sqlimp.checks.results import Verdict
from sqlimp.checks.rules import Rule, Rulebook
from sqlimp.common.errors import NoRows, SqlimpError
from sqlimp.common.schema import ColumnType
from sqlimp.common.settings import Scoring
from sqlimp.common.text import plural
from sqlimp.counting.groups import Groups
from sqlimp.dataset.choice import Choice
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.survey import survey
from sqlimp.dataset.target import Target
from sqlimp.monitoring.column_watch import ColumnWatch
from sqlimp.monitoring.counting import labelled_by, rows_by_period, sketches_by_period, span_of
from sqlimp.monitoring.history import ROWS, History, Period
from sqlimp.monitoring.judging import PeriodJudge
from sqlimp.monitoring.periods import moment_of
from sqlimp.monitoring.reading import described, first_schema, matched, time_of
from sqlimp.monitoring.sketch import Sketch
from sqlimp.monitoring.tables import SketchTables
from sqlimp.monitoring.watch import Outcome
from sqlimp.scoring.catalogue import MEASURES
from sqlimp.session import Session
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import ColumnSql, comparable

# A fault is confined to a place if the drift of the other rows is so many times smaller.
_CONFINED = 2


@dataclass(frozen=True)
class Request:
    source: object
    time: str | None
    target: str | None
    period: int | None
    since: int | None
    accept: set[int]
    max_age: timedelta | None
    salt: str | None  # for a new history


class Run:
    def __init__(
        self,
        session: Session,
        history: History,
        request: Request,
        rules: list[Rule],
        unmade: dict[str, str],
    ) -> None:
        self._session, self._history, self._request = session, history, request
        self._is_first = not history.periods
        self._match = match = matched(session, history, request.target, request.accept)
        match.unmade = unmade
        self._schema = history.schema or first_schema(session, request.source, match, request.salt)
        names = [
            column.name for column in (*self._schema.columns_and_target, *match.frozen.values())
        ]
        self._rules = Rulebook(
            rules, names + ([match.choice.target.name] if match.choice.target else [])
        )
        self._time = None if request.time is None else time_of(session, request.time)
        self._features: dict[str, Feature] = {}  # by the history's names
        self._bounds: dict[int, list[Verdict]] = defaultdict(list)
        self.dataset: Dataset | None = None
        self.age: timedelta | None = None  # of the latest row

    def judged(self) -> list[tuple[Period, list[Verdict]]]:
        """The periods of this run. The history takes them in, and any that they change."""
        history, request = self._history, self._request
        counted = self._counted()
        stored = {n: history.periods[n] for n in counted if n in history.periods}
        for number, was in stored.items():
            counted[number].accepted = was.accepted
        history.periods |= counted
        for number in request.accept:
            if number not in history.periods:
                label = history.every.label(number)
                raise SqlimpError(f"The history has no period {label}, so it cannot be accepted.")
        schema = history.schema or self._schema
        watched = [c for c in schema.columns_and_target if c.name in self._features or not counted]
        target = schema.target.name if schema.target else None
        judge = PeriodJudge(history, watched, target, self._rules, request.accept)
        first, found = min([*counted, *request.accept], default=math.inf), []
        for number in sorted(n for n in history.periods if n >= first):
            period = history.periods[number]
            if number in counted:
                verdicts = judge.verdicts(period, self._on_schema(period))
                found.append((period, verdicts + self._bounds[number]))
            else:  # only what was learned can change
                unwatched = period.failed - {
                    ROWS,
                    *(c.name for c in watched if c.name in period.columns),
                }
                judge.verdicts(period, [])
                period.failed |= unwatched
                period.accepted |= unwatched if number in request.accept else set()
        found = [(p, [judge.with_hindsight(p, v) for v in verdicts]) for p, verdicts in found]
        self._locate(found[-1:] if self._is_first else found, judge)
        if self._time and request.since is None:
            # Rows that have gone are reported, but their counts are given up only on request.
            gone = (n for n, was in stored.items() if was.row_count and not counted[n].row_count)
            history.periods |= {n: stored[n] for n in gone if n not in request.accept}
        return found

    def _counted(self) -> dict[int, Period]:
        history, request, time = self._history, self._request, self._time
        start = max(history.periods, default=None) if request.since is None else request.since
        stored = {n for n in history.periods if start is not None and n >= start}
        try:
            dataset, labels = self._session.survey(self._choice(start))
        except NoRows:
            if time and self._is_first:
                raise
            if request.since is not None and not stored:
                since = history.every.label(request.since)
                raise SqlimpError(f"There are no rows since {since}. Check --since.") from None
            numbers = stored if request.period is None else {request.period}
            return {number: self._empty(number) for number in sorted(numbers)}
        if time:
            is_repair = request.since is not None
            rows, span = self._span(dataset, time, {*sorted(stored)[:1]} if is_repair else stored)
            if strays := [n for n in stored if n >= span.stop]:
                history.periods = {n: p for n, p in history.periods.items() if n not in strays}
                self._session.note(f"Dropped {plural(len(strays), 'period')} after the latest row.")
            template = "CASE WHEN {n} BETWEEN {first} AND {last} THEN {n} - {first} ELSE {rest} END"
            part = compose(
                template,
                n=history.every.sql(time),
                first=span.start,
                last=span.stop - 1,
                rest=len(span),
            )
        else:
            number = request.period or 0
            rows = {number: dataset.stored_rows if dataset.rows.sampled else dataset.row_count}
            span, part = range(number, number + 1), None
            if (gap := number - 1 - max(history.periods, default=number)) > 0:
                self._session.note(f"The history lacks {plural(gap, 'period')} before this one.")
        self.dataset = dataset
        sketches = self._sketched(dataset, labels, span, part) if span else {}
        return {
            number: Period(number, rows[number], sketches.get(k, {}))
            if number in rows
            else self._empty(number)
            for k, number in enumerate(span)
        }

    def _empty(self, number: int) -> Period:
        self._bounds[number] += Judge(self._rules, None, self._match, self._session.local).size(0)
        return Period(number, 0, {})

    def _span(
        self, dataset: Dataset, time: ColumnSql, stored: set[int]
    ) -> tuple[dict[int, int], range]:
        every, now, note = self._history.every, clock(time), self._session.note
        rows, ends, timeless = rows_by_period(dataset, time, every)
        current = every.number(now)
        past = [end for number, end in zip(rows, ends, strict=True) if 0 <= number <= current]
        self.age = now - moment_of(max(past), time) if past else None
        span = span_of({n for n in rows if n < current} | stored, every, self._is_first)
        for count, words in (
            (timeless, "Left out {}, with no time."),
            (
                sum(rows[n] for n in rows if n < span.start),
                "Left out {}, from long before the others.",
            ),
            (
                sum(rows[n] for n in rows if n >= current),
                "Left {} for later, as their period has not ended.",
            ),
        ):
            note(*[words.format(plural(count, "row"))] * bool(count))
        return rows, span

    def _sketched(
        self, dataset: Dataset, labels: Feature | None, span: range, part: Sql | None
    ) -> dict[int, dict[str, Sketch]]:
        """By the period's place in the span. The schema learns of any column that is new."""
        history, schema, frozen = self._history, self._schema, self._match.frozen
        history.schema = schema
        target, places = labelled_by(dataset, labels, history) if labels else (None, [0])
        self._features = {frozen[feature.name].name: feature for feature in dataset.features}
        if labels:
            self._features[schema.target.name if schema.target else labels.name] = labels
        watched = dataset.with_features(self._features.values())
        found = sketches_by_period(watched, target, places, part, schema.salt)
        sketches = {
            k: {n: own[f.name] for n, f in self._features.items()} for k, own in found.items()
        }
        known = {column.name: column for column in schema.columns_and_target}
        for name, feature in self._features.items():
            if name not in known or not known[name].distinct_values:
                seen = [own[name] for own in sketches.values()]
                known[name] = described(self._session, feature, name, seen)
                if target and feature is labels and target.bins:
                    known[name] = replace(known[name], edges=[*target.bins.cuts])
                if target and feature is labels and target.amount:
                    known[name] = replace(known[name], flags=["amount"])
        own = schema.target.name if schema.target else labels.name if labels else None
        history.schema = replace(
            schema, target=known.pop(own) if own else None, columns=[*known.values()]
        )
        self._measure(watched, target, span, part)
        return sketches

    def _measure(
        self, dataset: Dataset, target: Target | None, span: range, part: Sql | None
    ) -> None:
        """Rules on measures are applied as `check` applies them, with each period as a group."""
        if not any(rule.measure not in (None, "psi") for rule, _ in self._rules.resolved):
            return
        blank = {
            f.name: FrozenColumn(n, f.sql.type, f.categorical) for n, f in self._features.items()
        }
        judge = Judge(self._rules, None, replace(self._match, frozen=blank), self._session.local)
        groups = Groups(dataset.features[0], [None] * (len(span) + 1), part) if part else None
        found = observe(dataset, target, groups, blank, None, Scoring(), self._session.local)
        for number, group in zip(span, found, strict=False):
            verdicts = judge.group(group, [], 1) if group.rows else []
            measured = (verdict for verdict in verdicts if verdict.rule != "psi")
            self._bounds[number] += (
                v
                for v in measured
                if not (target and v.column == target.name and v.rule in MEASURES)
            )

    def _on_schema(self, period: Period) -> list[Verdict]:
        """A column is new in the first period that has it, however often that is counted."""
        earlier = [
            each for n, each in self._history.periods.items() if n < period.number and each.columns
        ]
        new = [
            n for n in period.columns if earlier and all(n not in each.columns for each in earlier)
        ]
        match = replace(self._match, new=new)
        verdicts = Judge(self._rules, None, match, self._session.local).table(None)
        return [*verdicts]

    def _locate(self, periods: list[tuple[Period, list[Verdict]]], judge: PeriodJudge) -> None:
        """Adds to the latest alarms the rows that each is confined to."""
        alarms = (
            (period, verdicts, k, outcome)
            for period, verdicts in reversed(periods)
            for k, v in enumerate(verdicts)
            if v.status in ("fail", "warn") and v.rule != "drift"
            if (outcome := judge.outcomes.get((period.number, v.column, v.rule)))
            and outcome.affected
        )
        for period, verdicts, k, outcome in islice(alarms, MOST_LOCATED):
            # The verdict stands even if the search runs out of time.
            with suppress(SqlimpError):
                if found := self._place(period, str(verdicts[k].column), outcome):
                    start = str(verdicts[k].summary).removesuffix(".")
                    verdicts[k] = replace(
                        verdicts[k], where=found.where, summary=f"{start}, {found.phrase}."
                    )

    def _place(self, period: Period, name: str, outcome: Outcome) -> Location | None:
        feature, salt, source = self._features[name], self._schema.salt, self._session.source
        bins, grown, usual = outcome.affected or (None, 0, 0)
        affected = feature.sql.missing
        if bins:
            if bins.groups is not None and (salt or feature.sql.wire_type != "text"):
                return None
            affected = compose("{bin} = {k}", bin=bins.sql(comparable(feature.sql)), k=grown)
        choice = replace(self._choice(period.number, period.number), target=None)
        found = locate(
            self._session, survey(source, choice)[0], feature.name, affected, salt, usual
        )
        if not found or not bins or not outcome.change:
            return found
        # After a shift in every row, the bins that grew still go with some other column.
        rows = choice.rows.where(compose("CASE WHEN {x} THEN 1 ELSE 0 END = 0", x=found.condition))
        others, _ = survey(source, replace(choice, rows=rows, features=[feature]))
        elsewhere = replace(
            period,
            columns={name: sketches_by_period(others, None, [0], None, salt)[0][feature.name]},
        )
        column = FrozenColumn(name, feature.sql.type, feature.categorical)
        watch = ColumnWatch(
            column, elsewhere, self._history.before(period.number), self._history, SketchTables()
        )
        left = next((each.change for each in watch.outcomes(True) if each.rule == "drift"), None)
        return found if (left or 0) < outcome.change / _CONFINED else None

    def _choice(self, first: int | None, last: int | None = None) -> Choice:
        """The rows of these periods, or all rows where the source is one period."""
        rows = self._match.choice.rows
        for condition in (
            self._history.every.condition(self._time, first, last) if self._time else []
        ):
            rows = rows.where(condition)
        return replace(self._match.choice, rows=rows)


def clock(time: ColumnSql | None) -> datetime:
    """Now: in UTC for a column with a zone, and else as this machine has it."""
    is_zoned = time is not None and time.type is ColumnType.INSTANT
    return datetime.now(UTC if is_zoned else None).replace(tzinfo=None)
