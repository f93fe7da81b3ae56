"""A target's values that are no classes of their own: other spellings, and marks for no value."""

from collections import defaultdict
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.notes import Note
from sqlimp.common.schema import TEXTS, Value, truth_of
from sqlimp.common.special import NUMERAL, Special, is_missing_mark
from sqlimp.counting.classes import MOST_NUMBERS_AS_CLASSES
from sqlimp.counting.numerals import holds_numbers
from sqlimp.dataset.feature import Feature
from sqlimp.sql.dialect import is_writable
from sqlimp.sql.labels import value_label
from sqlimp.sql.singles import as_stored, is_single
from sqlimp.stats.codes import find_codes
from sqlimp.stats.tally import Tally

_ORDINARY_NAMES = ("none", "nil", "-")
_NAMES_BY_THEIR_CASE = ("Na", "Nan", "Nat", "NAT", "nat")  # such as sodium, or a party
_SHORTEST_WORD, _LONGEST_ABBREVIATION = 3, 5
_FEWEST_ROWS_OF_A_CODE = 3


class Renaming(NamedTuple):
    names: dict[Value, Value | None]  # what each is read as, where None is missing
    notes: list[Note]


def false_classes(column: Feature, tally: Tally, special: Special) -> Renaming:
    """From the target's rows by value. Where it could be either way, it asks."""
    if column.sql.type in TEXTS:
        _require_no_amount(column.name, tally)
        sizes = zip(tally.values.tolist(), tally.sizes.tolist(), strict=True)
        return _among_words(column.name, {name: n for name, n in sizes if is_writable(name)})
    if column.kind == "numeric" and len(tally.values) > MOST_NUMBERS_AS_CLASSES:
        return _among_amounts(column, tally, special)
    return Renaming({}, [])


def _require_no_amount(target: str, tally: Tally) -> None:
    """One word must not turn each of its numbers into a class."""
    names = tally.values.tolist()
    words = [name for name in names if not (NUMERAL.fullmatch(name) or is_missing_mark(name))]
    if words and len(names) > MOST_NUMBERS_AS_CLASSES and holds_numbers([tally], ()):
        raise SqlimpError(
            f"The target '{target}' is a number, but holds '{words[0]:.40}'. Leave such rows out"
            " with --where and name it in --numeric, or name it in --categorical."
        )


def _among_amounts(column: Feature, tally: Tally, special: Special) -> Renaming:
    """A code is no amount, and would sway every mean."""
    found = find_codes(tally) if special.seeks_codes else []
    rows = dict(zip(tally.values.tolist(), tally.sizes.tolist(), strict=True))
    found = [code for code in found if rows[code] >= _FEWEST_ROWS_OF_A_CODE]
    notes = []
    if cells := [value_label(code, column.sql.type) for code in found]:
        text = f"In '{column.name}', {some(cells)} is taken for a code, and so for missing."
        notes.append(Note(f"{text} If not, add --special '{column.name}='.", quotes=cells))
    is_narrow = is_single(column.column, column.sql.dialect)
    named = map(as_stored, special.codes) if is_narrow else special.codes
    return Renaming(dict.fromkeys([*named, *found]), notes)


def _among_words(target: str, rows: dict[str, float]) -> Renaming:
    marks = _marks(target, [*rows])
    spellings: dict[str, list[str]] = defaultdict(list)
    for name in sorted(rows.keys() - marks, key=lambda name: (-rows[name], name)):
        spellings[name.strip().casefold()].append(name)
    # Short names that are the only classes, as y and Y or AA and Aa, can only be meant to differ.
    if len(spellings) == 1 and len(only := next(iter(spellings))) < _SHORTEST_WORD and only != "no":
        spellings.clear()
    names: dict[Value, Value | None] = dict.fromkeys(marks)
    notes = []
    for usual, *others in spellings.values():
        _require_one_meaning(target, usual, others)
        names |= dict.fromkeys(others, usual)
    if respelled := [(name, usual) for name, usual in names.items() if usual is not None]:
        pairs = some(f"'{name}' as '{usual}'" for name, usual in respelled)
        text = f"In '{target}', case and outer spaces make no other class, so it counts {pairs}."
        notes.append(Note(text, quotes=[str(name) for pair in respelled for name in pair]))
    if marks:
        listed = some(f"'{mark}'" for mark in marks)
        notes.append(Note(f"In '{target}', {listed} is taken for missing.", quotes=marks))
    return Renaming(names, notes)


def _marks(target: str, names: list[str]) -> list[str]:
    """Those that mean missing. Beside only one other class, such a mark is a class."""
    marks = [n for n in names if is_missing_mark(n) and n.strip().lower() not in _ORDINARY_NAMES]
    marks = [mark for mark in marks if "*" not in mark]  # as in a rating
    marks = [mark for mark in marks if mark.strip() not in _NAMES_BY_THEIR_CASE]
    others = [name for name in names if name not in marks]
    if len(others) < 2:
        return []
    for mark in marks:
        # NA is also North America and Namibia.
        is_abbreviation = mark == "NA" and all(map(_is_abbreviation, others))
        if is_abbreviation or mark.strip().lower() == "missing":
            raise SqlimpError(
                f"In the target '{target}', '{mark}' may be a class or mean that there is none."
                " Name the target in --categorical to keep it, or leave it out with --where."
            )
    return marks


def _is_abbreviation(name: str) -> bool:
    return name.isupper() and 1 < len(name) <= _LONGEST_ABBREVIATION and truth_of(name) is None


def _require_one_meaning(target: str, usual: str, others: list[str]) -> None:
    """In a letter or two, such as the genotypes AA and Aa, case may be the meaning."""
    plain = usual.strip()
    if len(plain) >= _SHORTEST_WORD or truth_of(plain) is not None:
        return
    for other in (each for each in others if each.strip() != plain):
        raise SqlimpError(
            f"The classes '{usual}' and '{other}' of '{target}' differ only by case."
            " If they are one, give the target as upper(...) of the column. If not, name it in"
            " --categorical."
        )
