"""The built-in checks on one column: then against now."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sqlimp.checks.observing import Observation
from sqlimp.checks.record import FEWEST_ROWS_TO_NAME, MISSING, MOST_NAMED, OTHER, FrozenColumn
from sqlimp.checks.results import Move
from sqlimp.common.schema import TEMPORAL, ColumnType, Number, value_name
from sqlimp.common.text import percent, visible
from sqlimp.engines.duck import DuckDB
from sqlimp.scoring.measures import measure
from sqlimp.stats import drift
from sqlimp.stats.arrays import Floats, total_by
from sqlimp.stats.chance import shuffled_gains
from sqlimp.stats.purity import PURE_SHARE
from sqlimp.stats.significance import differ, gain_fell, psi_exceeds
from sqlimp.stats.tally import Tally

_WEAKEST_SIGNAL = 0.01
_NEARLY_PURE, _FAR_FROM_PURE = 0.9, 0.7
_MOVES_SHOWN = 3
_FEWEST_KEYS = 100
# With fewer rows, only a gross fault could show, so finding none is no pass.
_FEWEST_ROWS = 30
# The least rise in the share of something that a sound table all but lacks.
_LEAST_RISE = 0.01


@dataclass(frozen=True)
class Finding:
    """`sound` is None where the rows cannot tell."""

    sound: bool | None
    expected: str
    found: str
    moved: list[Move] = field(default_factory=list)
    figure: float | None = None
    limit: float | None = None
    change: str | None = None  # if it is not sound: what the column does, as in "is missing"
    mild: bool = False  # it only warns


@dataclass
class Comparison:
    """Each check gives None where it does not apply to the column."""

    was: FrozenColumn
    now: Observation
    classes: dict[str, int | None]  # where each of the baseline's classes is today
    risk: float  # of a false alarm, per check
    local: DuckDB
    is_own_group: bool = False  # a group, compared with itself

    @cached_property
    def _before(self) -> Floats:
        """The baseline's counts. Its values with one row stand for those it had yet to meet."""
        before, after = np.array(self.was.counts or self.now.counts, np.float64), self.now.counts
        singles = np.flatnonzero(before[: len(self.was.values)] == 1)
        if len(singles) and self.was.categorical and after.any():
            moved = min(after[OTHER] / after.sum() * before.sum(), len(singles))
            before[singles] -= moved / len(singles)
            before[OTHER] += moved
        return before

    @cached_property
    def _missing_and_known(self) -> list[Floats]:
        return [np.array([n[MISSING], n[:MISSING].sum()]) for n in self._both()]

    @cached_property
    def moves_on(self) -> bool:
        """Whether new values are the rule."""
        return bool({"identifier", "dates"} & {*self.was.flags}) or self.was.type in TEMPORAL

    def nulls(self, most: float, first_ones: bool = False) -> Finding:
        """With `first_ones`, a smaller rise warns in a column that never had a missing value."""
        before, after = self._missing_and_known
        then, now = float(before[0] / before.sum()), float(after[0] / after.sum())
        mild = first_ones and not then and _LEAST_RISE < now <= most
        limit = _LEAST_RISE if mild else then + most
        sound = self._sound(mild or now - then > most, before, after)
        moved = [Move("(missing)", then, now)] if sound is False else []
        change = f"is missing in {percent(now)} of rows"
        return Finding(
            sound, f"about {percent(then)} missing", percent(now), moved, now, limit, change, mild
        )

    def unique(self) -> Finding | None:
        if "identifier" not in self.was.flags or self.was.is_date:
            return None
        known = max(sum(self.was.counts[:MISSING]), 1)
        at_most = (known - self.was.distinct_values + 1) / known if self.was.categorical else 0
        then = self.was.gist.commonest if self.was.gist else max(at_most, 1 / known)
        return self._risen(then, self.now.gist.commonest, "one value", "is an identifier, but has")

    def placeholders(self) -> Finding | None:
        was = self.was
        if not was.is_date or not (was.gist or (was.edges and was.edges[0] > 0)):
            return None
        then = was.gist.placeholders if was.gist else 0
        return self._risen(then, self.now.gist.placeholders, "a date such as 1970-01-01", "has")

    def direction(self) -> bool | None:
        """Whether the bins that had most of a class still do. None where neither way is clear."""
        places = [*self.classes.values()]
        if None in places:
            return None
        before = np.array(self.was.class_counts, np.float64)
        after = self.now.class_counts[np.array(places)]
        excess = before - np.outer(before.sum(axis=1), before.sum(axis=0)) / before.sum()
        label = int(abs(excess).sum(axis=1).argmax())
        sides = excess[label] > 0, excess[label] < 0
        then, now = (
            np.array([[n[label, side].sum(), n[:, side].sum()] for side in sides])
            for n in (before, after)
        )
        if not (then[:, 1].all() and now[:, 1].all()):
            return None
        usual, gap = (n[0, 0] / n[0, 1] - n[1, 0] / n[1, 1] for n in (then, now))
        now[:, 1] -= now[:, 0]
        clear = abs(gap) > usual / 2 / (len(places) - 1) and differ(now[0], now[1], self.risk)
        return bool(gap > 0) if clear else None

    def _risen(self, then: float, now: float, what: str, verb: str) -> Finding:
        """For shares of the rows that have a value."""
        before, after = (
            np.array([share, 1 - share]) * n[1]
            for share, n in zip((then, now), self._missing_and_known, strict=True)
        )
        limit = float(max(2 * then + _LEAST_RISE, 2 / max(after.sum(), 2)))
        sound = self._sound(now > limit, before, after)
        return Finding(
            sound,
            f"{what} in at most {percent(min(limit, 1))} of rows",
            percent(now),
            figure=now,
            limit=limit,
            change=f"{verb} {what} in {percent(now)} of rows",
        )

    def _sound(self, past_limit: bool, before: Floats, after: Floats) -> bool | None:
        if past_limit:
            return False if differ(before, after, self.risk) else None
        return True if min(before.sum(), after.sum()) >= _FEWEST_ROWS else None

    def emptied(self) -> Finding | None:
        """A sparse column can lose every value, and its missing share hardly moves."""
        before, after = self._missing_and_known
        if after[1] or not differ(before, after, self.risk):
            return None
        expected = f"values in about {percent(before[1] / before.sum())} of rows"
        return Finding(False, expected, "none", change="has no values left")

    def collapse(self) -> Finding | None:
        if self.was.distinct_values < 2:
            return None
        before, after = (n[:MISSING] for n in self._both())
        expected = "several values"
        if len(self.now.ends) > 1:
            return Finding(True, expected, expected)
        if after.sum() < 2:
            return Finding(
                None, expected, "only one row has a value" if after.any() else "no values"
            )
        position = int(after.argmax())
        # A night's table may well hold one day, but not a default such as 1970.
        is_date = self.was.type in TEMPORAL or "dates" in self.was.flags
        if is_date and (position or not self.was.edges):
            return Finding(True, "current dates", "one date")
        usual = before[position]
        usual = min(usual, before.sum() / 2) if position == len(before) - 1 else usual
        sides = np.array([usual, before.sum() - usual]), np.array([after.sum(), 0])
        sound = False if differ(*sides, self.risk) else self._sound(False, *sides)
        moved = self._moves(*self._both())[:1]
        return Finding(sound, expected, "one value", moved, 1, 2, "has only one value left")

    def psi(self, known_only: bool = False) -> float:
        return float(drift.psi_terms(*self._pooled(known_only)).sum())

    def _pooled(self, known_only: bool) -> tuple[Floats, Floats]:
        before, after = self._both(known_only)
        number = drift.pools(before, after, self._alone)
        before, after = total_by(number, before), total_by(number, after)
        if rows := self._surge:
            before[number[OTHER]] -= rows[0]
            after[number[OTHER]] -= rows[1]
            before, after = np.append(before, rows[0]), np.append(after, rows[1])
        return before, after

    def drift(self, most: float, known_only: bool = False) -> Finding | None:
        if self.moves_on:
            return None
        expected, sides = f"PSI at most {most:g}", self._both(known_only)
        if not all(side.any() for side in sides):
            return Finding(None, expected, "no values")
        if self._counted_on:
            return Finding(None, expected, "numbers that carry on, as a key's do")
        index = self.psi(known_only)
        sound = self._sound(index > most, *self._pooled(known_only))
        # The index of a small group is inflated, and there are many groups.
        if sound is False and self.is_own_group:
            sound = (
                False if psi_exceeds(index, most, *self._pooled(known_only), self.risk) else None
            )
        found = f"{index:.3f}" + ", within sampling noise" * (index > most and sound is None)
        moves = self._moves(*sides)
        if rows := self._surge:
            then, now = (float(n / side.sum()) for n, side in zip(rows, sides, strict=True))
            surge = Move(f"{visible(self.now.newcomer[1]):.40}, rare or unseen before", then, now)
            moves = sorted([surge, *moves], key=lambda m: -abs(m.after - m.before))[:_MOVES_SHOWN]
        return Finding(sound, expected, found, moves, index, most, self._shift)

    @property
    def _shift(self) -> str:
        was, now = self.was, self.now.gist.typical
        if not was.edges or now is None:
            return "has another mix of values"
        # An older baseline has no median, but a cut lies near it.
        middle = np.searchsorted(np.cumsum(was.counts), sum(was.counts[:MISSING]) / 2)
        then = was.gist.typical if was.gist else was.edges[min(int(middle), len(was.edges) - 1)]
        before, after = (_spelled(each or 0, was.type) for each in (then, now))
        if before == after:
            return f"has another spread, around the same typical value of {after}"
        return f"has shifted: its typical value went from {before} to {after}"

    def watches(self, check: str) -> bool:
        """Whether a check that needs labels applies."""
        if check == "signal":
            return not self.moves_on and (self.was.scores.get("explained") or 0) >= _WEAKEST_SIGNAL
        if check == "suspect" and len(self.classes) != 2:
            return False
        return not {check, "leak"}.intersection(self.was.flags)

    def signal(self, most: float) -> Finding:
        then, now = self.was.scores["explained"] or 0, self._explained
        sound: bool | None = now >= (1 - most) * then
        found = percent(now)
        if not sound and not self._lost_in_frozen_bins(most):
            sound, found = None, f"{found}, on too few rows to tell"
        return Finding(
            sound,
            f"about {percent(then)} explained",
            found,
            [],
            now,
            (1 - most) * then,
            f"tells less about the target: it explained {percent(then)}, and now {percent(now)}",
        )

    def leak(self) -> Finding:
        leaks = self.now.score is not None and "leak" in self.now.score.flags
        finding = self._given_away(leaks, "no leak", f"{percent(self._explained)} explained")
        change = f"now gives the target away, and explains {percent(self._explained)} of it"
        return replace(finding, figure=self._explained, change=change)

    def suspect(self) -> Finding:
        if len(self.now.class_counts) != 2:
            return Finding(None, "no partial leak", "other than two classes")
        leaks = self.now.score is not None and "leak" in self.now.score.flags
        # A copied label often lands on a value that a few other rows have too.
        line = _NEARLY_PURE if self.was.purity < _FAR_FROM_PURE else PURE_SHARE
        suspect = self.was.purity < line <= self.now.purity and not leaks
        found = f"rows that are {percent(self.now.purity)} one class" if suspect else "none"
        finding, change = self._given_away(suspect, "no partial leak", found), f"now has {found}"
        return replace(finding, figure=float(self.now.purity), limit=line, change=change)

    @property
    def _counted_on(self) -> bool:
        """A key with repeats or gaps: whole numbers that start past the old ones, as closely."""
        was, today = self.was, [end for end in self.now.ends if not isinstance(end, str)]
        if not was.edges or not today or was.distinct_values < _FEWEST_KEYS:
            return False
        room, rows = was.edges[-1] - was.edges[0] + 1, sum(was.counts)
        is_key = was.type in (ColumnType.WHOLE, ColumnType.REAL) and was.distinct_values >= max(
            room / 2, rows / 20
        )
        is_key &= room >= was.distinct_values
        as_close = (max(today) - min(today)) / self.now.counts.sum() <= 2 * room / rows
        return bool(is_key and as_close and min(today) >= was.edges[-1])

    @property
    def _explained(self) -> float:
        return self.now.score.explained if self.now.score else 0.0

    @cached_property
    def _surge(self) -> tuple[float, float] | None:
        """A value that was too rare for a bin and now is not: its most rows then, and rows now."""
        was, rows = self.was, self.now.newcomer[0]
        if not was.categorical or not was.counts:
            return None
        known = sum(was.counts[:MISSING])
        most = (
            1 if was.names_every_value else max(sum(was.counts) / MOST_NAMED, FEWEST_ROWS_TO_NAME)
        )
        grew = rows >= FEWEST_ROWS_TO_NAME and rows * known > most * self.now.counts[:MISSING].sum()
        return (most, rows) if grew and most < self._before[OTHER] else None

    @property
    def _alone(self) -> list[int]:
        return [OTHER, MISSING, *[0] * bool(self.was.edges and not self.was.values)]

    def _both(self, known_only: bool = False) -> tuple[Floats, Floats]:
        if not known_only:
            return self._before, self.now.counts
        kept = np.arange(self.was.size) < self.was.size - 1
        return self._before * kept, self.now.counts * kept

    def _moves(self, before: Floats, after: Floats, among: str = "") -> list[Move]:
        names = self.was.bin_names()
        if self.now.newcomer[0] and not self.was.edges:
            names[OTHER] = f"{names[OTHER][:-1]}, such as {self.now.newcomer[1]:.40})"
        then, now = before / before.sum(), after / after.sum()
        largest = np.argsort(-abs(now - then).round(12), kind="stable")[:_MOVES_SHOWN].tolist()
        return [
            Move(names[k] + among, float(then[k]), float(now[k]))
            for k in largest
            if abs(now[k] - then[k]) > 1e-12
        ]

    def _given_away(self, flagged: bool, expected: str, found: str) -> Finding:
        """A column that was always near the line has not changed by crossing it."""
        was = self.was
        shows_all = was.class_counts and not self.moves_on and (was.edges or was.names_every_value)
        if not flagged or not shows_all or None in self.classes.values():
            return Finding(not flagged, expected, found)
        rarest_first = sorted(
            zip(self.classes, was.class_counts, strict=True), key=lambda c: sum(c[1])
        )
        for name, rows in rarest_first:
            before, after = np.array(rows, np.float64), self.now.class_counts[self.classes[name]]
            number = drift.pools(before, after, self._alone)
            if differ(total_by(number, before), total_by(number, after), self.risk):
                return Finding(
                    False, expected, found, self._moves(before, after, f", in class {name}")
                )
        return Finding(True, expected, f"{found}, as in the baseline within sampling noise")

    def _lost_in_frozen_bins(self, most: float) -> bool:
        """Supervised cuts vanish on few rows, so the fall must show in fixed bins as well."""
        before, after = np.array(self.was.class_counts, np.float64), self.now.class_counts
        rows = before.sum(), after.sum()
        gain = self.was.scores.get("adjusted_gain") or 0
        if not gain_fell(gain, rows[0], 0, rows[1], 1, self.risk):
            return False
        number = drift.pools(before.sum(axis=0), after.sum(axis=0), self._alone, len(before))
        cells = [
            Tally.of_table(np.array([total_by(number, n) for n in side]).T).cells()
            for side in (before, after)
        ]
        then, now = measure(self.local, cells)
        gains = np.array([then["gain"], now["gain"]]) - shuffled_gains(cells)
        # A class that has become rarer leaves less to explain.
        due = gains[0] * min(now["target_entropy"] / then["target_entropy"], 1)
        freedom = int((then["distinct_values"] - 1) * (then["classes"] - 1))
        fell = gain_fell(due, rows[0], gains[1], rows[1], freedom, self.risk)
        return fell and bool(gains[1] < (1 - most) * due)


def _spelled(value: Number, column_type: ColumnType) -> str:
    if column_type in TEMPORAL:
        return value_name(value, column_type)
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:z.4g}"
