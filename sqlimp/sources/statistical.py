"""SPSS, Stata, SAS and ARFF files, which declare their columns' types."""

import datetime as dt
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from sqlimp.common import activity
from sqlimp.common.errors import SqlimpError, first_line, install_advice
from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.settings import TextSettings
from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.sources.base import Source, with_own_names
from sqlimp.sources.text.delimited import write_regular
from sqlimp.sources.text.files import TextFile
from sqlimp.sql.text import Sql, compose, join

_Cells = dict[str, list[Any]]


class Format(NamedTuple):
    name: str
    reader: str | None  # pyreadstat's function for it
    signature: bytes  # a pattern for the start of a file


class _Table(NamedTuple):
    cells: _Cells
    labels: dict[str, dict[Any, str]]  # what a column's codes stand for
    weights: str | None = None  # the column that was added for the rows' own weights


_FORMATS = (
    Format("SPSS", "read_sav", rb"\$FL[23]@\(#\)"),
    Format("SPSS", "read_por", rb"(?s).{40}ASCII SPSS PORT FILE"),
    Format("Stata", "read_dta", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"),
    Format("SAS", "read_sas7bdat", rb"\x00{12}\xc2\xea\x81\x60"),
    Format("SAS", "read_xport", rb"HEADER RECORD\*{7}LIB"),
    Format("ARFF", None, rb"(?i)(?:\xef\xbb\xbf)?(?:\s|%[^\r\n]*+)*+@relation\s"),
)
_TYPES = {float: "DOUBLE", dt.date: "DATE", dt.datetime: "TIMESTAMP", dt.time: "TIME"}
_TYPES |= {dt.timedelta: "INTERVAL"}
_ARFF_DATE = re.compile(r"""(?i)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*""")
# A comment starts at any % outside quotes, so quoted text is matched too, and kept.
_ARFF_COMMENT = re.compile(r"""('(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+")|%.*""")
_ARFF_WEIGHTED = re.compile(r"(?P<row>.+?)(?<![\s,])[\s,]*+\{\s*(?P<weight>[^\s{}]+)\s*\}")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?")


def format_of(path: Path) -> Format | None:
    start = b""  # the reader of text reports a damaged archive
    with suppress(SqlimpError), TextFile(path.name, path, "utf-8").unpacked() as file:
        start = file.read(1 << 16)
    return next((each for each in _FORMATS if re.match(each.signature, start)), None)


def open_statistical(files: dict[str, Path], settings: TextSettings, local: DuckDB) -> Source:
    (name, path), *others = files.items()
    if others or not (found := format_of(path)):
        raise SqlimpError(
            "SPSS, Stata, SAS and ARFF files are read one at a time. Narrow the glob."
        )
    activity.report("Reading")
    file = TextFile(name, path, settings.codec)
    if found.reader and file.compression != "none":
        file = _unpacked(file, local.scratch)
    table = _read(file, found, settings.encoding)
    labelled = {name: _labelled(table.cells[name], own) for name, own in table.labels.items()}
    stored = _stored(table.cells | labelled, local)
    return replace(stored, notes=[*_partly_labelled(table)], weights=table.weights)


def _unpacked(file: TextFile, scratch: Path) -> TextFile:
    with file.unpacked() as stream, (scratch / "unpacked").open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return replace(file, path=scratch / "unpacked")


def _read(file: TextFile, format: Format, encoding: str | None) -> _Table:
    try:
        if format.reader == "read_por":
            return _portable(file)
        return _readstat(file, format.reader, encoding) if format.reader else _arff(file)
    except ImportError:
        raise SqlimpError(
            f"'{file.name}' is in {format.name} format, which needs the stats extra."
            f" {install_advice('stats')}"
        ) from None
    except SqlimpError:
        raise
    except Exception as error:  # the libraries raise many kinds for a damaged file
        raise SqlimpError(
            f"'{file.name}' cannot be read as {format.name}: {first_line(error)}."
            " Check --encoding, or save it again."
        ) from None


def _labelled(codes: list[Any], labels: dict[Any, str]) -> list[Any]:
    """The labels in place of the codes, if each has one. A shared label keeps its code too."""
    if not _held(codes) <= labels.keys():
        return codes
    uses = Counter(labels.values())
    texts = {
        code: label if label and uses[label] == 1 else f"{label} ({_text(code)})"
        for code, label in labels.items()
    }
    return [texts.get(code) for code in codes]


def _partly_labelled(table: _Table) -> Iterator[Note]:
    for column, labels in table.labels.items():
        held = _held(table.cells[column])
        if (with_label := held & labels.keys()) and with_label != held:
            code = max(with_label)
            text = (
                f"Only some values of '{column}' have labels, so its codes are used, such as"
                f" {_text(code)} for '{labels[code]}'."
            )
            yield Note(text, NoteKind.READING, column, quotes=[_text(code), labels[code]])


def _held(codes: list[Any]) -> set[Any]:
    return set(codes) - {None, ""}


def _readstat(file: TextFile, reader: str, encoding: str | None) -> _Table:
    """Values that the file declares missing come as None."""
    import pyreadstat

    named = {"encoding": encoding} if encoding else {}
    read = partial(getattr(pyreadstat, reader), str(file.path), output_format="dict", **named)
    cells, about = read()
    plain = {name: [x if x == x else None for x in values] for name, values in cells.items()}
    # The library gives a duration as the time on a clock, and so loses its days.
    if clocks := [name for name, values in plain.items() if _type(values) == "TIME"]:
        stored, _ = read(usecols=clocks, disable_datetime_conversion=True)
        unit = dt.timedelta(milliseconds=1) if reader == "read_dta" else dt.timedelta(seconds=1)
        for name in clocks:
            lengths = [None if x is None or x != x else x * unit for x in stored[name]]
            if any(length.days for length in filter(None, lengths)):
                plain[name] = lengths
    return _Table(plain, about.variable_value_labels)


def _portable(file: TextFile) -> _Table:
    """The file lists its own characters, so it takes no encoding. Any other character is lost."""
    table = _readstat(file, "read_por", None)
    for name, values in table.cells.items():
        texts = [*values, *table.labels.get(name, {}).values()]
        if any(isinstance(text, str) and "\ufffd" in text for text in texts):
            raise SqlimpError(
                f"In '{file.name}', '{name}' has characters that a portable file cannot hold,"
                " whatever the --encoding. Save it from SPSS as .sav."
            )
    return table


def _arff(file: TextFile) -> _Table:
    import arff

    lines, weights = _arff_lines(file)
    # The library knows no dates, and cuts off the fraction of what is declared a whole number.
    plain = (_ARFF_DATE.sub(r"\1string", line) for line in lines)
    table = arff.load(re.sub(r"(?i)^(@attribute\s.*\s)integer$", r"\1real", x) for x in plain)
    declared = [line for line in lines if line.lower().startswith("@attribute")]
    cells = {}
    for position, (name, _) in enumerate(table["attributes"]):
        values = [row[position] for row in table["data"]]
        if _ARFF_DATE.match(declared[position]) and all(
            map(_ISO_DATE.fullmatch, filter(None, values))
        ):
            values = [dt.datetime.fromisoformat(value) if value else None for value in values]
        cells[name] = values
    if set(weights) <= {1}:
        return _Table(cells, {})
    name = "row_weight"
    while name in map(str.lower, cells):
        name += "_"
    return _Table(cells | {name: weights}, {}, name)


class _ArffLines(NamedTuple):
    lines: list[str]
    weights: list[float]  # one for each row


def _arff_lines(file: TextFile) -> _ArffLines:
    """Without the comments and the rows' weights, which the library would take for values."""
    lines, weights, in_data = [], [], False
    for written in file.lines():
        line = _ARFF_COMMENT.sub(r"\1", written).strip()
        if in_data and line:
            weighted = _ARFF_WEIGHTED.fullmatch(line) if line.endswith("}") else None
            line = weighted["row"] if weighted else line
            weights.append(float(weighted["weight"]) if weighted else 1.0)
        elif line:
            line = " ".join(line.split(maxsplit=1))  # the library takes no tab after a keyword
            in_data = line.lower().startswith("@data")
        lines.append(line)
    return _ArffLines(lines, weights)


def _stored(cells: _Cells, local: DuckDB) -> Source:
    rows = ([*map(_text, row)] for row in zip(*cells.values(), strict=True))
    relation = write_regular(rows, len(cells), local.scratch)
    outputs = join(
        compose("CAST(c{n} AS {type}) AS {name}", n=n, type=_type(x), name=DUCKDB.identifier(name))
        for n, (name, x) in enumerate(cells.items())
    )
    statement = "CREATE TABLE source AS SELECT {outputs} FROM {relation}"
    local.answer(compose(statement, outputs=outputs, relation=relation), "Reading")
    return Source(local, Sql("source"), with_own_names(local.describe("source"), cells))


def _is_whole(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < 2**63 and value % 1 == 0


def _type(values: list[Any]) -> Sql:
    held = [value for value in values if value is not None]
    return Sql("BIGINT" if all(map(_is_whole, held)) else _TYPES.get(type(held[0]), "VARCHAR"))


def _text(value: Any) -> str:
    if isinstance(value, dt.timedelta):
        return f"{value // dt.timedelta(microseconds=1)} microseconds"
    return "" if value is None else str(int(value) if _is_whole(value) else value)
