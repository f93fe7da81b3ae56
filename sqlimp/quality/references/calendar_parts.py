"""The values that a column has in a period, if it is a part of the date such as the month."""

from datetime import date, timedelta
from functools import lru_cache

from sqlimp.quality.every import Every
from sqlimp.quality.schema import disguised

_LAYOUTS = (
    *("%Y", "%y", "%m", "%b", "%B", "%Y%m", "%Y-%m", "%Y%m%d", "%Y-%m-%d"),
    *("%d", "%j", "%V", "%u", "%w", "%a", "%A"),
)
_QUARTER_LAYOUTS = ("{quarter}", "Q{quarter}", "{year}Q{quarter}", "{year}-Q{quarter}")


@lru_cache(maxsize=8)
def calendar_values(every: Every, number: int, salt: str | None) -> list[set[str]]:
    """For each way to write a part of a date, what it can be in this period, in any time zone."""
    first = every.start(number) - timedelta(days=1)
    days = [first + timedelta(days=k) for k in range((every.start(number + 1) - first).days + 2)]
    by_day = [_written(day.date(), salt) for day in days]
    return [set().union(*forms) for forms in zip(*by_day, strict=True)]


@lru_cache(maxsize=64)
def _written(day: date, salt: str | None) -> list[set[str]]:
    texts = day.strftime("|".join(_LAYOUTS)).split("|")
    texts += [each.format(year=day.year, quarter=(day.month + 2) // 3) for each in _QUARTER_LAYOUTS]
    texts.append(str(day.weekday()))
    return [_forms(text, salt) for text in texts]


@lru_cache(maxsize=1024)
def _forms(text: str, salt: str | None) -> set[str]:
    forms = text, text.lower(), text.upper(), text.lstrip("0") or "0"
    return {disguised(form, salt) for form in forms}
