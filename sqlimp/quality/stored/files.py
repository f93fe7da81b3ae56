"""Baselines and histories as JSON, of this release or an earlier one."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec

from sqlimp.common import stored
from sqlimp.common.errors import SqlimpError, first_line
from sqlimp.common.options import PathName
from sqlimp.quality.stored import version_1
from sqlimp.quality.stored.baseline import BaselineRecord
from sqlimp.quality.stored.history import History

VERSION = 2  # of both


def baseline_data(record: BaselineRecord) -> dict[str, Any]:
    return stored.as_data(record, "baseline", VERSION)


def load_baseline(path: PathName) -> BaselineRecord:
    remedy, migrate = "Make one with sqlimp baseline.", partial(_migrated, version_1.baseline)
    return stored.load(path, "baseline", VERSION, BaselineRecord, remedy, migrate)


def history_text(history: History) -> str:
    data = stored.as_data(history.trimmed(), "history", VERSION)
    return msgspec.json.encode(data).decode() + "\n"


def parse_history(content: bytes, place: str) -> History:
    remedy = "Restore it, or name a new place for --history."
    migrate = partial(_migrated, version_1.history)
    return stored.parse(content, place, "history", VERSION, History, remedy, migrate)


def _migrated(from_version_1: Callable[[Any], object], data: dict[str, Any]) -> dict[str, Any]:
    if data["version"] > 1:
        return data
    try:
        return stored.as_data(from_version_1(data), "", VERSION)
    except (LookupError, TypeError, SqlimpError) as error:
        raise ValueError(first_line(error)) from None
