"""What an added column takes from inside another: a field, a list's element or a word."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlimp.common.names import quoted_name
from sqlimp.common.schema import ColumnType

Path = tuple[str, ...]
# `scalar` is the value of a place that holds an object in other rows.
Take = Literal["value", "scalar", "missing", "length", "element", "word"]

# An element or a word in fewer rows may be one person's, and tells nothing anyway.
FEWEST_ROWS = 5

_HAS = re.compile(r"(.+) has '((?:[^']|'')+)'", re.DOTALL)
_ENDINGS = {"value": "", "scalar": ".value", "missing": " is missing", "length": ".length"}


@dataclass(frozen=True)
class Piece:
    take: Take
    type: ColumnType  # when it was first made
    path: Path = ()  # the keys that lead to it
    item: str = ""  # the element or the word
    in_json: bool = False  # it was read from JSON, and not from structs and lists
    nulls: tuple[str, ...] = ()  # what --null named, in a JSON file

    def __post_init__(self) -> None:
        if self.take == "word" and not self.item:
            raise ValueError("it has an empty word")

    def name_in(self, column: str) -> str:
        return self._named([column, *self.path])

    def quoted_name_in(self, column: str) -> str:
        """For where the plain name is another column's."""
        return self._named(map(quoted_name, (column, *self.path)))

    def places_in(self, column: str) -> list[str]:
        """The names of what it lies in, from the column inwards, and then of its own place."""
        return [dotted(column, self.path[:depth]) for depth in range(len(self.path) + 1)]

    def _named(self, keys: Iterable[str]) -> str:
        doubled = self.item.replace("'", "''")
        return ".".join(keys) + _ENDINGS.get(self.take, f" has '{doubled}'")


def dotted(column: str, path: Path) -> str:
    return ".".join([column, *path])


def items_named(names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The place and the item of each name such as `note has 'refund'`. Commas may part them."""
    for name in names:
        for part in re.findall(r"(?:'[^']*'|[^,])+", name):
            if found := _HAS.fullmatch(part.strip()):
                yield found[1], found[2].replace("''", "'")
