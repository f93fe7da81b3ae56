"""What a column tells about the target beside another column."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sqlimp.common.settings import Scoring
from sqlimp.counting.columns import Unbinned, binned_columns
from sqlimp.engines.duck import DuckDB
from sqlimp.scoring.columns import Scored, score_columns
from sqlimp.scoring.measures import measure
from sqlimp.stats.chance import chance_within
from sqlimp.stats.design import DesignEffect
from sqlimp.stats.parted import PartedTally
from sqlimp.stats.sample import as_sample
from sqlimp.stats.significance import beats_chance, p_value_together


@dataclass(frozen=True)
class Gain:
    """In bits, with its mean over shuffles."""

    plain: float
    shuffled: float
    rows: float  # as `Evidence` has them

    @property
    def adjusted(self) -> float:
        return self.plain - self.shuffled

    def beyond(self, bits: float) -> "Gain":
        return replace(self, plain=self.plain - bits)

    def beats_chance(self, risk: float) -> bool:
        return beats_chance(self.plain, self.shuffled, self.rows, risk)


@dataclass(frozen=True)
class Together:
    added: Gain  # about the target, once the given column is known
    shared: Gain | None  # about the given column
    is_copy: bool  # its value follows from the given column's
    p_added: float
    p_shared: float  # of the two columns being so alike by chance


def gain_alone(column: Scored) -> Gain:
    evidence = column.evidence
    return Gain(column.score.gain, evidence.shuffled + column.threshold_cost, evidence.rows)


def with_bins_for_pairs(scored: list[Scored], scoring: Scoring, local: DuckDB) -> list[Scored]:
    """Quantile bins for each number that tells nothing alone, since it may with another."""

    def is_silent(column: Scored) -> bool:
        bins = column.counted.bins
        return not (bins and bins.cuts) or "noise" in column.score.flags

    if scoring.method == "quantile":
        return scored
    return in_quantiles(scored, Scoring("quantile"), local, is_silent)


def in_quantiles(
    scored: list[Scored],
    quantiles: Scoring,
    local: DuckDB,
    applies: Callable[[Scored], bool],
) -> list[Scored]:
    """With the numbers to which it `applies` binned and scored again."""
    numbers = [
        replace(
            binned_columns([Unbinned(own.feature, own.histogram, own.identifier)], quantiles)[0],
            effect=own.effect,
            is_entity=own.is_entity,
        )
        for each in scored
        if (own := each.counted).bins and own.histogram and applies(each)
    ]
    again = {each.score.name: each for each in score_columns(numbers, quantiles, local)}
    # The verdict stays the one that allowed for all the columns.
    return [
        replace(new, score=replace(new.score, flags=each.score.flags))
        for each in scored
        for new in [again.get(each.score.name, each)]
    ]


def measure_together(
    local: DuckDB,
    pairs: Iterable[tuple[int, PartedTally]],
    columns: Sequence[Scored],
    given: int,
    shared: bool = False,
) -> dict[int, Together]:
    """By the other column's position. `shared` also measures what the two have in common.

    The given column Z is the part of each tally. I(X; Y given Z) is then the gain of the two as
    one column, less that of Z.
    """
    found, cells = {}, []
    given_gain, given_effect = columns[given].score.gain, columns[given].counted.effect
    for position, tally in pairs:
        against = _against_its_parts(tally)
        cells.append(tally.cells().folded())
        if shared:
            cells.append(against.cells().folded())
        own = columns[position].counted.effect
        beside, of_both = own.beside(given_effect, against.classes), own.against(given_effect)
        found[position] = Together(
            added=_by_chance(tally, beside),
            shared=_by_chance(against, of_both) if shared else None,
            is_copy=bool(np.ptp(tally.values) and np.diff(tally.part).all()),
            p_added=p_value_together(as_sample(tally), beside),
            p_shared=p_value_together(as_sample(against), of_both),
        )
    gains = (each["gain"] for each in (measure(local, cells, ("gain",)) if cells else []))
    return {
        position: replace(
            each,
            added=replace(each.added, plain=max(next(gains) - given_gain, 0)),
            shared=each.shared and replace(each.shared, plain=next(gains)),
        )
        for position, each in found.items()
    }


def _by_chance(tally: PartedTally, effect: DesignEffect) -> Gain:
    """A gain that has yet to be measured."""
    chance = chance_within(as_sample(tally, effect.factor))
    return Gain(0, chance.shuffled, chance.rows * effect.corrections[0].evenness)


def _against_its_parts(tally: PartedTally) -> PartedTally:
    """With the parts for classes."""
    part = tally.part
    against = PartedTally.of_cells(
        np.zeros_like(part), tally.values, part, tally.sizes, classes=part[-1] + 1
    )
    return replace(against, squares=tally.squares and _against_its_parts(tally.squares))
