"""Brings the baselines of 0.1.0 and 0.2.0, and the histories of 0.2.0, into today's form."""

from itertools import filterfalse
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from sqlimp.common.definitions import Definition
from sqlimp.common.personal import is_personal
from sqlimp.common.schema import ColumnType, Number
from sqlimp.quality import leakage, privacy
from sqlimp.quality.amounts import Moments
from sqlimp.quality.condensed import in_buckets
from sqlimp.quality.every import EVERY
from sqlimp.quality.period import Period
from sqlimp.quality.placeholders import are_placeholders
from sqlimp.quality.schema import KnownColumn, Schema
from sqlimp.quality.stored.baseline import BaselineRecord, Group
from sqlimp.quality.stored.history import History
from sqlimp.quality.summary import MISSING, UNNAMED, Slice, Summary
from sqlimp.stats.purity import LEAK_SHARE


class _Gist(Struct):
    """Baselines have it from 0.2.0."""

    typical: Number | None = None
    commonest: float = 0
    placeholders: float = 0


class _Column(Struct):
    """It has a bin for each of `values`, or below each of `edges`, then one more, then missing."""

    name: str
    type: ColumnType
    categorical: bool
    forced: bool = False
    distinct_values: int = 0
    flags: list[str] = []
    values: list[str] = []  # of a baseline's target: its classes
    edges: list[Number] = []  # of a target: the cuts between its classes
    counts: list[float] = []
    class_counts: list[list[float]] = []  # per class, then bin
    purity: float = 0
    scores: dict[str, float | None] = {}
    gist: _Gist | None = None
    amount: Moments | None = None


class _Schema(Struct, kw_only=True):
    target: _Column | None
    columns: list[_Column]
    ignored: list[str]
    weight: str | None
    suffix: str
    text_options: dict[str, str | int | bool | list[str]]
    salt: str | None
    derived: list[Definition] = []
    sample_weight: str | None = None


class _Group(Struct):
    name: str | None
    row_count: int
    columns: dict[str, _Column]


class _Baseline(_Schema, kw_only=True):
    row_count: int
    bins: Literal["mdl", "auto"] = "mdl"
    group_by: str | None = None
    groups: list[_Group] = []


class _Sketch(Struct):
    values: list[str | float]
    counts: list[list[float]]  # for the unlabelled rows and each class: by value, then missing
    repeats: float | None
    highs: list[float] | None = None
    # The classes of the rows that have no name, then their counts.
    folded: list[list[float]] = msgspec.field(default_factory=lambda: [[], []])


class _Period(Struct):
    period: str
    row_count: int
    failed: set[str]
    accepted: set[str]
    columns: dict[str, _Sketch]
    amounts: dict[str, Moments] = {}


class _History(Struct):
    every: Literal["hour", "day", "week"]
    schema: _Schema | None
    classes: list[str]
    periods: list[_Period]


def baseline(data: dict[str, Any]) -> BaselineRecord:
    old = msgspec.convert(data, _Baseline)
    schema = _schema(old, old.target.values if old.target else [])
    known = {column.name: column for column in schema.columns_and_target}

    def summaries(columns: list[_Column]) -> dict[str, Summary]:
        return {
            each.name: (
                _of_classes(each, known[each.name])
                if known[each.name] is schema.target
                else _of_bins(each, known[each.name], old.salt)
            )
            for each in columns
        }

    whole = summaries([*old.columns, *filter(None, [old.target])])
    for column in schema.columns:  # the groups' own repeats were not kept
        if "identifier" in column.flags and (rows := whole[column.name].known):
            repeats = max(1 - column.distinct_values / rows, 0)
            whole[column.name] = replace(whole[column.name], repeats=repeats)
    return BaselineRecord(
        schema=replace(schema, columns=[_concealed(c, old.salt) for c in schema.columns]),
        whole=Slice(old.row_count, whole),
        bins=old.bins,
        group_by=old.group_by,
        groups=[
            Group(
                each.row_count,
                summaries([*each.columns.values()]),
                name=_group_name(each, old.salt),
            )
            for each in old.groups
        ],
    )


def history(data: dict[str, Any]) -> History:
    old = msgspec.convert(data, _History)
    schema = _schema(old.schema, old.classes) if old.schema else None
    known = {column.name: column for column in schema.columns_and_target} if schema else {}
    periods, salt = {}, schema.salt if schema else None
    for each in old.periods:
        number = EVERY[old.every].parse("A period", each.period)
        columns = {
            name: replace(_of_sketch(sketch, known[name], salt), amount=each.amounts.get(name))
            for name, sketch in each.columns.items()
        }
        periods[number] = Period(
            each.row_count, columns, number=number, failed=each.failed, accepted=each.accepted
        )
    return History(period_length=old.every, schema=schema, periods=periods)


def _group_name(group: _Group, salt: str | None) -> str | None:
    return group.name if salt or group.name is None else privacy.label_of(group.name, None)


def _schema(old: _Schema, classes: list[str]) -> Schema:
    target = _known(old.target) if old.target else None
    if target and target.edges:
        target = replace(target, values=[], edges=[], class_cuts=target.edges)
    unchanged = (name for name in _Schema.__struct_fields__ if name not in ("target", "columns"))
    return Schema(
        columns=[*map(_known, old.columns)],
        target=target,
        classes=classes,
        **{name: getattr(old, name) for name in unchanged},
    )


def _known(old: _Column) -> KnownColumn:
    flags = [flag for flag in old.flags if flag not in ("leak", "suspect", "noise")]
    kind = old.type, old.categorical, old.forced
    return KnownColumn(old.name, *kind, old.distinct_values, flags, old.values, old.edges)


def _concealed(column: KnownColumn, salt: str | None) -> KnownColumn:
    """Reports name its bins, so these lose the values that a baseline no longer keeps."""
    if column.is_private:
        return replace(column, edges=[])
    return column if salt else replace(column, values=[*filterfalse(is_personal, column.values)])


def _of_bins(old: _Column, column: KnownColumn, salt: str | None) -> Summary:
    labelled = np.array(old.class_counts).reshape(-1, len(old.counts))
    unlabelled = (np.array(old.counts) - labelled.sum(axis=0)).round(6)
    summary = _with_estimates(in_buckets(np.vstack([unlabelled, labelled]).T, column), column)
    explained = old.scores.get("explained") or 0
    if old.gist:
        summary = replace(summary, **asdict(old.gist))
    elif "dates" in old.flags:  # nothing was kept of text dates, so any may have been placeholders
        summary = replace(summary, placeholders=1)
    return replace(
        privacy.without_private_values(summary, column, salt),
        given_away=max(explained, LEAK_SHARE) if "leak" in old.flags else min(explained, 0.79),
        purity=old.purity,
        scores=old.scores,
        flags=old.flags,
    )


def _of_classes(old: _Column, column: KnownColumn) -> Summary:
    """Its counts were by class, then none, then the unlabelled rows."""
    classes = np.diag([0, *old.counts[:UNNAMED]])[1:]
    counts = np.vstack([classes, np.zeros((1 if column.class_cuts else 2, classes.shape[1]))])
    counts[MISSING, 0] = old.counts[MISSING]
    return replace(_with_estimates(in_buckets(counts, column), column), amount=old.amount)


def _of_sketch(old: _Sketch, column: KnownColumn, salt: str | None) -> Summary:
    counts = np.insert(np.array(old.counts).T, MISSING, 0, axis=0)
    counts[UNNAMED, [*map(int, old.folded[0])]] = old.folded[1]
    varies = len(old.values) > 1 or bool(counts[UNNAMED].any()) or old.highs is not None
    if all(isinstance(value, str) for value in old.values):
        summary = Summary(counts, [*map(str, old.values)])
    else:
        ends = np.array(old.values, np.float64), np.array(old.highs or old.values)
        summary = _with_estimates(Summary(counts, [], *ends), column)
    summary = replace(summary, varies=varies, repeats=old.repeats)
    summary = privacy.without_private_values(summary, column, salt)
    return leakage.by_their_buckets([privacy.with_rounded_ends(summary, column, salt)])[0]


def _with_estimates(summary: Summary, column: KnownColumn) -> Summary:
    """Of the figures that are now taken from the values themselves."""
    lows, highs, sizes = summary.lows, summary.highs, summary.sizes
    if not len(lows):
        return summary
    middle = int(np.searchsorted(sizes.cumsum(), summary.known / 2))
    summary = replace(summary, typical=float(lows[middle] / 2 + highs[middle] / 2))
    if not column.is_date:
        return summary
    # A bucket that ends at a placeholder may hold nothing else.
    at_low, at_high = (are_placeholders(end, end, column.type) for end in (lows, highs))
    return replace(summary, placeholders=float(sizes[at_low | at_high].sum() / summary.known))
