"""Each summary as an aggregate over the related rows that count for one of the source's."""

from collections.abc import Sequence
from dataclasses import replace

from sqlimp.common.related import Category, Related
from sqlimp.joins.link import TIME, Link, plain_name
from sqlimp.joins.values import SCALE, Figure, category_of, figure_of
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import ColumnSql

AGE = Sql("sqlimp_age")  # how long before the source's row a related one lies


class Aggregates:
    """As they are asked for, it gathers what they need from the two steps below them."""

    def __init__(self, link: Link, wanted: Sequence[Related]) -> None:
        self._link, self._dialect, self._wanted = link, link.own.dialect, wanted
        self._figures: dict[str | None, Figure] = {}
        self._categories: dict[str, ColumnSql] = {}
        self._aliases: dict[Sql, Sql] = {}
        self.newest: dict[str, Sql] = {}  # windows, for an engine with no aggregate for `latest`

    @property
    def values(self) -> dict[str, Sql]:
        """What to read from the related table."""
        return {alias: x for x, alias in self._aliases.items()}

    def of(self, related: Related) -> Sql:
        tests = self._in_window(related)
        if related.statistic in ("first", "last"):
            return self._time_since(related.statistic == "first")
        if related.statistic == "count":
            return self._count([*tests, *self._in_category(related.category)])
        if related.statistic == "share":
            some = self._count([*tests, *self._in_category(related.category)])
            template = "{some} / NULLIF({every}, 0)"
            return compose(template, some=self._dialect.as_double(some), every=self._count(tests))
        return self._of_figure(related, [*tests, *self._in_category(related.category)])

    def _of_figure(self, related: Related, tests: list[Sql]) -> Sql:
        if related.column not in self._figures:
            self._figures[related.column] = figure_of(related, self._link.theirs)
        figure, name = self._figures[related.column], str(related.column)
        if related.statistic == "sum":
            total = self._total(figure, name, tests)
            return total if figure.is_whole else compose("{x} / {scale}", x=total, scale=SCALE)
        if related.statistic == "latest" and not self._link.is_cut_off:
            tests = [*tests, compose("{age} IS NOT NULL", age=AGE)]
        x = _only(self._alias(figure.sql, name), tests)
        if related.statistic == "mean":
            count = compose("NULLIF(COUNT({x}), 0)", x=x)
            count = count if figure.is_whole else compose("({n} * {scale})", n=count, scale=SCALE)
            return compose("{total} / {count}", total=self._total(figure, name, tests), count=count)
        if related.statistic == "latest":
            x = self._latest(x)
        else:
            x = compose("MIN({x})" if related.statistic == "least" else "MAX({x})", x=x)
        return self._dialect.as_double(x) if figure.is_whole else x

    def _total(self, figure: Figure, name: str, tests: list[Sql]) -> Sql:
        dialect = self._dialect
        if not figure.is_whole:
            return compose("SUM({x})", x=_only(self._alias(figure.scaled, f"{name} scaled"), tests))
        x = _only(self._alias(figure.sql, name), tests)
        return dialect.as_double(compose(dialect.whole_sum, x=x, huge=compose(dialect.huge, x=x)))

    def _latest(self, x: Sql) -> Sql:
        """Of the rows that have a value. If several are as late, it is the greatest of theirs."""
        link, dialect = self._link, self._dialect
        if dialect.latest:
            return compose(dialect.latest, x=x, age=AGE)
        real = [key.is_real for key in link.keys]
        parts = [
            *zip(link.key_names, real, strict=True),
            *([(TIME, True)] if link.is_cut_off else []),
        ]
        name = Sql(f"sqlimp_newest{len(self.newest) + 1}")
        self.newest[name] = compose(
            "MIN(CASE WHEN {x} IS NOT NULL THEN {age} END) OVER (PARTITION BY {parts})",
            x=x,
            age=AGE,
            parts=join(compose(dialect.partition_real, x=p) if real else p for p, real in parts),
        )
        return compose("MAX(CASE WHEN {age} = {newest} THEN {x} END)", age=AGE, newest=name, x=x)

    def _time_since(self, first: bool) -> Sql:
        age = compose("MAX({age})" if first else "MIN({age})", age=AGE)
        a_day = self._link.times and self._link.times.a_day
        return compose("{age} / {day}", age=age, day=a_day) if a_day and a_day > 1 else age

    def _count(self, tests: list[Sql]) -> Sql:
        return compose("COUNT({x})", x=_only(Sql("1"), tests) if tests else Sql("*"))

    def _in_window(self, related: Related) -> list[Sql]:
        if not (related.window and self._link.times):
            return []
        length = self._dialect.literal(self._link.times.length(related.window))
        return [compose("{age} <= {length}", age=AGE, length=length)]

    def _in_category(self, category: Category | None) -> list[Sql]:
        if category is None:
            return []
        name = category.column
        if name not in self._categories:
            every = (each.category for each in self._wanted if each.category)
            sql = category_of([each for each in every if each.column == name], self._link.theirs)
            alias = self._alias(sql.value, name)
            self._categories[name] = replace(sql, stored=alias, conversion="{x}")
        return [self._categories[name].among([category.value])]

    def _alias(self, x: Sql, name: str) -> Sql:
        return self._aliases.setdefault(x, Sql(f"x{len(self._aliases) + 1}_{plain_name(name)}"))


def _only(x: Sql, tests: list[Sql]) -> Sql:
    return compose("CASE WHEN {test} THEN {x} END", test=join(tests, " AND "), x=x) if tests else x
