"""All the news of a run as one message, in plain text."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from sqlimp.common.errors import some
from sqlimp.common.text import plural, printable
from sqlimp.quality.stored.incidents import News

_MOST_IN_FULL, _MOST_LISTED = 5, 30


class Item(NamedTuple):
    table: str
    news: News


class Message(NamedTuple):
    title: str
    body: str
    kind: Literal["failure", "info", "success"]  # as Apprise names them


def message_of(items: Sequence[Item], still_open: int) -> Message:
    """Failing tables come first. What many share, such as a lost connection, is said once."""
    shared: dict[tuple[object, ...], list[Item]] = defaultdict(list)
    failing = {item.table for item in items if item.news.is_bad}
    for item in sorted(items, key=lambda each: each.table not in failing):  # and else as it came
        shared[item.news.heading, *item.news.lines].append(item)
    entries = [_entry(alike, k < _MOST_IN_FULL) for k, alike in enumerate(shared.values())]
    paragraphs = entries[:_MOST_LISTED]
    if len(entries) > _MOST_LISTED:
        paragraphs.append(f"And {len(entries) - _MOST_LISTED:,} more.")
    if any(alike[0].news.lines for alike in [*shared.values()][_MOST_IN_FULL:]):
        paragraphs.append("The run's report has the rest in full.")
    bad = sum(alike[0].news.is_bad for alike in shared.values())
    if not bad and still_open:
        paragraphs.append(f"Still open: {plural(still_open, 'fault')}.")
    counts = [(bad, "new fault"), (len(shared) - bad, "ended fault")]
    title = " and ".join(plural(count, noun) for count, noun in counts if count)
    kind: Literal["failure", "info", "success"] = "info" if still_open else "success"
    body = _without_mentions("\n\n".join(paragraphs))
    return Message(f"sqlimp: {title}{_place(items)}", body, "failure" if bad else kind)


def _entry(alike: list[Item], in_full: bool) -> str:
    news, tables = alike[0].news, some(dict.fromkeys(item.table for item in alike))
    first = f"{'FAIL' if news.is_bad else 'OK'} {tables}: {news.heading}."
    return "\n".join(map(printable, [first, *(news.lines if in_full else [])]))


def _place(items: Sequence[Item]) -> str:
    """Some services take a title for Markdown, so it names only a plain name."""
    first, *others = dict.fromkeys(item.table for item in items)
    if others:
        return f" in {plural(len(others) + 1, 'table')}"
    return f" in {first}" if re.fullmatch(r"[^\W_]+([._-][^\W_]+)*", first) else ""


def _without_mentions(text: str) -> str:
    """Some chats call people even from plain text. A space of no width stops that."""
    return re.sub(r"(?i)@(?=everyone|here|channel|all\b|room\b)|(?<=<)@", "@\u200b", text)
