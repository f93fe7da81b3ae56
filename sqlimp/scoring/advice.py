"""Notes on what could make the scores tell more."""

import shlex

from sqlimp.common.errors import some
from sqlimp.common.notes import Note
from sqlimp.common.settings import Scoring
from sqlimp.common.text import percent, plural
from sqlimp.counting.columns import Counted
from sqlimp.scoring.columns import Scored
from sqlimp.scoring.evidence import left_uncut
from sqlimp.sql.labels import value_label
from sqlimp.stats.purity import FEWEST_ROWS_TO_JUDGE

_MOST_LISTED = 5
_FEWEST_TEXTS, _FEWEST_WORDS = 30, 5


def advice(
    every: list[Scored], shown: set[str], rows: int, scoring: Scoring, on_bins: bool
) -> list[str]:
    """About the columns that are `shown`. Without `on_bins`, none is given on `--bins`."""
    scored = [each for each in every if each.score.name in shown]
    notes = []
    if rows < FEWEST_ROWS_TO_JUDGE:
        notes.append(
            f"Under {FEWEST_ROWS_TO_JUDGE} rows, the table is too small to judge leaks or noise."
        )
    if on_bins and (names := _uncut(scored, scoring)):
        notes.append(
            f"No cut was worth making in {some(names)}. Try --bins best-split to force one."
        )
    for each in scored:
        if each.is_real and each.counted.is_finely_cut_time:
            notes.append(_memorises(each, every))
    if scoring.drop_missing and (known := _known_shares(scored, rows)):
        notes.append(
            f"Scores cover the known rows only, and the order weighs them by share: {some(known)}."
        )
    return notes


def prose_notes(columns: list[Counted]) -> list[str]:
    texts = (each for each in columns if each.feature.sql.dialect.words)
    if not (names := [each.feature.name for each in texts if _is_prose(each)]):
        return []
    return [f"To score the words in {some(names)}, add --words {shlex.quote(names[0])}."]


def _is_prose(column: Counted) -> bool:
    """Or tags. Many different values, and most of them have several words."""
    tally = column.tally
    if column.feature.sql.wire_type != "text" or tally.value_count() < _FEWEST_TEXTS:
        return False
    examples = [*tally.values[:: len(tally.values) // 100 + 1], *tally.folded.examples]
    several = sum(len(text.split()) >= _FEWEST_WORDS or "|" in text for text in examples)
    return 2 * several > len(examples) and not column.personal > 0.5


def _uncut(scored: list[Scored], scoring: Scoring) -> list[str]:
    """The numbers in one bin that might tell something in more."""
    uncut = [s for s in scored if left_uncut(s.counted, scoring) and not s.counted.flags]
    if scoring.method == "auto":  # there a number that tells anything has bins
        uncut = [each for each in uncut if "noise" not in each.score.flags]
    return [each.score.name for each in uncut]


def _known_shares(scored: list[Scored], rows: int) -> list[str]:
    scores = (each.score for each in scored if each.score.missing)
    return [f"{score.name} {percent(1 - score.missing / rows)}" for score in scores]


def _memorises(column: Scored, scored: list[Scored]) -> str:
    name = column.score.name
    has_parts = any(each.score.name == f"{name}.weekday" for each in scored)
    remedy = "Go by its parts." if has_parts else f"--date-parts adds {name}.weekday and the like."
    return (
        f"'{name}' is cut into {column.score.distinct_values:,} periods, which only memorise the"
        f" past and tell nothing of later rows. {remedy}"
    )


def reading_notes(columns: list[Counted]) -> list[Note]:
    """On the columns that were not counted as their type would suggest."""
    notes = []
    if special := [each for each in columns if each.special and not each.personal]:
        notes.append(_on_special(special))
    found = (each for each in columns if each.feature.is_found_categorical and not each.is_entity)
    if names := [each.feature.name for each in found]:
        notes.append(
            Note(
                f"Counted as categories, since they tell clearly more that way: {some(names)}."
                " If one is a measurement, name it in --numeric."
            )
        )
    return notes


def _on_special(columns: list[Counted]) -> Note:
    places, quotes = [], []
    for column in columns[:_MOST_LISTED]:
        cells = [value_label(value, column.feature.sql.type)[:40] for value in column.special]
        shown = (
            f"'{c}'" if isinstance(v, str) else c
            for c, v in zip(cells, column.special, strict=True)
        )
        places.append(f"{some(shown)} in {column.feature.name}")
        quotes += cells
    if others := len(columns) - len(places):
        places.append(f"some in {plural(others, 'more column')}")
    return Note(f"Counted apart from the numbers around them: {'; '.join(places)}.", quotes=quotes)
