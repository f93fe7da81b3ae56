"""How a text file wrote its numbers and dates, in the form that models store."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

_DECIMAL_MARKS, _DATE_ORDERS = (".", ","), ("dmy", "mdy")
# The decimal mark that a delimiter suggests.
_SUGGESTED = {",": ".", ";": ","}


@dataclass(frozen=True)
class Writing:
    """A convention is a decimal mark or a date order. A source that is not text has none."""

    delimiter: str = ""
    given: tuple[str, ...] = ()  # the conventions that options named
    columns: dict[str, str] = field(default_factory=dict)  # of each that showed one, case-folded
    # The latest that a year of two digits can be, in the columns where that had to be settled.
    last_years: dict[str, int] = field(default_factory=dict)

    def only(self, names: Collection[str]) -> Self:
        kept = {name.casefold() for name in names}
        columns = {name: way for name, way in self.columns.items() if name in kept}
        last_years = {name: year for name, year in self.last_years.items() if name in kept}
        return replace(self, columns=columns, last_years=last_years)

    def convention(self, name: str, like: str) -> str | None:
        """The column's decimal mark or its date order, whichever `like` is.

        One that showed none, such as a column of small whole numbers, is taken to be as the others.
        """
        for ways in ([self.columns.get(name.casefold())], self.given, self._shown):
            if found := [way for way in ways if way in _kind_of(like)]:
                return found[0] if len(found) == 1 else None
        return None

    def holds_for(self, way: str, plain: Mapping[str, str], delimiter: str) -> bool:
        """Whether another file may be taken to follow this one's convention `way`.

        `plain` has the conventions of that file's columns which can be read in only one way.
        """
        suggested = _SUGGESTED.get(delimiter) if way in _DECIMAL_MARKS else None
        if delimiter != self.delimiter and suggested not in (None, way):
            return False
        akin = {name: own for name, own in plain.items() if own in _kind_of(way)}
        return all(own in (way, self.convention(name, own)) for name, own in akin.items())

    @cached_property
    def _shown(self) -> set[str]:
        return {*self.columns.values()}


def _kind_of(way: str) -> tuple[str, str]:
    return _DECIMAL_MARKS if way in _DECIMAL_MARKS else _DATE_ORDERS
