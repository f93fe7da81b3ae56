"""Sends the news of a run, once.

News is saved with the history that it is about. A run claims it, sends it, and only then strikes it
off. So a failure or a crash leaves it for the next run, and two runs at once do not both send it.
"""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from time import time

from sqlimp.common.errors import SqlimpError
from sqlimp.common.notes import Note
from sqlimp.quality.alerts.destinations import SECONDS, Destination
from sqlimp.quality.alerts.faults import note_error
from sqlimp.quality.alerts.message import Item, message_of
from sqlimp.quality.stored.history import History
from sqlimp.quality.stored.incidents import Incidents, News
from sqlimp.quality.stored.store import Draft, Store

_WAIT_SECONDS = 60  # for a history that another run has locked


@dataclass
class Watched:
    """A table, or the run as a whole, and where its incidents are kept."""

    title: str
    store: Store | None = None  # None where that is not known
    name: str = ""
    # What this run tried to check, and its error if it could not. The table itself is "".
    errors: dict[str, str | None] = field(default_factory=dict)
    incidents: Incidents | None = None  # as they were last saved


class Outbox:
    def __init__(self, destinations: Sequence[Destination]) -> None:
        self._destinations, self._id = destinations, secrets.token_hex(8)

    def send(self, watched: Sequence[Watched], open_elsewhere: Callable[[], int]) -> list[Note]:
        """The notes say what went wrong. `open_elsewhere` counts the faults of other tables."""
        claimed = [(each, self._claim(each)) for each in watched]
        items = [Item(news.about or each.title, news) for each, own in claimed for news in own]
        still_open = sum(each.incidents.count for each in watched if each.incidents)
        if not still_open and any(not item.news.is_bad for item in items):
            still_open = open_elsewhere()
        notes = []
        try:
            for destination in self._destinations:
                notes += self._send_to(destination, items, still_open)
        finally:
            for each, own in claimed:
                notes += self._settle(each, own)
        return notes

    def _send_to(self, destination: Destination, items: list[Item], still_open: int) -> list[Note]:
        owed = [item for item in items if destination.key not in item.news.sent_to]
        if owed and (cause := destination.send(message_of(owed, still_open))):
            return [
                Note(f"No alert reached {destination.shown}: {cause}. The next run will retry.")
            ]
        for item in owed:
            item.news.sent_to.add(destination.key)
        return []

    def _claim(self, watched: Watched) -> list[News]:
        known = watched.incidents
        if known and not (any(watched.errors.values()) or known.errors or known.unsent):
            return []

        def claim(incidents: Incidents) -> list[News]:
            for subject, error in watched.errors.items():
                note_error(incidents, subject, error)
            now, watched.incidents = time(), incidents
            own = [n for n in incidents.unsent if n.sender == self._id or n.claimed_until < now]
            for news in own:
                news.sender = self._id
                news.claimed_until = now + SECONDS * (len(self._destinations) + 1)
            return own

        def in_history(draft: Draft) -> list[News]:
            history = draft.history or History(period_length="day")  # it only holds the error
            own = claim(history.incidents)
            draft.history = history if own else None
            return own

        try:
            if watched.store:
                return watched.store.update(watched.name, in_history, _WAIT_SECONDS)
        except SqlimpError:
            watched.store = None  # to say it at every run is better than never
        return claim(known or Incidents())

    def _settle(self, watched: Watched, own: list[News]) -> list[Note]:
        try:
            if own and watched.store:
                watched.store.update(watched.name, partial(self._strike_off, own), _WAIT_SECONDS)
        except SqlimpError as error:
            return [Note(f"The alert on {watched.title} may come again. {error}")]
        return []

    def _strike_off(self, own: list[News], draft: Draft) -> None:
        if not draft.history:
            return
        incidents, sent_to = draft.history.incidents, {news.id: news.sent_to for news in own}
        for news in incidents.unsent:
            if news.id in sent_to:
                news.sent_to |= sent_to[news.id]
                news.sender, news.claimed_until = None, 0
        everyone = {destination.key for destination in self._destinations}
        incidents.unsent = [
            news
            for news in incidents.unsent
            if not (news.id in sent_to and everyone <= news.sent_to)
        ]
