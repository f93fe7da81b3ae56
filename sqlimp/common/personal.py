"""Text that is shaped like an email address, a phone number, or an account or national number."""

import re

HIDDEN = "(hidden)"
FEWEST_DIGITS = 8

_EMAIL = r"(?<![\w.+'%-])[\w.+'%-]+(?:@|%40)(?:[\w-]+\.)+[^\W\d_][\w-]+"
_SHAPES = re.compile(
    rf"""(?x) {_EMAIL}
    | (?<!\w) (?: [A-Z]{{2}}[ ]?\d\d[ ]?\d\d[ ]?\d\d[ ]?[A-D]  # a British insurance number
                | [A-Z]{{5}}\d{{4}}[A-Z]  # an Indian tax number
                | [A-Z]\d{{7}}[A-Z]  # a Spanish or Singaporean identity number
                | [A-Z]{{6}}\d\d[A-Z]\d\d[A-Z]\d{{3}}[A-Z]  # an Italian tax code
                | [2-9]\d\d-\d{{4}}  # a phone number without its area
              ) (?![\w-])
    | (?<!\d) [+(]* \d (?: [ ./()–-]{{0,2}} \d ){{{FEWEST_DIGITS - 1},}}"""
)
# What else has as many digits.
_DAY, _MONTH, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:0?\d|1[0-2])", r"(?:1[5-9]|20)\d\d"
_DATE = rf"(?:{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}|{_DAY}[-/.]{_DAY}[-/.]{_YEAR}|{_DAY}/{_DAY}/\d\d)"
_HARMLESS = re.compile(
    rf"""(?x) \(? (?:
      {_DATE} (?: [ /–-]+ {_DATE} | [ ()–-]+ \d{{1,6}} )?  # with another, or with a time
    | {_YEAR} (?:0\d|1[0-2]) (?:[0-2]\d|3[01]) (?:[0-2]\d(?:[0-5]\d){{0,2}})?  # 20240131
    | (?:\d[ ])? {_YEAR} [ /–-]+ {_YEAR}  # also after Q1
    | {_YEAR}-{_MONTH} [ /–-]+ {_YEAR}-{_MONTH}
    | \+? (?!\d{{9,}}\.0$) \d+\.\d+ (?:[ ]?[–-][ ]?[\d.]+)?  # a decimal, or a range of them
    | [1-9]\d* (?:[05][01]) [ ]?[–-][ ]? [1-9]\d* (?:[05]0|[49]9)  # a band, such as of incomes
    | [0-2]\d[03]0 [–-] [0-2]\d[03]0  # a shift's hours
    | \d{{1,3}} \.\d \.\d{{4,5}} (?:\.\d{{1,4}})?  # a version with its build
    | \d{{1,3}} (?:[ .]?000)+
    )"""
)


def is_personal(text: str) -> bool:
    return any(not _HARMLESS.fullmatch(found[0]) for found in _SHAPES.finditer(text))


def masked(text: str) -> str:
    return _SHAPES.sub(lambda found: found[0] if _HARMLESS.fullmatch(found[0]) else HIDDEN, text)


def without_addresses(text: str) -> str:
    """For text that also has sqlimp's own figures, which may be as long as an account number."""
    return re.sub(_EMAIL, HIDDEN, text) if "@" in text or "%40" in text else text
