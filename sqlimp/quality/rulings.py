"""Runs the checks on a table, and turns their findings and the rules into verdicts."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlimp.common.text import visible
from sqlimp.quality.cases import ColumnCase, TableCase
from sqlimp.quality.checks import CHECKS
from sqlimp.quality.finding import Finding
from sqlimp.quality.verdict import Verdict


@dataclass(frozen=True)
class Ruling:
    """A verdict, with what it was made from."""

    verdict: Verdict
    finding: Finding
    case: ColumnCase | None = None  # only of an alarm, since it holds the whole past in bins

    @property
    def is_built_in(self) -> bool:
        return self.verdict.rule in CHECKS

    def located(self, where: str | None, clause: str) -> "Ruling":
        return self.amended(where=where, summary=_summary(self.finding, clause))

    def amended(self, **changes: str | None) -> "Ruling":
        return replace(self, verdict=replace(self.verdict, **changes))  # type: ignore[arg-type]


def rulings(table: TableCase) -> list[Ruling]:
    """Of the built-in checks: on the table, and then column by column."""
    names = dict.fromkeys([None, *table.changes.expected, *(c.column.name for c in table.columns)])
    order = {name: position for position, name in enumerate(names)}
    return sorted(_rulings(table), key=lambda each: order.get(each.verdict.column, len(order)))


def _rulings(table: TableCase) -> Iterator[Ruling]:
    cases = {case.column.name: case for case in table.columns}
    for name, check in CHECKS.items():
        for found in check.judge(table):
            severity = (
                table.rules.severity(name, found.column, found.group or table.group)
                or check.severity
            )
            if severity != "off":
                verdict = verdict_on(name, found, severity, table.group)
                if verdict.is_alarm:
                    verdict = replace(verdict, advice=advice_on(verdict, "make a new baseline"))
                    yield Ruling(verdict, found, cases.get(found.column or ""))
                else:
                    yield Ruling(verdict, found)


def verdict_on(rule: str, found: Finding, severity: str, group: str | None) -> Verdict:
    figure, limit = _finite(found.figure), _finite(found.limit)
    group = group if found.group is None else found.group
    texts = found.expected, found.found
    status, moved, summary = "pass", [], None
    if found.sound is None:
        too_few = None if figure is None else "There are too few rows to tell."
        status, summary = "skipped", found.why_unsure or too_few
    elif not found.sound:
        status, moved, summary = "warn" if found.mild else severity, found.moved, _summary(found)
    return Verdict(status, rule, found.column, group, *texts, moved, figure, limit, summary=summary)


def _summary(found: Finding, clause: str = "") -> str | None:
    subject = "The table" if found.column is None else visible(found.column)
    return found.change and f"{subject} {found.change}{clause}."


def _finite(figure: float | None) -> float | None:
    """JSON has no infinity."""
    return float(figure) if figure is not None and math.isfinite(figure) else None


def advice_on(alarm: Verdict, renewal: str) -> str:
    """`renewal` is how to take the change as the new normal."""
    check, settings = CHECKS[alarm.rule], {"check": alarm.rule}
    if alarm.column is not None:
        settings["columns"] = alarm.column
    if alarm.group is not None:
        settings["group"] = alarm.group
    rule = ", ".join(f"{key} = {json.dumps(x, ensure_ascii=False)}" for key, x in settings.items())
    ways = f'add a rule with {rule} and severity = "off"'
    if check.needs_reference:
        ways = f"{renewal} or {ways}"
    return f"Look at {check.look_at}. To accept it, {ways}."
