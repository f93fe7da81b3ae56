"""Notices text that holds numbers, from its counts, and counts it again as a number.

So a table with no such column pays for no scan.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlimp.common.schema import TEXTS
from sqlimp.common.special import MOST_WORDS, NUMERAL, are_exceptions, are_labels, is_missing_mark
from sqlimp.counting.histograms import Distribution
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.survey import with_bounds
from sqlimp.dataset.words import stray_words, with_words
from sqlimp.stats.tally import Tally


def with_text_as_numbers(
    dataset: Dataset, count: Callable[[Sequence[Feature]], Iterator[Distribution]]
) -> Iterator[Distribution]:
    """What `count` gives for the dataset's features. Those that were read anew come last."""
    held = []
    for found in count(dataset.features):
        guesses = found.feature.guesses
        is_text = found.feature.sql.type in TEXTS
        if guesses.number and is_text and holds_numbers(found.parts.values(), guesses.words):
            held.append(found)
        else:
            yield found
    if not held:
        return
    parsed = [each.feature.as_number() for each in held]
    worded = stray_words(dataset, parsed)
    numbers = [with_words(dataset, each) if each.name in worded else each for each in parsed]
    yield from (found for found, number in zip(held, numbers, strict=True) if not number)
    if any(numbers):
        yield from count(with_bounds(dataset, [*filter(None, numbers)]))


class _Text(NamedTuple):
    """A value, or one of some folded values that are all numerals or all words."""

    text: str
    values: float
    rows: float


def holds_numbers(tallies: Iterable[Tally], named: tuple[str, ...]) -> bool:
    """From a text column's tally in each part. `named` are words that it may have."""
    numerals, others = list[_Text](), set[str]()
    for tally in tallies:
        unseen = 0.0
        for each in _texts(tally):
            if NUMERAL.fullmatch(each.text):
                numerals.append(each)
                continue
            others.add(each.text.strip(" "))
            unseen += max(each.values - 1, 0)
            if len(others) + unseen > 2 * MOST_WORDS + len(named):  # with room for marks
                return False
    return _are_numbers(numerals, others - {""}, named)


def _are_numbers(numerals: list[_Text], others: set[str], named: tuple[str, ...]) -> bool:
    """Whole numbers that are stored as text, with no word among them, are taken for codes."""
    texts = [each.text for each in numerals]
    if are_labels(texts) or not (others or _are_fractions(texts)):
        return False
    words = [text for text in others if text in named or not is_missing_mark(text)]
    numbers = len({*texts}) + sum(max(each.values - 1, 0) for each in numerals)
    return are_exceptions(words, named, numbers, sum(each.rows for each in numerals))


def _are_fractions(numerals: list[str]) -> bool:
    """Versions such as 1.1 and 1.10 are not."""
    dotted = {text.strip() for text in numerals if "." in text}
    return 0 < len(dotted) == len({*map(float, dotted)})


def _texts(tally: Tally) -> Iterator[_Text]:
    folded = tally.folded
    rows = folded.n * folded.repeats
    yield from map(_Text, folded.examples, (rows / folded.value_n).tolist(), rows.tolist())
    for text, size in zip(tally.values, tally.sizes, strict=True):
        yield _Text(text, 1, size)
