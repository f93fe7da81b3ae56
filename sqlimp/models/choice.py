"""Which columns a tree or a scorecard may be built on."""

from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass

from sqlimp.common.names import find_columns, spelled_out
from sqlimp.common.options import Names
from sqlimp.models.leaks import leaks_among, left_out_notes
from sqlimp.scoring.columns import Scored
from sqlimp.session import Session


@dataclass(frozen=True)
class Named:
    """The columns that the user asked for, which are not left out as doubtful."""

    kept: set[str]  # in `--keep`
    listed: set[str]  # spelled out in `--columns`, where a glob does not count

    @classmethod
    def of(cls, session: Session, keep: Names) -> "Named":
        known = [column.name for column in session.source.columns]
        asked = spelled_out(session.settings.columns or ())
        return cls(find_columns(keep, known), {name for name in known if name.casefold() in asked})

    def adding(self, names: Collection[str]) -> "Named":
        return Named(self.kept, self.listed.union(names))

    def __contains__(self, name: object) -> bool:
        return name in self.kept or name in self.listed


def without_leaks(
    session: Session, scored: Sequence[Scored], named: Container[str]
) -> list[Scored]:
    """The user is told what is left out."""
    leaks = leaks_among([each.score for each in scored], named)
    session.note(*left_out_notes(leaks))
    return [each for each in scored if each.score.name not in leaks]
