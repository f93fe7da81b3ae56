"""Parts a table into the rows to learn from and the rows to score on."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import spell
from sqlimp.common.text import visible
from sqlimp.dataset.copies import copied
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.target import Target
from sqlimp.grouping.grouping import Blocks
from sqlimp.models.accuracy import class_counts_by
from sqlimp.session import Session
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import comparable
from sqlimp.stats.arrays import Floats
from sqlimp.stats.impurity import TINY
from sqlimp.words.adding import texts_of

# The multiples of this fall evenly between whole numbers, with no period.
_GOLDEN = 0.6180339887498949
# PostgreSQL and Redshift take 1,664 entries in a SELECT, and each term of an ORDER BY is one.
_MOST_ENTRIES = 1660
_MOST_COLUMNS = 1601  # a table wider than theirs is in an engine with no such limit


@dataclass(frozen=True)
class HeldOut:
    """Which rows were kept out of training, where they are not independent."""

    entity: str | None = None
    time: str | None = None
    after: str | None = None  # no row of training has a later time

    def __str__(self) -> str:
        after = str(self.after).replace(" 23:59:59.999999", "").replace("+00:00", " UTC")
        latest = f"the latest rows, with {visible(self.time or '')} after {after}"
        if self.entity is None:
            return f"The holdout is {latest}."
        text = f"The holdout is whole values of {visible(self.entity)}, which training never saw."
        return f'{text} Of the other values, "later" is {latest}.' if self.time else text


class Sides(NamedTuple):
    kept: Dataset
    held: Dataset | None = None
    later: Dataset | None = None  # the latest rows, where `held` has whole entities
    how: HeldOut | None = None


def check_share(option: str, share: object) -> None:
    if share is not None and not (isinstance(share, int | float) and 0 <= share < 1):
        raise SqlimpError(f"{option} takes a number from 0 to under 1, not {share!r}.")


def hold_out(session: Session, dataset: Dataset, target: Target, share: float | None) -> Sides:
    """Without a share, every row is kept. Words are chosen from the rows that are kept."""
    sides = _split(session, dataset, target, share) if share else Sides(dataset)
    present = {name: side for name, side in sides._asdict().items() if isinstance(side, Dataset)}
    worded = session.with_words(target, *present.values())
    return sides._replace(**dict[str, Any](zip(present, worded, strict=True)))


def _split(session: Session, dataset: Dataset, target: Target, share: float) -> Sides:
    """An entity and a time each take half of the share."""
    grouping, is_own = session.grouping(dataset, target), dataset.engine is session.local
    entity, time = next(iter(grouping.new_in_new_rows), None), grouping.time
    features = [target.column, *dataset.features, *texts_of(session.source, session.settings)]
    if time and not entity:
        return _by_time(dataset, target, time, share)
    if not entity:
        placed = _placed(dataset, features, is_own)
        return _parted(placed, features, _held_weight(placed, share))
    features += [each.feature for each in (entity, time) if each and each.feature not in features]
    sides = _by_entity(dataset, target, entity, features, share / 2 if time else share, is_own)
    if not time:
        return sides._replace(how=HeldOut(entity.name))
    rest = _by_time(sides.kept, target, time, share / (2 - share))
    how = rest.how and replace(rest.how, entity=entity.name)
    return Sides(rest.kept, sides.held, rest.held, how)


def _by_entity(
    dataset: Dataset,
    target: Target,
    entity: Blocks,
    features: list[Feature],
    share: float,
    is_own: bool,
) -> Sides:
    """Whole blocks, with about the table's mix of classes. Rows of no entity go one by one."""
    counts = _counts_by_block(dataset, target, entity)
    rows = counts.sum(axis=1)
    mean_class = counts @ np.arange(counts.shape[1]) / np.maximum(rows, TINY)
    by_class = np.argsort(mean_class[:-1].round(9), kind="stable")
    order = by_class[np.argsort(np.arange(1, entity.count + 1) * _GOLDEN % 1)]
    taken = order[: _nearest_count(rows[order], share, entity, "entity")].tolist()
    is_held = compose("{x} IN ({blocks})", x=entity.sql, blocks=join(map(Sql, sorted(taken))))
    if not rows[-1]:
        return _where(dataset, is_held, rows[taken].sum())
    placed = _placed(dataset, features, is_own)
    held = compose(
        "CASE WHEN {is_held} THEN {w} WHEN {x} IS NULL THEN {by_row} ELSE 0 END",
        is_held=is_held,
        w=placed.rows.weight or Sql("1"),
        x=entity.sql,
        by_row=_held_weight(placed, share),
    )
    return _parted(placed, features, held)


def _by_time(dataset: Dataset, target: Target, time: Blocks, share: float) -> Sides:
    """Whole periods. Rows with no time are kept."""
    rows = _counts_by_block(dataset, target, time).sum(axis=1)[: len(time.bins.cuts) + 1]
    first = len(rows) - _nearest_count(rows[::-1], share, time, "time")
    is_held = compose("{x} BETWEEN {first} AND {last}", x=time.sql, first=first, last=len(rows) - 1)
    # A cut in dates that are text ends in a mark that sorts after any time of that day.
    after = str(spell(time.bins.cuts[first - 1], time.bins.type)).removesuffix("~")
    sides = _where(dataset, is_held, rows[first:].sum())
    return sides._replace(how=HeldOut(time=time.name, after=after))


def _counts_by_block(dataset: Dataset, target: Target, blocks: Blocks) -> Floats:
    """By block and class. The last counts are of the rows that are in no block."""
    counted, classes = dataset.with_features([blocks.feature]), target.as_amount(None)
    return class_counts_by(counted, blocks.position, blocks.count + 1, classes)


def _nearest_count(rows: Floats, share: float, blocks: Blocks, option: str) -> int:
    """How many of these blocks, from the first, come nearest to the share and leave some rows."""
    if len(ends := np.flatnonzero(rows)[:-1]) == 0:
        raise SqlimpError(
            f"--holdout needs rows with two values of '{blocks.name}'. Give --{option} none."
        )
    return int(ends[np.abs(rows.cumsum()[ends] - share * rows.sum()).round(6).argmin()]) + 1


def _where(dataset: Dataset, is_held: Sql, held_rows: float) -> Sides:
    side = compose("CASE WHEN {is_held} THEN 1 ELSE 0 END", is_held=is_held)
    kept = dataset.where(compose("{x} = 0", x=side), float(dataset.weighted_rows - held_rows))
    return Sides(kept, dataset.where(compose("{x} = 1", x=side), float(held_rows)))


def _parted(placed: Dataset, features: list[Feature], held: Sql) -> Sides:
    """`held` is how much of a row's weight is held out."""
    total = compose("SUM({x})", x=placed.dialect.as_double(held))
    held_rows = placed.aggregate({"held": total}, features, "Holding out")["held"]
    if not 0 < held_rows < placed.weighted_rows - 1e-6:
        raise SqlimpError("That --holdout leaves one side with no rows. Use another share.")
    kept = compose("{w} - {held}", w=placed.rows.weight or Sql("1"), held=held)
    kept_rows = placed.weighted_rows - held_rows
    return Sides(_side(placed, kept, kept_rows), _side(placed, held, held_rows))


def _placed(dataset: Dataset, features: list[Feature], store: bool) -> Dataset:
    """With a column `sqlimp_place`, whose fraction decides a row's side.

    Rows are numbered in the order of their values, so no engine or row order changes it.
    """
    dialect = dataset.dialect
    dataset.note_scan(feature.name for feature in features)
    order = [
        compose(
            "CASE WHEN {missing} THEN 1 ELSE 0 END, {x}",
            missing=feature.sql.missing,
            x=comparable(feature.sql).value,
        )
        for feature in features
    ]
    names = (dialect.identifier(each.column.stored_name) for each in features)
    columns = {str(name): name for name in names}
    limited = not dialect.reads_files and len(columns) < _MOST_COLUMNS
    while limited and len(order) > (room := (_MOST_ENTRIES - len(columns)) // 2):
        # A rank by the first columns takes their place, and gives the same order.
        name = Sql(f"sqlimp_rank{len(order)}")
        rank = compose("DENSE_RANK() OVER (ORDER BY {order})", order=join(order[:room]))
        dataset, order = copied(dataset, columns | {name: rank}, None), [name, *order[room:]]
    if dataset.rows.weight:
        order.append(dataset.rows.weight)
    number = compose("ROW_NUMBER() OVER (ORDER BY {order})", order=join(order))
    place = compose("{n} * {step}", n=dialect.as_double(number), step=dialect.literal(_GOLDEN))
    return copied(dataset, columns | {"sqlimp_place": place}, "numbered" if store else None)


def _held_weight(placed: Dataset, share: float) -> Sql:
    if placed.rows.sampled:  # it is one row, however heavy
        template = "{w} * FLOOR({share} + (sqlimp_place - FLOOR(sqlimp_place)))"
    else:  # a row that stands for several gives its share of them to each side
        template = "FLOOR({w} * {share} + (sqlimp_place - FLOOR(sqlimp_place)))"
    dialect, weight = placed.dialect, placed.rows.weight or Sql("1")
    return compose(template, w=weight, share=dialect.as_double(dialect.literal(float(share))))


def _side(placed: Dataset, weight: Sql, weighted_rows: float) -> Dataset:
    rows = placed.rows.weighted(placed.dialect.as_double(weight))
    if not placed.rows.weight:
        rows = replace(rows, weight=None)
    return replace(placed, rows=rows, weighted_rows=weighted_rows)
