"""Greedy selection: each pick is the column that adds most to the picks before it."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from sqlimp.counting.pairs import PairCounter
from sqlimp.engines.duck import DuckDB
from sqlimp.scoring.columns import Scored
from sqlimp.scoring.conditional import Gain, Together, gain_alone, measure_together
from sqlimp.stats.purity import FEWEST_ROWS_TO_JUDGE

Method = Literal["cmim", "jmi", "mrmr", "boost"]

_RISK = 0.01
# CMIM's scores only fall, so it need not count the columns far below the best.
_COUNTED_AT_ONCE = 64
_LEFT_OF_NEAR_COPY = 0.1


class Partnership(NamedTuple):
    extra: float  # the bits that the column tells beside the pick, beyond what it tells alone
    pick: int
    column: int


class _Place(NamedTuple):
    """The least is picked."""

    is_near_copy: bool
    is_noise: bool
    loss: float


class Picker:
    """Columns are named by their position."""

    def __init__(
        self,
        columns: list[Scored],
        counter: PairCounter,
        local: DuckDB,
        method: Method,
        adjust: bool,
    ) -> None:
        self._columns, self._counter, self._local = columns, counter, local
        self._method, self._adjust = method, adjust
        self._beside: list[dict[int, Together]] = [{} for _ in columns]
        self.picks: list[int] = []

    def pick(self, candidates: Sequence[int]) -> int:
        """CMIM counts from the best candidates down, until the best is up to date."""
        while True:
            ordered = sorted(candidates, key=self._place)
            stale = [c for c in ordered if len(self._beside[c]) < len(self.picks)]
            if not stale or (self._method == "cmim" and stale[0] != ordered[0]):
                self.picks.append(ordered[0])
                return ordered[0]
            self.count(stale[:_COUNTED_AT_ONCE] if self._method == "cmim" else stale)

    def count(self, columns: Sequence[int]) -> None:
        """These columns beside every pick, in a scan for each pick that is new to them."""
        for pick in self.picks:
            others = [column for column in columns if pick not in self._beside[column]]
            pairs, shared = self._counter.count(pick, others), self._method == "mrmr"
            found = measure_together(self._local, pairs, self._columns, pick, shared)
            for column, together in found.items():
                self._beside[column][pick] = together

    def alone(self, column: int) -> float:
        return self._bits(gain_alone(self._columns[column]))

    def given(self, column: int) -> dict[int, float]:
        """What it tells once each pick is known."""
        return {pick: self._bits(each.added) for pick, each in self._beside[column].items()}

    def adds(self, column: int) -> float:
        """The method's estimate of what it tells once all the picks are known."""
        alone, given = self.alone(column), self.given(column).values()
        if self._method == "cmim" or not given:
            return min([alone, *given])
        if self._method == "jmi":
            return fmean(given)
        shared = (each.shared for each in self._beside[column].values() if each.shared)
        return alone - fmean(map(self._bits, shared))

    def adds_noise(self, column: int) -> bool:
        beside, alone = self._beside[column], self.tells_alone(column)
        if self._method == "jmi" and beside:
            # With nothing to tell alone, it is only the luckiest of all that were tried.
            risk = _RISK / len(beside) / (1 if alone else len(self._columns))
            telling = any(each.p_added <= risk for each in beside.values())
            telling |= alone and not self._overlaps(column)
        else:
            # A test beside a pick is weaker than one alone, so it counts only where much is lost.
            given, half = self.given(column), self.alone(column) / 2
            repeated = (beside[pick] for pick in self._overlaps(column) if given[pick] < half)
            telling = alone and all(each.p_added <= _RISK for each in repeated)
        rows = round(self._columns[column].measures["row_count"])
        return rows >= FEWEST_ROWS_TO_JUDGE and not telling

    def tells_alone(self, column: int) -> bool:
        return self.alone(column) > 0 and "noise" not in self._columns[column].score.flags

    def repeats(self, column: int, left: float = 0.5) -> int | None:
        """The pick that it copies, or that leaves it least to tell, if under the share `left`."""
        if copied := [pick for pick, each in self._beside[column].items() if each.is_copy]:
            return copied[0]
        given = self.given(column)
        pick = min(self._overlaps(column), key=lambda pick: round(given[pick], 12), default=None)
        if pick is None or not self.tells_alone(column):
            return None
        return pick if given[pick] < left * self.alone(column) else None

    def partner(self, column: int) -> Partnership | None:
        """The pick with which it tells clearly more than alone."""
        alone, risk = max(self.alone(column), 0), _RISK / len(self._columns) / len(self.picks)
        extras = {pick: each.added.beyond(alone) for pick, each in self._beside[column].items()}
        clear = (
            Partnership(gain.adjusted, pick, column)
            for pick, gain in extras.items()
            if gain.beats_chance(risk)
        )
        return max(clear, default=None)

    def _place(self, column: int) -> _Place:
        adds = round(self.adds(column), 12)
        # Noise with many values scatters widely, and must not beat a small, sure gain.
        noise = self._adjust and self.adds_noise(column)
        # A copy adds exactly 0, which must not beat noise that chance left just below 0.
        near_copy = (noise or adds <= 0) and self.repeats(column, _LEFT_OF_NEAR_COPY) is not None
        return _Place(self._method == "cmim" and near_copy, noise, -adds)

    def _bits(self, gain: Gain) -> float:
        return gain.adjusted if self._adjust else gain.plain

    def _overlaps(self, column: int) -> list[int]:
        """The picks that it is related to. No other can take away from what it tells."""
        beside = self._beside[column]
        return [pick for pick, each in beside.items() if each.p_shared <= _RISK / len(beside)]
