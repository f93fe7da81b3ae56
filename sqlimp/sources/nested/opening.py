"""Adds the pieces of nested columns, each under a name of its own."""

from collections.abc import Iterable, Sequence

from sqlimp.common.definitions import Definition
from sqlimp.common.errors import some
from sqlimp.common.pieces import Piece
from sqlimp.common.schema import Column, T
from sqlimp.common.settings import Settings
from sqlimp.common.text import plural
from sqlimp.sources.additions import Additions
from sqlimp.sources.nested.interest import Interest
from sqlimp.sources.nested.survey import Survey


def open_nested(
    additions: Additions, columns: Iterable[Column], settings: Settings, interest: Interest
) -> list[str]:
    """Those of these columns that are nested and of interest. Returns notes."""
    notes, found = [], list[tuple[str, Piece, Column]]()
    for column in () if settings.flat else columns:
        if column.type is not T.UNSUPPORTED or not interest.covers([column.name]):
            continue
        reader = additions.reader_of(column)
        if not (reader.engine and (root := reader.root(settings.text.nulls))):
            continue
        survey = Survey(reader, reader.engine, interest, with_elements=not settings.hides_values)
        survey.take(root)
        additions.mark_opened(column, survey.places)
        found += [(column.name, *each) for each in survey.pieces]
        notes += _notes_on(column.name, survey)
    derived = {each.name.casefold() for each in settings.derive}  # which keep their names
    found = [each for each in found if each[1].name_in(each[0]).casefold() not in derived]
    return notes + _add(additions, found) if found else notes


def _add(additions: Additions, found: Sequence[tuple[str, Piece, Column]]) -> list[str]:
    names = _names([(name, piece) for name, piece, _ in found], additions.columns)
    renamed = []
    for name, (origin, piece, like) in zip(names, found, strict=True):
        additions.add_piece(Definition(name, {origin: T.UNSUPPORTED}, piece=piece), like)
        if name != piece.name_in(origin):
            renamed.append(name)
    return [f"Fields whose names were taken are called: {some(renamed)}."] if renamed else []


def _notes_on(name: str, survey: Survey) -> list[str]:
    notes = []
    if survey.skipped:
        notes.append(f"Skipped, as their types are not scored: {some(survey.skipped)}.")
    if keys := survey.private_keys:
        notes.append(f"Left out {plural(keys, 'key')} of '{name}', as rare or like personal data.")
    return notes


def _names(pieces: Sequence[tuple[str, Piece]], columns: Sequence[Column]) -> list[str]:
    """A table's own column keeps its name. Among the pieces, the one without dotted keys does."""
    own, names = {column.name.strip().casefold() for column in columns}, dict[int, str]()
    taken = set[str]()
    for position in sorted(range(len(pieces)), key=lambda k: -len(pieces[k][1].path)):
        column, piece = pieces[position]
        name = piece.name_in(column)
        if name in taken or name.strip().casefold() in own:
            name = piece.quoted_name_in(column)
        while name in taken or name.strip().casefold() in own:
            name += "_"
        taken.add(name)
        names[position] = name
    return [names[position] for position in range(len(pieces))]
