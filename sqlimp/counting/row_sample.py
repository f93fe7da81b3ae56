"""Some whole rows, for questions that the counts of single columns cannot answer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.engines.base import nulls, typed
from sqlimp.sql.rows import select_from
from sqlimp.sql.scatter import limit_for, scattered
from sqlimp.sql.text import Sql, compose, with_steps
from sqlimp.sql.values import for_wire
from sqlimp.stats.arrays import Indices, Values, numbered, one_of_each


@dataclass(frozen=True)
class SampledColumn:
    values: Values  # distinct, and ascending unless they are text
    codes: Indices  # of each row's value, or -1 where it is missing


@dataclass(frozen=True)
class RowSample:
    """Rows that are alike in every column are here once."""

    parts: Indices
    copies: Indices  # how often each is in the table
    columns: dict[str, SampledColumn]


def row_sample(
    dataset: Dataset,
    by_name: Mapping[str, Feature],
    part: Sql | None,
    share: float,
    chosen_by: Sequence[str],
) -> RowSample:
    """About this share of the rows. Those that agree in `chosen_by` are all in it, or all out."""
    dialect, rows, features = dataset.dialect, dataset.rows, [*by_name.values()]
    if share < 1:
        number = scattered([by_name[name].sql for name in chosen_by])
        rows = rows.where(compose("{x} < {limit}", x=number, limit=limit_for(share)))
    keys = {f"k{position}": feature.sql.value for position, feature in enumerate(features)}
    outputs = {
        f"v{position}": for_wire(Sql(name), feature.sql.wire_type, dialect)
        for position, (name, feature) in enumerate(zip(keys, features, strict=True))
    }
    if part:
        keys["part"], outputs["part"] = part, Sql("part")
    counted = select_from("keyed", outputs | {"n": Sql("COUNT(*)")}, [*keys])
    dataset.note_scan(feature.name for feature in features)
    answer = dataset.engine.answer(with_steps({"keyed": rows.select(keys)}, counted), "Sampling")
    copies = typed(answer["n"], "whole")
    return RowSample(
        typed(answer["part"], "whole") if part else np.zeros_like(copies),
        copies,
        {name: _coded(answer.pop(f"v{k}"), by_name[name]) for k, name in enumerate(by_name)},
    )


def _coded(fetched: Values, feature: Feature) -> SampledColumn:
    is_known, known = ~nulls(fetched), np.asarray(fetched)
    known = typed(known if is_known.all() else known[is_known], feature.sql.wire_type)
    codes = np.full(len(fetched), -1)
    if feature.sql.wire_type == "text":  # sorting it would take longer than all the rest
        number: dict[str, int] = defaultdict(count().__next__)
        codes[is_known] = np.fromiter(map(number.__getitem__, known), np.intp, len(known))
        return SampledColumn(np.array([*number], object), codes)
    codes[is_known] = numbers = numbered(known)
    return SampledColumn(known[one_of_each(numbers)], codes)
