"""The one rule by which models, `select` and `segments` leave out the columns that may leak."""

from collections.abc import Container, Iterable, Sequence

from sqlimp.common.errors import some
from sqlimp.common.notes import Note, NoteKind
from sqlimp.scoring.catalogue import ColumnScore

# Shares of the target that a column explains.
_AS_A_COPY = 0.95
_STRONG = 1 / 3


def leaks_among(scores: Sequence[ColumnScore], named: Container[str]) -> list[str]:
    """The columns to leave out, of those that a model could use."""
    usable = [each for each in scores if not {"identifier", "constant"} & {*each.flags}]
    flagged = [each for each in usable if "leak" in each.flags]
    others = [each for each in usable if "leak" not in each.flags]
    unnamed = [each.name for each in flagged if each.name not in named]
    if len(unnamed) == len(usable) or _is_easy_target(flagged, others):
        return []
    return unnamed


def _is_easy_target(flagged: list[ColumnScore], others: list[ColumnScore]) -> bool:
    """Whether the flagged columns are just the best of several strong ones, as in iris.

    A true leak either copies the target, or stands far above all that is known beforehand.
    """
    has_copy = any(each.explained >= _AS_A_COPY for each in flagged)
    return not has_copy and any(each.explained >= _STRONG for each in others)


def left_out_notes(leaks: Sequence[str]) -> list[Note]:
    if not leaks:
        return []
    text = (
        f"Left out, as possible leaks: {some(leaks)}."
        " If known before the outcome, name them in --keep."
    )
    return [Note(text, NoteKind.LEAK)]


def used_notes(used: Iterable[ColumnScore], kept: Container[str]) -> list[Note]:
    """On the doubtful columns that are in a model, unless `--keep` has vouched for them."""
    names = [s.name for s in used if {"leak", "suspect"} & {*s.flags} and s.name not in kept]
    if not names:
        return []
    text = (
        f"Used, although they may give the target away: {some(names)}."
        " If not known before the outcome, name them in --exclude."
    )
    return [Note(text, NoteKind.LEAK)]
