"""The rules file: what to check beyond the defaults, and with which options."""

import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec.structs import fields, replace

from sqlimp.common.errors import SqlimpError, unknown
from sqlimp.common.options import Names, PathName, PlainOptions
from sqlimp.quality.checks import CHECKS
from sqlimp.quality.request import Presence, Request
from sqlimp.quality.rules import UNLABELLED_MEASURES, Rule
from sqlimp.scoring.catalogue import AMOUNT_MEASURES, MEASURES

VERSION = 2
_SHARES = ("nulls", "signal", "missing_share", "explained", *AMOUNT_MEASURES)
_PATHS = ("source", "baseline", "history", "history_from", "init", "output", "report")
_SQLITE = "sqlite:///"
_OF_THE_RUN = ("report", "output", "format", "notify")
# In version 1, `values` also stood for these checks.
_ONCE_VALUES = {"check": ["dates"], "monitor": ["dates", "collapse"]}

_IN_TOML: dict[Any, Any] = {Any: str, Names: str | list[str], PathName | None: str}
_KINDS = {each.name: each.type for each in fields(Request)}
_KINDS |= {name: get_args(kind)[0] for name, kind in PlainOptions.__annotations__.items()}
_Entry: Any = msgspec.defstruct(
    "_Entry",
    [(name, _IN_TOML.get(kind, kind) | None, None) for name, kind in _KINDS.items()]
    + [("rules", list[Rule], [])],
)
_File: Any = msgspec.defstruct(
    "_File", [("version", int, 1), ("tables", list[_Entry] | None, None)], bases=(_Entry,)
)


@dataclass(frozen=True)
class Entry:
    """The top of the file, or one of its tables. Paths start from the file's folder."""

    request: Request = field(default_factory=Request)
    options: dict[str, Any] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)
    presence: Presence = Presence.NAMED


@dataclass(frozen=True)
class RulesFile:
    top: Entry = field(default_factory=Entry)
    tables: list[Entry] | None = None


def read_rules(path: PathName, command: str) -> RulesFile:
    file = Path(path).expanduser()
    try:
        read = _typed(tomllib.loads(file.read_text(encoding="utf-8-sig")))
        also_values = _ONCE_VALUES[command] if read.version == 1 else []
        top, *tables = (_entry(e, file.parent, also_values) for e in [read, *(read.tables or ())])
    except OSError as error:
        raise SqlimpError(f"Cannot read '{path}': {error.strerror}.") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise SqlimpError(f"'{path}' is not TOML in UTF-8: {error}.") from None
    except SqlimpError as error:
        raise SqlimpError(f"In '{path}': {error}") from None
    return RulesFile(top, None if read.tables is None else tables)


def reports_named_in(path: PathName) -> Entry:
    """Whatever else is wrong with the file, since its reports and alerts should say so."""
    file = Path(path).expanduser()
    try:
        data = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        own = {key: data[key] for key in (*_OF_THE_RUN, "history") if key in data}
        return _entry(_typed(own), file.parent, [])
    except (OSError, ValueError, SqlimpError):
        return Entry()


def _typed(data: dict[str, Any]) -> Any:
    data = _normalised(data)
    if isinstance(version := data.get("version"), int) and version > VERSION:
        raise SqlimpError("Its version is from a newer sqlimp. Upgrade sqlimp to read it.")
    _require_known(data, [key for key in _File.__struct_fields__ if key != "name"])
    for table in _listed(data, "tables"):
        for key in filter(table.__contains__, _OF_THE_RUN):
            raise SqlimpError(f"'{key}' is for the whole run. Move it above the first [[tables]].")
        _require_known(table, _Entry.__struct_fields__)
    try:
        return msgspec.convert(data, _File)
    except msgspec.ValidationError as error:
        cause = (
            str(error).replace(" | null", "").replace(" - at `$.", ", for `")
        )  # TOML has no null
        raise SqlimpError(f"A setting has the wrong type. {cause}.") from None


def _normalised(value: Any) -> Any:
    """A key may have dashes, as its flag has. TOML reads a date without quotes as a date."""
    if isinstance(value, dict):
        return {key.replace("-", "_"): _normalised(each) for key, each in value.items()}
    if isinstance(value, list):
        return [*map(_normalised, value)]
    return value.isoformat() if isinstance(value, date) else value


def _listed(section: dict[str, Any], key: str) -> list[dict[str, Any]]:
    found = section.get(key, [])
    if not isinstance(found, list) or not all(isinstance(each, dict) for each in found):
        raise SqlimpError(f"'{key}' has the wrong type. Start each {key[:-1]} with [[{key}]].")
    return found


def _require_known(section: dict[str, Any], keys: Collection[str]) -> None:
    for key in sorted(section.keys() - keys):
        raise unknown("key", key, keys)
    for rule in _listed(section, "rules"):
        for key in sorted(rule.keys() - Rule.__struct_fields__):
            if key in _KINDS:
                raise SqlimpError(
                    f"'{key}' is no part of a rule. Move it above the first [[rules]]."
                )
            raise unknown("key", key, Rule.__struct_fields__)


def _entry(read: Any, folder: Path, also_values: list[str]) -> Entry:
    given = {name: getattr(read, name) for name in _KINDS if getattr(read, name) is not None}
    given |= {name: _beside(folder, given[name]) for name in _PATHS if name in given}
    for name in given.keys() & {"history", "history_from"}:
        if given[name].startswith(_SQLITE):  # or another working folder would start a new one
            given[name] = _SQLITE + _beside(folder, given[name].removeprefix(_SQLITE))
    own = {name: value for name, value in given.items() if name in Request.__struct_fields__}
    rules = []
    for rule in read.rules:
        _require_sense(rule)
        twins = also_values if rule.check == "values" else []
        rules += [rule, *(replace(rule, check=name) for name in twins)]
    return Entry(Request(**own), {k: v for k, v in given.items() if k not in own}, rules)


def _beside(folder: Path, name: str | list[str]) -> Any:
    if isinstance(name, list):
        return [_beside(folder, each) for each in name]
    if name == "-" or name.startswith(("env:", "~")) or "://" in name:
        return name
    return f"{folder / name}/" if name.endswith("/") else str(folder / name)


def _require_sense(rule: Rule) -> None:
    measures = [*MEASURES, *UNLABELLED_MEASURES]
    if rule.check in measures:
        raise SqlimpError(f"'{rule.check}' is no check. Write measure = \"{rule.check}\".")
    choices = {"check": [*CHECKS], "measure": measures, "severity": ["fail", "warn", "off"]}
    for key, known in choices.items():
        if getattr(rule, key) not in (None, *known):
            raise unknown(key, getattr(rule, key), known)
    if (rule.check is None) == (rule.measure is None):
        raise SqlimpError("A rule needs either 'check' or 'measure'.")
    for fault in (*_faults_of_bounds(rule), *_faults_of_its_kind(rule)):
        raise SqlimpError(fault)


def _faults_of_bounds(rule: Rule) -> Iterator[str]:
    name, bounds = rule.measure or rule.check, [x for x in (rule.min, rule.max) if x is not None]
    if any(bound != bound for bound in bounds):
        yield "A rule's 'min' and 'max' must be numbers, not nan."
    if bounds != sorted(bounds):
        yield f"The rule on {name} has its 'min' above its 'max'."
    if name in _SHARES and max(bounds, default=0) > 1:
        yield f"The rule on {name} takes a share from 0 to 1, such as 0.05 for 5%."
    if rule.measure and not bounds:
        yield f"The rule on {name} needs 'min' or 'max'."


def _faults_of_its_kind(rule: Rule) -> Iterator[str]:
    if rule.measure == "row_count" and rule.columns is not None:
        yield "row_count is about the table, so its rule takes no 'columns'."
    if rule.columns is not None and not "".join(rule.columns).strip(", "):
        yield "A rule's 'columns' names none. Leave it out to mean all."
    if rule.check and rule.min is not None:
        yield f"The check '{rule.check}' takes no 'min'."
    if rule.check and rule.max is not None and not CHECKS[rule.check].takes_max:
        yield f"The check '{rule.check}' takes no 'max'."
