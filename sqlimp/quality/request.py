"""What is asked of `check` or `monitor` for one table, beside the shared options."""

from enum import Enum, auto
from typing import Any

import msgspec


class Presence(Enum):
    """How a table came to be in a run."""

    NAMED = auto()
    LISTED = auto()  # a pattern found it
    NEW = auto()  # a pattern found it, and did not at the runs before
    GONE = auto()  # a pattern found only its history


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """A field is None where it was not given. One of any type is text in a rules file."""

    name: str | None = None
    source: Any = None
    target: str | None = None
    fail_on: str | None = None
    report: str | list[str] | None = None

    baseline: Any = None
    group_by: str | None = None

    time: str | None = None
    history: str | None = None
    history_from: str | None = None
    every: str | None = None
    period: str | None = None
    since: str | None = None
    accept: str | list[str] | None = None
    max_age: Any = None
    timezone: str | None = None
    delay: Any = None
    days_off: str | list[str] | None = None
    hide_values: bool | None = None
    notify: str | list[str] | None = None
    include_tables: str | list[str] | None = None
    exclude_tables: str | list[str] | None = None

    def over(self, defaults: "Request") -> "Request":
        own = {name: getattr(self, name) for name in Request.__struct_fields__}
        return msgspec.structs.replace(defaults, **{k: v for k, v in own.items() if v is not None})
