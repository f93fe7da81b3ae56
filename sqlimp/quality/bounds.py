"""Applies the rules on measures. Unlike the built-in checks, they make no allowance for chance."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlimp.quality.cases import ColumnCase, TableCase
from sqlimp.quality.finding import Affected, Finding
from sqlimp.quality.reading import Reading
from sqlimp.quality.rules import Rule, Rulebook
from sqlimp.quality.rulings import Ruling, verdict_on
from sqlimp.scoring.catalogue import AMOUNT_MEASURES


def on_size(table: TableCase) -> Iterator[Ruling]:
    for rule in table.rules.bounds(None, table.group):
        if rule.measure == "row_count" and table.row_count is not None:
            yield _bounded(rule, None, table.row_count, table.group)


def on_columns(table: TableCase) -> Iterator[Ruling]:
    for name in (*table.changes.gone, *table.changes.changed):
        for rule in table.rules.bounds(name):
            if rule.measure != "row_count":
                yield _bounded(rule, name, "no column to measure")
    target = next((case for case in table.columns if case.is_target), None)
    for case in table.columns:
        for rule in table.rules.bounds(case.column.name, table.group):
            if _applies(rule, case):
                value = _measured(str(rule.measure), case, target)
                yield replace(_bounded(rule, case.column.name, value, table.group), case=case)


def unapplied(rules: Rulebook, found: Sequence[Ruling]) -> list[Ruling]:
    """A rule whose columns were all left out of the scoring is skipped, not forgotten."""
    applied = {(each.verdict.rule, each.verdict.column) for each in found}
    return [
        _bounded(rule, name, "not measured for this column")
        for rule, names in rules.resolved
        if rule.measure and rule.severity != "off"
        if not any((rule.measure, name) in applied for name in names)
        for name in sorted(names)
    ]


def _applies(rule: Rule, case: ColumnCase) -> bool:
    if case.is_grouping:
        return rule.measure == "missing_share"
    if case.is_target:  # only if the rule names it
        return rule.columns is not None and rule.measure in ("missing_share", "psi")
    return rule.measure != "row_count"


def _measured(measure: str, case: ColumnCase, target: ColumnCase | None) -> float | str:
    """Its value, or why there is none."""
    if measure == "missing_share":
        return case.now.missing_share
    if measure == "psi":
        return _psi(case)
    if why := case.lacks_labels():
        return why
    if measure in AMOUNT_MEASURES:
        if not (target and target.now.amount):
            return "the target is not an amount"
        if target.now.amount.infinite:
            return "the target has infinite values"
    value = case.now.scores.get(measure)
    return "other than two classes" if value is None else value


def _psi(case: ColumnCase) -> float | str:
    if case.is_new or case.lacks_values() or not case.reference.has_usual_mix:
        return "nothing to compare with"
    if case.is_target:
        return case.lacks_labels(classes=1) or case.reference.mix.known_only().psi()
    return case.reference.mix.psi()


def _bounded(
    rule: Rule, column: str | None, value: float | str, group: str | None = None
) -> Ruling:
    """A `value` that is text says why there is none."""
    measure, bounds = str(rule.measure), {"at least": rule.min, "at most": rule.max}
    expected = " and ".join(f"{words} {x:,.12g}" for words, x in bounds.items() if x is not None)
    if isinstance(value, str):
        found = Finding(None, expected, value, column=column)
    else:
        found = replace(_held(rule, round(value, 12), expected), column=column)
    if measure == "missing_share":
        found = replace(found, affected=Affected(lambda _, feature: feature.sql.missing))
    ruling = Ruling(verdict_on(measure, found, rule.severity or "fail", group), found)
    advice = f"Look at the latest load. To accept it, change the rule on {measure}."
    return ruling.amended(advice=advice) if ruling.verdict.is_alarm else ruling


def _held(rule: Rule, value: float, expected: str) -> Finding:
    is_too_low = rule.min is not None and value < rule.min
    is_too_high = rule.max is not None and value > rule.max
    limit = rule.min if is_too_low or rule.max is None else rule.max
    found = f"{value:,}" if isinstance(value, int) else f"{value:z.4g}"
    return Finding(
        not (is_too_low or is_too_high),
        expected,
        found,
        value,
        limit,
        f"needs a {rule.measure} of {expected}, but has {found}",
        reading=Reading(str(rule.measure), value, rule.min, rule.max),
    )
