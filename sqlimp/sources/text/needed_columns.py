"""Which of a file's columns an analysis may read, so that the rest need not be stored."""

import re

from sqlimp.common.names import MOST_UNSCORED, find_columns, require_few_enough
from sqlimp.common.pieces import items_named
from sqlimp.common.settings import Settings
from sqlimp.sources.base import Needs
from sqlimp.sources.text.layout import stored_names

# SQL that can reach a column without its name.
_NAMELESS = re.compile(r"\b(columns|source|select|from)\b|#\s*\d|\.\s*\*|u&")
_QUOTES = str.maketrans("", "", "\"'`")


def needed_columns(
    names: list[str], settings: Settings, needs: Needs, has_nested: bool = False
) -> set[str]:
    """Those that are asked for or named in an expression, and in doubt all of them.

    It also refuses too many, so that no row of such a file is read.
    """
    if settings.query or settings.join:  # these may use any, and bring columns of their own
        return set(names)
    named = [*(settings.columns or ()), *settings.exclude]
    has_pieces = bool(has_nested or settings.words or any(items_named(named)))
    asked = _asked(names, settings, needs, has_pieces)
    _require_few_enough(asked, _roles(settings, needs), needs)
    sql = _plain(given_sql(settings, needs))
    reads_any = needs.named is None or needs.spellings or settings.date_parts or has_pieces
    if reads_any or _NAMELESS.search(sql):
        return set(names)
    grouping = _for_grouping(names, asked, settings) if needs.grouping else set()
    return asked | grouping | _named_in(sql, names)


def _for_grouping(names: list[str], asked: set[str], settings: Settings) -> set[str]:
    named = find_columns([*(settings.entity or ()), *(settings.time or ())], names, strict=False)
    if settings.entity is not None and settings.time is not None:
        return named
    return named.union([name for name in names if name not in asked][:MOST_UNSCORED])


def only_copied(names: list[str], settings: Settings, needs: Needs) -> set[str]:
    """Those that are written out again, and that neither the model nor any SQL reads."""
    sql = _plain(given_sql(settings, needs))
    if not needs.copies or _NAMELESS.search(sql):
        return set()
    read = _named_in(sql, names)
    return {n for n in names if n.casefold() not in settings.text.with_trained_nulls} - read


def given_sql(settings: Settings, needs: Needs) -> str:
    """All that the user wrote, with the names of the target and the weight."""
    derived = (each.sql for each in settings.derive)
    parts = [*derived, *_roles(settings, needs), settings.where, settings.query]
    return "\n".join(filter(None, parts))


def _roles(settings: Settings, needs: Needs) -> list[str]:
    given = [*(needs.named or ()), settings.weight, settings.sample_weight]
    return [str(role) for role in given if role is not None]


def _asked(names: list[str], settings: Settings, needs: Needs, has_pieces: bool) -> set[str]:
    """By `--columns` and `--exclude`."""
    # They may also name an added column, or one that only a baseline has.
    strict = needs.named is not None and not (settings.derive or settings.date_parts or has_pieces)
    chosen = find_columns(settings.columns, names, strict) if settings.columns else set(names)
    return set() if needs.only_named else chosen - find_columns(settings.exclude, names, strict)


def _require_few_enough(asked: set[str], roles: list[str], needs: Needs) -> None:
    """A weight, a target and the columns that it is made of do not count towards the limit."""
    unscored = {word.casefold() for role in roles for word in [role, *re.findall(r"\w+", role)]}
    scored = sum(name.casefold() not in unscored for name in asked)
    if needs.named is None:
        # A stored model may use a few columns of a wide file, and its target is not named here.
        require_few_enough(scored - 1, wide=True)
    else:
        require_few_enough(scored, needs.wide)


def _named_in(sql: str, names: list[str]) -> set[str]:
    pairs = zip(names, stored_names(names), strict=True)
    return {name for name, stored in pairs if _plain(name) in sql or _plain(stored) in sql}


def _plain(text: str) -> str:
    return text.casefold().translate(_QUOTES)
