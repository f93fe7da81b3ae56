"""Follows one run of `monitor` for --notify, and sends its news at the end."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from sqlimp.common.errors import SqlimpError
from sqlimp.common.notes import Note
from sqlimp.common.options import PathName, as_list
from sqlimp.quality.alerts.destinations import Destination, destinations_of
from sqlimp.quality.alerts.outbox import Outbox, Watched
from sqlimp.quality.jobs import Job
from sqlimp.quality.reports.report import Report, Tables, Unread
from sqlimp.quality.request import Request
from sqlimp.quality.stored.rules_file import reports_named_in
from sqlimp.quality.stored.store import THE_RUN, Store
from sqlimp.sources.descriptions import short_name
from sqlimp.sources.table_patterns import is_pattern


class Notifier:
    def __init__(
        self,
        stores: Callable[[str], Store],
        rules: PathName | None,
        request: Request,
        options: Mapping[str, Any],
    ) -> None:
        self._stores = stores
        self._request = request.over(reports_named_in(rules).request) if rules else request
        self._title = options.get("table") or short_name(rules or request.source) or "sqlimp"
        self._picks_one = bool(options.get("table")) and not is_pattern(options["table"])
        self._destinations: list[Destination] = []
        self._tables: dict[str | None, Watched] = {}  # by the name under which each is listed

    @property
    def is_wanted(self) -> bool:
        return bool(self._destinations)

    def prepare(self) -> None:
        """A URL that could never work is refused before the work is done."""
        self._destinations = destinations_of(as_list(self._request.notify))

    def watch(self, job: Job, store: Store, name: str) -> Watched:
        watched = self._tables[job.listed_as] = Watched(job.listed_as or name, store, name)
        return watched

    def hear(self, result: Report) -> list[Note]:
        if not self.is_wanted:
            return []
        reports: dict[str | None, Report] = {None: result}
        if isinstance(result, Tables):
            reports.update(result.tables.items())
        errors = {name: each.error for name, each in reports.items() if isinstance(each, Unread)}
        if self._request.accept or self._request.since:
            # Whoever gives these is at the keyboard, and sees a typing error there.
            done = [each for name, each in self._tables.items() if name not in errors]
            return Outbox(self._destinations).send(done, self._open_elsewhere)
        for name, watched in self._tables.items():
            watched.errors = {"": errors.pop(name, None)}
        run = self._the_run({name or self._title: errors.get(name) for name in reports})
        return Outbox(self._destinations).send([run, *self._tables.values()], self._open_elsewhere)

    def _open_elsewhere(self) -> int:
        """A run on one table must not sound the all-clear for those that share its store."""
        own = next(iter(self._tables.values()), None)
        if self._picks_one and own and own.store:
            with suppress(SqlimpError):
                others = map(own.store.load, {*own.store.names()} - {own.name})
                return sum(h.incidents.count for h in others if h and not h.loads.is_retired)
        return 0

    def _the_run(self, errors: dict[str, str | None]) -> Watched:
        """It keeps the errors that came before a table's history was found, as in listing them."""
        with suppress(SqlimpError):
            store = self._stores(self._request.history) if self._request.history else None
            if store and store.holds_many:
                return Watched(self._title, store, THE_RUN, errors)
            if store and not self._tables:  # the error is then that of the file's one table
                return Watched(self._title, store, THE_RUN, {"": errors[self._title]})
        return Watched(self._title, errors=errors)
