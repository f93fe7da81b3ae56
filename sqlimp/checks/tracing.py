"""Adds to `check`'s alarms the rows that each is confined to."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from sqlimp.checks.comparing import Comparison
from sqlimp.checks.gists import is_placeholder
from sqlimp.checks.locating import MOST_LOCATED, Location, locate, selecting
from sqlimp.checks.observing import observe
from sqlimp.checks.record import MISSING, OTHER
from sqlimp.checks.results import Verdict
from sqlimp.common.errors import SqlimpError
from sqlimp.common.settings import Scoring
from sqlimp.common.text import percent
from sqlimp.counting.groups import Groups
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.session import Session
from sqlimp.sql.dialect import is_writable
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import comparable

_GROWTH = 3


@dataclass(frozen=True)
class Tracer:
    session: Session
    dataset: Dataset
    groups: Groups | None
    compared: dict[str, tuple[str, Comparison]]  # by the baseline's name, with today's
    salt: str | None

    def traced(self, verdicts: list[Verdict]) -> list[Verdict]:
        alarms = [k for s in ("fail", "warn") for k, v in enumerate(verdicts) if v.status == s]
        alarms = [k for k in alarms if self.groups or self._has_rows(verdicts[k])]
        traced, trace = [*verdicts], self._in_group if self.groups else self._in_table
        for position in alarms[:MOST_LOCATED]:
            # The verdict stands even if the search runs out of time.
            with suppress(SqlimpError):
                traced[position] = trace(verdicts[position])
        return traced

    def _has_rows(self, verdict: Verdict) -> bool:
        rules = ("nulls", "missing_share", "drift", "values", "unique")
        return verdict.rule in rules and verdict.column in self.compared

    def _in_group(self, verdict: Verdict) -> Verdict:
        if self.salt or not self.groups or verdict.group not in self.groups.names:
            return verdict
        where = verdict.group and selecting(self.dataset, self.groups.column, verdict.group)
        return replace(verdict, where=where or None)

    def _in_table(self, verdict: Verdict) -> Verdict:
        name, c = self.compared[str(verdict.column)]
        [feature] = (each for each in self.dataset.features if each.name == name)
        before = np.array(c.was.counts or np.zeros(c.was.size)) / max(sum(c.was.counts), 1)
        lead, usual, affected = "", 0.0, None
        if verdict.rule in ("nulls", "missing_share"):
            affected, usual = feature.sql.missing, before[MISSING] * (verdict.rule == "nulls")
        elif verdict.rule == "values":
            affected = is_placeholder(feature.sql, c.was.type)
        elif verdict.rule == "unique" and is_writable(value := c.now.commonest):
            affected = None if value is None else comparable(feature.sql).among([value])
        elif verdict.rule == "drift":
            after = c.now.counts / c.now.counts.sum()
            grown = np.flatnonzero((after > _GROWTH * before)[:MISSING])
            affected, usual = self._among(feature, c, grown.tolist()), before[grown].sum()
            lead = f" Values that were rare are in {percent(after[grown].sum())} of rows"
        found = affected and locate(self.session, self.dataset, name, affected, self.salt, usual)
        if not found or (lead and not self._is_sound_elsewhere(feature, c, found)):
            return verdict
        start = f"{verdict.summary}{lead}".removesuffix(".")
        return replace(verdict, where=found.where, summary=f"{start}, {found.phrase}.")

    def _among(self, feature: Feature, c: Comparison, bins: list[int]) -> Sql | None:
        """The rows in these bins. Hidden categories cannot be named to the engine."""
        sql, values = comparable(feature.sql), c.was.values
        if bins and c.was.edges:
            listed = join(map(Sql, bins))
            return compose("{x} IN ({listed})", x=c.was.bins.sql(feature.sql), listed=listed)
        if not bins or self.salt or sql.wire_type != "text" or not all(map(is_writable, values)):
            return None
        if c.was.size + OTHER not in bins:
            return sql.among([values[k] for k in bins])
        others = [value for k, value in enumerate(values) if k not in bins]
        return compose("NOT ({x})", x=sql.among(others)) if others else None

    def _is_sound_elsewhere(self, feature: Feature, c: Comparison, found: Location) -> bool:
        """After a shift in every row, the bins that grew still go with some other column."""
        side = compose("CASE WHEN {x} THEN 1 ELSE 0 END", x=found.condition)
        sides, alone = Groups(feature, ["out", "in"], side), self.dataset.with_features([feature])
        frozen = {feature.name: c.was}
        outside, _ = observe(alone, None, sides, frozen, self.salt, Scoring(), self.session.local)
        elsewhere = replace(c, now=outside.columns[c.was.name])
        return elsewhere.psi(known_only=True) < c.psi(known_only=True) / _GROWTH
