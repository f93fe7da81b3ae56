"""Users' text and numbers, made fit to print."""

import math
import re

# Control codes, line separators, direction overrides, lone surrogates and what XML forbids.
_PAST_THE_FIRST_CODES = "\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff"
_UNPRINTABLE = re.compile(f"[\0-\x1f{_PAST_THE_FIRST_CODES}]")


def printable(text: str) -> str:
    """`text` with whatever could steer a terminal spelled out, as in `\\x1b`."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def json_safe(text: str) -> str:
    """JSON text with the control codes that `json.dumps` lets through escaped as well."""
    if text.isascii() and "\x7f" not in text:
        return text
    return re.sub(f"[{_PAST_THE_FIRST_CODES}]", lambda match: f"\\u{ord(match[0]):04x}", text)


def visible(value: str) -> str:
    """A name or value in quotes, where its emptiness or outer spaces would not show."""
    return value if value and value == value.strip(" ") else f'"{value}"'


def decimal(value: float | None, places: int = 4) -> str:
    return "" if value is None else f"{value:z.{places}f}"


def percent(share: float) -> str:
    """Rounded, but never to none or all of something that is neither."""
    text = f"{100 * share:z.1f}%"
    if text == "0.0%" and share > 1e-12:
        return "<0.1%"
    return ">99.9%" if text == "100.0%" and share < 1 - 1e-12 else text


def rate(share: float) -> str:
    """With two digits for a rare class."""
    return f"{100 * share:.2g}%" if 1e-6 < share < 0.01 else percent(share)


def plural(number: float, one: str, many: str | None = None) -> str:
    number = round(number)  # weighted rows need not be whole
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def sparkline(values: list[float], width: int = 24) -> str:
    """From 0 to the largest value. Past `width`, a mark is the mean of several."""
    each = -(-len(values) // width)
    runs = (values[start : start + each] for start in range(0, len(values), each))
    top = max(values)
    heights = (max(sum(run) / len(run), 0) / top if top > 1e-12 else 0 for run in runs)
    return "".join("▁▂▃▄▅▆▇█"[round(7 * height)] for height in heights)


def rounded(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.4g}"


def amount(value: float | None, spread: float | None = None) -> str:
    """With the decimals that three digits of `spread` take, so that a table's amounts line up."""
    if value is None:
        return ""
    if spread == 0:  # every row has this very value
        return f"{value:z,.15g}"
    # A few wild values can make the spread so large that it would hide an ordinary mean.
    is_dwarfed = spread is None or spread >= max(100, 1000 * abs(value))
    size = abs(value) if is_dwarfed else spread
    places = max(2 - math.floor(math.log10(size)), 0) if size and math.isfinite(size) else 0
    return f"{value:z,.{places}f}" if places < 9 and abs(value) < 1e15 else f"{value:z.6g}"
