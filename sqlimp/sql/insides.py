"""The SQL with which a dialect looks inside a value. One that cannot has None in its place."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class StructSql:
    """For structs and lists that have types of their own."""

    field: str  # of {x}, by its {key} as a string or its {name} as an identifier
    fields: str  # all of them, in a SELECT
    length: str
    texts: str  # a list's elements as text
    has: str  # whether {texts} have {item}. It is NULL only for a missing list.


@dataclass(frozen=True)
class JsonSql:
    """Most read the value at {path} in the JSON {x}."""

    path: Callable[[Sequence[str]], str]
    of_object: str  # JSON from whatever holds objects
    of_list: str  # likewise, from whatever holds lists
    of_text: str | None  # from text, which need not be valid JSON
    value: str
    text: str  # NULL for JSON's null
    type: str  # in capitals: OBJECT, ARRAY, BOOLEAN, STRING or VARCHAR, or a number's
    length: str
    texts: str  # a list's elements
    has: str  # whether {texts} have {item}, or the value has one of the JSON literals {spellings}
    keys: str  # in a SELECT, a row for each key of the object {x}
    values: str  # and beside it, that key's value
    cast: str  # text to {type}, or NULL where it does not fit {pattern}


@dataclass(frozen=True)
class WordSql:
    lower: str
    code_point: str  # a character in a regular expression, from its number
    replaced: str  # {x} with a space for each match of {pattern}
    split: str  # {x} at each space
    # Whether {x}, split at {separator}, has one of {spellings}, which all begin with {start}.
    # {pattern} is the same test as one regular expression.
    has: str


def json_pointer(keys: Sequence[str]) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
