"""The counting statement, in a shape for cheap scans and a portable one.

It returns a row per cell, in these columns. Those that no key needs are left out.

    feature                    the key's position in the statement
    part                       the part of the table
    <slot>_key                 the value or bucket; NULL for missing
    <slot>_low, <slot>_high    the least and greatest value in a bucket
    label, n                   the class and its rows; or n, n0, n1... for all classes in one row
    squares                    with sample weights: the sum of their squares
    amount, amount_squares     where the target is an amount: its sum, and the sum of its squares
    amount_fitted              with folding: the sum of squares if each row had its value's mean
    value_n, repeats           the rows of the value, and how many equal cells were folded into one
    part_n                     where there are parts and folding: the rows of the part
    key_cells                  where folding may be needless: how many cells the key has

A slot is a wire type, such as `text` or `real`. Whole statements are templates and not sqlglot
trees, so that each dialect's text is exactly what its template says.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

from sqlimp.counting.folding import folded, is_small, most_named_cells
from sqlimp.counting.scan import Scan
from sqlimp.dataset.feature import Key
from sqlimp.dataset.target import Target
from sqlimp.sql.dialect import Dialect, is_writable
from sqlimp.sql.rows import Rows, passed_on, select_from
from sqlimp.sql.text import Sql, compose, join, limited, with_steps
from sqlimp.sql.values import WireType, for_wire

# Up to here one count_if per class beats grouping by the label.
_MOST_CLASSES_SIDE_BY_SIDE = 4
_LONGEST_CASE = 24


class Steps(NamedTuple):
    by_name: dict[str, Sql]
    columns: list[str]  # of the last step


def tuned_counts(
    scan: Scan, keys: Sequence[Key], packed: bool, fold_below: int = 0, fewest_values: int = 0
) -> Sql:
    """A grouping set per key. `packed` first counts all keys together, then sums them apart."""
    dialect, target = scan.dialect, scan.target
    names = [Sql(f"k{index}") for index in range(len(keys))]
    common = passed_on("part") if scan.part else {}
    sums = scan.sums()
    if target and _side_by_side(target, scan.rows):
        sums |= _class_counts(target, dialect)
    elif target:
        common["label"] = for_wire(Sql("label"), target.key.wire_type, dialect)

    steps = {"keyed": compose(dialect.unestimated, x=scan.keyed(keys))}
    if packed and len(keys) > 1:
        together = [*common, *names]
        steps["packed"] = select_from("keyed", passed_on(*together) | sums, together)
        sums = {name: Sql(f"sum({name})") for name in sums}

    outputs = {"feature": _feature_number(names)} | common | _key_slots(names, keys, dialect)
    outputs |= {name: dialect.as_double(total) for name, total in sums.items()}
    sets = compose("GROUPING SETS ({names})", names=join(names)) if names[1:] else names[0]
    counts = select_from([*steps][-1], outputs, [*common, sets])
    if not fold_below:
        return with_steps(steps, counts)
    # Where the key is known to have very many values, a window over all of them is saved.
    may_be_few = fewest_values <= most_named_cells(scan.classes)
    small = is_small(scan, fold_below, may_be_few)
    return folded(steps | {"counts": counts}, [*outputs], small, dialect, may_be_few)


def _class_counts(target: Target, dialect: Dialect) -> dict[str, Sql]:
    """A count for each class but the last, which has the rows that are left."""
    tests = (compose("label = {x}", x=dialect.literal(value)) for value in target.classes[:-1])
    return {f"n{index}": compose(dialect.count_if, x=test) for index, test in enumerate(tests)}


def _key_slots(names: list[Sql], keys: Sequence[Key], dialect: Dialect) -> dict[str, Sql]:
    """In a grouping set every other key is NULL, so keys of one wire type share a column."""
    alike: dict[str, list[Sql]] = {}
    for name, key in zip(names, keys, strict=True):
        alike.setdefault(f"{key.wire_type}_key", []).append(for_wire(name, key.wire_type, dialect))
    slots = {
        slot: compose("coalesce({x})", x=join(own)) if own[1:] else own[0]
        for slot, own in alike.items()
    }
    if extent := keys[0].extent:  # buckets are counted one key to a statement
        slots[f"{extent.wire_type}_low"] = for_wire(Sql("min(v0)"), extent.wire_type, dialect)
        slots[f"{extent.wire_type}_high"] = for_wire(Sql("max(v0)"), extent.wire_type, dialect)
    return slots


def portable_counts(scan: Scan, keys: Sequence[Key], counts_each_class: bool = False) -> Sql:
    """One scan and one GROUP BY, on any engine."""
    if scan.dialect.has_quick_lists and len(keys) > 1:
        steps, columns = _listed_steps(scan, keys)
    else:
        steps, columns = portable_steps(scan, keys, counts_each_class=counts_each_class)
    limits = sorted({key.fold_below for key in keys} - {0})
    if not limits:
        counts = steps.pop("counts")
        return with_steps(steps, counts)
    tests = (
        compose(
            "feature IN ({features}) AND {small}",
            features=join(Sql(i) for i, key in enumerate(keys) if key.fold_below == limit),
            small=is_small(scan, limit, may_be_few=True),
        )
        for limit in limits
    )
    return folded(steps, columns, join(tests, " OR "), scan.dialect, may_be_few=True)


def portable_steps(
    scan: Scan, keys: Sequence[Key], names: Sequence[str] = (), counts_each_class: bool = False
) -> Steps:
    """The steps up to `counts`, which meet each row once per key."""
    values = [Sql(names[index] if names else f"k{index}") for index in range(len(keys))]
    extents = {index: Sql(f"v{index}") for index, key in enumerate(keys) if key.extent}
    slots = _slots(keys, values, extents, scan.dialect)
    steps = {"keyed": scan.keyed(keys, names), "stacked": _stacked(scan, slots, len(keys))}
    return _counted(steps, [*slots], scan, counts_each_class)


def _listed_steps(scan: Scan, keys: Sequence[Key]) -> Steps:
    """The same steps, with each row's keys in lists.

    An expression for each key is slow to set up, so NaN is looked for once the lists are unnested.
    """
    dialect = scan.dialect
    extents = {index: key.extent.sql for index, key in enumerate(keys) if key.extent}
    slots = _slots(keys, [_with_nan(key, dialect) for key in keys], extents, dialect)
    lists = {
        slot: compose("[{x}]", x=join(own.get(index, Sql("NULL")) for index in range(len(keys))))
        for slot, own in slots.items()
    }
    unnested = {slot: Sql(f"unnest({slot})") for slot in slots}
    unnested["feature"] = compose("unnest(range({keys}))", keys=len(keys))
    stacked = passed_on("feature", *scan.common, *slots)
    if "real_key" in slots:
        stacked["real_key"] = compose(dialect.not_nan, x=Sql("unnested.real_key"))
    steps = {
        "keyed": scan.rows.select(lists | scan.common),
        "unnested": select_from("keyed", _common_for_wire(scan) | unnested),
        "stacked": select_from("unnested", stacked),
    }
    return _counted(steps, [*slots], scan)


def _with_nan(key: Key, dialect: Dialect) -> Sql:
    """The key without the dialect's test for NaN, where that is the last thing done to it."""
    *_, before, after = dialect.not_nan.split("{x}")
    inner = Sql(key.sql.removesuffix(after).rpartition(before)[2])
    is_wrapped = key.wire_type == "real" and key.sql == compose(dialect.not_nan, x=inner)
    return inner if is_wrapped else key.sql


def _slots(
    keys: Sequence[Key], values: Sequence[Sql], extents: dict[int, Sql], dialect: Dialect
) -> dict[str, dict[int, Sql]]:
    """For each slot, what it holds for each key."""
    slots: dict[str, dict[int, Sql]] = {}
    for index, (key, value) in enumerate(zip(keys, values, strict=True)):
        own = slots.setdefault(f"{key.wire_type}_key", {})
        own[index] = for_wire(value, key.wire_type, dialect)
    for index, key in enumerate(keys):
        if key.extent:
            own = slots.setdefault(f"{key.extent.wire_type}_value", {})
            own[index] = _orderable(extents[index], key.extent.wire_type, dialect)
    return slots


def _counted(
    steps: dict[str, Sql], slots: list[str], scan: Scan, counts_each_class: bool = False
) -> Steps:
    """With a step that counts the rows of `stacked`."""
    groups = ["feature", *(name for name in scan.common if name in ("part", "label"))]
    sums = scan.sums()
    sums["n"] = scan.dialect.as_double(sums["n"])
    if counts_each_class and scan.target and _side_by_side(scan.target, scan.rows):
        groups.remove("label")
        sums |= _class_counts(scan.target, scan.dialect)
    for slot in slots:
        if slot.endswith("_key"):
            groups.append(slot)
            continue
        wire_type = cast(WireType, slot.removesuffix("_value"))
        sums[f"{wire_type}_low"] = for_wire(Sql(f"MIN({slot})"), wire_type, scan.dialect)
        sums[f"{wire_type}_high"] = for_wire(Sql(f"MAX({slot})"), wire_type, scan.dialect)
    counts = select_from("stacked", passed_on(*groups) | sums, groups)
    return Steps(steps | {"counts": counts}, [*groups, *sums])


def _common_for_wire(scan: Scan) -> dict[str, Sql]:
    outputs = passed_on(*scan.common)
    if scan.target:
        outputs["label"] = for_wire(Sql("keyed.label"), scan.target.key.wire_type, scan.dialect)
    return outputs


def _orderable(value: Sql, wire_type: WireType, dialect: Dialect) -> Sql:
    """A huge whole number travels as digits, which sort otherwise, so it stays a number here."""
    if wire_type == "huge":
        return compose(dialect.huge, x=value)
    return for_wire(value, wire_type, dialect)


def _stacked(scan: Scan, slots: dict[str, dict[int, Sql]], keys: int) -> Sql:
    """A row for each row of `keyed` and each key."""
    outputs = passed_on("feature") | _common_for_wire(scan)
    if keys == 1:
        outputs["feature"] = Sql("0")
        return select_from("keyed", outputs | {slot: own[0] for slot, own in slots.items()})
    outputs |= {slot: by_feature(own) for slot, own in slots.items()}
    return select_from(compose("keyed {numbers}", numbers=_numbers(keys, scan.dialect)), outputs)


def by_feature(arms: dict[int, Sql], feature: str = "feature", margin: int = 4) -> Sql:
    """The arm for the row's feature. Halving keeps a wide table from costing its square."""
    numbers, gap = [*arms], "\n" + " " * margin
    if len(numbers) <= _LONGEST_CASE:
        whens = (compose(gap + "  WHEN {i} THEN {x}", i=i, x=x) for i, x in arms.items())
        return compose("CASE {f}{whens}" + gap + "END", f=Sql(feature), whens=join(whens, ""))
    middle = numbers[len(numbers) // 2]
    return compose(
        "CASE WHEN {f} < {middle} THEN {left} ELSE {right} END",
        f=Sql(feature),
        middle=middle,
        left=by_feature({i: x for i, x in arms.items() if i < middle}, feature, margin),
        right=by_feature({i: x for i, x in arms.items() if i >= middle}, feature, margin),
    )


def _numbers(count: int, dialect: Dialect) -> Sql:
    return compose(
        dialect.numbers,
        last=count - 1,
        values=join(Sql(f"({number})") for number in range(count)),
        union=Sql(" UNION ALL SELECT ".join(["SELECT 0 AS feature", *map(str, range(1, count))])),
    )


def early_values(scan: Scan, keys: Sequence[Key], first: int) -> Sql:
    """How many values each key has in the first rows. It picks a plan, never an answer."""
    outputs = {f"k{index}": key.sql for index, key in enumerate(keys)}
    head = limited(scan.rows.select(outputs), first)
    distinct = {name: compose(scan.dialect.count_values, x=Sql(name)) for name in outputs}
    return with_steps({"first_rows": head}, select_from("first_rows", distinct))


def _side_by_side(target: Target, rows: Rows) -> bool:
    writable = all(map(is_writable, target.classes))
    few = len(target.classes) <= _MOST_CLASSES_SIDE_BY_SIDE
    return few and rows.weight is None and writable and not target.is_stored_number


def _feature_number(names: list[Sql]) -> Sql:
    arms = (Sql(f"WHEN grouping({name}) = 0 THEN {index}") for index, name in enumerate(names))
    return compose("CASE {arms} END", arms=join(arms, " ")) if names[1:] else Sql("0")
