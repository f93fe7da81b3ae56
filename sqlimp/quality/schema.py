"""Which columns a baseline or a history knows, and how it reads them."""

import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple

import msgspec

from sqlimp.common.definitions import Definition
from sqlimp.common.options import TextOptions
from sqlimp.common.schema import DATED, ColumnType, Number
from sqlimp.dataset.feature import Feature

SPECIAL_VALUES = "(special values)"
# Text of this form is a date, and so has new values in every table.
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")


class KnownColumn(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    type: ColumnType
    categorical: bool
    forced: bool = False  # by --categorical or --numeric
    distinct_values: int = 0  # with none, it has no kind to speak of
    flags: list[str] = []  # such as identifier, personal, dates (as text) and amount
    # In a baseline, each of `values` has a bin. A number has `edges`: its least value, its cuts and
    # its greatest value.
    values: list[str] = []
    edges: list[Number] = []
    class_cuts: list[Number] = []  # of a target whose classes are ranges
    # A number's words and codes share one bin. Only those that --special named are stored.
    has_words: bool = False
    words: list[str] = []
    codes: list[Number] = []

    def __post_init__(self) -> None:
        if self.edges != sorted(self.edges) or self.class_cuts != sorted(self.class_cuts):
            raise ValueError(f"the edges of '{self.name}' are out of order")

    @classmethod
    def of(cls, feature: Feature, forced: bool = False) -> "KnownColumn":
        """As the feature is read. Text that is read as numbers stays so, as if it were forced."""
        sql = feature.sql
        return cls(
            feature.name,
            sql.type,
            feature.categorical,
            forced or bool(sql.text),
            has_words=bool(sql.words),
            words=[word for word in sql.words if word in feature.guesses.words],
            codes=[] if feature.categorical else [*feature.codes],
        )

    @property
    def special(self) -> tuple[str, ...]:
        """The name of the bin for its words and codes, if it has any."""
        return (SPECIAL_VALUES,) if self.has_words or self.codes else ()

    @property
    def names_every_value(self) -> bool:
        return 0 < len(self.values) == self.distinct_values

    @property
    def is_private(self) -> bool:
        return "identifier" in self.flags or "personal" in self.flags

    @property
    def is_date(self) -> bool:
        return self.type in DATED or "dates" in self.flags

    @property
    def is_temporal(self) -> bool:
        return self.is_date or self.type is ColumnType.TIME


class Tie(NamedTuple):
    """A column that settles another, or two numbers that rise and fall together."""

    first: str
    second: str
    in_order: bool


class Schema(msgspec.Struct, frozen=True, kw_only=True):
    columns: list[KnownColumn]
    target: KnownColumn | None
    classes: list[str]  # of the target, in the order in which summaries count them
    ignored: list[str]  # the table's other columns
    weight: str | None
    sample_weight: str | None  # with it, the counts are of effective rows
    derived: list[Definition]  # how to make the added columns
    withheld: list[str] = []  # added columns whose SQL holds values that are to be hidden
    suffix: str  # of the file that `text_options` were for
    text_options: dict[str, str | int | bool | list[str]]
    ties: list[Tie] | None = None  # until they are chosen
    plain_categories: bool = False  # see `Settings`
    salt: str | None  # where values are hidden

    def __post_init__(self) -> None:
        if not self.text_options.keys() <= TextOptions.__annotations__.keys():
            raise ValueError("it has unknown options")

    @property
    def columns_and_target(self) -> list[KnownColumn]:
        return [*self.columns, self.target] if self.target else self.columns


def disguised(value: str, salt: str | None) -> str:
    if salt is None:
        return value
    return "#" + hashlib.sha256(f"{salt}{value}".encode(errors="replace")).hexdigest()[:12]


def suffix_of(source: object) -> str:
    suffix = Path(source).suffix.lower() if isinstance(source, str | os.PathLike) else ""
    return suffix if suffix[1:].isalnum() and "://" not in str(source) else ""
