"""A snippet with the cuts that were found in a source's rows."""

import os
from dataclasses import dataclass, replace

from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.options import PathName
from sqlimp.common.schema import Column
from sqlimp.common.settings import Settings
from sqlimp.counting.columns import Counted
from sqlimp.dataset.choice import Choice, choose
from sqlimp.dataset.feature import Feature, Key
from sqlimp.dataset.target import Target
from sqlimp.engines.duck import DUCKDB
from sqlimp.engines.registry import dialect_named
from sqlimp.joins.attacher import Attacher
from sqlimp.joins.export import Writer, related_places
from sqlimp.joins.places import Place
from sqlimp.scoring.columns import Scored
from sqlimp.session import Session, opened
from sqlimp.snippets.scans import key_of, scan_of, title
from sqlimp.snippets.statement import Wanted, snippet
from sqlimp.sources.additions import Additions
from sqlimp.sources.base import Needs, with_own_names
from sqlimp.sources.copies import columns_in, own_reader, table_name
from sqlimp.sources.queries import query_over, row_names
from sqlimp.sql import user
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql
from sqlimp.sql.values import parsed


def from_source(
    source: object, target: str, dialect: Dialect | None, settings: Settings, wanted: Wanted
) -> Sql:
    wanted = replace(wanted, drop_missing=settings.scoring.drop_missing)
    needs = Needs([target], grouping=True)
    with opened(source, settings, ["sql"], table_may_name_copy=True, needs=needs) as session:
        dataset, classes = session.labelled(
            target, as_amount=wanted.is_about_variance, with_scores=True
        )
        [dataset] = session.with_words(classes, dataset)
        _, scored = session.scores(dataset, classes, settings.scoring)
        # Of a column's values, a snippet holds only the cuts.
        personal = session.personal_among([s.counted for s in scored if s.counted.bins])
        if not (scored := [each for each in scored if each.score.name not in personal]):
            raise SqlimpError("Every column looks like personal data. Name some in --columns.")
        dialect = dialect or dialect_named(session.source.dialect.name)
        comments = [title(classes.name, dialect), *_remarks(scored), *session.notes]
        related = related_places(session.related, session.source.definitions)
        comments += filter(None, (place.side(dialect)[1] for place in related.values()))
        writer = _Writer(session, classes, scored, dialect, wanted, comments, related)
        return writer.over_the_database() or writer.over_the_file() or writer.over_a_copy()


@dataclass(frozen=True)
class _Writer:
    """Writes the snippet for one of the places where it could find its rows."""

    session: Session
    target: Target
    scored: list[Scored]
    dialect: Dialect
    wanted: Wanted
    comments: list[str]
    related: dict[str, Place]

    def over_the_database(self) -> Sql | None:
        """The source's own table or query, if it is a database."""
        found, settings = self.session.source, self.session.settings
        if found.engine is self.session.local:
            return None
        if self.dialect.name == found.dialect.name and (settings.table or settings.query):
            return self._written(found.relation, found.columns, self.dialect)
        if not settings.query:
            return None
        query = user.translated(settings.query, found.dialect, self.dialect)
        return self._over_like_columns(user.relations(None, query, self.dialect)[0])

    def over_the_file(self) -> Sql | None:
        """The file itself, if DuckDB alone reads it as sqlimp does."""
        if self.session.settings.table or not self._path or not self.dialect.reads_files:
            return None
        if not (reader := own_reader(self._path, self.session.related.source.files)):
            return None
        local = self.session.local
        try:
            has_query = self.session.settings.query
            rows = self._queried(reader, DUCKDB, local.describe(reader) if has_query else [])
            if reader.startswith("read_parquet"):
                return self._written(rows, self._own_columns, DUCKDB)
            columns = _trimmed(local.describe(rows))
            return self._written(rows, columns, DUCKDB) if self._agrees(rows, columns) else None
        except SqlimpError:
            return None

    def over_a_copy(self) -> Sql:
        """A table with the same rows, which `--table` names."""
        writer, name = self, self.session.settings.table
        if not name:
            name = table_name(self._path)
            expectation = f"It expects the rows in a table called {name}. See --table."
            writer = replace(self, comments=[*self.comments, expectation])
        table = user.relations(name, None, self.dialect)[0]
        return writer._over_like_columns(self._queried(table, self.dialect, []))

    @property
    def _path(self) -> PathName | None:
        origin = self.session.origin
        return origin if isinstance(origin, str | os.PathLike) else None

    @property
    def _own_columns(self) -> list[Column]:
        return [column for column in self.session.source.columns if not column.made_from]

    def _queried(self, rows: Sql, dialect: Dialect, columns: list[Column]) -> Sql:
        """What `--query` makes of these rows, whose columns are given where they are known."""
        session = self.session
        if not session.settings.query:
            return rows
        query = user.translated(session.settings.query, session.source.dialect, dialect)
        return query_over(rows, columns, query, dialect, row_names(session.origin))

    def _over_like_columns(self, relation: Sql) -> Sql:
        """For a relation that has the source's columns, in the dialect's own types."""
        return self._written(relation, columns_in(self._own_columns, self.dialect), self.dialect)

    def _written(self, relation: Sql, columns: list[Column], dialect: Dialect) -> Sql:
        counted = {each.score.name: each.counted for each in self.scored}
        choice = self._choice(relation, columns, dialect)
        keys = [_key_like(counted[feature.name], feature) for feature in choice.features]
        choice = replace(
            choice, target=choice.target and choice.target.renamed(self.target.renamed)
        )
        is_summed = not self.wanted.measures or self.wanted.is_about_variance
        scan = scan_of(choice, self.target.bins, dialect, self.target.amount if is_summed else None)
        return snippet(scan, keys, self.comments, self.wanted)

    def _choice(self, relation: Sql, columns: list[Column], dialect: Dialect) -> Choice:
        """The rows and columns that were scored, as they are chosen from that relation."""
        found, settings = self.session.source, self.session.settings
        typed = {column.name: column for column in columns_in(found.columns, self.dialect)}
        additions = Additions(relation, columns, dialect)
        Attacher(additions, Writer(dialect, self.related)).add_stored(found.definitions, typed)
        where = settings.where and additions.translated(
            settings.where, found.columns, found.dialect
        )
        names = tuple(each.score.name for each in self.scored)
        there = replace(settings, columns=names, exclude=(), special=(), where=where)
        return choose(additions.relation, additions.columns, dialect, there, self.target.name)

    def _agrees(self, rows: Sql, columns: list[Column]) -> bool:
        """Whether a trial over these rows gives sqlimp's own scores."""
        measures = ["gain", "split_info"]
        trial = replace(self, wanted=replace(self.wanted, measures=measures))
        statement = trial._written(rows, columns, DUCKDB)
        answer = self.session.local.answer(statement, "Trying the statement")
        for measure in measures:
            found = dict(zip(answer["feature"], answer[measure], strict=True))
            gaps = (getattr(s.score, measure) - found.get(s.score.name, 0) for s in self.scored)
            if not all(abs(gap) < 1e-10 for gap in gaps):
                return False
        return True


def _key_like(counted: Counted, there: Feature) -> Key:
    """For the column as the snippet finds it, read as it was when it was counted."""
    was, dialect = counted.feature.sql, there.sql.dialect
    if was.text:
        text = dialect.identifier(there.column.stored_name)
        sql = parsed(text, dialect, was.replacements, was.words)
        there = replace(there, sql=sql, categorical=False)
    elif counted.feature.categorical:
        there = there.as_categories()
    return key_of(there, counted.bins)


def _trimmed(columns: list[Column]) -> list[Column]:
    """DuckDB keeps the spaces around a JSON key, and sqlimp does not."""
    return with_own_names(columns, (column.name.strip() for column in columns))


def _remarks(scored: list[Scored]) -> list[str]:
    remarks = []
    if any(each.counted.bins for each in scored):
        remarks.append("The cuts were found on the source's rows as they were then.")
    if identifiers := [each.score.name for each in scored if each.counted.identifier]:
        remarks.append(f"Identifiers, whose gain cannot generalise: {some(identifiers)}.")
    return remarks
