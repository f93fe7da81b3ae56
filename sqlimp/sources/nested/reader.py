"""Finds a piece in today's column, which may hold structs where it once held JSON."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.common.pieces import Path, Piece, dotted
from sqlimp.common.schema import JSON_TEXT, TEXTS, Column, ColumnType, T
from sqlimp.engines.base import Engine
from sqlimp.engines.type_names import type_named
from sqlimp.sources.added_inputs import Unmade
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.nested import Held, InJson, Inside, Typed, type_of
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, compose

_TYPE_NAMES = {T.WHOLE: "bigint", T.REAL: "double", T.INSTANT: "timestamptz"}
_MOST_AGGREGATES = 200


class Found(NamedTuple):
    sql: Sql
    like: Column  # has its type


def typed_as(kind: ColumnType) -> Column:
    return Column("", kind, _TYPE_NAMES.get(kind, kind.value))


def is_struct(type_name: str) -> bool:
    return bool(re.match(r"(?is)struct[(<].*[)>]$", type_name))


def element_type(type_name: str) -> str | None:
    """Of a list."""
    found = re.fullmatch(r"(?is)(.*)\[\d*\]|array<(.*)>", type_name)
    return found and (found[1] or found[2])


def as_json(x: Sql, type_name: str, dialect: Dialect) -> Sql | None:
    """None where it is not nested, or the engine has no JSON."""
    json = dialect.json
    if json and json.of_text and type_name == JSON_TEXT:
        return compose(json.of_text, x=x)
    if json and element_type(type_name) is not None:
        return compose(json.of_list, x=x)
    if json and (is_struct(type_name) or re.match(r"(?i)(jsonb?|variant)$|map\(", type_name)):
        return compose(json.of_object, x=x)
    return None


class Reader:
    """For one column. Without an `engine`, the column is taken to be as it first was."""

    def __init__(
        self, column: Column, x: Sql, dialect: Dialect, engine: Engine | None, rows: Rows
    ) -> None:
        self.column, self.dialect, self.engine, self.rows = column, dialect, engine, rows
        self._x = x
        self._fields: dict[Sql, dict[str, Column]] = {}
        self._held: dict[InJson, Held] = {}

    def root(self, nulls: tuple[str, ...] = ()) -> Inside | None:
        """None where it is not nested, or where this engine cannot look inside it."""
        column, dialect, json = self.column, self.dialect, self.dialect.json
        if json and column.json_copy:
            return InJson(dialect, json, dialect.identifier(column.json_copy))
        if json and json.of_text and (column.type is T.TEXT or column.type_name == JSON_TEXT):
            return InJson(dialect, json, compose(json.of_text, x=self._x), nulls=nulls)
        return self.inside(self._x, column.type_name)

    def inside(self, x: Sql, type_name: str) -> Inside | None:
        dialect, json = self.dialect, self.dialect.json
        if dialect.structs and (element_type(type_name) is not None or is_struct(type_name)):
            return Typed(dialect, dialect.structs, x, type_name)
        root = as_json(x, type_name, dialect)
        return InJson(dialect, json, root) if json and root else None

    def fields(self, struct: Typed) -> dict[str, Column]:
        if self.engine and struct.x not in self._fields:
            whole = Rows(self.rows.relation).select({"sqlimp_struct": struct.x})
            fields = compose(struct.sql.fields, x=Sql("sqlimp_struct"))
            probe = "(SELECT {fields} FROM (\n{whole}\n  ) AS structs) AS source"
            found = self.engine.describe(compose(probe, fields=fields, whole=whole))
            self._fields[struct.x] = {each.name: each for each in found}
        return self._fields[struct.x]

    def as_before(self, piece: Piece, like: Column) -> Found:
        """With the type of `like`, and without a look at the rows."""
        place = self._place(piece) if self.engine else self._unseen(piece)
        if isinstance(place, InJson) and piece.take in ("value", "scalar"):
            # An export may meet fractions, which a cast to a whole number would round.
            kind = T.REAL if piece.type is T.WHOLE and like.type is not T.WHOLE else piece.type
            return Found(place.read_as(kind, piece.take == "scalar"), like)
        return Found(_taken(piece, place) if place else self._nothing(piece), like)

    def today(self, piece: Piece, others: Iterable[Piece]) -> Found:
        """With the type that it now has. One scan also serves the `others`. Raises `Unmade`."""
        place = self._place(piece)
        if place is None:
            return Found(self._nothing(piece), typed_as(piece.type))
        if isinstance(place, Typed):
            return Found(_taken(piece, place), self._type_in_struct(piece, place))
        if not self._held.keys() >= {*_on_the_way(place)}:
            self._look_at([place, *self._places_in_json(others)])
        *outer, held = (self._held[each] for each in _on_the_way(place))
        if any(each and Held.OBJECT not in each for each in outer) or not _can_give(piece, held):
            raise self._changed(piece.path)
        if piece.take not in ("value", "scalar"):
            return Found(_taken(piece, place), typed_as(piece.type))
        kind = T.TEXT if piece.type in TEXTS else type_of(held)
        kind = piece.type if not held and piece.type is T.BOOLEAN else kind
        return Found(place.read_as(kind, piece.take == "scalar"), typed_as(kind))

    def _place(self, piece: Piece) -> Inside | None:
        """None where something on the way is missing in every row, and so has a guessed type."""
        x, place = self._x, self.root(piece.nulls)
        for depth, key in enumerate(piece.path):
            if isinstance(place, InJson):
                place = place.field(key)
            elif place and is_struct(place.type_name):
                field = self._field(place, key, piece.path[: depth + 1])
                typed = place.field(field.name, field.type_name)
                x, place = typed.x, self.inside(typed.x, field.type_name) or typed
            else:
                self._require_empty(x, piece.path[:depth])
                return None
        if isinstance(place, InJson) or (place and _is_fit(piece, place)):
            return place
        self._require_empty(x, piece.path)
        return None

    def _field(self, struct: Typed, key: str, path: Path) -> Column:
        fields = self.fields(struct)
        alike = (each for each in fields.values() if each.name.casefold() == key.casefold())
        if not (field := fields.get(key) or next(alike, None)):
            raise Unmade(f"no field '{dotted(self.column.name, path)}'")
        return field

    def _require_empty(self, x: Sql, path: Path) -> None:
        count = self.rows.select({"n": compose("COUNT({x})", x=x)})
        if self.engine and self.engine.row(count, "Checking values")["n"]:
            raise self._changed(path)

    def _changed(self, path: Path) -> Unmade:
        return Unmade(f"another kind of value in '{dotted(self.column.name, path)}'")

    def _unseen(self, piece: Piece) -> Inside:
        dialect, json = self.dialect, self.dialect.json
        place: Inside
        if json and (piece.in_json or not dialect.structs) and piece.type is not T.DURATION:
            root = compose(json.of_object if piece.path else json.of_list, x=self._x)
            place = InJson(dialect, json, root, nulls=piece.nulls)
        elif dialect.structs:
            place = Typed(dialect, dialect.structs, self._x)
        else:
            raise SqlimpError(
                f"'{piece.name_in(self.column.name)}' lies in a nested column, which sqlimp cannot"
                f" read in {dialect.name}. Add --exclude {self.column.name}, or --flat."
            )
        for key in piece.path:
            place = place.field(key)
        return place

    def _places_in_json(self, pieces: Iterable[Piece]) -> list[InJson]:
        places = []
        for piece in pieces:
            try:
                places.append(self._place(piece))
            except Unmade:  # it is told when its turn comes
                continue
        return [each for each in places if isinstance(each, InJson)]

    def _look_at(self, places: list[InJson]) -> None:
        every = [*dict.fromkeys(each for place in places for each in _on_the_way(place))]
        for start in range(0, len(every), _MOST_AGGREGATES):
            batch = every[start : start + _MOST_AGGREGATES]
            held = {f"h{k}": compose("BIT_OR({x})", x=each.held) for k, each in enumerate(batch)}
            assert self.engine
            found = self.engine.row(self.rows.select(held), "Checking values").values()
            self._held.update(zip(batch, (Held(int(each or 0)) for each in found), strict=True))

    def _type_in_struct(self, piece: Piece, place: Typed) -> Column:
        if piece.take not in ("value", "scalar"):
            return typed_as(piece.type)
        return Column("", type_named(place.type_name, self.dialect) or T.TEXT, place.type_name)

    def _nothing(self, piece: Piece) -> Sql:
        from sqlimp.sql.expressions import null_of  # sqlglot is slow to import

        return Sql("TRUE") if piece.take == "missing" else null_of(piece.type, self.dialect)


def _taken(piece: Piece, place: Inside) -> Sql:
    match piece.take:
        case "missing":
            return place.is_missing
        case "length":
            return place.length
        case "element":
            return place.has(piece.item)
    return place.x if isinstance(place, Typed) else place.text


def _is_fit(piece: Piece, place: Typed) -> bool:
    if piece.take in ("length", "element"):
        return element_type(place.type_name) is not None
    is_scalar = type_named(place.type_name, place.dialect) not in (None, T.UNSUPPORTED)
    return piece.take == "missing" or is_scalar


def _can_give(piece: Piece, held: Held) -> bool:
    if piece.take in ("length", "element"):
        return not held or Held.LIST in held
    unfit = {"value": Held.CONTAINERS, "scalar": Held.LIST}
    return not held & unfit.get(piece.take, 0)


def _on_the_way(place: InJson) -> list[InJson]:
    return [replace(place, path=place.path[:depth]) for depth in range(len(place.path) + 1)]
