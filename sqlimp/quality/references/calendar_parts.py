"""The values that a column has in a period, if it is a part of the date such as the month."""

from datetime import timedelta
from functools import lru_cache

from sqlimp.quality.every import Every

_LAYOUTS = (
    *("%Y", "%y", "%m", "%b", "%B", "%Y%m", "%Y-%m", "%Y%m%d", "%Y-%m-%d"),
    *("%d", "%j", "%V", "%u", "%w", "%a", "%A"),
)
_QUARTER_LAYOUTS = ("{quarter}", "Q{quarter}", "{year}Q{quarter}", "{year}-Q{quarter}")


@lru_cache(maxsize=8)
def calendar_values(every: Every, number: int) -> list[set[str]]:
    """For each way to write a part of a date, what it can be in this period, in any time zone."""
    first = every.start(number) - timedelta(days=1)
    days = [first + timedelta(days=k) for k in range((every.start(number + 1) - first).days + 2)]
    written = [{f"{day:{layout}}" for day in days} for layout in _LAYOUTS]
    for layout in _QUARTER_LAYOUTS:
        written.append({layout.format(year=d.year, quarter=(d.month + 2) // 3) for d in days})
    written.append({str(day.weekday()) for day in days})
    return [{form for text in texts for form in _forms(text)} for texts in written]


def _forms(text: str) -> list[str]:
    return [text, text.lower(), text.upper(), text.lstrip("0") or "0"]
