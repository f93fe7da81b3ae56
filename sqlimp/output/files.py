"""Files that are written whole or not at all."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sqlimp.common import activity, files_read
from sqlimp.common.errors import SqlimpError, unknown
from sqlimp.common.options import PathName
from sqlimp.common.text import printable

_SUFFIXES = {"md": "markdown", "htm": "html", "mmd": "mermaid", "gv": "dot", "xml": "junit"}
# A text table in a file of such a name would pass for something else.
_OTHER_FORMATS = (
    *("xlsx", "xls", "parquet", "tsv", "jsonl", "yaml", "yml", "gz", "pdf", "png", "svg"),
    *("sql", "dot", "mermaid", "junit"),
)
STANDARD_OUTPUT = "-"


def choose_format(asked: str | None, output: PathName | None, formats: Sequence[str]) -> str:
    """The format asked for, else the one that the file's suffix names, else the first."""
    if asked is not None:
        if asked not in formats:
            raise unknown("format", str(asked), formats)
        return asked
    suffix = Path(output or "").suffix[1:].lower()
    if (named := _SUFFIXES.get(suffix, suffix)) in formats:
        return named
    if named in _OTHER_FORMATS:
        raise SqlimpError(f"Cannot write .{suffix} files. The formats are {', '.join(formats)}.")
    return formats[0]


def require_writable(
    output: PathName, sources: Sequence[Path], option: str = "--output", role: str = "the source"
) -> None:
    """Refuse before the work is done, not after."""
    if output == STANDARD_OUTPUT:
        return
    path = Path(output).expanduser()
    if path.is_dir():
        raise SqlimpError(f"'{output}' is a folder. Give {option} a file name.")
    if not path.absolute().parent.is_dir():
        raise SqlimpError(f"Cannot write '{output}': its folder does not exist.")
    if _is_among(path, sources):
        raise SqlimpError(f"'{output}' is {role}. Give {option} another name.")
    if folders := {*sources}.intersection(path.resolve().parents):
        raise SqlimpError(f"'{output}' is inside the table '{min(folders)}'. Write it elsewhere.")
    require_unread(output)


def require_unread(output: PathName) -> None:
    """Some files turn out to be read only as the work is done, so writers ask again at its end."""
    path = Path(output).expanduser()
    if path.is_file() and _is_among(path, files_read.so_far()):
        raise SqlimpError(f"This run reads '{output}', so it cannot write there. Use another name.")


def _is_among(path: Path, files: Iterable[Path]) -> bool:
    """By any of its names or links."""
    return path.exists() and any(os.path.exists(each) and path.samefile(each) for each in files)


def emit(text: str) -> None:
    """To standard output. Only a terminal has control codes spelled out."""
    activity.report("")
    shown = "\n".join(map(printable, text.split("\n"))) if sys.stdout.isatty() else text
    sys.stdout.write(shown)


def write_text(output: PathName, text: str) -> None:
    write_all({output: text})


def write_all(texts: Mapping[PathName, str]) -> None:
    """No file is replaced until every one is complete."""
    with ExitStack() as drafts:
        for output, text in texts.items():
            if output != STANDARD_OUTPUT:
                require_unread(output)
                draft = drafts.enter_context(replacing(output))
                with draft.open("a", encoding="utf-8", newline="") as file:
                    file.write(text)
                    file.flush()
                    if draft.is_file():  # some disks say only now that they are full
                        os.fsync(file.fileno())
        if STANDARD_OUTPUT in texts:
            emit(texts[STANDARD_OUTPUT])
            sys.stdout.flush()


@contextmanager
def replacing(output: PathName) -> Iterator[Path]:
    """A path to write to, which takes the place of `output` once it is complete."""
    path = Path(output).expanduser()
    try:
        # A pipe, a device or a redirected stream must not be replaced.
        if (path.exists() and not path.is_file()) or re.match(r"/dev/(std|fd/)", str(path)):
            yield path
            return
        path = path.resolve()
        draft = path.with_name(f".sqlimp-{os.urandom(6).hex()}.part")
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if path.exists():
                require_unread(output)
                shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SqlimpError(f"Cannot write '{output}': {error.strerror}.") from None
