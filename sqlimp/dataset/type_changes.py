"""Reads today's column as the one that a stored model or baseline knew."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from sqlimp.common.schema import (
    BOOLEAN_WORDS,
    CATEGORIES,
    MICROSECONDS_A_DAY,
    TEMPORAL,
    WHOLE_NUMBERS,
    Column,
    ColumnType,
    T,
    Value,
    truth_of,
)
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import ColumnSql, comparable, sql_for

BOOLEAN_SPELLINGS = {
    truth: sorted(
        {
            form(w)
            for w in (*words, f"{truth:d}", f"{truth:.1f}")
            for form in (str, str.upper, str.title)
        }
    )
    for truth, words in BOOLEAN_WORDS.items()
}
# As Python writes a number, and short enough for a double to tell it from any other.
_NUMERAL = re.compile(r"-?(0|[1-9]\d{0,14})(\.0|\.\d*[1-9])?")


def conformed(
    column: Column, was: ColumnType, dialect: Dialect, known: Iterable[Value] = ()
) -> ColumnSql | None:
    """None if it is of another kind. Text read as a number must still be checked for words."""
    now = column.type
    if now is T.UNSUPPORTED:
        return None
    if was in CATEGORIES:
        return _as_category(column, was, dialect, [*map(str, known)])
    if now in CATEGORIES:
        return sql_for(column, dialect, as_number=True)
    own = sql_for(column, dialect)
    if (was, now) == (T.DURATION, T.TIME):  # in a text file, on a day when none passes 24 hours
        return ColumnSql(dialect, T.REAL, "real", Sql(f"({dialect.as_double(own.raw)} / 1000000)"))
    if (was in TEMPORAL) != (now in TEMPORAL) or (was is T.TIME) != (now is T.TIME):
        return None
    if (was is T.DATE) == (now is T.DATE):
        return own
    # A loader may store a date as its midnight.
    scale = "{x} * {day}" if now is T.DATE else "FLOOR({x} / {day})"
    scaled = compose(scale, x=dialect.as_double(own.raw), day=MICROSECONDS_A_DAY)
    return ColumnSql(dialect, T.WHOLE, "whole", compose(dialect.whole, x=scaled))


def numeral_twins(known: Collection[Value]) -> dict[Value, str] | None:
    """For categories that are all numbers, the other spelling of each whole one: 1.0 for 1.

    One gap makes pandas write all of a column's whole numbers so. It is None for other categories,
    and for those that tell 1 from 1.0.
    """
    texts = {*map(str, known)}
    if not texts or not all(map(_NUMERAL.fullmatch, texts)):
        return None
    plain = [text for text in texts if "." not in text]
    pointed = [text for text in texts if text.endswith(".0")]
    if plain and pointed:
        return None
    return {**{text: f"{text}.0" for text in plain}, **{text: text[:-2] for text in pointed}}


def _as_category(
    column: Column, was: ColumnType, dialect: Dialect, known: list[str]
) -> ColumnSql | None:
    now, names = column.type, _names_of_truths(known)
    if now in (T.REAL, T.DECIMAL) and (was is T.BOOLEAN or _are_truths(known, names)):
        text = _numbers_as_truths(sql_for(column, dialect).value, names, dialect)
    elif now in CATEGORIES | WHOLE_NUMBERS:
        own = sql_for(column if now in CATEGORIES else replace(column, type=T.CODE), dialect)
        text = comparable(own).value
        if _spells_truths_otherwise(now, was, known, names):
            text = _words_as_truths(text, names, dialect)
    else:
        return None
    return ColumnSql(dialect, T.TEXT, "text", text)


def _names_of_truths(known: list[str]) -> dict[bool, str]:
    """How the stored values spell true and false."""
    return {
        truth: next((each for each in known if each.lower() in spellings), str(truth).lower())
        for truth, spellings in BOOLEAN_SPELLINGS.items()
    }


def _are_truths(known: list[str], names: dict[bool, str]) -> bool:
    """A text file has no booleans, so True and False there may be anything that stands for them."""
    in_words = all(each.lower() in ("true", "false") for each in known)
    return bool(known) and in_words and {*known} <= {*names.values()}


def _spells_truths_otherwise(
    now: ColumnType, was: ColumnType, known: list[str], names: dict[bool, str]
) -> bool:
    """Whether one side wrote True, t or 1 for what the other stores as a boolean."""
    if (was is T.BOOLEAN) != (now is T.BOOLEAN):
        return True
    in_words = any(truth_of(each) is not None for each in known)
    as_digits = now is T.WHOLE and in_words and not {"0", "1"}.intersection(known)
    return as_digits or (now is not T.BOOLEAN and _are_truths(known, names))


def _numbers_as_truths(number: Sql, names: dict[bool, str], dialect: Dialect) -> Sql:
    return compose(
        "CASE WHEN {x} = 1 THEN {true} WHEN {x} = 0 THEN {false} ELSE {other} END",
        x=number,
        true=dialect.literal(names[True]),
        false=dialect.literal(names[False]),
        other=dialect.as_text(number),
    )


def _words_as_truths(text: Sql, names: dict[bool, str], dialect: Dialect) -> Sql:
    arms = (
        compose(
            "WHEN {x} IN ({listed}) THEN {name}",
            x=text,
            listed=join(map(dialect.literal, spellings)),
            name=dialect.literal(names[truth]),
        )
        for truth, spellings in BOOLEAN_SPELLINGS.items()
    )
    return compose("CASE {arms} ELSE {x} END", arms=join(arms, " "), x=text)
