"""SQL for the words of a text.

Engines disagree on what a letter is, so the characters that part words are listed here. Some
cannot normalise Unicode, so a word is sought in each of its usual spellings.
"""

import os
import re
import unicodedata
from functools import cache

from sqlimp.common.errors import SqlimpError
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.insides import WordSql
from sqlimp.sql.text import Sql, compose, join

# Spaces, punctuation, symbols and emoji, by code point. The plain space is apart.
_SEPARATORS = (  # noqa: SIM905
    "1-1f 21-2f 3a-40 5b-5e 60 7b-a9 ab-b4 b6-b9 bb-bf d7 f7"
    " 37e 387 55a-55f 589 5be 60c 61b 61f 66a-66d 6d4 964-965 f0b-f14 104a-104b 1361-1368"
    " 2000-2bff 2e00-2e7f 3000-3003 3008-301f fe00-fe6f feff-ff0f ff1a-ff20 ff5c-ff65 fffc-fffd"
    " 1f000-1faff e0000-e007f"
).split()
_LETTERS = "a-z0-9\u00c0-\u1fff\u3040-\ud7a3"  # of any script, with their accents
_GAPS = " ./()\u00a0\u202f\u2010-\u2015-"  # with the spaces and dashes of word processors
# Email addresses, UUIDs, and phone or account numbers. Their parts are no words.
_PERSONAL = (
    f"[{_LETTERS}._+%'’-]{{1,64}}(@|%40)[{_LETTERS}-]+([.][{_LETTERS}-]+)+"
    "|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    f"|[0-9]([{_GAPS}]{{0,3}}[0-9]){{6,}}"
)
_INDIC = range(0x900, 0xB80)


def word_sql(dialect: Dialect) -> WordSql:
    if dialect.words is None:
        raise SqlimpError(
            f"--words is not supported on {dialect.name}, only on files, frames, DuckDB,"
            " PostgreSQL and Spark. Leave it out, or test for a word with --derive."
        )
    return dialect.words


def folded(word: str) -> str:
    """The one spelling that names a word, however it is typed."""
    lower = unicodedata.normalize("NFC", word.replace("İ", "I").lower()).replace("ς", "σ")
    return re.sub(r"(?<=.)σ$", "ς", lower)


def is_one_word(text: str) -> bool:
    separators = _ranges(r"\U{:08x}")
    return bool(text) and not re.search(f"[\0 {separators}]", text)


def spellings(word: str) -> list[str]:
    """In lower case, with its marks composed and decomposed."""
    plain = word.replace("ς", "σ")
    if plain.isascii():
        return [plain]
    composed, decomposed = (unicodedata.normalize(form, plain) for form in ("NFC", "NFD"))
    typed = composed
    for apart, letter in _left_apart().items():
        typed = typed.replace(apart, letter)
    return [*dict.fromkeys([composed, decomposed, typed])]


@cache
def _left_apart() -> dict[str, str]:
    """Letters of Hindi and Bengali that keyboards type whole, and that no normal form composes."""
    forms = {unicodedata.normalize("NFC", letter): letter for letter in map(chr, _INDIC)}
    return {apart: letter for apart, letter in forms.items() if apart != letter}


def has_word(text: Sql, word: str, dialect: Dialect) -> Sql:
    """It is false for a missing text, or every word would tell what the gaps do."""
    sql, own = word_sql(dialect), spellings(word)
    separator = f"[ {_ranges(sql.code_point)}]"
    either = "|".join(map(re.escape, own))
    return compose(
        sql.has,
        x=_lower(compose("COALESCE({x}, '')", x=text), dialect, has_sigma="σ" in own[0]),
        start=dialect.literal(os.path.commonprefix(own)),  # noqa: RUF071 - they are no paths
        spellings=join(map(dialect.literal, own)),
        separator=dialect.literal(separator),
        pattern=dialect.literal(f"(?:^|{separator})(?:{either})(?:$|{separator})"),
    )


def words_of(text: Sql, dialect: Dialect) -> Sql:
    """A list of those that could become columns. It may also have empty strings."""
    sql, x = word_sql(dialect), _lower(text, dialect, has_sigma=True)
    for pattern in (_PERSONAL, f"[{_ranges(sql.code_point)}]+"):
        x = compose(sql.replaced, x=x, pattern=dialect.literal(pattern))
    return compose(sql.split, x=x)


def _lower(text: Sql, dialect: Dialect, has_sigma: bool) -> Sql:
    """Only some engines give a capital sigma its final form."""
    x = compose(word_sql(dialect).lower, x=text)
    return compose("REPLACE({x}, 'ς', 'σ')", x=x) if has_sigma else x


@cache
def _ranges(code_point: str) -> str:
    ranges = ((code_point.format(int(end, 16)) for end in each.split("-")) for each in _SEPARATORS)
    return "".join(map("-".join, ranges))
