"""The alarms on one column, in words and for a page."""

from collections import defaultdict
from dataclasses import astuple, dataclass, replace

from sqlimp.common.errors import some
from sqlimp.common.text import percent, printable, rounded, visible
from sqlimp.output.document import Alarm, Changes, Passage
from sqlimp.quality.reports.track import Spell
from sqlimp.quality.verdict import CloseUp, Verdict

_MOST_GROUPS = 4
_CLOSE_UPS = {"typical": "typical value", "missing": "(missing)", "grown": "the values that grew"}


@dataclass(frozen=True)
class Entry:
    verdicts: list[Verdict]  # failures first
    group_by: str | None
    spell: Spell | None = None
    unit: str = "period"

    @property
    def status(self) -> str:
        return self.verdicts[0].status

    @property
    def name(self) -> str:
        """For a headline: the column, or else the check."""
        first = self.verdicts[0]
        return printable(first.rule if first.column is None else visible(first.column))

    @property
    def subject(self) -> str:
        groups = dict.fromkeys(visible(v.group) for v in self.verdicts if v.group is not None)
        place = f" at {self.group_by} = {some(groups, 3)}" if groups else ""
        rules = ", ".join(dict.fromkeys(v.rule for v in self.verdicts))
        return printable(f"{column_of(self.verdicts[0])}{place}: {rules}")

    def alarm(self) -> Alarm:
        passages = [
            Passage(title, _sentences(own), _changes(own)) for title, own in self._by_group()
        ]
        passages += [Passage("", [text]) for text in self._others()]
        return Alarm(self.status, self.subject, passages, self._advice(), " ".join(self._since()))

    def lines(self) -> list[str]:
        lines = []
        for title, own in self._by_group():
            lines += [f"{title}:"] if title else []
            lines += [*_sentences(own), *moves_in_words(_telling(own))]
        return [*map(printable, [*lines, *self._others(), *self._since(), *self._advice()])]

    def _groups(self) -> dict[str | None, list[Verdict]]:
        groups = defaultdict(list)
        for verdict in self.verdicts:
            groups[verdict.group].append(verdict)
        return groups

    def _by_group(self) -> list[tuple[str, list[Verdict]]]:
        """The first few, each with a title if there are several."""
        if len(groups := self._groups()) == 1:
            return [("", self.verdicts)]
        return [
            ("In all rows", own)
            if name is None
            else (f"At {self.group_by} = {visible(name)}", [*map(_in_brief, own)])
            for name, own in [*groups.items()][:_MOST_GROUPS]
        ]

    def _others(self) -> list[str]:
        names = ["all rows" if n is None else visible(n) for n in self._groups()][_MOST_GROUPS:]
        return [f"Also at {some(names, 10)}, which --format json lists."] if names else []

    def _since(self) -> list[str]:
        return [self.spell.in_words(self.unit)] if self.spell else []

    def _advice(self) -> list[str]:
        """A rule quietens one check, so any other that is as grave needs its own."""
        advised = [v for v in self.verdicts if v.advice and v.status == self.status]
        if not advised:
            return []
        first, advice = advised[0], str(advised[0].advice)
        others = dict.fromkeys(f'"{v.rule}"' for v in advised if v.rule != first.rule)
        if others and advice.endswith('"off".'):
            advice += f" It takes such a rule for {' and '.join(others)} too."
        return [advice]


def column_of(verdict: Verdict) -> str:
    return "the table" if verdict.column is None else visible(verdict.column)


def moves_in_words(verdict: Verdict) -> list[str]:
    return [
        printable(f"{m.value}: {percent(m.before)} → {percent(m.after)}") for m in verdict.moved
    ]


def _in_brief(verdict: Verdict) -> Verdict:
    """For one group of several, whose title says where it is."""
    return replace(verdict, where=None, moved=verdict.moved[:1])


def _sentences(verdicts: list[Verdict]) -> list[str]:
    said = dict.fromkeys(v.summary or f"Expected {v.expected}, found {v.found}." for v in verdicts)
    places = dict.fromkeys(verdict.where for verdict in verdicts)
    return [*said, *(f"Where: {w}" for w in places if w and w not in " ".join(said))]


def _telling(verdicts: list[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: len(verdict.moved))


def _changes(verdicts: list[Verdict]) -> list[Changes]:
    changes = [_of_close_up(v.close_up, str(v.where)) for v in verdicts if v.close_up]
    if moved := _telling(verdicts).moved:
        rows = "the rows" if verdicts[0].group is None else "the rows of this group"
        caption = f"Share of {rows}, for the values that moved most"
        changes.append(Changes(caption, [*map(astuple, moved)], percent))
    return changes


def _of_close_up(close_up: CloseUp, where: str) -> Changes:
    caption, figures = f"Only the rows where {where}", (close_up.before, close_up.after)
    if close_up.period is None:
        caption += ", against all rows before"
    rows = [(_CLOSE_UPS.get(close_up.figure, ""), *figures)]
    if close_up.figure != "typical":
        return Changes(caption, rows, percent)
    return Changes(caption, rows, rounded, (min(0, *figures), max(0, *figures)))
