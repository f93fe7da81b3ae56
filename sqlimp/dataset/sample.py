"""Puts a sample in the place of a source's rows, for `--sample`."""

import math
import random
from dataclasses import replace

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import find_columns
from sqlimp.common.schema import CATEGORIES, Column, T
from sqlimp.common.settings import Settings
from sqlimp.common.text import plural
from sqlimp.dataset.choice import filtered, narrowed
from sqlimp.output.result import Drawn
from sqlimp.sources.base import Source
from sqlimp.sql.sampling import BLOCK, Sampling, blocks_of
from sqlimp.sql.scatter import limit_for, scattered
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import ColumnSql, sql_for
from sqlimp.stats.significance import blocks_differ

_STAGE = "Sampling"
_FEWEST_BLOCKS = 40
_FEWEST_ENTITIES = 10
_MOST_KEPT = 0.25  # of a block's rows
_MOST_READ = 0.5  # of the blocks; beyond it, they save too little
_MOST_HASHED = 30


def depends_on_added(source: Source, settings: Settings) -> bool:
    """Whether `--entity` or `--where` names a column that is derived, nested or joined."""
    names = [each.name.casefold() for each in source.columns]
    if settings.entity and settings.entity[0].casefold() not in names:
        return True
    if not settings.where:
        return False
    from sqlimp.sql import user  # sqlglot is slow to import

    stored_names = [each.stored_name for each in source.columns]
    return not user.uses_only(settings.where, source.dialect, stored_names)


def sampled(
    source: Source, whole: Source, settings: Settings, target: object, is_own: bool
) -> tuple[Source, Drawn | None]:
    """`whole` is the source with any added columns that `--where` needs.

    `is_own` says that the engine is sqlimp's DuckDB, which then keeps the sample.
    """
    if settings.weight is not None:
        raise SqlimpError("With --weight, a row stands for many, so leave out --sample.")
    wanted = filtered(whole.relation, whole.columns, whole.dialect, settings).rows
    counting = whole.skipping_files(wanted).select({"n": Sql("COUNT(*)")})
    total = int(source.engine.row(counting, _STAGE)["n"])
    if total <= (settings.sample or total):
        return source, None
    share = (settings.sample or total) / total
    if settings.entity:
        relation, drawn = _of_entities(source, settings.entity[0], share), Drawn(total, "entities")
    else:
        sampling = _sampling_of(source)
        blocks = None
        if whole is source:  # or it is not known how many of a block's rows will be left
            blocks = _of_blocks(source, sampling, settings, target, share, total)
        relation = blocks or _relation(source, sampling.rows, share)
        drawn = Drawn(total, "blocks" if blocks else "rows")
    if is_own:
        rows = narrowed(source, settings, relation)
        kept = compose("CREATE TABLE sqlimp_sample AS {x}", x=rows.select_all())
        source.engine.answer(kept, _STAGE)
        source = replace(source, relation=Sql("sqlimp_sample AS source"), view_for=None)
    else:
        source = replace(source, relation=relation)
    if settings.entity:
        _require_several_entities(source, settings, settings.entity[0])
    return source, drawn


def _require_several_entities(sample: Source, settings: Settings, name: str) -> None:
    """A few entities cannot stand for the others, however many rows they have."""
    entity = _entity(sample, name)
    template = "COUNT(DISTINCT CASE WHEN {known} THEN {own} END)"
    members = compose(template, known=entity.known, own=scattered([entity]))
    statement = narrowed(sample, settings, sample.relation).select({"n": members})
    if (found := int(sample.engine.row(statement, _STAGE)["n"])) < _FEWEST_ENTITIES:
        raise SqlimpError(
            f"The sample has {plural(found, 'value')} of '{name}', and needs {_FEWEST_ENTITIES} to"
            " stand for the table. Raise --sample, or leave it out."
        )


def _sampling_of(source: Source) -> Sampling:
    refusal = SqlimpError(
        "These rows cannot be sampled in the same way twice. Name an id with --entity, to sample"
        " by its values, or leave out --sample."
    )
    if source.sampling is None:
        raise refusal
    try:
        source.engine.describe(_relation(source, source.sampling.rows, 0.001))
    except SqlimpError:  # as for a view
        raise refusal from None
    return source.sampling


def _relation(source: Source, template: str, share: float, kept: float = 1) -> Sql:
    table = (source.sampling and source.sampling.table) or source.relation
    return compose(
        f"({template}) AS source",
        table=table,
        percent=Sql(f"{100 * share:.10f}"),
        share=limit_for(share),
        kept=limit_for(kept),
    )


def _readable(source: Source) -> dict[str, Column]:
    return {each.name: each for each in source.columns if each.type is not T.UNSUPPORTED}


def _entity(source: Source, name: str) -> ColumnSql:
    columns = _readable(source)
    return sql_for(columns[min(find_columns([name], [*columns]))], source.dialect)


def _of_entities(source: Source, name: str, share: float) -> Sql:
    """A row that belongs to none is drawn by its other values."""
    entity, columns = _entity(source, name), _readable(source)
    others = [sql_for(each, source.dialect) for each in [*columns.values()][:_MOST_HASHED]]
    return compose(
        "(SELECT * FROM {table} WHERE CASE WHEN {none} THEN {row} ELSE {own} END < {limit})"
        " AS source",
        table=source.relation,
        none=entity.missing,
        row=scattered(others),
        own=scattered([entity]),
        limit=limit_for(share),
    )


def _of_blocks(
    source: Source, sampling: Sampling, settings: Settings, target: object, share: float, total: int
) -> Sql | None:
    """Only where the target is alike in all of them, as it is not in a table sorted by it."""
    column = next((each for each in source.columns if each.name == target), None)
    if not column or column.type is T.UNSUPPORTED:
        return None
    template, read = _some_blocks(sampling, share, total)
    if not template or read > _MOST_READ:
        return None
    value = _as_number(source, column)
    sums = {"n": "COUNT(*)", "total": "SUM({x})", "squares": "SUM({x} * {x})"}
    rows = narrowed(source, settings, _relation(source, template, read))
    statement = rows.select({k: compose(sql, x=value) for k, sql in sums.items()}, [Sql(BLOCK)])
    answer = source.engine.answer(statement, _STAGE)
    sizes, totals, squares = (np.asarray(answer[name], dtype=float) for name in sums)
    kept = share * total / max(sizes.sum(), 1)
    if len(sizes) < _FEWEST_BLOCKS / 2 or kept > 1 or blocks_differ(sizes, totals, squares, kept):
        return None
    return _relation(source, template, read, kept)


def _some_blocks(sampling: Sampling, share: float, total: int) -> tuple[str | None, float]:
    """The template that reads them, and their share of all."""
    least = share / _MOST_KEPT
    if not (sampling.row_groups and (groups := sampling.row_groups())):
        return sampling.blocks, max(least, _FEWEST_BLOCKS * sampling.block_rows / total)
    wanted = min(max(math.ceil(least * len(groups)), _FEWEST_BLOCKS), len(groups))
    return blocks_of(random.Random(0).sample(groups, wanted)), wanted / len(groups)


def _as_number(source: Source, column: Column) -> Sql:
    sql = sql_for(column, source.dialect)
    number = scattered([sql]) if sql.type in CATEGORIES else sql.value
    return compose("COALESCE({x}, 0)", x=source.dialect.as_double(number))
