"""Makes a run's joins: those that were stored, and those that `--join` asks for."""

from collections.abc import Sequence
from dataclasses import replace

from sqlimp.common.definitions import Definition
from sqlimp.common.errors import SqlimpError, masked_name
from sqlimp.common.join_options import NONE, JoinRequest
from sqlimp.common.names import find_stored
from sqlimp.common.notes import Note
from sqlimp.common.related import Join, Related
from sqlimp.common.schema import TEXTS, Column
from sqlimp.common.settings import Derivation, Settings
from sqlimp.joins.attacher import Attacher
from sqlimp.joins.link import Link
from sqlimp.joins.matches import Matches, count_matches
from sqlimp.joins.nested import knowing_its_fields, with_all_fields, with_stored_fields
from sqlimp.joins.new_join import new_join, require_same
from sqlimp.joins.notes import match_note
from sqlimp.joins.scratch import joined_once
from sqlimp.joins.side import Side
from sqlimp.joins.statement import Statement
from sqlimp.joins.summaries import looked_up, summarised
from sqlimp.joins.tables import Tables
from sqlimp.sources.additions import Additions
from sqlimp.sources.base import Source
from sqlimp.sql.text import Sql


class Joiner:
    """The venue for joins that run now."""

    def __init__(self, tables: Tables, additions: Additions, for_model: bool = False) -> None:
        """A stored model makes no new joins, and keeps the rows in their order."""
        self._tables, self._engine, self._for_model = tables, tables.source.engine, for_model
        self._attacher = Attacher(additions, self)
        self._requests: dict[str, JoinRequest] = {}  # by their case-folded names
        self._stored: Sequence[Definition] = ()
        self._matches: dict[str, Matches] = {}
        self.notes: list[Note] = []

    def add_stored(self, stored: Sequence[Definition], settings: Settings) -> dict[str, str]:
        """Says why any could not be made. A `--join` may say where a stored join's table is."""
        self._stored, known = stored, _joins_of(stored)
        for request in settings.join:
            name = request.name(self._tables.are_files)
            if self._requests.setdefault(name.casefold(), request) is not request:
                raise SqlimpError(
                    f"Two joins are called '{name}'. Name one, as in \"TABLE AS NAME ON KEY\"."
                )
            if name.casefold() in known:
                require_same(known[name.casefold()], request, settings)
        # A model may have had no use for a table. But this one may be meant for another.
        unnamed = [join.name for name, join in known.items() if name not in self._requests]
        for request in self._new_requests if self._for_model and unnamed else ():
            raise SqlimpError(
                f"The model joins no '{request.name(self._tables.are_files)}'. To use it for"
                f" '{unnamed[0]}', write \"{masked_name(request.table)} AS {unnamed[0]}\"."
            )
        return self._attacher.add_stored(stored)

    def add_requested(self, settings: Settings) -> Settings:
        """Also adds what they need of `--derive`, and gives the settings with the rest of it."""
        new = self._new_requests
        early = _needed_to_join(settings) if new else ()
        asked = replace(settings, derive=early, date_parts=False)
        self._attacher.additions.add_asked(asked, self._stored)
        made = [self._add(request, settings) for request in new]
        _require_use_of_options(settings, [*made, *_joins_of(self._stored).values()])
        return replace(settings, derive=tuple(d for d in settings.derive if d not in early))

    def applied(self, source: Source) -> Source:
        for table in self._tables.opened.values():
            source = table.beside_its_own(source)
        return self._attacher.additions.applied(source)

    def own(self, relation: Sql, columns: list[Column]) -> Side:
        return Side("the source", relation, columns, self._engine.dialect, self._engine)

    def theirs(self, join: Join, wanted: Sequence[Related]) -> Side:
        types = {key.theirs: key.type for key in join.keys}
        types |= {name: kind for each in wanted for name, kind in each.columns.items()}
        texts = [name for name, kind in types.items() if kind in TEXTS]
        if request := self._requests.get(join.name.casefold()):
            table = self._tables.requested(request, join, texts)
        else:
            table = self._tables.remembered(join, texts)
        table.require_no_doubts([*types, *filter(None, [join.time])])
        return with_stored_fields(table.side, wanted)

    def relation(self, statement: Statement) -> Sql:
        link = statement.link
        matches = self._matches.pop(link.join.name, None) or self._matched(link)
        is_named = link.join.name.casefold() in self._requests
        where = "" if is_named else self._tables.opened[link.join.name].location
        self.notes.append(match_note(link, matches, len(statement.wanted), where))
        if self._tables.are_files:
            return joined_once(statement, self._tables.local, matches.moments, self._for_model)
        self._engine.repeats_joins = True
        return statement.written().relation

    @property
    def _new_requests(self) -> list[JoinRequest]:
        known = _joins_of(self._stored)
        return [request for name, request in self._requests.items() if name not in known]

    def _add(self, request: JoinRequest, settings: Settings) -> Join:
        attacher = self._attacher
        table, notes = with_all_fields(self._tables.requested(request), settings)
        join, columns = new_join(request, table, attacher.own, settings)
        own = {name: attacher.own.column(name) for name in join.own_columns}
        for name in find_stored(own, [*self._tables.source.doubts]):
            raise SqlimpError(self._tables.source.doubts[name])
        link = Link.of(join, attacher.narrowest([*own]), table.side)
        self._matches[join.name] = matches = self._matched(link)
        _require_matches(link, matches)
        plan = summarised(link, table.source, columns) if join.is_summarised else None
        plan = plan or looked_up(join, columns)
        for name in find_stored(plan.columns, [each.name for each in attacher.own.columns]):
            raise SqlimpError(
                f"There is a column '{name}' already. Give its table another name, as in"
                f' "{request.table} AS NAME ON KEY".'
            )
        inputs = {name: column.type for name, column in own.items()}
        wanted = {name: knowing_its_fields(each, table) for name, each in plan.columns.items()}
        attacher.attach(link, [Definition(n, inputs, related=r) for n, r in wanted.items()])
        self.notes += map(Note, [*notes, *plan.notes])
        return join

    def _matched(self, link: Link) -> Matches:
        matches, title = count_matches(link, self._engine), link.theirs.title
        if matches.most_per_key > 1 and not link.join.is_summarised:
            raise SqlimpError(
                f"{title} had one row for each key, but now it has up to {matches.most_per_key:,}."
                " Remove the repeats."
            )
        if link.is_cut_off and matches.is_costly:
            raise SqlimpError(
                f"Each key of {title} has so many rows and times that there are {matches.pairs:,}"
                " pairs to compare. Join on more keys, choose fewer rows with --query, or give"
                " --as-of a coarser time from --derive."
            )
        return matches


def _joins_of(definitions: Sequence[Definition]) -> dict[str, Join]:
    """By their case-folded names."""
    return {d.related.join.name.casefold(): d.related.join for d in definitions if d.related}


def _needed_to_join(settings: Settings) -> tuple[Derivation, ...]:
    """The derived keys and time, and what they mention. The others may use joined columns."""
    names = [key.own for request in settings.join for key in request.keys]
    wanted, needed = (
        {name.casefold() for name in (*names, settings.as_of or "")},
        list[Derivation](),
    )
    for each in reversed(settings.derive):
        name = each.name.casefold()
        if name in wanted or any(name in other.sql.casefold() for other in needed):
            needed.insert(0, each)
    return tuple(needed)


def _require_matches(link: Link, matches: Matches) -> None:
    if matches.rows and matches.unmatched == matches.rows:
        keys = " and ".join(f"{key.own} = {key.theirs}" for key in link.join.keys)
        raise SqlimpError(
            f"No row has a match in {link.theirs.title} where {keys}. Text must agree in case and"
            " spaces too. Check the key."
        )


def _require_use_of_options(settings: Settings, joins: list[Join]) -> None:
    if not joins and (settings.as_of or settings.windows is not None):
        raise SqlimpError("--as-of and --windows are only for --join. Leave them out.")
    if any(join.as_of for join in joins):
        return
    asked = [request for request in settings.join if request.time != NONE]
    if settings.as_of not in (None, NONE) and asked and any(j.is_summarised for j in joins):
        raise SqlimpError(
            "No related table has a date, so --as-of would cut nothing off. End a --join with"
            ' "AT COLUMN" to name its time, or leave out --as-of.'
        )
    if settings.windows:
        raise SqlimpError("--windows needs --as-of COLUMN, and a related table with a time.")
