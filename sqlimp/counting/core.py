"""The counting core: the one operation that groups users' rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import ColumnType
from sqlimp.counting.answers import CHANGED, decode, decode_parted
from sqlimp.counting.plans import run_counts, takes_tuned_shape
from sqlimp.counting.scan import Scan
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Key
from sqlimp.dataset.target import Target
from sqlimp.sql.dialect import is_writable
from sqlimp.sql.text import Sql, case, compose
from sqlimp.sql.values import WireType, for_wire
from sqlimp.stats.arrays import Values
from sqlimp.stats.parted import PartedTally
from sqlimp.stats.tally import Tally

_ROUNDING = 1e-8  # of a sum of sample weights
_MOST_NUMBERED_CLASSES = 50  # each is a comparison for every row


def count(
    dataset: Dataset, keys: Sequence[Key], target: Target | None = None, limit: int | None = None
) -> Iterator[tuple[int, Tally]]:
    """Each key's position and tally, as they arrive. `limit` cuts off the cells of one key."""
    nothing = Tally.of_table(np.zeros((1, len(target.classes) if target else 1)))
    for position, parts in count_parts(dataset, keys, target, None, limit):
        yield position, parts.get(0, nothing)


def count_parts(
    dataset: Dataset,
    keys: Sequence[Key],
    target: Target | None,
    part: Sql | None,
    limit: int | None = None,
    has_many_parts: bool = False,
) -> Iterator[tuple[int, dict[int, Tally]]]:
    """As `count`, for each part of the table that the whole number `part` tells apart."""
    target = target and _with_numbered_classes(dataset, keys, target)
    scan = Scan(dataset.dialect, dataset.rows, target, part, has_many_parts=has_many_parts)
    for positions, answer in run_counts(dataset, scan, keys, limit):
        decoded = decode(answer, [keys[position] for position in positions], target)
        for position, parts in zip(positions, decoded, strict=True):
            if not limit:
                _require_all_rows(dataset, sum(tally.total for tally in parts.values()))
            yield position, parts


def count_parted(
    dataset: Dataset,
    keys: Sequence[Key],
    target: Target,
    part: Sql,
    parts: int,
    is_part_slow: bool = False,
    part_type: WireType = "whole",
) -> Iterator[tuple[int, Values, PartedTally]]:
    """As `count_parts`, in one tally that spans the parts, which may be thousands and of any type.

    The tally has each value as its position among the key's ascending values, which come with it.
    """
    scan = Scan(dataset.dialect, dataset.rows, target, part, parts, is_part_slow, part_type)
    for positions, answer in run_counts(dataset, scan, keys, None):
        decoded = decode_parted(answer, [keys[position] for position in positions], target)
        answer.clear()  # it may have millions of cells, and each step up to here would hold them
        for position in positions:
            _require_all_rows(dataset, decoded[0].tally.total)
            yield position, *decoded.pop(0)


def _with_numbered_classes(dataset: Dataset, keys: Sequence[Key], target: Target) -> Target:
    """Where keys are counted from lists, the answer is long, and would name a class in each row."""
    dialect, classes = dataset.dialect, target.classes
    is_listed = dialect.has_quick_lists and not takes_tuned_shape(dataset, len(keys))
    are_few = len(classes) <= _MOST_NUMBERED_CLASSES and all(map(is_writable, classes))
    if not (is_listed and are_few and target.key.wire_type == "text"):
        return target
    # An enum must not be compared in the session's collation. A boolean must not be cast, since
    # DuckDB 2 would then take a CSV file's own word for it, such as `yes`.
    is_code = target.column.sql.type is ColumnType.CODE
    label = for_wire(target.key.sql, "text", dialect) if is_code else target.key.sql
    tests = (compose("{x} = {name}", x=label, name=dialect.literal(name)) for name in classes)
    # A class that has appeared since they were counted gets a number that decoding refuses.
    return target.read_as(case([(x, Sql(k)) for k, x in enumerate(tests)], Sql(len(classes))))


def _require_all_rows(dataset: Dataset, counted: float) -> None:
    """Engines with no snapshots, and queries that sample, give other rows at each scan."""
    rounding = _ROUNDING * dataset.stored_rows if dataset.rows.sampled else 0
    if abs(counted - dataset.weighted_rows) > rounding:
        raise SqlimpError(CHANGED)
