"""Plain data as JSON and CSV."""

import csv
import io
import json
import re
from dataclasses import asdict, is_dataclass
from typing import Any

from sqlimp.common.notes import Note
from sqlimp.common.text import json_safe, printable

FORMULA = r"^\s*[-+=@]"
NEGATIVE_NUMBER = r"^\s*-\d+(\.\d+)?$"


def to_json(data: object) -> str:
    return json_safe(json.dumps(data, indent=2, ensure_ascii=False, allow_nan=False)) + "\n"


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
    if isinstance(value, list):
        return [*map(plain, value)]
    if isinstance(value, Note):
        return value.text
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value
