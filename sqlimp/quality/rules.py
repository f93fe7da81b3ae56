"""Users' rules, and which of them apply to a column."""

from collections.abc import Sequence

import msgspec

from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import find_columns

UNLABELLED_MEASURES = ("missing_share", "psi", "row_count")


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Changes a built-in `check`, or bounds a `measure`."""

    check: str | None = None
    measure: str | None = None
    columns: str | list[str] | None = None
    group: str | None = None
    min: float | None = None
    max: float | None = None
    severity: str | None = None


class Rulebook:
    def __init__(self, lenient: Sequence[Rule], strict: Sequence[Rule], columns: list[str]) -> None:
        """The `lenient` rules may name columns that the table lacks."""
        try:
            self.resolved = [
                *((rule, find_columns(rule.columns, columns, strict=False)) for rule in lenient),
                *((rule, find_columns(rule.columns, columns)) for rule in strict),
            ]
        except SqlimpError as error:
            raise SqlimpError(f"In the rules: {error}") from None

    def severity(self, check: str, column: str | None, group: str | None = None) -> str | None:
        """From the last rule that sets it."""
        if not self.resolved:
            return None
        found = [rule.severity for rule in self._about(column, group) if rule.check == check]
        return next(filter(None, reversed(found)), None)

    def allowed(self, check: str, column: str | None, group: str | None = None) -> float | None:
        """The `max` of the last rule that has one."""
        found = [rule.max for rule in self._about(column, group) if rule.check == check]
        return next((most for most in reversed(found) if most is not None), None)

    def bounds(self, column: str | None, group: str | None = None) -> list[Rule]:
        """The rules on a measure of this column."""
        return [
            rule for rule in self._about(column, group) if rule.measure and rule.severity != "off"
        ]

    @property
    def needs_scores(self) -> bool:
        return any(rule.measure not in (None, *UNLABELLED_MEASURES) for rule, _ in self.resolved)

    def _about(self, column: str | None, group: str | None) -> list[Rule]:
        return [
            rule
            for rule, names in self.resolved
            if (rule.columns is None or column in names) and rule.group in (None, group)
        ]
