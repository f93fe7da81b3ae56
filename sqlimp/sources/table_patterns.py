"""A name such as `shop.*`, which stands for several tables of a database."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from sqlimp.common.names import QUOTED_NAME, quoted_name, unquoted_name
from sqlimp.engines.base import Engine
from sqlimp.sql.dialect import Dialect


def is_pattern(name: str | None) -> bool:
    """A star or a question mark in quotes belongs to the name."""
    return bool(re.search(r"[*?]", re.sub(QUOTED_NAME, "", name or "")))


@dataclass(frozen=True)
class TablePattern:
    """`*` stands for any text and `?` for one character, within a schema's name or a table's."""

    text: str

    def matches(self, name: str) -> bool:
        wanted, found = _parts(self.text), _parts(name)
        return len(wanted) == len(found) and all(
            fnmatchcase(part.casefold(), each.casefold().replace("[", "[[]"))
            for part, each in zip(found, wanted, strict=True)
        )

    def names_in(self, engine: Engine) -> list[str]:
        """A name has its schema if the pattern has one."""
        place = ".".join(_parts(self.text)[:-1])
        names = []
        for table in engine.tables(place or None):
            if place or table.is_own:
                path = [*table.place.split("."), table.name] if place else [table.name]
                names.append(".".join(_written(part, engine.dialect) for part in path))
        return sorted(filter(self.matches, names))


def _parts(name: str) -> list[str]:
    """Between the dots, without their quotes."""
    parts = re.findall(rf"{QUOTED_NAME}|[^.]+", name.strip())
    return [*map(unquoted_name, parts)]


def _written(part: str, dialect: Dialect) -> str:
    is_plain = re.fullmatch(r"[^\W\d]\w*", part) and dialect.fold(part) == part
    return part if is_plain else quoted_name(part)
