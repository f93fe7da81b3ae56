"""Writes a segment as SQL that selects exactly its rows of the source."""

from collections.abc import Sequence
from dataclasses import replace

from sqlimp.dataset.feature import Feature
from sqlimp.search.judging import Find
from sqlimp.segmentation.question import Question
from sqlimp.session import Session
from sqlimp.sources.additions import Additions
from sqlimp.sources.base import Source
from sqlimp.sql.conditions import IsKnown
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import ColumnSql


def where_writer(session: Session, question: Question) -> "WhereWriter":
    source, scope, target = session.source, None, question.labelled
    if where := session.settings.where:
        from sqlimp.sql import user  # sqlglot is slow to import

        scope = user.read_only(where, source.dialect, "--where")[1]
    return WhereWriter(source, scope, target.column if target and target.unlabelled else None)


class WhereWriter:
    """An added column is written out, since the source does not have it."""

    def __init__(self, source: Source, scope: Sql | None, labelled_by: Feature | None) -> None:
        """The rows are those in `scope` that have a value in `labelled_by`."""
        by_name = {column.name: column for column in source.columns}
        own = [column for column in source.columns if not column.made_from]
        self._added = {each.name for each in source.definitions}
        self._additions = Additions(None, own, source.dialect)
        for each in source.definitions:
            self._additions.add_stored(each, by_name[each.name])
        self._scope = [scope] if scope else []
        if labelled_by:
            name = labelled_by.name
            self._scope.append(IsKnown(name).sql({name: self._read(labelled_by)}))

    def where(self, find: Find, without: Sequence[Find] = ()) -> str:
        tests = [self._sql(find), *map(self._outside, without), *self._scope]
        return str(self._additions.steps.enclosed(join(tests, " AND ")))

    def _sql(self, find: Find) -> Sql:
        """As a person would write it, where that selects the same rows."""
        written = []
        for test in find.segment.in_order:
            condition, columns = test.condition, {test.axis.name: self._read(test.axis.feature)}
            written.append(
                (condition.sql if test in find.unplain else condition.plain_sql)(columns)
            )
        return join(written, " AND ")

    def _outside(self, find: Find) -> Sql:
        may_be_null = any(axis.has_missing or axis.feature.sql.words for axis in find.segment.axes)
        return compose(
            "NOT COALESCE({x}, FALSE)" if may_be_null else "NOT ({x})", x=self._sql(find)
        )

    def _read(self, feature: Feature) -> ColumnSql:
        sql = feature.sql
        if feature.name not in self._added:
            return sql
        alias, value = (
            sql.dialect.identifier(feature.column.stored_name),
            self._additions.value(feature.name),
        )
        text = sql.text and Sql(sql.text.replace(alias, value))
        return replace(sql, stored=Sql(sql.stored.replace(alias, value)), text=text)
