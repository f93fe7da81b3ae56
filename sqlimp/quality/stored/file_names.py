"""The name of a table's history in a folder or a bucket."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

# It tells a history from a report or a baseline beside it.
_SUFFIX = ".history.json"


def file_name(table: str) -> str:
    return re.sub(r"[^\w.-]", lambda sign: quote(sign[0], safe=""), table) + _SUFFIX


def tables_among(files: Iterable[str]) -> list[str]:
    return [unquote(name.removesuffix(_SUFFIX)) for name in files if name.endswith(_SUFFIX)]
