"""The ways in which people write numbers, dates and times.

Each pattern means the same to Python, which tries it on the first rows, and to DuckDB, which proves
it on all of them.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from sqlimp.common.special import MISSING_MARKS
from sqlimp.engines.duck import DUCKDB
from sqlimp.sql.text import Sql, compose, join

# The conventions that read one text in two ways.
OPPOSITES = {".": ",", ",": ".", "dmy": "mdy", "mdy": "dmy"}

_MISSING = frozenset(MISSING_MARKS)
_ADDRESS = re.compile(r"(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}\d{1,3}")
_UNITS = "$€£¥₹%"
UNIT = f"[{_UNITS}]"
# No double has a greater exponent, so 12E500 is a code.
_EXPONENT = r"(?:[eE](?:-\d+|\+?0*(?:[12]?\d?\d|30[0-8])))?"
_MONTHS = "january|february|march|april|june|july|august|september|october|november|december"
_TRIMMED = " \t\xa0"
_SPACES = " \xa0\u202f\u2009"
_WAY = "WHEN regexp_full_match({x}, {pattern}) THEN TRY_CAST({value} AS {type})"
_MOST_GRADES = 12
_MINUS = "-−–"
# The days, hours, minutes and seconds are the groups 1 to 4 of each pattern.
_DAYS = r"(?:([-+]?\d{1,5}) days?,? \+?)?"  # as Python and pandas write them
_LONG_CLOCK = _DAYS + r"-?(\d{1,6}):([0-5]\d):([0-5]\d(?:\.\d+)?)"
_SHORT_CLOCK = r"()-?(\d{1,6}):([0-5]\d)()"
_ISO_DURATION = r"-?P(?:(\d{1,5})D)?T(?:(\d{1,6})H)?(?:(\d{1,8})M)?(?:(\d{1,10}(?:\.\d+)?)S)?"


class Usual(NamedTuple):
    """The commonest texts of a spelling, and a conversion that gives the same values sooner."""

    pattern: str
    conversion: str = "{x}"


@dataclass(frozen=True)
class Spelling:
    noun: str  # what a column of these holds
    type_name: str
    pattern: str
    conversion: str  # from the text {x} to `type_name`; NULL where it fails
    convention: str | None = None  # what it assumes, where another spelling reads the same text
    native: bool = False  # whether it covers how DuckDB itself writes the type
    usual: Usual | None = None

    @cached_property
    def fits(self) -> Callable[[str], object]:
        """Whether a text is in this spelling."""
        return re.compile(self.padded, re.ASCII).fullmatch

    @property
    def padded(self) -> str:
        return f"[{_TRIMMED}]*(?:{self.pattern})[{_TRIMMED}]*"

    @lru_cache(maxsize=64)  # noqa: B019 - thousands of stacked columns ask for the same
    def value(self, x: Sql) -> Sql:
        """NULL for text that is not in this spelling, even where a cast would take it."""

        def way(pattern: str, conversion: str, text: str) -> Sql:
            literal, type_name = DUCKDB.literal(pattern), Sql(self.type_name)
            value = Sql(conversion.replace("{x}", text))
            return compose(_WAY, x=x, pattern=literal, value=value, type=type_name)

        # The usual texts are tried untrimmed, since trimming costs more than a match and a cast.
        usual = Usual(self.pattern) if self.conversion == "{x}" else self.usual
        ways = [way(usual.pattern, usual.conversion, x)] if usual else []
        ways.append(way(self.padded, self.conversion, f"trim({x}, {DUCKDB.literal(_TRIMMED)})"))
        return compose("CASE {ways} END", ways=join(ways, " "))


def without_marks(cells: list[str]) -> list[str]:
    return [text for text in cells if text.strip().lower() not in _MISSING]


def is_figure(cell: str) -> bool:
    return any(spelling.fits(cell) for spelling in spellings_for([cell]))


def spellings_for(examples: list[str]) -> tuple[Spelling, ...]:
    """Those worth trying on a column that starts like this, the narrowest first."""
    text = "".join(examples)
    if text and (not re.search(r"\d", text) or all(map(_ADDRESS.fullmatch, examples))):
        return ()
    if "-" in text and _are_bands({cell.strip() for cell in examples}):
        return ()
    if not text:  # anything may follow
        return (*dict.fromkeys(s for unit in ("", *_UNITS) for s in _numbers(unit)), *_moments())
    unit = re.search(UNIT, text)
    plain = not re.search(r"[:/A-DF-Za-df-z年]|\d[-.]\d+[-.]|\d-\d", text)
    return _numbers(unit[0] if unit else "") + (() if plain else _moments())


def _are_bands(cells: set[str]) -> bool:
    """The ages 25- and 30-, or the grades 2 and 2-, are not negative."""
    dashed = [cell for cell in cells if cell.endswith("-")]
    if not dashed or not all(cell.removesuffix("-").isdigit() for cell in cells):
        return False
    return len(dashed) == len(cells) or len(cells) <= _MOST_GRADES


@cache
def _numbers(unit: str) -> tuple[Spelling, ...]:
    def dressed(marks: str, decimal: str | None, convention: str | None) -> Spelling:
        """With thousands marks, a unit, or a minus as accountants or typographers write it."""
        between = marks + _SPACES + "'’"
        indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if "," in marks else ""
        digits = whole = rf"(?:0|[1-9]\d{{0,37}}|[1-9]\d{{0,2}}(?:[{between}]\d{{3}})+{indian})"
        if decimal:
            digits = rf"(?:{digits}(?:[{decimal}]\d*)?|[{decimal}]\d+){_EXPONENT}"
            digits = rf"(?:{digits}|{whole}[{decimal}][{_MINUS}]{{1,2}})"  # 12,- has no cents
        gap = f"[{_SPACES}]?"
        before = f"(?:[{unit}]{gap})?" if unit else ""
        after = f"(?:{gap}[{unit}])?" if unit else ""
        # An apostrophe before a sign keeps a spreadsheet from taking the cell for a formula.
        sign = f"(?:'?[{_MINUS}+]{gap})?"
        # Banks write a plus after the cents, but 85+ and the grade 2+ are no numbers.
        credit = rf"|{before}{whole}[{decimal}]\d\d{after}{gap}\+" if decimal else ""
        pattern = (
            rf"(?:{sign}{before}|{before}{sign}){digits}{after}"
            rf"|{before}{digits}(?:{gap}[{_MINUS}]{after}|{after}{gap}[{_MINUS}]){credit}"
            rf"|{before}\({before}{digits}{after}\){after}|[-+]?[iI]nf"
        )
        changes = f"−–({decimal or ''}{between}){unit}+", "---" + ("." if decimal else "")
        bare = "translate({x}, " + ", ".join(map(DUCKDB.literal, changes)) + ")"
        without_dash = rf"regexp_replace({bare}, '\.-+$', '')"
        conversion = rf"regexp_replace({without_dash}, '^(.*)-$', '-\1')"
        type_name = "DOUBLE" if decimal else "BIGINT"
        usual = _usual_number(marks, decimal, unit)
        return Spelling("numbers", type_name, pattern, conversion, convention, usual=usual)

    real = rf"[-+]?(?:(?:(?:0|[1-9]\d{{0,37}})(?:\.\d*)?|\.\d+){_EXPONENT}|(?i:inf|infinity))"
    # As Chinese and Japanese keyboards type them.
    wide = r"[-－]?(?:[0０]|[1-9１-９][0-9０-９]{0,14})(?:[.．][0-9０-９]+)?"
    narrowed = "translate({x}, '－．０１２３４５６７８９', '-.0123456789')"
    return (
        Spelling("numbers", "BIGINT", r"[-+]?(?:0|[1-9]\d{0,17})", "{x}", native=True),
        Spelling("numbers", "HUGEINT", r"[-+]?(?:0|[1-9]\d{0,37})", "{x}"),
        Spelling("numbers", "DOUBLE", real, "{x}", ".", native=True),
        dressed(",", None, "."),
        dressed(".", None, ","),
        Spelling("numbers", "DOUBLE", wide, narrowed, "."),
        dressed(",", ".", "."),
        dressed(".", ",", ","),
    )


def _usual_number(thousands: str, decimal: str | None, unit: str) -> Usual:
    digits = rf"(?:0|[1-9]\d{{0,17}}|[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+)"
    changes = {thousands: ""}
    if decimal:
        digits += rf"(?:[{decimal}]\d+)?"
    if decimal == ",":
        changes[decimal] = "."
    if unit:
        digits = f"(?:[{unit}]?{digits}|{digits}[{unit}])"
        changes[unit] = ""
    return Usual(f"-?{digits}", _replaced(changes))


def _usual_date(pattern: str, layout: str, has_clock: bool) -> Usual:
    """`pattern` has three numbers, and a year of four digits."""
    formats = [layout]
    if has_clock:
        pattern += r"(?: \d\d?:\d\d(?::\d\d)?)?"
        formats = [f"{layout} %H:%M:%S", f"{layout} %H:%M", layout]
    return Usual(pattern, _parsed(_replaced(dict.fromkeys("/-.", " ")), formats))


def _replaced(changes: dict[str, str]) -> str:
    text = "{x}"
    for old, new in changes.items():
        text = f"replace({text}, {DUCKDB.literal(old)}, {DUCKDB.literal(new)})"
    return text


def _parsed(text: str, formats: list[str]) -> str:
    return f"try_strptime({text}, [{join(map(DUCKDB.literal, formats))}])"


@cache
def _moments() -> tuple[Spelling, ...]:
    day, month, year = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2])", r"(?:\d{4}|\d\d)"
    short, recent = "jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec", r"(?:19|20)\d\d"
    name, exact = rf"(?i:{short})[a-zA-Z]*\.?", rf"(?i:{short}|{_MONTHS})\.?"
    clock = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
    clocks = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f"]
    clocks += [f"%I:%M{seconds}{gap}%p" for seconds in ("", ":%S") for gap in (" ", "")]
    any_clock = rf"{clock}(?: ?[AaPp][Mm])?"
    iso = rf"\d{{4}}-{month}-{day}"
    timestamp = rf"{iso}(?:[ T]{clock})?"

    # The three parts of the date with spaces between, and a month's name cut to three letters.
    short_month = r"regexp_replace({x}, '([A-Za-z]{3})[A-Za-z]*', '\1')"
    parts = r"'^(\w+?)(?:st|nd|rd|th)?\W+(\w+?)(?:st|nd|rd|th)?\W+(\w+)\W*', '\1 \2 \3 '"
    spaced = f"trim(regexp_replace({short_month}, {parts}))"
    written = [
        (rf"\d{{4}}[-/.年]{month}[-/.月]{day}日?", "%Y %m %d", None),
        (rf"{day}\.{month}\.{year}", "%d %m %Y", None),
        (rf"{day}[-/]{month}[-/]{year}", "%d %m %Y", "dmy"),
        (rf"{month}[-/.]{day}[-/.]{year}", "%m %d %Y", "mdy"),
        (rf"{day}(?:st|nd|rd|th|\.)?[- /]{name},?[- /]{year}", "%d %b %Y", None),
        (rf"{name}[- /]{day}(?:st|nd|rd|th)?,?[- /]{year}", "%b %d %Y", None),
    ]
    offset = r"[-+]\d\d(?::?\d\d)?"
    instant = rf"{timestamp}(?:Z| UTC| ?{offset})?"
    usual_instant = Usual(rf"{iso}[ T]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|{offset})")
    # DuckDB takes an offset only straight after the seconds.
    with_seconds = r"regexp_replace({x}, '([ T]\d\d?:\d\d) ?([-+ZU])', '\1:00 \2')"
    zoned = rf"regexp_replace({with_seconds}, ' ([-+Z])', '\1')"
    months = rf"(?:{exact}[- /]|{month}/){recent}|{recent}(?:[- ]{exact}|[-/M](?:0[1-9]|1[0-2]))"
    month_parts = rf"regexp_replace({short_month}, '\W+|M(\d)', ' \1')"
    layouts = ["%Y %m", "%m %Y", "%b %Y", "%Y %b"]
    spellings = [
        Spelling("dates", "DATE", iso, "{x}", native=True),
        Spelling("dates", "TIMESTAMP", timestamp, "{x}", native=True),
        Spelling("dates", "TIMESTAMPTZ", instant, zoned, usual=usual_instant),
        Spelling("dates", "DATE", months, _parsed(f"rtrim({month_parts}, '.')", layouts)),
        Spelling("times", "TIME", any_clock, _parsed("{x}", clocks)),
    ]
    for pattern, layout, convention in written:
        dates = [layout.replace("%Y", "%y"), layout] if layout.endswith("%Y") else [layout]
        with_clocks = dates + [f"{date} {clock}" for date in dates for clock in clocks]
        timed = rf"{pattern}(?:,? +{any_clock})?|{timestamp}"
        for kind, text, forms in (
            ("DATE", f"{pattern}|{iso}", dates),
            ("TIMESTAMP", timed, with_clocks),
        ):
            # ISO 8601 reads one way only, so it may stand among dates of any other spelling.
            plain = f"regexp_full_match({{x}}, '{timestamp}')"
            read = f"if({plain}, TRY_CAST({{x}} AS TIMESTAMP), {_parsed(spaced, forms)})"
            usual = None
            if layout in ("%d %m %Y", "%m %d %Y"):
                usual = _usual_date(pattern.replace(year, recent), layout, kind == "TIMESTAMP")
            spellings.append(Spelling("dates", kind, text, read, convention, usual=usual))
    # 45:30 beside 1:02:03 could be hours or minutes, so no spelling takes both.
    durations = (_LONG_CLOCK, _ISO_DURATION), (_SHORT_CLOCK, _ISO_DURATION)
    return (*spellings, *map(_duration, durations))


def _duration(patterns: tuple[str, ...]) -> Spelling:
    def seconds(pattern: str) -> str:
        parts = (
            f"{unit} * coalesce(TRY_CAST(regexp_extract({{x}}, '^{pattern}$', {k}) AS DOUBLE), 0)"
            for k, unit in enumerate((86_400, 3600, 60, 1), 1)
        )
        return f"WHEN regexp_full_match({{x}}, '{pattern}') THEN {' + '.join(parts)}"

    # A minus before the days is theirs alone.
    sign = "if(starts_with({x}, '-') AND NOT contains({x}, 'day'), -1, 1)"
    microseconds = f"1e6 * {sign} * CASE {' '.join(map(seconds, patterns))} END"
    conversion = f"to_microseconds(TRY_CAST({microseconds} AS BIGINT))"
    return Spelling("durations", "INTERVAL", "|".join(patterns), conversion)
