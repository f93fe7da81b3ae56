"""Plain data as JSON and CSV."""

import csv
import io
import json
import re
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

import msgspec

from sqlimp.common.notes import Note
from sqlimp.common.text import json_safe, printable

FORMULA = r"^\s*[-+=@]"
NEGATIVE_NUMBER = r"^\s*-\d+(\.\d+)?$"
_SIMPLE = {str, float, int, bool, type(None)}


def to_json(data: object) -> str:
    # `json` indents in Python, which takes many times as long as writing.
    text = json.dumps(data, ensure_ascii=False, allow_nan=False).encode(errors="surrogatepass")
    return json_safe(msgspec.json.format(text, indent=2).decode(errors="surrogatepass")) + "\n"


def to_csv(records: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in [*records[:1], *(record.values() for record in records)]:
        writer.writerow(map(_cell, row))
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, list):
        flags = all(isinstance(item, str) and item.isalpha() for item in value)
        return " ".join(value) if flags else json.dumps(value)
    if not isinstance(value, str):
        return value
    return inert(printable(value))


def inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{text}" if re.match(FORMULA, text) and not re.match(NEGATIVE_NUMBER, text) else text


def plain(value: Any) -> Any:
    """A copy, with each record as a dict."""
    if type(value) in _SIMPLE:
        return value
    if isinstance(value, Note):
        return value.text
    if isinstance(value, list):
        return [*map(plain, value)]
    if type(value) is tuple:
        return (*map(plain, value),)
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        record = {name: getattr(value, name) for name in _field_names(type(value))}
        for name, each in record.items():
            if type(each) not in _SIMPLE:
                record[name] = plain(each)
        return record
    return value


@cache
def _field_names(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind))
