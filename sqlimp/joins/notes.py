"""What is said about a join."""

from collections.abc import Iterator

from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.schema import T
from sqlimp.common.text import percent, plural
from sqlimp.joins.link import Link
from sqlimp.joins.matches import Matches


def match_note(link: Link, matches: Matches, columns: int, found_at: str = "") -> Note:
    """`found_at` is for a table that the user has not named in this run."""
    place = [f"It was read from {found_at}."] if found_at else []
    return Note(" ".join([*_sentences(link, matches, columns), *place]), NoteKind.JOIN)


def _sentences(link: Link, matches: Matches, columns: int) -> Iterator[str]:
    join, title = link.join, link.theirs.title
    rows = f"its rows whose {join.time} is before {join.as_of}" if join.as_of else "all its rows"
    if join.is_summarised:
        yield f"{title} gives {plural(columns, 'summary', 'summaries')} of {rows}."
    else:
        yield f"{title} gives {plural(columns, 'column')}{f' from {rows}' if join.as_of else ''}."
    share = percent(matches.unmatched / max(matches.rows, 1))
    if matches.unmatched:
        yield f"{matches.unmatched:,} of {plural(matches.rows, 'row')} ({share}) found no match."
    else:
        yield "Every row found a match."
    if matches.too_early:
        yield f"For {plural(matches.too_early, 'row')}, no match is early enough."
    if matches.untimed:
        yield f"They are missing for {plural(matches.untimed, 'row')} with no {join.as_of}."
    if matches.their_untimed:
        yield f"Its rows with no {join.time} are left out."
    if join.as_of and not join.is_fixed:
        types = {link.own.column(join.as_of).type, join.time_type}
        if types == {T.DATE, T.INSTANT}:
            yield "Dates are taken to be in UTC."
