"""What the names of types mean, unless a dialect says otherwise."""

import re
from functools import cache

from sqlimp.common.schema import ColumnType, T
from sqlimp.sql.dialect import Dialect

DECIMAL = r"(decimal|numeric|number|dec)"
_WRAPPED = r"(?:nullable\(|lowcardinality\(|simpleaggregatefunction\(\w+, ?)(.*)\)"
# The first match counts.
_PATTERNS = {
    T.UNSUPPORTED: r".*\]|(array|map|struct|row|tuple|object|variant|super|json|geo|n?range).*"
    r"|\w*(blob|binary|range)\b.*|byte[as]|bit",
    T.TEXT: r"n?(var)?char\b.*|character\b.*|(tiny|medium|long|ci)?text|string\b.*",
    T.CODE: r'(enum\d*|fixedstring)(\(.*)?|uuid|"?null"?|void|nothing|inet|cidr|ipv[46]|mixed',
    T.BOOLEAN: r"bool(ean)?",
    T.HUGE: rf"ubigint|hugeint|uint64|u?int(128|256)|bigint.* unsigned"
    rf"|{DECIMAL}\((19|[23]\d)(, ?0)?\)",
    T.WHOLE: r"u?(tiny|small|medium|big|byte)?int(eger|\d*)(\(\d+\))?( unsigned)?|long|short|byte"
    rf"|(small|big)?serial|year|{DECIMAL}\(1?\d(, ?0)?\)",
    T.REAL: r"(b?float\d*|double)\b.*|real",
    T.DECIMAL: rf"((big)?{DECIMAL}\d*|decfloat)\b.*|uhugeint|bignum",
    T.DURATION: r"interval",
    T.DATE: r"date(32)?",
    T.INSTANT: r"timestamp_?l?tz(_ns)?\b.*|timestamp\b.* with (local )?time zone",
    T.TIMESTAMP: r"(timestamp(_?ntz|_[mnu]?s)?|datetime(2|32|64)?)\b.*",
    T.TIME: r"time(tz|_ns)?\b.*",
}


@cache
def type_named(type_name: str, dialect: Dialect | None = None) -> ColumnType | None:
    """None for a name that is not known."""
    plain = " ".join(type_name.lower().split())
    while wrapped := re.fullmatch(_WRAPPED, plain):
        plain = wrapped[1]
    own = dialect.types.items() if dialect else ()
    patterns = [*own, *((text, kind) for kind, text in _PATTERNS.items())]
    return next((kind for text, kind in patterns if re.fullmatch(text, plain)), None)
