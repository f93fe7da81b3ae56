"""Turns the words that are chosen, or named, into added columns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlimp.common.definitions import Definition
from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.names import find_columns
from sqlimp.common.pieces import FEWEST_ROWS, Piece, items_named
from sqlimp.common.schema import TEXTS, Column, T
from sqlimp.common.settings import Settings
from sqlimp.common.text import plural
from sqlimp.dataset.asked import asked_for
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.target import Target
from sqlimp.sources.additions import Additions
from sqlimp.sources.base import Source
from sqlimp.sql.values import sql_for
from sqlimp.sql.words import folded, is_one_word, word_sql
from sqlimp.words.vocabulary import best_words

MOST_WORDS = 30  # of each text


class Word(NamedTuple):
    definition: Definition
    among: int = 0  # how many were tried, in all the texts


def texts_of(source: Source, settings: Settings) -> list[Feature]:
    """The columns that `--words` names."""
    if not settings.words:
        return []
    word_sql(source.dialect)
    if settings.hides_values:
        raise SqlimpError(
            "A word would be stored in its column's name. Give --words or --hide-values, not both."
        )
    names = find_columns(settings.words, [column.name for column in source.columns])
    columns = [column for column in source.columns if column.name in names]
    if others := [column.name for column in columns if column.type not in TEXTS]:
        raise SqlimpError(f"--words takes a column of text, which {some(others)} is not.")
    return [Feature(column, sql_for(column, source.dialect), True) for column in columns]


def add_named_words(additions: Additions, names: Sequence[str]) -> None:
    """A name such as `note has 'refund'` is enough to make its column."""
    for place, item in items_named(names):
        columns = {column.name: column for column in additions.columns}
        texts = [name for name, column in columns.items() if column.type in TEXTS]
        for text in find_columns([place], texts, strict=False) if is_one_word(item) else ():
            definition = _definition(columns[text], folded(item))
            if definition.name not in columns:
                additions.add_piece(definition)


def are_to_be_chosen(settings: Settings) -> bool:
    """Not where `--columns` names the very words to use."""
    named = [item for _, item in items_named(settings.columns or ())]
    return not named or any("*" in item for item in named)


def chosen_words(
    source: Source, settings: Settings, dataset: Dataset, target: Target | None
) -> tuple[list[Word], int]:
    """Those to add, and how many were tried."""
    found, tried = list[Definition](), 0
    for text in texts_of(source, settings):
        if target and text.name in target.column.column.made_from | {target.name}:
            raise SqlimpError(
                f"The words of '{text.name}' would give the target away. Leave out --words."
            )
        vocabulary = best_words(dataset, text, target, MOST_WORDS)
        found += [_definition(text.column, word) for word in vocabulary.words]
        tried += vocabulary.tried
    taken = {column.name for column in source.columns}
    words = [Word(each, tried) for each in found if each.name not in taken]
    asked = asked_for(with_words(source, words).columns, settings)
    return [word for word in words if word.definition.name in asked], tried


def with_words(source: Source, words: Iterable[Word]) -> Source:
    return _added(Additions.to(source), words).applied(source)


def scoring_words(dataset: Dataset, source: Source, words: Sequence[Word]) -> Dataset:
    """Some rows of `source`, which lacks these words, with a feature for each."""
    if not words:
        return dataset
    dialect = dataset.dialect
    additions = _added(Additions(dataset.rows.relation, source.columns, dialect), words)
    added = additions.columns[len(source.columns) :]
    features = (Feature(each, sql_for(each, dialect), True, usual_values=2) for each in added)
    rows = replace(dataset.rows, relation=additions.relation)
    return replace(dataset, rows=rows, features=(*dataset.features, *features))


def note_on(settings: Settings, added: int, tried: int, has_target: bool) -> str:
    texts = some(settings.words)
    if not tried:
        return f"No word of {texts} is in {FEWEST_ROWS} rows or more, so none was added."
    if not added:
        return f"Tried {plural(tried, 'word')} of {texts}, and none tells more than chance."
    how = "Verdicts allow for all of them." if has_target else "They are the commonest."
    return f"Added {added:,} of {plural(tried, 'word')} in {texts}. {how}"


def unwatched_words(asked: Sequence[str], stored: Sequence[Definition]) -> list[str]:
    """A note, where `--words` names a text of which a baseline or a history has no word."""
    texts = [name for each in stored if each.piece and each.piece.item for name in each.inputs]
    if not (others := [name for name in asked if not find_columns([name], texts, strict=False)]):
        return []
    return [f"No word of {some(others)} was stored at the start, so none is watched."]


def _added(additions: Additions, words: Iterable[Word]) -> Additions:
    for definition, among in words:
        additions.add_piece(definition, Column("", T.BOOLEAN, "boolean", chosen_among=among))
    return additions


def _definition(text: Column, word: str) -> Definition:
    piece = Piece("word", T.BOOLEAN, item=word)
    return Definition(piece.name_in(text.name), {text.name: T.TEXT}, piece=piece)
