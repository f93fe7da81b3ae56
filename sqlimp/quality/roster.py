"""Turns the patterns of a run into one entry for each table that they stand for."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from sqlimp.common.errors import SqlimpError
from sqlimp.common.options import PlainOptions, as_list
from sqlimp.common.settings import Settings
from sqlimp.quality.request import Presence, Request
from sqlimp.quality.stored.locations import open_store
from sqlimp.quality.stored.rules_file import Entry, RulesFile
from sqlimp.quality.stored.store import Store
from sqlimp.sources.open_source import tables_matching
from sqlimp.sources.table_patterns import TablePattern, is_pattern


def with_every_table(file: RulesFile, given: Entry) -> RulesFile:
    """A table that has an entry of its own keeps it, and otherwise the first pattern counts."""
    top, entries = file.top, file.tables or []
    named = [each for each in entries if not is_pattern(each.options.get("table"))]
    patterns = [each for each in entries if is_pattern(each.options.get("table"))]
    patterns += [Entry(options={"table": text}) for text in _run_patterns(file, given)]
    taken = {str(each.options.get("table")).casefold() for each in named}
    for pattern in patterns:
        request = given.request.over(pattern.request.over(top.request))
        options = top.options | pattern.options | given.options | {"table": None}
        settings = Settings.parse(options, PlainOptions)
        found = _matching(pattern.options["table"], request, settings)
        if found is None:
            return file
        for name, presence in found.items():
            if name.casefold() not in taken:
                taken.add(name.casefold())
                own = msgspec.structs.replace(pattern.request, name=None)
                table = pattern.options | {"table": name}
                named.append(replace(pattern, request=own, options=table, presence=presence))
    if not patterns:
        return file
    if not named:
        raise SqlimpError("exclude_tables leaves no table to watch. Exclude fewer.")
    return RulesFile(replace(top, options=top.options | {"table": None}), named)


def _run_patterns(file: RulesFile, given: Entry) -> Iterator[str]:
    """Where the file has patterns, `--table` only picks among their tables."""
    top, picked = file.top, given.options.get("table")
    in_file = as_list(top.request.include_tables)
    in_file += filter(is_pattern, [top.options.get("table", "")])
    yield from in_file
    has_source = given.request.over(top.request).source is not None or file.tables is None
    in_entries = any(is_pattern(each.options.get("table")) for each in file.tables or ())
    if is_pattern(picked) and has_source and not (in_file or in_entries):
        yield str(picked)


def _matching(text: str, request: Request, settings: Settings) -> dict[str, Presence] | None:
    pattern = TablePattern(text)
    names = tables_matching(request.source, settings, pattern)
    if names is None:
        return None
    store = _store_of_many(request)
    held = {name for name in store.names() if pattern.matches(name)}
    found = {
        name: Presence.NEW if held and name not in held else Presence.LISTED
        for name in names
        if not _is_own(name)
    }
    found |= {name: Presence.GONE for name in sorted(held - {*names}) if _is_missed(store, name)}
    if not found:
        raise SqlimpError(f"No table matches '{text}'. Give a pattern such as 'SCHEMA.*' or '*'.")
    excluded = [TablePattern(each) for each in as_list(request.exclude_tables)]
    return {name: found[name] for name in found if not any(e.matches(name) for e in excluded)}


def _store_of_many(request: Request) -> Store:
    store = open_store(request.history) if request.history else None
    if store is None or not store.holds_many:
        raise SqlimpError(
            "Each table needs a history of its own. Give --history a folder, as in histories/, or"
            " a database."
        )
    return store


def _is_own(name: str) -> bool:
    """The histories may be kept beside the tables that they are about."""
    return name.rpartition(".")[2].strip('"').casefold().startswith("sqlimp_")


def _is_missed(store: Store, name: str) -> bool:
    history = store.load(name)
    was_a_table = history is not None and history.subject is not None and history.subject.table
    return bool(history and was_a_table and not history.loads.is_retired)
