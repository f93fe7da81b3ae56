"""Which of a file's columns an analysis may read. In doubt, all of them."""

import re
from functools import partial

from sqlimp.common.names import find_columns, require_few_enough
from sqlimp.common.settings import Settings
from sqlimp.sources.base import Needs
from sqlimp.sources.text.layout import distinct_names

# SQL that can reach a column without its name.
_NAMELESS = re.compile(r"\b(columns|source|select|from)\b|#\s*\d|\.\s*\*|u&")
_QUOTES = str.maketrans("", "", "\"'`")


def stored_names(names: list[str]) -> list[str]:
    """DuckDB takes `a` and `A` for one name."""
    folded = distinct_names([name.lower() for name in names])
    return [name if name.lower() == x else x for name, x in zip(names, folded, strict=True)]


def needed(names: list[str], settings: Settings, needs: Needs) -> set[str]:
    """Also refuses too many."""
    if settings.query:  # it may select any, and only a few
        return set(names)
    named, is_extended = needs.named, settings.derive or settings.date_parts
    # The options may also name an added column, or one that only a baseline has.
    find = partial(find_columns, known=names, strict=named is not None and not is_extended)
    asked = find(chosen) if (chosen := settings.columns) else set(names)
    asked = set() if needs.only_named else asked - find(settings.exclude)
    given = [*(named or ()), settings.weight, settings.sample_weight]
    roles = [str(role) for role in given if role is not None]
    # A weight, a target and the columns that it is made of do not count towards the limit.
    unscored = {word.casefold() for role in roles for word in [role, *re.findall(r"\w+", role)]}
    scored = sum(name.casefold() not in unscored for name in asked) - (named is None)
    # A stored model, whose columns are not named here, may use a few of a wide file.
    require_few_enough(scored, needs.wide or named is None)
    texts = [each.sql for each in settings.derive]
    text = "\n".join([*texts, *roles, settings.where or ""])
    text = text.casefold().translate(_QUOTES)
    if named is None or needs.spellings or settings.date_parts or _NAMELESS.search(text):
        return set(names)
    spellings = zip(names * 2, names + stored_names(names), strict=True)
    return asked | {name for name, x in spellings if x.casefold().translate(_QUOTES) in text}
