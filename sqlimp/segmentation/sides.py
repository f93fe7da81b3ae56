"""Opens a comparison's sides as one table: from two conditions, two tables or two sources."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from sqlimp.common.errors import SqlimpError, without_passwords
from sqlimp.common.personal import masked
from sqlimp.common.settings import Settings
from sqlimp.dataset.choice import filtered
from sqlimp.segmentation.stacking import SIDE, carried_over, stacked, text_on_one_side
from sqlimp.session import Session, opened
from sqlimp.sources.base import Needs, Source
from sqlimp.sources.descriptions import short_name
from sqlimp.sources.open_source import is_database
from sqlimp.sql.text import Sql, compose

OPTIONS = ("--before", "--after")


@dataclass(frozen=True)
class Sides:
    session: Session
    names: tuple[str, str]
    number: Sql  # of a row's side: 0, 1, or 2 for both
    either: str | None = None  # where the sides are conditions: the rows of both, as a --where
    used: frozenset[str] = frozenset()  # the case-folded columns that those conditions name


@contextmanager
def opened_sides(
    source: object, before: object, after: object, settings: Settings, target: str | None
) -> Iterator[Sides]:
    if any(
        side is None or (isinstance(side, str) and not side.strip()) for side in (before, after)
    ):
        raise SqlimpError(
            'Name both sides in --before and --after, each by a condition such as "month = 3".'
            " Two files will do too, or two tables of one database."
        )
    is_named = settings.table or settings.query
    with ExitStack() as cleanup:
        if source is None and not settings.init:
            yield _of_sources(before, after, settings, cleanup)
        elif not (isinstance(before, str) and isinstance(after, str)):
            raise SqlimpError("With a source, --before and --after are text. Leave the source out.")
        elif not is_named and _lists_tables(source):
            yield _of_tables(source, before, after, settings, cleanup)
        else:
            # The reader must know of every column and subquery that the conditions use.
            every = " AND ".join(filter(None, [settings.where, before, after]))
            opening = opened(
                source, replace(settings, where=every), needs=Needs([target], grouping=True)
            )
            yield _of_conditions(cleanup.enter_context(opening), before, after, settings)


def _lists_tables(source: object) -> bool:
    is_table = type(source).__name__ == "DataFrame"  # of Spark
    return source is None or (is_database(source) and not is_table)


def _of_conditions(session: Session, before: str, after: str, settings: Settings) -> Sides:
    from sqlimp.sql import user  # sqlglot is slow to import

    source, session.settings = session.source, settings
    stored = [column.stored_name for column in source.columns]

    def checked(text: str, option: str) -> Sql:
        if os.path.isfile(text):
            raise SqlimpError(f"To compare two files, leave out the source: {option} is a file.")
        return user.condition(text, source.dialect, stored, option)[0]

    first, second = map(checked, (before, after), OPTIONS)
    either = f"({first} OR {second})"
    if settings.where:
        either = f"{checked(settings.where, '--where')} AND {either}"
    own = [
        filtered(source.relation, source.columns, source.dialect, replace(settings, where=side))
        for side in (first, second)
    ]
    template = "CASE WHEN {before} AND {after} THEN 2 WHEN {after} THEN 1 ELSE 0 END"
    number = compose(template, before=own[0].rows.conditions[0], after=own[1].rows.conditions[0])
    names = _shown(before), _shown(after)
    return Sides(session, names, number, either, frozenset(own[0].by | own[1].by))


def _shown(condition: str) -> str:
    return masked(without_passwords(" ".join(condition.split())))


def _of_tables(
    source: object, before: str, after: str, settings: Settings, cleanup: ExitStack
) -> Sides:
    from sqlimp.sources.databases import rows_in  # sqlglot is slow to import

    if any(sign in side for side in (before, after) for sign in "=<>'"):
        raise SqlimpError(
            "Name the table that --before and --after are conditions on, with --table."
        )
    if before.strip() == after.strip():
        raise SqlimpError("--before and --after name the same table. Name two.")
    session = cleanup.enter_context(opened(source, replace(_bare(settings), table=before)))
    second = rows_in(session.source.engine, replace(settings, table=after), session.supervision)
    return _joined(session, second, (before, after), settings)


def _of_sources(before: object, after: object, settings: Settings, cleanup: ExitStack) -> Sides:
    if is_database(before) or is_database(after):
        raise SqlimpError(
            "Both sides must be in one database. Give it as the source, and name two tables"
            " in --before and --after."
        )
    if isinstance(before, str) and not os.path.exists(before) and "=" in before and " " in before:
        raise SqlimpError("Name the SOURCE that --before and --after are conditions on.")
    sessions = [cleanup.enter_context(opened(each, _bare(settings))) for each in (before, after)]
    if sessions[0].source.files and sessions[0].source.files == sessions[1].source.files:
        raise SqlimpError("Both sides are the same file. Name two.")
    for k, origin in enumerate((before, after)):
        names = text_on_one_side(sessions[k].source, sessions[1 - k].source)
        if names and sessions[k].source.files:  # so that 1.10 and yes stay as they are written
            again = opened(origin, replace(_bare(settings), as_written=tuple(names)))
            sessions[k] = cleanup.enter_context(again)
    shown = _names_of(before, after)
    sessions[0].origin = " and ".join(shown)
    second = carried_over(sessions[1].source, sessions[1].local)
    return _joined(sessions[0], second, (shown[0], shown[1]), settings)


def _names_of(before: object, after: object) -> list[str]:
    shown = [short_name(each) or "" for each in (before, after)]
    if shown[0] == shown[1]:
        shown = [f"{shown[0]} (before)", f"{shown[1]} (after)"]
    return shown


def _bare(settings: Settings) -> Settings:
    """Columns are added once the sides are one table."""
    return replace(settings, derive=(), date_parts=False, adds_later=True)


def _joined(session: Session, second: Source, names: tuple[str, str], settings: Settings) -> Sides:
    session.source, notes = stacked(session.source, second)
    session.settings = settings
    session.note(*notes)
    session.add_columns(settings)
    return Sides(session, names, Sql(SIDE))
