"""Parts a table into the rows to learn from and the rows to score on."""

from dataclasses import replace
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.dataset.copies import copied
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.target import Target
from sqlimp.session import Session
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import comparable

# The multiples of this fall evenly between whole numbers, with no period.
_GOLDEN = 0.6180339887498949
# PostgreSQL and Redshift take 1,664 entries in a SELECT, and each term of an ORDER BY is one.
_MOST_ENTRIES = 1660
_MOST_COLUMNS = 1601  # a table wider than theirs is in an engine with no such limit


class Sides(NamedTuple):
    kept: Dataset
    held: Dataset | None


def check_share(option: str, share: object) -> None:
    if share is not None and not (isinstance(share, int | float) and 0 <= share < 1):
        raise SqlimpError(f"{option} takes a number from 0 to under 1, not {share!r}.")


def hold_out(session: Session, dataset: Dataset, target: Target, share: float | None) -> Sides:
    """Without a share, every row is kept."""
    if not share:
        return Sides(dataset, None)
    features = [target.column, *dataset.features]
    placed = _placed(dataset, features, store=dataset.engine is session.local)
    dataset.note_scan(feature.name for feature in features)

    weight = placed.rows.weight or Sql("1")
    held = _held_weight(placed, weight, share)
    total = compose("SUM({x})", x=placed.dialect.as_double(held))
    held_rows = placed.aggregate({"held": total}, features, "Holding out")["held"]
    if not 0 < held_rows < dataset.weighted_rows - 1e-6:
        raise SqlimpError(f"--holdout {share:g} leaves one side with no rows. Use another share.")
    kept = compose("{w} - {held}", w=weight, held=held)
    kept_rows = dataset.weighted_rows - held_rows
    return Sides(_side(placed, kept, kept_rows), _side(placed, held, held_rows))


def _placed(dataset: Dataset, features: list[Feature], store: bool) -> Dataset:
    """With a column `sqlimp_place`, whose fraction decides a row's side.

    Rows are numbered in the order of their values, so no engine or row order changes it.
    """
    dialect = dataset.dialect
    order = [
        compose(
            "CASE WHEN {missing} THEN 1 ELSE 0 END, {x}",
            missing=feature.sql.missing,
            x=comparable(feature.sql).value,
        )
        for feature in features
    ]
    names = (dialect.identifier(each.column.stored_name) for each in [*features, *dataset.unscored])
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


def _held_weight(placed: Dataset, weight: Sql, share: float) -> Sql:
    if placed.rows.sampled:  # it is one row, however heavy
        template = "{w} * FLOOR({share} + (sqlimp_place - FLOOR(sqlimp_place)))"
    else:  # a row that stands for several gives its share of them to each side
        template = "FLOOR({w} * {share} + (sqlimp_place - FLOOR(sqlimp_place)))"
    dialect = placed.dialect
    return compose(template, w=weight, share=dialect.as_double(dialect.literal(float(share))))


def _side(placed: Dataset, weight: Sql, weighted_rows: float) -> Dataset:
    rows = placed.rows.weighted(placed.dialect.as_double(weight))
    if not placed.rows.weight:
        rows = replace(rows, weight=None)
    return replace(placed, rows=rows, weighted_rows=weighted_rows)
