"""The columns that `--columns` and `--exclude` ask for."""

from collections.abc import Sequence

from sqlimp.common.names import find_columns, is_row_index
from sqlimp.common.schema import Column
from sqlimp.common.settings import Settings


def asked_for(columns: Sequence[Column], settings: Settings) -> set[str]:
    """The words of `--words` come on top of `--columns`, unless that picks among them."""
    if settings.columns is None:
        asked = {column.name for column in columns if not is_row_index(column.name)}
    else:
        asked = _named(settings.columns, columns, settings)
        if not any(map(_is_about_words, settings.columns)):
            asked |= {column.name for column in columns if column.chosen_among}
    related = sorted({name for names in {column.among for column in columns} for name in names})
    return asked - _named(settings.exclude, columns, settings, related)


def _named(
    patterns: Sequence[str], columns: Sequence[Column], settings: Settings, also: Sequence[str] = ()
) -> set[str]:
    """The name of a nested or a related column stands for all that is made of it.

    `also` are names that are no mistake, although they may stand for nothing.
    """
    if not patterns:
        return set()
    places = (place for column in columns for place in (*column.places, *column.within))
    known = [*dict.fromkeys([*(column.name for column in columns), *places, *also])]
    # A glob may be about words that are yet to be chosen.
    early = [each for each in patterns if settings.words and _is_about_words(each) and "*" in each]
    found = find_columns([each for each in patterns if each not in early], known)
    found |= find_columns(early, known, strict=False)
    return {column.name for column in columns if column.name in found or column.within & found}


def _is_about_words(pattern: str) -> bool:
    return " has " in pattern or " has*" in pattern
