"""Columns that read two ways, as 1.234 and 01/02/2024 do."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlimp.common.writing import Writing
from sqlimp.sources.text.column_types import PER_COLUMN, TextColumn
from sqlimp.sources.text.spellings import OPPOSITES, Spelling
from sqlimp.sources.text.storage import Storage

_DIFFERENCE = PER_COLUMN.format("min(CASE WHEN {v} <> {rival} THEN text END)")
_OPTIONS = {"date_order": {"dmy", "mdy"}, "decimal": {".", ","}}


@dataclass(frozen=True)
class Settlement:
    proved: set[str]  # the conventions without which some column cannot be read
    ambiguous: set[str]  # the columns that could be read both ways
    doubts: dict[str, str]  # why, for those of them that still can

    @property
    def options(self) -> dict[str, str]:
        """The text options that the cells have settled."""
        proved = {option: self.proved & choices for option, choices in _OPTIONS.items()}
        return {option: ways.pop() for option, ways in proved.items() if len(ways) == 1}


class _Rivalry(NamedTuple):
    column: TextColumn
    own: Spelling  # which reads every cell
    rival: Spelling  # which has the opposite convention


def settle_rivals(
    columns: list[TextColumn],
    delimiter: str,
    as_written: set[str],
    storage: Storage,
    trained: Writing,
) -> Settlement:
    """Read ambiguous columns as a model's training file had them, or as the others are written."""
    conventional = {each.name: own for each in columns if (own := each.convention)}
    rivalries = _unrefuted([*filter(None, map(_rivalry, columns))], storage)
    contested = {each.column.name for each in rivalries}
    plain = {name: own for name, own in conventional.items() if name not in contested}
    proved = {*plain.values()}
    rivalries = [each for each in rivalries if each.column.name not in as_written]
    ambiguous, doubts = set(), {}
    for rivalry, example in zip(rivalries, _differences(rivalries, storage), strict=True):
        if example is None:  # both ways give the same values
            continue
        ambiguous.add(rivalry.column.name)
        chosen = _chosen(rivalry, example, proved, delimiter)
        if chosen := _as_trained(rivalry, chosen, trained, plain, delimiter if columns[1:] else ""):
            rivalry.column.candidates = [chosen]
        else:
            doubts[rivalry.column.name] = _doubt(rivalry, example)
    return Settlement(proved, ambiguous, doubts)


def _rivalry(column: TextColumn) -> _Rivalry | None:
    if column.convention is None:
        return None
    opposite = [s for s in column.candidates if s.convention == OPPOSITES[column.convention]]
    # The last is the widest of its kind.
    return _Rivalry(column, column.candidates[0], opposite[-1]) if opposite else None


def _unrefuted(rivalries: list[_Rivalry], storage: Storage) -> list[_Rivalry]:
    """Those whose rival reads every cell too."""
    misfits = storage.answers([each.column.misfit_of(each.rival) for each in rivalries])
    return [each for each, misfit in zip(rivalries, misfits, strict=True) if misfit is None]


def _differences(rivalries: list[_Rivalry], storage: Storage) -> list[str | None]:
    """For each, a cell to which the two give different values."""
    questions = [
        column.asked(_DIFFERENCE, v=column.value(own), rival=column.value(rival))
        for column, own, rival in rivalries
    ]
    return storage.answers(questions)


def _chosen(rivalry: _Rivalry, example: str, proved: set[str], delimiter: str) -> Spelling | None:
    by_convention = {each.convention: each for each in (rivalry.own, rivalry.rival)}
    if len(agreeing := [by_convention[way] for way in proved if way in by_convention]) == 1:
        return agreeing[0]
    # A point is a decimal point, unless semicolons suggest a country of decimal commas.
    if delimiter == "," or (delimiter != ";" and "," not in example):
        return by_convention.get(".")  # dates have no such default
    return None


def _as_trained(
    rivalry: _Rivalry, chosen: Spelling | None, trained: Writing, plain: dict[str, str], mark: str
) -> Spelling | None:
    """In place of what was `chosen` from this file alone, whose delimiter is `mark`."""
    if not (way := trained.convention(rivalry.column.name, rivalry.own.convention or "")):
        return chosen
    if trained.holds_for(way, plain, mark):
        return rivalry.own if rivalry.own.convention == way else rivalry.rival
    # The file is written otherwise, so the column is in doubt unless both point the same way.
    return chosen if chosen and chosen.convention == way else None


def _doubt(rivalry: _Rivalry, example: str) -> str:
    start = f"In '{rivalry.column.name}', '{example.strip()}' could have"
    if rivalry.own.noun == "dates":
        return f"{start} the day or the month first. Add --date-order dmy or --date-order mdy."
    advice = "Name the decimal mark: --decimal . or --decimal ,"
    return f"{start} a decimal mark or a thousands mark. {advice}"
