"""Column types as sqlimp tells them apart, whatever an engine calls them."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum, auto

Number = int | float
Value = str | Number
# What to replace in a text, and with what, to make it a plain numeral: (",", ".") for 1,5.
Replacements = tuple[tuple[str, str], ...]
# As the last of those, it also makes the number negative, wherever the minus stood.
LOOSE_MINUS = ("-", "")


class ColumnType(StrEnum):
    """The values are stored in models and baselines."""

    TEXT = auto()
    CODE = auto()  # an enum or UUID: text, once cast
    BOOLEAN = auto()
    WHOLE = auto()  # fits 64 signed bits
    HUGE = auto()  # a whole number that may not
    REAL = auto()  # may hold NaN and infinities
    DECIMAL = auto()
    DURATION = auto()  # in seconds
    DATE = auto()  # in days since 1970
    TIMESTAMP = auto()  # in microseconds since 1970
    INSTANT = auto()  # a timestamp with a zone, in UTC
    TIME = auto()  # in microseconds since midnight
    UNSUPPORTED = auto()


T = ColumnType
TEXTS = frozenset({T.TEXT, T.CODE})
CATEGORIES = TEXTS | {T.BOOLEAN}
WHOLE_NUMBERS = frozenset({T.WHOLE, T.HUGE})
NUMBERS = WHOLE_NUMBERS | {T.REAL, T.DECIMAL}
DATED = frozenset({T.DATE, T.TIMESTAMP, T.INSTANT})
TEMPORAL = DATED | {T.TIME}
MICROSECONDS_A_DAY = 86_400_000_000
JSON_TEXT = "JSON text"  # the type of a text file's nested column
BOOLEAN_WORDS = {True: ("true", "t", "yes", "y"), False: ("false", "f", "no", "n")}


def kind_of(column_type: ColumnType) -> str:
    if column_type is T.UNSUPPORTED:
        return "nested or binary"
    if column_type in CATEGORIES:
        return "categorical"
    return "temporal" if column_type in TEMPORAL else "numeric"


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType
    type_name: str
    # Where the engine knows the column by another name than the user does.
    stored_as: str | None = None
    made_from: frozenset[str] = frozenset()  # for an added column, the source's own that it reads
    numerals: Replacements | None = None  # for text that is known to be numbers with a few words
    # Nested values go by dotted names. An opened column lists all of its `places`, and a column
    # that is made from it names those that it lies `within`.
    places: frozenset[str] = frozenset()
    within: frozenset[str] = frozenset()
    # For a related table's column, the names of all that table's, of which some gave no column.
    among: frozenset[str] = frozenset()
    json_copy: str | None = None  # a hidden column that has a frame's Python objects as JSON
    chosen_among: int = 0  # for a word that was chosen, how many were tried

    @property
    def stored_name(self) -> str:
        return self.stored_as or self.name


def spell(value: Value, column_type: ColumnType) -> Value:
    """A counted value as users know it: dates and times in ISO 8601, the rest unchanged."""
    if isinstance(value, str) or column_type not in TEMPORAL:
        return value
    try:
        since = timedelta(days=value) if column_type is T.DATE else timedelta(microseconds=value)
        moment = datetime(1970, 1, 1) + since
    except OverflowError:
        return "infinity" if value > 0 else "-infinity"
    if column_type is T.DATE:
        return moment.date().isoformat()
    if column_type is T.TIME:
        return moment.time().isoformat()
    return moment.isoformat(" ") + ("+00:00" if column_type is T.INSTANT else "")


def value_name(value: Value, column_type: ColumnType) -> str:
    spelled = spell(value, column_type)
    return repr(spelled).removesuffix(".0") if isinstance(spelled, float) else str(spelled)


def truth_of(word: str) -> bool | None:
    """What a word such as yes or F stands for, where a loader takes it for a boolean."""
    return next((truth for truth, words in BOOLEAN_WORDS.items() if word.lower() in words), None)
