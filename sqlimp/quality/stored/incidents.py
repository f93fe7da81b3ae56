"""What a history keeps for --notify: the faults that are open, and news that is not yet sent."""

import secrets

import msgspec

_MOST_UNSENT = 100  # for a destination that never answers


class Incident(msgspec.Struct):
    """A fault of one column, or of the table's rows, for as long as it goes on."""

    since: int  # periods
    until: int
    checks: set[str]  # all that have failed in it


class News(msgspec.Struct, omit_defaults=True):
    is_bad: bool
    heading: str  # it follows the table's name
    lines: list[str] = []
    about: str = ""  # where that is not the table of the history that holds it
    id: str = msgspec.field(default_factory=lambda: secrets.token_hex(8))
    sent_to: set[str] = set()  # the keys of destinations
    # The run that is sending it, and the Unix time after which that run is taken to have died.
    sender: str | None = None
    claimed_until: float = 0


class Incidents(msgspec.Struct, omit_defaults=True):
    open: dict[str, Incident] = {}  # by column
    # By period, the checks on each column that are known to have failed in it.
    known: dict[int, dict[str, set[str]]] = {}
    errors: dict[str, str] = {}  # by what could not be checked, the time since which
    unsent: list[News] = []

    @property
    def count(self) -> int:
        return len(self.open) + len(self.errors)

    def add(self, news: News) -> None:
        self.unsent = [*self.unsent, news][-_MOST_UNSENT:]
