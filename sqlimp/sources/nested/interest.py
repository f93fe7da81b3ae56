"""Which places in nested columns a command may use. The others are never looked at."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from sqlimp.common.pieces import items_named
from sqlimp.common.settings import Settings
from sqlimp.sources.base import Needs

_QUOTES = str.maketrans("", "", '"`')


@dataclass(frozen=True)
class Interest:
    """A place goes by its dotted name."""

    asked: Sequence[str] | None  # patterns. None is every place.
    excluded: Sequence[str]
    mentions: str  # the other names and SQL that were given
    items: Sequence[tuple[str, str]]  # the places and items that are named, as in `a has 'b'`

    @classmethod
    def of(cls, settings: Settings, needs: Needs) -> "Interest":
        named = [str(each) for each in needs.named or () if each is not None]
        others = [settings.where, settings.weight, settings.sample_weight, *settings.words]
        others += [*settings.categorical, *settings.numeric, *(d.sql for d in settings.derive)]
        others += [*(settings.entity or ()), *(settings.time or ())]
        others += [settings.as_of, *(key.own for each in settings.join for key in each.keys)]
        # A command that does not say which columns it names may name any.
        asked = None if needs.named is None else settings.columns
        return cls(
            asked=() if needs.only_named else asked and _patterns(asked),
            excluded=_patterns(settings.exclude),
            mentions=_plain("\n".join([*named, *filter(None, others)])),
            items=[*items_named(names_given(settings, needs))],
        )

    def covers(self, names: Sequence[str], is_scalar: bool = False) -> bool:
        """Whether a place, or something in it, is wanted. `names` lead from its column to it.

        Two fields may have one dotted name. So that each keeps the name that it then gets, a scalar
        that is excluded by name is still made.
        """
        excluded = [each for each in self.excluded if not (is_scalar and each == names[-1])]
        if self._is_mentioned(names[-1], is_column=len(names) == 1):
            return True
        if any(_matches(name, excluded) for name in names):
            return False
        if self.asked is None or any(_matches(name, self.asked) for name in names):
            return True
        return any(_may_lie_in(pattern, names[-1]) for pattern in self.asked)

    def items_in(self, name: str) -> list[str]:
        named = (item for place, item in self.items if place.casefold() == name.casefold())
        return [item for item in named if "*" not in item]

    def _is_mentioned(self, name: str, is_column: bool) -> bool:
        """SQL that takes a whole column, as in len(tags), needs nothing of it opened."""
        if (plain := _plain(name)) not in self.mentions:
            return False
        after = r"(?:\.| has '| is missing)" if is_column else r"(?!\w)"
        return bool(re.search(rf"(?<!\w){re.escape(plain)}{after}", self.mentions))


def names_given(settings: Settings, needs: Needs) -> list[str]:
    """Of the columns that are to be scored, or have a role."""
    named = (str(each) for each in needs.named or () if each is not None)
    return [*named, *(settings.columns or ()), *settings.exclude]


def _plain(text: str) -> str:
    return text.casefold().translate(_QUOTES)


def _patterns(items: Sequence[str]) -> list[str]:
    return [part.strip() for item in items for part in (item, *item.split(",")) if part.strip()]


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, each) or name.casefold() == each.casefold() for each in patterns)


def _may_lie_in(pattern: str, name: str) -> bool:
    start, *glob = re.split(r"[*?[]", _plain(pattern), maxsplit=1)
    place = _plain(name)
    is_inside = f"{start}.".startswith((f"{place}.", f"{place} "))
    return is_inside or bool(glob and place.startswith(start))
