"""Finds the words in text that is read as numbers."""

from collections.abc import Sequence
from dataclasses import replace

from sqlimp.common.special import MISSING_MARKS, MOST_WORDS
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.sql.text import Sql, compose, join, limited


def stray_words(
    dataset: Dataset, features: Sequence[Feature], nulls: Sequence[str] = ()
) -> dict[str, str]:
    """A word from each such column that holds one which it is not known to have."""
    parsed = [feature for feature in features if feature.sql.text]
    checks = {
        f"word{index}": compose("MIN({x})", x=_as_text(feature, _stray(feature, nulls)))
        for index, feature in enumerate(parsed)
    }
    words = dataset.aggregate(checks, parsed, "Checking values").values()
    return {feature.name: word for feature, word in zip(parsed, words, strict=True) if word}


def with_words(dataset: Dataset, feature: Feature) -> Feature | None:
    """Knowing each of its words, or None if they are more than a few."""
    stray, named = _stray(feature), feature.guesses.words
    rows = dataset.rows.where(compose("{x} IS NOT NULL", x=stray))
    select = rows.select({"word": _as_text(feature, compose("MIN({x})", x=stray))}, [stray])
    statement = limited(select, MOST_WORDS + len(named) + 1)
    dataset.note_scan([feature.name])
    words = {
        *feature.sql.words,
        *dataset.engine.answer(statement, "Checking values")["word"].tolist(),
    }
    if len(words.difference(named)) > MOST_WORDS:
        return None
    return replace(feature, sql=replace(feature.sql, words=tuple(sorted(words))))


def _stray(feature: Feature, nulls: Sequence[str] = ()) -> Sql:
    """The cell, where it is neither a number, nor a known word, nor a mark for a missing value."""
    sql, named = feature.sql, {word.lower() for word in feature.guesses.words}
    marks = [mark for mark in MISSING_MARKS if mark not in named]
    return compose(
        "CASE WHEN {number} IS NULL AND LOWER({plain}) NOT IN ({marks})"
        " AND {x} NOT IN ({known}) THEN {x} END",
        number=sql.value,
        x=sql.word,
        plain=compose("TRIM({x})", x=Sql(sql.text)),
        marks=join(map(sql.dialect.literal, marks)),
        known=join(map(sql.dialect.literal, ["", *sql.words, *nulls])),
    )


def _as_text(feature: Feature, x: Sql) -> Sql:
    return compose(feature.sql.dialect.category_text, x=x)
