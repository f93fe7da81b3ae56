"""Verdicts as blocks, JUnit cases and records. One broken column is one entry."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from sqlimp.common.errors import some
from sqlimp.common.text import plural, printable
from sqlimp.output.document import Alarm, Alarms, Block, Cell, Grid, Paragraph, Passage
from sqlimp.output.junit import Case
from sqlimp.quality.reports.entries import Entry, column_of, moves_in_words
from sqlimp.quality.reports.track import Spell
from sqlimp.quality.verdict import Verdict

_STATUSES = {"fail": "failed", "warn": "warned", "skipped": "skipped", "pass": "passed"}
_MOST_WITHOUT_OVERVIEW = 8
_MOST_SHOWN = 50
_MOST_LISTED = 10_000


@dataclass(frozen=True)
class Listing:
    """The verdicts on one table, or on one period of it."""

    verdicts: list[Verdict]
    fail_on: str = "fail"
    group_by: str | None = None
    # In a history: for how long some failures have lasted, and the name of a period.
    spell: Callable[[list[Verdict]], Spell] | None = None
    unit: str = "period"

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
        return [entry.subject for entry in self.failing()]

    def failing(self) -> list[Entry]:
        return [entry for entry in self._entries() if entry.status in ("fail", self.fail_on)]

    def warned(self) -> list[str]:
        """The names of what only warned."""
        return [e.name for e in self._entries() if e.status not in ("fail", self.fail_on)]

    def records(self) -> list[dict[str, Any]]:
        """The summary has what the close-up holds."""
        rows = (asdict(v) | {"moved": "; ".join(moves_in_words(v))} for v in self.verdicts)
        return [{key: row[key] for key in row if key != "close_up"} for row in rows]

    def cases(self, prefix: str = "") -> list[Case]:
        outcomes = {"skipped": "skipped", "warn": "system-out", "fail": "failure"}
        outcomes[self.fail_on] = "failure"
        quiet = [Entry([verdict], self.group_by) for verdict in self._with("skipped", "pass")]
        return [
            Case(prefix + entry.subject, outcomes.get(entry.status), entry.lines())
            for entry in self._entries() + quiet
        ]

    def blocks(self) -> list[Block]:
        entries, skips = self._entries(), self._skips()
        shown, rest = entries[:_MOST_SHOWN], entries[_MOST_SHOWN:]
        written = [(e.status, "\n".join([e.subject, *e.lines()])) for e in shown]
        drawn = [entry.alarm() for entry in shown]
        drawn += [Alarm(status, "", [Passage("", [text])]) for status, text in skips]
        unshown = [verdict for entry in rest for verdict in entry.verdicts]
        blocks: list[Block] = [self._overview()] if len(entries) > _MOST_WITHOUT_OVERVIEW else []
        blocks.append(Alarms(written + skips, drawn, lambda: self._listed(unshown)))
        if rest:
            blocks.append(Paragraph(f"And {len(rest):,} more, which --format json lists."))
        return blocks

    def _overview(self) -> Grid:
        """Many alarms of one kind usually have one cause."""
        places: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for v in self._with("fail") + self._with("warn"):
            places[v.rule, v.status][column_of(v)] = None
        ordered = sorted(places.items(), key=lambda each: (each[0][1], -len(each[1])))
        rows: list[list[Cell]] = [
            [printable(rule), _STATUSES[status], f"{len(names):,}", printable(some(names, 3))]
            for (rule, status), names in ordered
        ]
        return Grid(["check", "verdict", "columns", "such as"], "<<><", rows, widest_cell=48)

    def _with(self, *statuses: str) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.status in statuses]

    def _entries(self) -> list[Entry]:
        """The alarms on each column: failures first, and of those the newest."""
        alarms = defaultdict(list)
        for verdict in self._with("fail") + self._with("warn"):
            alarms[verdict.column, verdict.column is None and verdict.rule].append(verdict)
        entries = [
            Entry(own, self.group_by, self._spell(own), self.unit) for own in alarms.values()
        ]
        return sorted(entries, key=lambda e: (e.status, e.spell.periods if e.spell else 0))

    def _spell(self, alarms: list[Verdict]) -> Spell | None:
        failures = [each for each in alarms if each.status in ("fail", self.fail_on)]
        return self.spell(failures) if self.spell and failures else None

    def _listed(self, alarms: list[Verdict]) -> Grid:
        """These alarms, then the passes."""
        rows: list[list[Cell]] = [
            [Entry([v], self.group_by).subject, v.status, v.expected, v.found]
            for v in (alarms + self._with("pass"))[:_MOST_LISTED]
        ]
        return Grid(["check", "verdict", "expected", "found"], "<<<<", rows)

    def _skips(self) -> list[tuple[str, str]]:
        by_rule = defaultdict(list)
        for verdict in self._with("skipped"):
            by_rule[verdict.rule, verdict.summary].append(verdict)
        entries = []
        for (rule, summary), verdicts in by_rule.items():
            names = map(column_of, verdicts)
            groups = dict.fromkeys(v.group for v in verdicts if v.group is not None)
            place = f" at {some(groups, 3)}" if groups else ""
            why = (
                summary[0].lower() + summary[1:].removesuffix(".") if summary else verdicts[0].found
            )
            text = f"{some(dict.fromkeys(names), 3)}{place}: {rule} ({why})"
            entries.append(("skipped", printable(text)))
        return entries
