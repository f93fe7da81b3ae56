"""Verdicts as blocks, JUnit cases and records. One broken column is one entry."""

from collections import Counter, defaultdict
from dataclasses import asdict, astuple, dataclass
from typing import Any

from sqlimp.common.errors import some
from sqlimp.common.text import percent, plural, printable, visible
from sqlimp.output.document import Alarm, Alarms, Block, Cell, Grid, Paragraph
from sqlimp.output.junit import Case
from sqlimp.quality.verdict import Verdict

_STATUSES = {"fail": "failed", "warn": "warned", "skipped": "skipped", "pass": "passed"}
_MOST_WITHOUT_OVERVIEW = 8
_MOST_SHOWN = 50
_MOST_LISTED = 10_000
_MOST_SENTENCES = 4


@dataclass(frozen=True)
class Listing:
    """The verdicts on one table, or on one period of it."""

    verdicts: list[Verdict]
    fail_on: str = "fail"
    group_by: str | None = None

    @property
    def passed(self) -> bool:
        return not self._with("fail", self.fail_on)

    def counts(self) -> dict[str, int]:
        counts = Counter(verdict.status for verdict in self.verdicts)
        return {status: counts[status] for status in _STATUSES}

    def tally(self) -> str:
        """Such as `1 check failed, 8 passed`. Without the noun, it could be read as rows."""
        found = [(n, _STATUSES[status]) for status, n in self.counts().items() if n]
        return ", ".join(
            f"{f'{n:,}' if k else plural(n, 'check')} {outcome}"
            for k, (n, outcome) in enumerate(found)
        )

    def failures(self) -> list[str]:
        entries = self._entries()
        return [self._subject(e) for e in entries if e[0].status in ("fail", self.fail_on)]

    def records(self) -> list[dict[str, Any]]:
        return [asdict(v) | {"moved": "; ".join(_moves(v))} for v in self.verdicts]

    def cases(self, prefix: str = "") -> list[Case]:
        outcomes = {"skipped": "skipped", "warn": "system-out", "fail": "failure"}
        outcomes[self.fail_on] = "failure"
        entries = self._entries() + [[verdict] for verdict in self._with("skipped", "pass")]
        return [
            Case(prefix + self._subject(entry), outcomes.get(entry[0].status), self._lines(entry))
            for entry in entries
        ]

    def blocks(self) -> list[Block]:
        entries, skips = self._entries(), self._skips()
        shown, rest = entries[:_MOST_SHOWN], entries[_MOST_SHOWN:]
        written = [(e[0].status, "\n".join([self._subject(e), *self._lines(e)])) for e in shown]
        drawn = [*map(self._alarm, shown), *(Alarm(status, "", text, []) for status, text in skips)]
        unshown = [verdict for entry in rest for verdict in entry]
        blocks: list[Block] = [self._overview()] if len(entries) > _MOST_WITHOUT_OVERVIEW else []
        blocks.append(Alarms(written + skips, drawn, lambda: self._listed(unshown)))
        if rest:
            blocks.append(Paragraph(f"And {len(rest):,} more, which --format json lists."))
        return blocks

    def _overview(self) -> Grid:
        """Many alarms of one kind usually have one cause."""
        places: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for v in self._with("fail") + self._with("warn"):
            places[v.rule, v.status][_column(v)] = None
        ordered = sorted(places.items(), key=lambda each: (each[0][1], -len(each[1])))
        rows: list[list[Cell]] = [
            [printable(rule), _STATUSES[status], f"{len(names):,}", printable(some(names, 3))]
            for (rule, status), names in ordered
        ]
        return Grid(["check", "verdict", "columns", "such as"], "<<><", rows, widest_cell=48)

    def _with(self, *statuses: str) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.status in statuses]

    def _entries(self) -> list[list[Verdict]]:
        """The alarms on each column, failures first."""
        entries = defaultdict(list)
        for verdict in self._with("fail") + self._with("warn"):
            entries[verdict.column, verdict.column is None and verdict.rule].append(verdict)
        return [*entries.values()]

    def _subject(self, entry: list[Verdict]) -> str:
        groups = dict.fromkeys(visible(v.group) for v in entry if v.group is not None)
        place = f" at {self.group_by} = {some(groups, 3)}" if groups else ""
        rules = ", ".join(dict.fromkeys(v.rule for v in entry))
        return printable(f"{_column(entry[0])}{place}: {rules}")

    def _alarm(self, entry: list[Verdict]) -> Alarm:
        moves = [*map(astuple, _telling(entry).moved)]
        text = " ".join(self._sentences(entry))
        return Alarm(entry[0].status, self._subject(entry), text, moves, _advice(entry))

    def _lines(self, entry: list[Verdict]) -> list[str]:
        return [
            *map(printable, [*self._sentences(entry), *_moves(_telling(entry)), *_advice(entry)])
        ]

    def _sentences(self, entry: list[Verdict]) -> list[str]:
        several = len({verdict.group for verdict in entry}) > 1
        said = dict.fromkeys(
            (f"At {visible(v.group)}: " if several and v.group is not None else "")
            + (v.summary or f"Expected {v.expected}, found {v.found}.")
            for v in entry
        )
        shown = [*said][:_MOST_SENTENCES]
        if rest := len(said) - len(shown):
            shown.append(f"And {rest:,} more, which --format json lists.")
        places = dict.fromkeys(verdict.where for verdict in entry[:_MOST_SENTENCES])
        return shown + [f"Where: {w}" for w in places if w and w not in " ".join(shown)]

    def _listed(self, alarms: list[Verdict]) -> Grid:
        """These alarms, then the passes."""
        rows: list[list[Cell]] = [
            [self._subject([v]), v.status, v.expected, v.found]
            for v in (alarms + self._with("pass"))[:_MOST_LISTED]
        ]
        return Grid(["check", "verdict", "expected", "found"], "<<<<", rows)

    def _skips(self) -> list[tuple[str, str]]:
        by_rule = defaultdict(list)
        for verdict in self._with("skipped"):
            by_rule[verdict.rule, verdict.summary].append(verdict)
        entries = []
        for (rule, summary), verdicts in by_rule.items():
            names = map(_column, verdicts)
            groups = dict.fromkeys(v.group for v in verdicts if v.group is not None)
            place = f" at {some(groups, 3)}" if groups else ""
            why = (
                summary[0].lower() + summary[1:].removesuffix(".") if summary else verdicts[0].found
            )
            text = f"{some(dict.fromkeys(names), 3)}{place}: {rule} ({why})"
            entries.append(("skipped", printable(text)))
        return entries


def _column(verdict: Verdict) -> str:
    return "the table" if verdict.column is None else visible(verdict.column)


def _telling(entry: list[Verdict]) -> Verdict:
    """Of the first group's verdicts, the one that shows most."""
    return max((v for v in entry if v.group == entry[0].group), key=lambda v: len(v.moved))


def _moves(verdict: Verdict) -> list[str]:
    return [
        printable(f"{m.value}: {percent(m.before)} → {percent(m.after)}") for m in verdict.moved
    ]


def _advice(entry: list[Verdict]) -> list[str]:
    return [verdict.advice for verdict in entry if verdict.advice][:1]
