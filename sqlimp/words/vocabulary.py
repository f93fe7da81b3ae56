"""Counts every word of a text against the target, in one scan."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sqlimp.common.personal import is_personal
from sqlimp.common.pieces import FEWEST_ROWS
from sqlimp.counting.columns import NAMED_VALUES
from sqlimp.counting.core import count
from sqlimp.dataset.copies import copied
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature, Key
from sqlimp.dataset.target import Target
from sqlimp.sql.dialect import is_writable
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.words import folded, spellings, words_of
from sqlimp.stats.arrays import Floats
from sqlimp.stats.impurity import entropy
from sqlimp.stats.tally import Tally

_LONGEST_WORD = 40
_MANY = 10**12  # more rows, values and cells than any count has


class Vocabulary(NamedTuple):
    words: list[str]  # the best first
    tried: int


def best_words(dataset: Dataset, text: Feature, target: Target | None, most: int) -> Vocabulary:
    """Those of highest gain or, without a target, the commonest."""
    fewest = max(FEWEST_ROWS, dataset.row_count // NAMED_VALUES)
    tally = _word_counts(dataset, text, target, fewest)
    words, table = _by_word(tally, fewest)
    if not words:
        return Vocabulary([], 0)
    if target:
        [(_, whole)] = count(dataset, [Key(text.name, Sql("CAST(0 AS INTEGER)"), "whole")], target)
        without = np.maximum(whole.table()[:-1].sum(axis=0) - table, 0)
        cost = entropy(table.T) + entropy(without.T)
    else:
        cost = -table.sum(axis=1)
    # Rounding keeps the order of tied words the same on every engine.
    order = np.argsort(cost.round(6), kind="stable")[:most]
    return Vocabulary([words[position] for position in order], len(words))


def _word_counts(dataset: Dataset, text: Feature, target: Target | None, fewest: int) -> Tally:
    """The rows that have each word. Rarer words come back without their names."""
    dialect = dataset.dialect
    outputs = {"sqlimp_word": compose(dialect.each_once, x=words_of(text.sql.stored, dialect))}
    if target:
        outputs["sqlimp_label"] = target.class_number()
        target = target.as_amount(None).read_as(Sql("sqlimp_label"))
    each_word = replace(copied(dataset, outputs, None), stored_rows=_MANY)
    fold_below = 0 if dataset.rows.sampled else fewest
    key = Key(text.name, Sql("sqlimp_word"), "text", fold_below=fold_below, most_values=_MANY)
    # With a limit, the counts need not add up to the table's rows.
    [(_, tally)] = count(
        each_word, [key], target, limit=_MANY if dialect.reads_files else 2**31 - 1
    )
    return tally


def _by_word(tally: Tally, fewest: int) -> tuple[list[str], Floats]:
    """In alphabetical order, with the class counts of each word's spellings added up."""
    table, rows = tally.table()[:-1], tally.sizes
    if tally.squares:  # one heavy row is still one row
        rows = rows**2 / tally.squares.sizes
    found: dict[str, Floats] = {}
    for position in np.flatnonzero(rows >= fewest - 1e-9):
        spelling = tally.values[position]
        if _may_be_named(word := folded(spelling)) and spelling in spellings(word):
            found[word] = found.get(word, 0) + table[position]
    words = sorted(found)
    return words, np.array([found[word] for word in words])


def _may_be_named(word: str) -> bool:
    is_short = 0 < len(word) <= _LONGEST_WORD
    return is_short and is_writable(word) and (word.isalpha() or not is_personal(word.upper()))
