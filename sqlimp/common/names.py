"""Finds the columns and classes that users name."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from sqlimp.common.errors import SqlimpError, unknown
from sqlimp.common.options import Names, as_list

MOST_COLUMNS = 5000
MOST_RANKED_COLUMNS = 60_000  # for rank and select, since tables of genes have so many
MOST_UNSCORED = 100  # of the columns that are left out, those searched for entities and a time
QUOTED_NAME = r'"(?:[^"]|"")*"|`[^`]*`'


def quoted_name(name: str) -> str:
    """As a user would type it. For a statement, use `Dialect.identifier`."""
    return '"' + name.replace('"', '""') + '"'


def unquoted_name(name: str) -> str:
    return name[1:-1].replace('""', '"') if re.fullmatch(QUOTED_NAME, name) else name


def find_column(name: str, known: Sequence[str]) -> str:
    """The column called `name`, in another case too where only one matches."""
    if name in known:
        return name
    alike = [other for other in known if other.strip().casefold() == name.strip().casefold()]
    if len(alike) > 1:
        raise SqlimpError(f"'{name}' could be {' or '.join(map(repr, alike))}. Type it exactly.")
    if not alike:
        raise unknown("column", name, known)
    return alike[0]


def find_columns(patterns: Names, known: Sequence[str], strict: bool = True) -> set[str]:
    """The columns that a list of names, comma-separated names and globs stands for.

    Without `strict`, a name may also be of a column that is yet to be added.
    """
    found, exact = set[str](), set(known)
    for item in as_list(patterns):
        for pattern in [item] if item in exact else filter(None, map(str.strip, item.split(","))):
            globbed = (
                [pattern] if pattern in exact else [n for n in known if fnmatchcase(n, pattern)]
            )
            try:
                found.update(globbed or [find_column(pattern, known)])
            except SqlimpError:
                if strict:
                    raise
    return found


def spelled_out(patterns: Iterable[str]) -> set[str]:
    """The case-folded names in an option, where a glob stands for no column."""
    return {part.strip().casefold() for each in patterns for part in (each, *each.split(","))}


def find_stored(stored: Iterable[str], known: Sequence[str]) -> set[str]:
    """The columns that a stored file names, in any case. Today's table may lack some."""
    folded = {name.casefold() for name in stored}
    return {name for name in known if name.casefold() in folded}


def is_row_index(name: str) -> bool:
    """pandas stores an unnamed index so, but only on the days when it is not 0, 1, 2 and so on."""
    return bool(re.fullmatch(r"__index_level_\d+__", name))


def find_class(name: object, known: list[str]) -> int:
    """Its position. Python's True and 1.0 are the classes true and 1."""
    for spelling in (str(name), str(name).lower(), str(name).removesuffix(".0")):
        if spelling in known:
            return known.index(spelling)
    raise unknown("class", str(name), known)


def require_few_enough(columns: int, wide: bool = True) -> None:
    most = MOST_RANKED_COLUMNS if wide else MOST_COLUMNS
    if columns > most:
        raise SqlimpError(
            f"{columns:,} columns is past the limit of {most:,}."
            " Choose some with --columns or --exclude."
        )
