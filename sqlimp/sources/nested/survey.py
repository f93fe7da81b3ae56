"""Finds the fields and the common elements of one nested column, from all of its rows."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.common.personal import is_personal
from sqlimp.common.pieces import FEWEST_ROWS, Path, Piece, dotted
from sqlimp.common.schema import CATEGORIES, WHOLE_NUMBERS, Column, T
from sqlimp.engines.base import Engine, rows_of
from sqlimp.engines.type_names import type_named
from sqlimp.sources.nested.interest import Interest
from sqlimp.sources.nested.reader import Reader, element_type, is_struct, typed_as
from sqlimp.sql.dialect import is_writable
from sqlimp.sql.nested import Held, InJson, Inside, Typed, type_of
from sqlimp.sql.rows import Rows, passed_on
from sqlimp.sql.text import Sql, compose, join, limited

DEEPEST, MOST_FIELDS = 8, 1000
MOST_ELEMENTS, COMMON_SHARE = 50, 0.01

_MOST_KEYS_OF_A_RECORD = 100  # an object with more is a map, whose keys are data
_MOST_KEYS_SEEN = 50_000  # at one depth, of which the options may want only a few
_FIRST_ROWS = 5000
_LONGEST_ELEMENT = 80
_NO_LABELS = Held.CONTAINERS | Held.REAL
_NO_LABEL = re.compile(r"[\[{].*|-?\d+\.\d+(e.*)?|\s*", re.DOTALL)
_UUID = re.compile(r"(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")


class _Seen(NamedTuple):
    """A place in JSON."""

    rows: int  # in which it is not missing
    held: Held
    first_elements: Held


@dataclass
class Survey:
    reader: Reader
    engine: Engine
    interest: Interest
    with_elements: bool

    pieces: list[tuple[Piece, Column]] = field(default_factory=list)  # each with its type
    places: set[str] = field(default_factory=set)  # the names of all that were seen
    skipped: list[str] = field(default_factory=list)  # the places that cannot be scored
    private_keys: int = 0  # how many were left out
    _fields: int = 0

    def take(self, place: Inside, path: Path = ()) -> None:
        self.places.add(self._name(path))
        if isinstance(place, InJson):
            self._take_json(place, path, self._json_places(place, path))
        elif is_struct(place.type_name):
            self._take_struct(place, path)
        else:
            kind = type_named(element_type(place.type_name) or "", place.dialect)
            self._take_list(place, path, has_labels=kind in CATEGORIES | WHOLE_NUMBERS)

    def _take_struct(self, struct: Typed, path: Path) -> None:
        fields = self.reader.fields(struct).values()
        wanted = [
            f for f in fields if self._is_wanted((*path, f.name), f.type is not T.UNSUPPORTED)
        ]
        self._count_fields(len(wanted), len(path) + 1)
        inner = [struct.field(each.name).x for each in wanted]
        if self._hides_gaps(struct, inner):
            self._add(Piece("missing", T.BOOLEAN, path))
        for each, x in zip(wanted, inner, strict=True):
            own = (*path, each.name)
            if each.type is not T.UNSUPPORTED:
                self.pieces.append((Piece("value", each.type, own), each))
            elif inside := self.reader.inside(x, each.type_name):
                self.take(inside, own)
            else:
                self.skipped.append(self._name(own))

    def _hides_gaps(self, struct: Typed, fields: list[Sql]) -> bool:
        """Whether it is missing in some rows, and no field is missing in just those."""
        rows = self.reader.rows

        def counts(*values: Sql) -> list[int]:
            outputs = {f"n{k}": compose("COUNT({x})", x=x) for k, x in enumerate(values)}
            return [*self.engine.row(rows.select(outputs), "Opening").values()]

        total, known = counts(Sql("*"), struct.x)
        return 0 < known < total and not (fields and known in counts(*fields))

    def _json_places(self, root: InJson, path: Path) -> dict[Path, _Seen]:
        """Those that are wanted, by their whole path. The first rows may show a limit passed."""
        rows = self.reader.rows
        values = rows.select({"v": root.value})
        first = limited(values, _FIRST_ROWS)
        before = self._fields
        seen = self._levels(root, first, path)
        if self._rows_in(first) < _FIRST_ROWS:
            return seen
        self._fields = before
        return self._levels(root, values, path)

    def _rows_in(self, select: Sql) -> int:
        count = Rows(_below(select)).select({"n": Sql("COUNT(*)")})
        return int(self.engine.row(count, "Opening")["n"])

    def _levels(self, root: InJson, level: Sql, path: Path) -> dict[Path, _Seen]:
        """`level` has a row for each value `v` at one depth, with the keys that lead to it."""
        value, keys = replace(root, root=Sql("v"), path=()), list[str]()
        seen: dict[Path, _Seen] = {}
        objects = {path[:-1]}
        while True:
            found = {(*path, *own): each for own, each in self._level(value, level, keys)}
            if keys:
                found = self._wanted_among(found, objects)
                self._count_fields(len(found), len(path) + len(keys))
            seen |= found
            if not (objects := {own for own, each in found.items() if Held.OBJECT in each.held}):
                return seen
            level = self._next_level(value, level, keys, {own[-1:] for own in objects})
            keys.append(f"k{len(keys)}")

    def _next_level(self, value: InJson, level: Sql, keys: list[str], last: set[Path]) -> Sql:
        rows = Rows(_below(level), (compose("{type} = 'OBJECT'", type=value.type),))
        if keys:
            listed = join(value.dialect.literal(key) for (key,) in sorted(last))
            rows = rows.where(compose("{key} IN ({listed})", key=Sql(keys[-1]), listed=listed))
        old = Sql("below.v")
        entries = {f"k{len(keys)}": value.sql.keys, "v": value.sql.values}
        return rows.select(passed_on(*keys) | {n: compose(t, x=old) for n, t in entries.items()})

    def _level(self, value: InJson, level: Sql, keys: list[str]) -> Iterator[tuple[Path, _Seen]]:
        first = "BIT_OR(CASE WHEN {type} = 'ARRAY' THEN {held} END)"
        outputs = passed_on(*keys) | {
            "n": compose("COUNT({x})", x=value.text),
            "held": compose("BIT_OR({x})", x=value.held),
            "first_held": compose(first, type=value.type, held=value.field("0").held),
        }
        select = Rows(_below(level)).select(outputs, [*map(Sql, keys)])
        answer = self.engine.answer(limited(select, _MOST_KEYS_SEEN + 1), "Opening")
        if len(answer["n"]) > _MOST_KEYS_SEEN:
            raise self._too_many()
        for *own, n, held, first_held in rows_of(answer):
            yield tuple(own), _Seen(int(n), Held(int(held or 0)), Held(int(first_held or 0)))

    def _wanted_among(self, found: dict[Path, _Seen], objects: set[Path]) -> dict[Path, _Seen]:
        paths = (own for own in sorted(found) if own[:-1] in objects and is_writable(own[-1]))
        wanted = (
            own for own in paths if self._is_wanted(own, not found[own].held & Held.CONTAINERS)
        )
        return {own: found[own] for own in wanted}

    def _take_json(self, place: InJson, path: Path, seen: dict[Path, _Seen]) -> None:
        rows, held, first_elements = seen[path]
        inner = [own for own in seen if own[:-1] == path != own]
        scalars = held & ~Held.CONTAINERS
        if Held.LIST in held:
            self._take_list(place, path, has_labels=not first_elements & _NO_LABELS)
        elif Held.OBJECT not in held and path:
            self._add(Piece("value", type_of(held), path), place)
        elif scalars:
            self._add(Piece("scalar", type_of(held), path), place)
        has_gaps = Held.OBJECT in held and rows not in (seen[own].rows for own in inner)
        if has_gaps and rows < self._rows_in(self.reader.rows.select({"one": Sql(1)})):
            self._add(Piece("missing", T.BOOLEAN, path), place)
        fewest = FEWEST_ROWS if len(inner) > _MOST_KEYS_OF_A_RECORD else 0
        for own in inner:
            if _is_private(own[-1]) or seen[own].rows < fewest:
                self.private_keys += 1
            else:
                self._take_json(place.field(own[-1]), own, seen)

    def _take_list(self, place: Inside, path: Path, has_labels: bool) -> None:
        self._add(Piece("length", T.WHOLE, path), place)
        common = self._common(place) if has_labels and self.with_elements else []
        for item in dict.fromkeys([*common, *self.interest.items_in(self._name(path))]):
            self._add(Piece("element", T.BOOLEAN, path, item), place)

    def _common(self, place: Inside) -> list[str]:
        """The commonest first. No label is looked at, so they are judged like any other column."""
        rows, dialect = self.reader.rows, place.dialect
        weight = dialect.as_double(rows.weight or Sql(1))
        total = self.engine.row(rows.select({"n": compose("SUM({w})", w=weight)}), "Opening")["n"]
        fewest = max(FEWEST_ROWS, math.ceil(COMMON_SHARE * min(total or 0, 1e18)))
        each = rows.select({"item": compose(dialect.each_once, x=place.texts), "w": weight})
        counts = Rows(_below(each), (Sql("item IS NOT NULL"),)).select(
            {"item": Sql("item"), "n": Sql("SUM(w)")}, [Sql("item")]
        )
        statement = compose("{counts}\n  HAVING SUM(w) >= {fewest}", counts=counts, fewest=fewest)
        answer = self.engine.answer(statement, "Opening")
        found = zip(answer["n"].tolist(), answer["item"].tolist(), strict=True)
        ordered = (item for _, item in sorted(found, key=lambda pair: (-pair[0], pair[1])))
        return [*filter(_is_label, ordered)][:MOST_ELEMENTS]

    def _add(self, piece: Piece, place: Inside | None = None) -> None:
        if isinstance(place, InJson):
            piece = replace(piece, in_json=True, nulls=place.nulls)
        self.pieces.append((piece, typed_as(piece.type)))

    def _is_wanted(self, path: Path, is_scalar: bool) -> bool:
        names = [self._name(path[:depth]) for depth in range(len(path) + 1)]
        self.places.add(names[-1])
        return self.interest.covers(names, is_scalar)

    def _count_fields(self, fields: int, depth: int) -> None:
        self._fields += fields
        if self._fields > MOST_FIELDS:
            raise self._too_many()
        if fields and depth > DEEPEST:
            raise self._past(f"is nested more than {DEEPEST} deep")

    def _too_many(self) -> SqlimpError:
        return self._past(f"has over {MOST_FIELDS:,} fields")

    def _past(self, limit: str) -> SqlimpError:
        name = self.reader.column.name
        return SqlimpError(
            f"'{name}' {limit}, which is the limit. Leave it or a part of it out with --exclude,"
            f" or name the fields to use, as in --columns {name}.FIELD."
        )

    def _name(self, path: Path) -> str:
        return dotted(self.reader.column.name, path)


def _below(select: Sql) -> Sql:
    return compose("(\n{select}\n  ) AS below", select=select)


def _is_private(text: str) -> bool:
    return is_personal(text) or bool(_UUID.search(text))


def _is_label(item: str) -> bool:
    is_short = len(item) <= _LONGEST_ELEMENT and is_writable(item)
    return is_short and not (_NO_LABEL.fullmatch(item) or _is_private(item))
