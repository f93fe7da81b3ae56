"""The shared options, checked once at a public function's door and frozen.

To add one, declare it in `options.py`, and give `Settings` a field of the same name.
"""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any, Literal, NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.common.join_options import JoinRequest, parse_as_of, parse_joins, parse_windows
from sqlimp.common.options import (
    Names,
    PathName,
    TextOptions,
    as_list,
    check_options,
    whole_number,
)
from sqlimp.common.special import Named, parse_special
from sqlimp.common.writing import Writing

MOST_QUANTILES = 1000

_CHARACTERS = {"tab": "\t", r"\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_DERIVATION = r"""(?s)\s*("(?:[^"]|"")+"|[^="'<>!()\s][^="<>!()]*?)\s*=(?!=)\s*(\S.*?)\s*"""


@dataclass(frozen=True)
class Scoring:
    """`--bins` and `--missing`."""

    method: Literal["auto", "mdl", "best-split", "quantile", "none"] = "auto"
    quantiles: int = 10
    drop_missing: bool = False

    @property
    def needs_target(self) -> bool:
        return self.method not in ("quantile", "none")

    def require_all_rows(self, command: str) -> None:
        if self.drop_missing:
            raise SqlimpError(f"{command} compares columns on the same rows. Leave out --missing.")

    @classmethod
    def parse(cls, bins: str, missing: str) -> "Scoring":
        if missing not in ("value", "drop"):
            raise SqlimpError(f"--missing takes 'value' or 'drop', not '{missing}'.")
        drop = missing == "drop"
        match bins.split(":"):
            case ["auto" | "mdl" | "best-split" | "none" as method]:
                return cls(method, drop_missing=drop)
            case ["quantile", count] if count.isdecimal() and 2 <= int(count) <= MOST_QUANTILES:
                return cls("quantile", int(count), drop)
        raise SqlimpError(
            "--bins takes auto, mdl, best-split, none or quantile:N"
            f" with N from 2 to {MOST_QUANTILES:,}, not '{bins}'."
        )


@dataclass(frozen=True)
class TextSettings:
    """The options for text files and workbooks. None leaves the choice to the reader."""

    delimiter: str | None = None
    quote: str | None = None  # empty where nothing encloses a cell
    escape: str | None = None
    encoding: str | None = None  # as the user spelled it
    nulls: tuple[str, ...] = ()
    skip_rows: int | None = None
    header_rows: int = 1  # 0 for --no-header
    skip_footer: int | None = None
    sheet: str | int | None = None
    # How ambiguous cells are meant: "." or "," for numbers, "dmy" or "mdy" for dates.
    conventions: frozenset[str] = frozenset()
    last_years: tuple[tuple[str, int], ...] = ()  # by column, with "" for all of them
    # No option sets these. They say how a model's training file was written, what `--null` named
    # then, and in which columns, by their case-folded names, that still holds.
    trained: Writing = field(default_factory=Writing)
    trained_nulls: tuple[str, ...] = ()
    with_trained_nulls: frozenset[str] = frozenset()
    _given: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def codec(self) -> str:
        """Python's own name for the encoding."""
        return codecs.lookup(self.encoding or "utf-8").name.removesuffix("-sig")

    def as_options(self) -> dict[str, Any]:
        """Those that were given, as the plain data that a baseline or a history stores."""
        return {name: x for name, x in self._given.items() if x is not False and x not in ([], "")}

    def over(self, stored: Mapping[str, Any]) -> "TextSettings":
        """With the `stored` options in place of those that were not given."""
        return self.parse({**stored, **self._given})

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> "TextSettings":
        declared = TextOptions.__annotations__
        given = {name: options[name] for name in declared if options.get(name) is not None}
        if "null" in given:
            given["null"] = as_list(given["null"])
        if "last_year" in given:
            given["last_year"] = as_list(given["last_year"])
        delimiter = _character("--delimiter", given.get("delimiter"), "tab", taken='"')
        quote, taken = given.get("quote"), delimiter or ""
        return cls(
            delimiter=delimiter,
            quote="" if quote == "none" else _character("--quote", quote, "none", taken),
            escape=_character("--escape", given.get("escape"), "\\", taken),
            encoding=_encoding(given.get("encoding")),
            nulls=_nulls(given.get("null", [])),
            skip_rows=_lines("--skip-rows", given.get("skip_rows")),
            header_rows=_header_rows(given.get("header_rows"), given.get("no_header")),
            skip_footer=_lines("--skip-footer", given.get("skip_footer")),
            sheet=given.get("sheet"),
            conventions=_conventions(given.get("decimal"), given.get("date_order")),
            last_years=tuple(map(_last_year, given.get("last_year", []))),
            _given=given,
        )


def _character(flag: str, given: str | None, example: str, taken: str) -> str | None:
    mark = given and _CHARACTERS.get(given.lower(), given)
    if mark is not None and (len(mark) != 1 or mark in taken + "\r\n\0"):
        raise SqlimpError(f"{flag} takes one character or '{example}', not '{given}'.")
    return mark


def _encoding(name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except (LookupError, UnicodeError):
        raise SqlimpError(
            f"--encoding '{name}' is not a known text encoding. Try cp1252, gbk or utf-16."
        ) from None
    return name or None


def _nulls(items: list[str]) -> tuple[str, ...]:
    """An item with commas may be a list or one text, so it counts as both."""
    return tuple(sorted({text.strip() for item in items for text in (item, *item.split(","))}))


def _lines(flag: str, count: object) -> int | None:
    return None if count is None else whole_number(flag, count, 0)


def _header_rows(count: object, no_header: object) -> int:
    if count is None:
        return 0 if no_header else 1
    if no_header:
        raise SqlimpError("Give --header-rows or --no-header, not both.")
    return whole_number("--header-rows", count, 1)


def _conventions(decimal: str | None, date_order: str | None) -> frozenset[str]:
    if decimal not in (None, ".", ","):
        raise SqlimpError(f"--decimal takes '.' or ',', not '{decimal}'.")
    if date_order not in (None, "dmy", "mdy"):
        raise SqlimpError(f"--date-order takes dmy or mdy, not '{date_order}'.")
    return frozenset(filter(None, (decimal, date_order)))


def _last_year(given: str) -> tuple[str, int]:
    column, _, year = map(str.strip, given.rpartition("="))
    if not re.fullmatch(r"[12][0-9]{3}", year):
        raise SqlimpError(f"--last-year takes a year, as in 2025 or born=2025, not '{given}'.")
    return column, int(year)


class Derivation(NamedTuple):
    """One `--derive`."""

    name: str
    sql: str


def _derivations(given: Names) -> tuple[Derivation, ...]:
    if isinstance(given, Mapping):
        return tuple(Derivation(str(name), str(sql).strip()) for name, sql in given.items())
    return tuple(map(_derivation, as_list(given)))


def _derivation(text: str) -> Derivation:
    if not (parts := re.fullmatch(_DERIVATION, text)):
        raise SqlimpError(f'--derive takes "NAME = SQL", such as "net = a - b", not \'{text}\'.')
    name, sql = parts[1], parts[2]
    return Derivation(name[1:-1].replace('""', '"') if name[0] == '"' else name, sql)


def _names(given: Names) -> tuple[str, ...]:
    return tuple(as_list(given))


def _names_or_none(given: Names) -> tuple[str, ...]:
    names = _names(given)
    if "none" in names and len(names) > 1:
        raise SqlimpError("Give --entity either columns or none, not both.")
    return () if "none" in names else names


def _threads(given: object) -> int:
    if (count := whole_number("--threads", given, 1)) > 1024:
        raise SqlimpError(f"--threads takes at most 1,024, not {count:,}.")
    return count


def _memory_limit(size: str) -> str:
    if not re.fullmatch(r"(?i)\d{1,6}(\.\d+)? ?[KMGT](i?B)?", size):
        raise SqlimpError(f"--memory-limit takes a size such as 512MB or 4GB, not '{size}'.")
    return size


def _sample(rows: object) -> int:
    return whole_number("--sample", rows, 100)


def _timeout(seconds: object) -> float:
    if not (isinstance(seconds, int | float) and 0 < seconds < 1e9):
        raise SqlimpError(f"--timeout takes a number of seconds above 0, not {seconds!r}.")
    return seconds


def _max_bytes(size: object) -> int:
    """A GB is a power of 1,000, and a GiB one of 1,024."""
    if match := re.fullmatch(r"(\d{1,19}(?:\.\d+)?) ?(?:([KMGTP])(I)?)?B?", str(size).upper()):
        unit: int = (1024 if match[3] else 1000) ** " KMGTP".index(match[2] or " ")
        if 0 < (count := round(float(match[1]) * unit)) < 2**63:  # servers take 0 for no cap
            return count
    raise SqlimpError(f"--max-bytes takes a size above 0, such as 500MB or 10GB, not '{size}'.")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A field takes the option of its name, through the function in `Annotated` if it has one.

    An option that is absent or None leaves the default. Use `dataclasses.replace` to change one.
    """

    table: str | None = None
    query: str | None = None
    init: PathName | None = None
    dialect: str | None = None

    columns: Annotated[tuple[str, ...] | None, _names] = None  # None is all of them
    exclude: Annotated[tuple[str, ...], _names] = ()
    where: str | None = None
    sample: Annotated[int | None, _sample] = None
    weight: Annotated[str | None, str] = None
    sample_weight: Annotated[str | None, str] = None
    categorical: Annotated[tuple[str, ...], _names] = ()
    numeric: Annotated[tuple[str, ...], _names] = ()
    special: Annotated[tuple[Named, ...], parse_special] = ()
    derive: Annotated[tuple[Derivation, ...], _derivations] = ()
    date_parts: Annotated[bool, bool] = False
    words: Annotated[tuple[str, ...], _names] = ()
    flat: Annotated[bool, bool] = False
    # None leaves these to be found, and no names turns them off. There is at most one time.
    entity: Annotated[tuple[str, ...] | None, _names_or_none] = None
    time: Annotated[tuple[str, ...] | None, _names_or_none] = None

    join: Annotated[tuple[JoinRequest, ...], parse_joins] = ()
    as_of: Annotated[str | None, parse_as_of] = None
    windows: Annotated[tuple[str, ...] | None, parse_windows] = None  # None is the usual ones

    threads: Annotated[int | None, _threads] = None
    memory_limit: Annotated[str | None, _memory_limit] = None
    timeout: Annotated[float | None, _timeout] = None
    max_bytes: Annotated[int | None, _max_bytes] = None

    format: str | None = None
    output: PathName | None = None
    show_sql: Annotated[bool, bool] = False

    # Each of these is made from several options.
    scoring: Scoring = field(default_factory=Scoring)
    text: TextSettings = field(default_factory=TextSettings)

    # No option sets this. It has the exact names of the columns that were text in a stored model
    # or baseline, so that a file's 1.10 is not read as 1.1. Today's table may lack some.
    as_written: tuple[str, ...] = ()
    with_words: tuple[str, ...] = ()  # likewise, the numbers and dates that may have a few words
    # Whether pandas' category 1.0 is called 1. What 0.2.0 stored knows it as 1.0.
    plain_categories: bool = True
    hides_values: bool = False  # so no added column may have a value in its name
    adds_later: bool = False  # the caller adds the columns, as after those of a stored model

    def expecting_words(self, words: Mapping[str, tuple[str, ...]]) -> "Settings":
        """For the numbers that had words in a stored model or baseline, which may name some."""
        named = (Named(column, own) for column, own in words.items() if own)
        return replace(self, special=(*self.special, *named), with_words=tuple(words))

    @classmethod
    def parse(
        cls, options: Mapping[str, Any], declared: type, default_bins: str = "auto"
    ) -> "Settings":
        """`declared` is the TypedDict of the options that the public function takes."""
        check_options(options, declared)
        values = {
            each.name: _parsed(options[each.name], each.type)
            for each in fields(cls)
            if options.get(each.name) is not None
        }
        bins, missing = options.get("bins") or default_bins, options.get("missing") or "value"
        return cls(**values, scoring=Scoring.parse(bins, missing), text=TextSettings.parse(options))


def _parsed(value: object, annotation: object) -> Any:
    for parse in getattr(annotation, "__metadata__", ()):
        value = parse(value)
    return value
