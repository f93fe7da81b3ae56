"""Tables as scikit-learn's users hold them: arrays, and a target that stands apart."""

import os
from collections.abc import Iterator, Mapping, Set
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.common.text import plural


class Kind(NamedTuple):
    """A class, known without importing its package."""

    package: str
    name: str


class SourceAndColumn(NamedTuple):
    source: Any
    column: str


_IN_MEMORY = {Kind("pandas", "DataFrame"), Kind("polars", "DataFrame"), Kind("pyarrow", "Table")}


def kinds_of(table: object) -> set[Kind]:
    """Its class, and that one's bases."""
    return {Kind(each.__module__.partition(".")[0], each.__name__) for each in type(table).__mro__}


def package_of(table: object) -> str | None:
    """Of a table that is whole in memory."""
    return next((package for package, _ in kinds_of(table) & _IN_MEMORY), None)


def names_of(table: Any) -> list[Any]:
    return [*(table.column_names if package_of(table) == "pyarrow" else table.columns)]


def labels_of(source: object) -> dict[str, Any]:
    """By the name that sqlimp knows it by, each column's label in a table in memory."""
    table = as_frame(source)
    return {str(label): label for label in names_of(table)} if package_of(table) else {}


def as_frame(source: Any) -> Any:
    """A NumPy array as a pandas frame. Any other source is left as it is."""
    if not isinstance(source, np.ndarray):
        return source
    if source.ndim != 2 and not source.dtype.names:
        raise SqlimpError(f"An array needs rows and columns, but its shape is {source.shape}.")
    return _pandas().DataFrame(source).infer_objects()


def with_target(source: object, target: Any) -> SourceAndColumn:
    """The source and its target's name. Values that are given as the target join the table."""
    if target is None:
        raise SqlimpError("Name the target column.")
    table = as_frame(source)
    if isinstance(target, Mapping | Set | Iterator):
        raise SqlimpError("Give the target as a column's name, or as a list, array or series.")
    if _is_label(target, table):
        return SourceAndColumn(source, str(target))
    if not package_of(table):
        what = "a file or database" if isinstance(source, str | os.PathLike) else "this source"
        raise SqlimpError(f"For {what}, name the target's column. Values go with a frame or array.")
    values = _as_one_column(target)
    _require_same_order(table, values)
    name = getattr(values, "name", None)
    name = name if isinstance(name, str) and name else "target"
    if name in names_of(table) and _are_equal(table[name], values):
        return SourceAndColumn(table, name)
    return with_column(table, name, values, "The target")


def _is_label(target: object, table: object) -> bool:
    """A tuple is a label where a frame's labels have several levels, and values elsewhere."""
    if isinstance(target, tuple):
        return not package_of(table) or str(target) in labels_of(table)
    return isinstance(target, str) or not hasattr(target, "__len__")


def _as_one_column(values: Any) -> Any:
    if isinstance(values, tuple):
        return [*values]
    if package_of(values) or (isinstance(values, np.ndarray) and values.ndim != 1):
        return _only_column(as_frame(values))
    return values


def _require_same_order(table: Any, values: Any) -> None:
    """Values join by position, where pandas itself would match them by index."""
    if package_of(table) == "pandas" and Kind("pandas", "Series") in kinds_of(values):
        own, other = table.index, values.index
        if len(own) == len(other) and not own.equals(other) and own.isin(other).all():
            raise SqlimpError(
                "The target's index is in another order than the table's. Give"
                " target.loc[table.index] to match by index, or target.to_numpy() by position."
            )


def with_column(table: Any, name: str, values: Any, what: str) -> SourceAndColumn:
    """A copy with the values added by position, under a name that no other column has."""
    if len(values) != len(table):
        given, rows = plural(len(values), "value"), plural(len(table), "row")
        raise SqlimpError(f"{what} has {given}, for a table of {rows}.")
    taken = {str(label).strip().casefold() for label in names_of(table)}
    while name.strip().casefold() in taken:
        name += "_"
    package = package_of(table)
    if package == "pandas":
        table = renamed(table, [*map(str, names_of(table))])  # labels may have several levels
        as_is = isinstance(values, list) or _is_from_pandas(values)
        table[name] = getattr(values, "array", values) if as_is else np.asarray(values)
        return SourceAndColumn(table, name)
    try:
        if package == "pyarrow" or _is_from_pandas(values):
            values = import_module("pyarrow").array(values)
        if package == "pyarrow":
            return SourceAndColumn(table.append_column(name, values), name)
        series = import_module("polars").Series(values).alias(name)
        return SourceAndColumn(table.with_columns(series), name)
    except (TypeError, ValueError):
        raise SqlimpError(f"{what} has values of several types. Convert them to one.") from None


def renamed(table: Any, names: list[str]) -> Any:
    if package_of(table) == "pyarrow":
        return table.rename_columns(names)
    table = table.clone() if package_of(table) == "polars" else table.copy(deep=False)
    table.columns = names
    return table


def frame_like(table: Any, columns: Mapping[str, Any]) -> Any:
    """A table of the same kind. A pandas frame keeps its index."""
    match package_of(table):
        case "polars":
            return import_module("polars").DataFrame(columns)
        case "pyarrow":
            return import_module("pyarrow").table(columns)
        case package:
            return _pandas().DataFrame(columns, table.index if package else None)


def _only_column(table: Any) -> Any:
    if len(names := names_of(table)) != 1:
        raise SqlimpError(f"The target must be one column, but it has {len(names):,}.")
    return table[names[0]]


def _is_from_pandas(values: object) -> bool:
    return any(package == "pandas" for package, _ in kinds_of(values))


def _are_equal(column: Any, values: Any) -> bool:
    return type(column) is type(values) and bool(column.equals(values))


def _pandas() -> Any:
    try:
        return import_module("pandas")
    except ImportError:
        raise SqlimpError("This needs pandas: pip install pandas") from None
