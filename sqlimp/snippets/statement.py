"""One SELECT that counts, bins and measures by itself, for people to paste."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

from sqlimp.counting.folding import partition
from sqlimp.counting.scan import AMOUNTS, Scan
from sqlimp.counting.statement import by_feature, portable_steps
from sqlimp.dataset.feature import Key
from sqlimp.dataset.target import Target
from sqlimp.scoring.catalogue import AMOUNT_MEASURES, CLASS_MEASURES, MEASURES, SQL_MEASURES
from sqlimp.scoring.measures import Windows, measure_steps
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows, passed_on, select_from
from sqlimp.sql.text import Sql, commented, compose, join, select_list, window, with_steps

STEP_COMMENTS = {
    "keyed": "The only scan: each column as a value or bin, beside the label.",
    "stacked": "A row per source row and column.",
    "counts": "Rows by value and class. NULL is one more value.",
    "weighed": "The squares of the weights give the rows that they are worth.",
    "ranked": "The rows up to each number.",
    "binned": "A number goes, with all its rows, to the quantile of its middle row.",
    "merged": "Rows by bin and class.",
    "cells": "Beside each count: the rows of its value, of its class, and of the table.",
}


@dataclass(frozen=True)
class Wanted:
    """What a snippet is to work out. With no `measures` it gives all that SQL can."""

    measures: Sequence[str] = ()
    drop_missing: bool = False
    unbinned: Sequence[int] = ()  # the keys to cut into quantiles inside the statement
    quantiles: int = 10
    named: bool = True  # whether the result names its one column

    @property
    def is_about_variance(self) -> bool:
        return any(name in AMOUNT_MEASURES for name in self.measures)


class _Order(NamedTuple):
    text: str  # the start of the ORDER BY
    reads: list[str]  # the measures that it needs


@dataclass
class Counts:
    """The steps so far. The last has `by`, `label`, the `values` and the `sums`."""

    dialect: Dialect
    steps: dict[str, Sql]
    rows: Rows
    by: list[str]
    values: dict[str, str]  # each one's wire type
    label_type: str = "whole"
    sums: tuple[str, ...] = ("n",)

    def add(self, name: str, outputs: dict[str, Sql], groups: Sequence[str] = ()) -> None:
        self.steps[name] = self.rows.select(outputs, [*map(Sql, groups)])
        self.rows = Rows(Sql(name))

    def partition(self, *names: str) -> Sql:
        return partition(names, self.dialect, self.values | {"label": self.label_type})

    def _keep_sums_visible(self) -> None:
        if self.dialect.aliases_hide_columns:
            self.rows = replace(self.rows, hidden_by_alias=frozenset(self.sums))

    def weigh(self) -> None:
        over = window(*self.by)
        worth = {x: Sql(f"{x} * SUM(n) {over} / SUM(squares) {over}") for x in self.sums}
        self._keep_sums_visible()
        self.add("weighed", passed_on(*self.by, "label", *self.values) | worth)

    def cut(self, numbers: list[str], codes: list[str], is_number: Sql | None, bins: Sql) -> None:
        """Puts `numbers` in quantiles, where `is_number`. The `codes` stay as they are."""
        by, keys = self.by, [*dict.fromkeys([*numbers, *codes])]
        known = Sql(" OR ".join(f"{name} IS NOT NULL" for name in numbers))
        test = compose("{x} AND ({known})", x=is_number, known=known) if is_number else known
        group = join(map(Sql, [*by, f"CASE WHEN {test} THEN 1 END"]))
        windows = {
            "up_to": compose(
                "SUM(n) OVER (PARTITION BY {group}\n"
                "      ORDER BY {keys}, label ROWS UNBOUNDED PRECEDING)",
                group=group,
                keys=join(map(Sql, keys)),
            ),
            "known_n": compose("SUM(n) OVER (PARTITION BY {group})", group=group),
        }
        self.add("ranked", passed_on(*by, "label", *keys, *self.sums) | windows)
        quantile = compose(
            "CASE WHEN {test} THEN FLOOR((MIN(up_to - n) OVER (PARTITION BY {value})\n"
            "      + MAX(up_to) OVER (PARTITION BY {value})) / 2 * {bins} / known_n) END",
            test=test,
            value=self.partition(*by, *keys),
            bins=bins,
        )
        binned = {"bin": compose(self.dialect.whole, x=quantile)}
        values = {"bin": "whole"}
        for name in codes:
            own, template = name, "{x}"
            if is_number and name in numbers:
                own, template = name.replace("_key", "_code"), "CASE WHEN NOT ({test}) THEN {x} END"
            binned[own] = compose(template, test=is_number or 0, x=Sql(name))
            values[own] = self.values[name]
        self.add("binned", passed_on(*by, "label", *self.sums) | binned)
        self.values, groups = values, [*by, "label", *values]
        self._keep_sums_visible()
        self.add("merged", passed_on(*groups) | {x: Sql(f"SUM({x})") for x in self.sums}, groups)

    def measured(self, measures: Sequence[str], bounded: bool) -> dict[str, Sql]:
        windows = Windows(self.partition(*self.values), self.partition("label"))
        more = measure_steps(self.dialect, self.rows, measures, self.by, windows, bounded)
        return self.steps | more


def snippet(scan: Scan, keys: Sequence[Key], comments: Sequence[str], wanted: Wanted) -> Sql:
    counts = _counted(scan, keys)
    if scan.rows.sampled:
        counts.weigh()
    if wanted.unbinned:
        _cut_into_quantiles(counts, keys, wanted)
    if wanted.drop_missing:
        known = " OR ".join(f"{name} IS NOT NULL" for name in counts.values)
        counts.rows = counts.rows.where(Sql(known))

    shown = [*(wanted.measures or (SQL_MEASURES if scan.amount else CLASS_MEASURES))]
    if len(keys) > 1:
        order = _order(wanted)
        steps = counts.measured([*dict.fromkeys(shown + order.reads)], bounded=not wanted.measures)
        final = _ranked([*steps][-1], keys, shown, order, scan.dialect)
    else:
        steps = counts.measured(shown, bounded=not wanted.measures)
        final = Sql(textwrap.dedent(steps.popitem()[1]))
        if wanted.named:
            name = scan.dialect.literal(keys[0].column)
            final = Sql(f"SELECT {name} AS feature,{final.removeprefix('SELECT')}")
    return Sql(commented(comments) + with_steps(steps, final, STEP_COMMENTS))


def _cut_into_quantiles(counts: Counts, keys: Sequence[Key], wanted: Wanted) -> None:
    """A special value stays as it is, like a category."""
    slots = [f"{key.wire_type}_key" for key in keys] if keys[1:] else [*counts.values]
    tests = [compose("feature IN ({p})", p=join(map(Sql, wanted.unbinned)))] if keys[1:] else []
    special = [p for p in wanted.unbinned if keys[p].special]
    for p in special:
        listed = join(map(counts.dialect.literal, keys[p].special))
        template = (
            "(feature <> {p} OR {x} NOT IN ({listed}))" if keys[1:] else "{x} NOT IN ({listed})"
        )
        tests.append(compose(template, p=p, x=Sql(slots[p]), listed=listed))
    kept = {*range(len(keys))}.difference(wanted.unbinned).union(special)
    counts.cut(
        numbers=sorted({slots[p] for p in wanted.unbinned}),
        codes=sorted({slots[p] for p in kept}),
        is_number=join(tests, " AND ") if tests else None,
        bins=Sql(wanted.quantiles),
    )


def _ranked(
    step: str, keys: Sequence[Key], shown: list[str], order: _Order, dialect: Dialect
) -> Sql:
    """The last SELECT, which gives the columns their names back."""
    names = {position: dialect.literal(key.column) for position, key in enumerate(keys)}
    outputs = {"feature": by_feature(names, f"{step}.feature", 2)} | passed_on(*shown)
    return Sql(f"SELECT{select_list(outputs)}\nFROM {step}\n{order.text},\n  {step}.feature")


def _counted(scan: Scan, keys: Sequence[Key]) -> Counts:
    dialect, target, counts = scan.dialect, cast(Target, scan.target), Rows(Sql("counts"))
    rows, label = scan.rows, target.key
    sums = ("n", *AMOUNTS) if scan.amount else ("n",)
    if keys[1:] or target.bins or scan.amount:
        rows = rows.where(target.column.sql.known)
    else:  # so that the label is named once
        counts = counts.where(Sql("label IS NOT NULL"))
    if keys[1:]:
        steps, columns = portable_steps(replace(scan, rows=rows), keys, _aliases(keys))
        values = {name: name.removesuffix("_key") for name in columns if name.endswith("_key")}
        return Counts(dialect, steps, counts, ["feature"], values, label.wire_type, sums)
    values = {"column_value": keys[0].wire_type}
    if scan.amount:
        outputs = passed_on(*values, "label") | scan.sums()
        outputs["n"] = dialect.as_double(outputs["n"])
        steps = {
            "keyed": replace(scan, rows=rows).keyed(keys, [*values]),
            "counts": select_from("keyed", outputs, [*values, "label"]),
        }
        return Counts(dialect, steps, counts, [], values, label.wire_type, sums)
    n = compose("SUM({w})", w=rows.weight) if rows.weight else Sql("COUNT(*)")
    outputs = {"column_value": keys[0].sql, "label": label.sql, "n": dialect.as_double(n)}
    if rows.weight and rows.sampled:
        outputs["squares"] = compose("SUM({w} * {w})", w=rows.weight)
    steps = {"counts": rows.select(outputs, [Sql(1), Sql(2)])}
    return Counts(dialect, steps, counts, [], values, label.wire_type)


def _aliases(keys: Sequence[Key]) -> list[str]:
    """Near to the columns' own names, but short, distinct, and plain enough for every engine."""
    aliases: dict[str, None] = {}
    for position, key in enumerate(keys):
        stem = "_".join(re.findall("[a-z0-9]+", key.column.lower()))[:40]
        is_fit = stem[:1].isalpha() and f"{stem}_group" not in aliases
        aliases[f"{stem}_group" if is_fit else f"column_{position + 1}"] = None
    return [*aliases]


def _order(wanted: Wanted) -> _Order:
    if first := next((name for name in wanted.measures if name in MEASURES), None):
        key = first if MEASURES[first].lower_is_better else f"{first} DESC"
        return _Order(f"ORDER BY\n  {key}", [])
    score, reads = (
        "FLOOR(adjusted_gini_gain * 1e12 + 0.5)",
        ["adjusted_gini_gain", "distinct_values"],
    )
    if wanted.drop_missing:
        score, reads = "adjusted_gini_gain * row_count", [*reads, "row_count"]
    return _Order(
        "-- Best first, ties in the table's order, and columns with one value last.\n"
        f"ORDER BY\n  CASE WHEN distinct_values < 2 THEN 1 ELSE 0 END,\n  {score} DESC",
        reads,
    )
