"""Finds and opens a related table, so that the source's engine can read it."""

import glob
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlimp.common.errors import SqlimpError
from sqlimp.common.join_options import JoinRequest
from sqlimp.common.names import find_stored
from sqlimp.common.notes import Note
from sqlimp.common.related import Join
from sqlimp.common.settings import Settings, TextSettings
from sqlimp.engines.duck import DuckDB
from sqlimp.engines.supervision import Supervision
from sqlimp.joins.scratch import copy_of
from sqlimp.joins.side import Side
from sqlimp.sources import paths
from sqlimp.sources.base import Needs, Source
from sqlimp.sources.descriptions import described
from sqlimp.sources.open_source import is_database, open_source


@dataclass(frozen=True)
class Table:
    name: str
    location: str  # its path, or its name in the database. A frame has none.
    source: Source
    beside: str = ""  # its path from the source's folder, if it lies in there
    in_database: bool = False

    def require_no_doubts(self, columns: Iterable[str]) -> None:
        for name in find_stored(columns, [*self.source.doubts]):
            raise SqlimpError(f"In the related table '{self.name}': {self.source.doubts[name]}")

    def beside_its_own(self, source: Source) -> Source:
        """The source, with this table's files, and with what its reader noticed."""
        found, prefix = self.source, f"In the related table '{self.name}': "
        notes = (
            Note(
                prefix + note, note.kind, note.column and f"{self.name}.{note.column}", note.quotes
            )
            for note in found.notes
        )
        doubts = {f"{self.name}.{name}": prefix + doubt for name, doubt in found.doubts.items()}
        return replace(
            source,
            files=[*dict.fromkeys([*source.files, *found.files])],
            notes=[*dict.fromkeys([*source.notes, *notes])],
            doubts=source.doubts | doubts,
            view_for=None,  # the joined rows no longer come from the source's own files
        )

    @property
    def side(self) -> Side:
        source = self.source
        return Side(
            f"'{self.name}'", source.relation, source.columns, source.dialect, source.engine
        )


@dataclass(frozen=True)
class Tables:
    origin: object  # the source as it was given
    source: Source
    settings: Settings
    local: DuckDB
    supervision: Supervision
    cleanup: ExitStack
    opened: dict[str, Table] = field(default_factory=dict)

    @property
    def are_files(self) -> bool:
        """Or frames. Otherwise they are in a database."""
        return self.source.engine is self.local

    def requested(
        self, request: JoinRequest, stored: Join | None = None, texts: Collection[str] = ()
    ) -> Table:
        """`texts` are the columns that were text when the `stored` join was made."""
        given = request.table if request.rows is None else request.rows
        if self.are_files and isinstance(given, str | os.PathLike):
            path = os.fspath(given)
            given = _first_found([path, *self._beside(path)]) or path
        return self._opened(request.name(self.are_files), given, stored, texts)

    def remembered(self, join: Join, texts: Collection[str]) -> Table:
        """A file beside today's source comes before the one that the join was made with."""
        stem = JoinRequest(join.table).name(not join.in_database) if join.table else join.name
        found: str | None
        if not self.are_files:
            found = join.table if join.in_database else stem
        elif join.in_database or not join.table:
            found = _first_found(self._beside(stem))
        elif "://" in join.table:
            found = join.table
        else:
            found = _first_found([*self._beside(join.beside or stem), join.table])
        if not found:
            raise SqlimpError(
                f"The related table '{join.name}' is needed again. Give it as --join \"FILE AS"
                f" {join.name}\", or in Python as join={{'{join.name}': frame}}."
            )
        return self._opened(join.name, found, join, texts)

    @property
    def _folder(self) -> Path | None:
        """The one in which the source lies."""
        if not (self.source.files and isinstance(self.origin, str | os.PathLike)):
            return None
        own = Path(self.origin).expanduser()
        return own.parent if own.exists() else paths.root_of(str(own))

    def _beside(self, name: str) -> list[str]:
        """In the source's folder, with or without the source's suffix."""
        if not self._folder or "://" in name:
            return []
        suffixes = ("", "".join(Path(str(self.origin)).suffixes), Path(str(self.origin)).suffix)
        return [str(self._folder / f"{name}{suffix}") for suffix in suffixes]

    def _opened(
        self, name: str, given: object, stored: Join | None, texts: Collection[str]
    ) -> Table:
        location = os.fspath(given) if isinstance(given, str | os.PathLike) else ""
        with blamed_on(name):
            if not self.are_files:
                table = Table(name, location, self._in_database(location, given), in_database=True)
            elif location == "-" or is_database(given):
                raise SqlimpError("Beside a file or a frame, it must be a file or a frame too.")
            else:
                source = self._in_files(given, self._reading(name, stored, texts))
                table = Table(name, described(location) or "", source, self._below(location))
        self.opened[name] = table
        return table

    def _below(self, location: str) -> str:
        if not (self._folder and location):
            return ""
        path, folder = (
            Path(os.path.abspath(Path(p).expanduser())) for p in (location, self._folder)
        )
        return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else ""

    def _in_database(self, table: str, given: object) -> Source:
        from sqlimp.sources.databases import table_in  # sqlglot is slow to import

        engine = self.source.engine
        return table_in(engine, table or engine.view_of(given), self.supervision)

    def _in_files(self, given: object, settings: Settings) -> Source:
        """Every reader calls its table `source`, so this one gets a DuckDB of its own."""
        apart = DuckDB(self.supervision, settings.threads, settings.memory_limit)
        with closing(apart):
            found = open_source(given, settings, apart, self.supervision, self.cleanup, Needs())
            relation = found.relation
            if relation.startswith("read_parquet") and str(apart.scratch) not in relation:
                self.local.guard.include(apart.guard)
            else:
                relation = copy_of(relation, apart, self.local)
        return replace(found, engine=self.local, relation=relation, view_for=None)

    def _reading(self, name: str, stored: Join | None, texts: Collection[str]) -> Settings:
        """Options on how cells are written hold for every file, and those on layout do not."""
        own = self.settings.text
        text = TextSettings(
            encoding=own.encoding,
            nulls=tuple(sorted({*own.nulls, *(stored.nulls if stored else ())})),
            conventions=own.conventions,
            last_years=own.last_years,
        )
        return Settings(
            text=replace(text, trained=stored.writing) if stored else text,
            categorical=own_names(self.settings.categorical, name),
            as_written=tuple(texts),
            threads=self.settings.threads,
            memory_limit=self.settings.memory_limit,
        )


def own_names(patterns: Iterable[str], table: str) -> tuple[str, ...]:
    """Those of an option's names that start with the table's, without it."""
    names = (part.strip() for each in patterns for part in each.split(","))
    return tuple(n.removeprefix(f"{table}.") for n in names if n.startswith(f"{table}."))


def _first_found(candidates: list[str]) -> str | None:
    def exists(name: str) -> bool:
        return os.path.exists(name) or any(glob.iglob(name, recursive=True))

    return next((each for each in candidates if exists(os.path.expanduser(each))), None)


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    try:
        yield
    except SqlimpError as error:
        raise SqlimpError(f"In the related table '{name}': {error}") from None
    except OSError as error:
        raise SqlimpError(f"Cannot read the related table '{name}': {error.strerror}.") from None
