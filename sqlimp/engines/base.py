"""What every engine does: connect, describe a relation, run statements, and stop when asked."""

import math
import os
import re
import threading
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from sqlimp.common import activity
from sqlimp.common.errors import SqlimpError, first_line
from sqlimp.common.schema import Column, T
from sqlimp.common.settings import Settings
from sqlimp.engines.supervision import Supervision
from sqlimp.engines.type_names import type_named
from sqlimp.engines.urls import Url
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.sampling import Sampling
from sqlimp.sql.text import Sql
from sqlimp.sql.values import WireType

# A result by column name. NULLs are masked.
Answer = dict[str, NDArray[Any]]

Batch = Sequence[Sequence[Any]]
BATCH_ROWS = 10_000
Types = Iterable[tuple[str, str]]  # each column's name, and the engine's name for its type

V = TypeVar("V")

_POLL_SECONDS = 0.1
_SECONDS_TO_CANCEL = 3

# Engines that were closed while a statement neither ended nor took a cancel.
abandoned: list["Engine"] = []


class Listed(NamedTuple):
    """A table or view in a database's catalog."""

    place: str
    name: str
    is_own: bool  # whether its name alone finds it


class Filled(NamedTuple):
    """A column in one type, with a stand-in for each NULL."""

    values: NDArray[Any]
    missing: NDArray[np.bool_]


class Engine(ABC):
    """Statements run on worker threads, which leaves the caller free to hear Ctrl-C."""

    dialect: Dialect
    title = "The database"  # in messages
    aliases: tuple[str, ...] = ()  # other names for the dialect
    schemes: tuple[str, ...] = ()  # of the URLs that `_connect` takes
    unlisted_schemes: tuple[str, ...] = ()  # more of them, which messages do not suggest
    packages: tuple[str, ...] = ()  # of the drivers whose connections it can borrow
    cursorless = False  # those packages lend objects that have no cursor()
    takes_max_bytes = False  # `open` hands --max-bytes to the server's own cap
    # A statement that gives each table's `name`, its schema as `place`, and whether that is the
    # session's `own`, as 1 or 0.
    listing: str | None = None
    sampling: Sampling | None = None  # of a table
    # A statement that gives each foreign key's columns in order: its `name`, the `child` and
    # `parent` tables with their schemas, `child_column`, `parent_column`, and the `home` schema.
    foreign_keys: str | None = None
    planning: str | None = None  # asks for a plan, for `_is_cheap` to read
    scans_to_describe = 0
    groups_slowly = False  # so a file's rows are sooner handed to sqlimp's DuckDB
    groups_here = False  # its GROUP BY takes the memory of this process
    tls_advice = "Check the URL"  # for a certificate that is refused

    def __init__(self, supervision: Supervision, origin: Any = None, workers: int = 1) -> None:
        """`origin` is a URL or file to open, or a lent connection, which is never closed."""
        self._supervision = supervision
        self._origin = origin
        self._owned = isinstance(origin, Url | Path | None)
        self._connection: Any = None if self._owned else origin
        self._tag = f"sqlimp_{os.urandom(8).hex()}"  # tells this engine's work from others'
        self._workers = workers
        self.relation: Sql | None = None  # where the origin is a table already
        self.reads: Counter[str] = Counter()  # how many passes have read each column
        self.repeats_joins = False  # each scan works out a related table's columns again
        self.grouped_by: Engine | None = None  # another engine, which groups its rows for it
        self._cheap: dict[Rows, bool] = {}
        self._pool = ThreadPoolExecutor(workers, "sqlimp")
        self._unfinished: set[Future[Any]] = set()

    @classmethod
    def runs_on(cls, lent: object) -> bool:
        """Whether this class can use the connection. If not, plain DB-API is tried."""
        return comes_from(lent, *cls.packages)

    def open(self, settings: Settings) -> None:
        def work() -> None:
            if self._owned:
                self._connection = self._connect(self._origin)
            self._begin()

        self.call(work, "Connecting")

    def describe(self, relation: str) -> list[Column]:
        return self.columns_of(self._types(relation))

    def view_of(self, frame: object) -> str:
        """A name by which statements can read one of the engine's own frames."""
        raise SqlimpError("Beside a database's table, it must be a table of the same database.")

    def columns_of(self, types: Types) -> list[Column]:
        kind_of = cache(lambda type_name: type_named(type_name, self.dialect) or T.UNSUPPORTED)
        return [Column(name, kind_of(type_name), type_name) for name, type_name in types]

    def tables(self, place: str | None = None) -> list[Listed]:
        """At least those of the schema `place`, which is by default the session's own."""
        answer = self.answer(str(self.listing), "Opening")
        columns = (answer[key].tolist() for key in ("place", "name", "own"))
        return [Listed(place, name, bool(own)) for place, name, own in zip(*columns, strict=True)]

    def scans_cheaply(self, rows: Rows) -> bool:
        """Whether a scan of these rows for every few columns beats one scan for all."""
        if self.repeats_joins:
            return False
        if self.planning and rows not in self._cheap:
            self._cheap[rows] = False
            with suppress(SqlimpError):  # an account may read a view, but not its plan
                self._cheap[rows] = self._is_cheap(self._plan(rows))
        return self._cheap.get(rows, False)

    def scans_at_once(self, rows: Rows) -> int:
        """How many statements should share the work of one scan, where each takes one core."""
        return 1

    def shared_out(self, outputs: Sequence[V], rows: Rows, most: int) -> list[Sequence[V]]:
        """Divides the outputs of one scan among statements, each of which takes up to `most`."""
        size = min(math.ceil(len(outputs) / self.scans_at_once(rows)), most) if outputs else 1
        return [outputs[start : start + size] for start in range(0, len(outputs), size)]

    def run(
        self, statements: Sequence[str], stage: str, side_by_side: bool = False
    ) -> Iterator[Answer]:
        """Each statement's answer, in order. The next ones run while the caller works."""
        waiting = deque(statements)
        running: deque[Future[Answer]] = deque()

        def start_more() -> None:
            while waiting and len(running) < (2 * self._workers if side_by_side else 1):
                self._supervision.on_statement(waiting[0])
                running.append(self._start(self._fetch, waiting.popleft()))

        start_more()
        for done in range(len(statements)):
            answer = self._await(running.popleft(), stage, done, len(statements))
            start_more()
            yield answer

    def answer(self, statement: str, stage: str) -> Answer:
        return next(self.run([statement], stage))

    def row(self, statement: str, stage: str) -> dict[str, Any]:
        """The first row of the answer, in Python's own types."""
        return {name: values.tolist()[0] for name, values in self.answer(statement, stage).items()}

    def stream(self, statement: str) -> Iterator[Batch]:
        """The answer's rows, a batch at a time."""
        return self._streamed(statement, self._batches(statement))

    def stream_arrays(
        self, select: Sql, types: Mapping[str, WireType]
    ) -> Iterator[dict[str, Filled]]:
        """These columns of a SELECT, in one batch or more. It is for one that `groups_slowly`."""
        raise NotImplementedError

    def _streamed(self, statement: str, batches: Generator[V, None, None]) -> Iterator[V]:
        self._supervision.on_statement(statement)
        try:
            while (batch := self.call(lambda: next(batches, None), "Fetching")) is not None:
                yield batch
        finally:
            self._start(batches.close)

    def call(self, work: Callable[[], V], stage: str) -> V:
        """Other work that may block, watched as a statement is."""
        result: V = self._await(self._start(work), stage)
        return result

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        if any(not job.done() for job in tuple(self._unfinished)):
            # On a thread, since a server that has gone silent does not answer a cancel either.
            stopping = threading.Thread(target=self._stop, daemon=True)
            stopping.start()
            stopping.join(_SECONDS_TO_CANCEL)
            if stopping.is_alive():
                abandoned.append(self)
                if self._supervision.overdue:  # in place of the error that says "Cancelled"
                    raise SqlimpError(
                        f"Gave up after the --timeout of {self._supervision.timeout:g} s."
                        f" {self.title} did not confirm the cancel, so the statement may still"
                        " be running there."
                    ) from None
                return
        with suppress(Exception):  # the connection may be gone
            self._release()

    def _stop(self) -> None:
        # A cancel that arrives just before a statement starts is lost, so repeat it.
        while unfinished := [job for job in tuple(self._unfinished) if not job.done()]:
            with suppress(Exception):
                self._cancel()
            wait(unfinished, _POLL_SECONDS)

    def _start(self, work: Callable[..., Any], *arguments: object) -> Future[Any]:
        job = self._pool.submit(work, *arguments)
        self._unfinished.add(job)
        job.add_done_callback(self._unfinished.discard)
        return job

    def _await(self, job: Future[Any], stage: str, done: int = 0, total: int = 1) -> Any:
        while True:
            self._supervision.require_time()
            share = self._share_done()
            known = share is not None or total > 1
            activity.report(stage, (done + (share or 0)) / total if known else None)
            if wait([job], _POLL_SECONDS).done:
                break
        try:
            return job.result()
        except SqlimpError:
            raise
        except Exception as error:
            self._supervision.require_time()
            explained = self._explain(error)
        if isinstance(explained, SqlimpError):
            masked, reason = self._supervision.masked, explained.reason
            explained = SqlimpError(masked(str(explained)), reason and masked(reason))
        raise explained

    def _plan(self, rows: Rows) -> str:
        plan = self.answer(f"{self.planning}\n{rows.select({'one': Sql(1)})}", "Planning")
        return "\n".join(" ".join(map(str, line)) for line in rows_of(plan))

    def _is_cheap(self, plan: str) -> bool:
        raise NotImplementedError

    def _share_done(self) -> float | None:
        return None

    def _connect(self, origin: Any, /) -> Any:
        raise NotImplementedError

    def _begin(self) -> None:  # noqa: B027
        """Start a read-only snapshot, where the engine has them."""

    @abstractmethod
    def _types(self, relation: str) -> Types: ...

    @abstractmethod
    def _fetch(self, statement: str) -> Answer: ...

    def _batches(self, statement: str) -> Generator[Batch, None, None]:
        yield [*rows_of(self._fetch(statement))]

    def _explain(self, error: Exception) -> Exception:
        cause = self._cause(error)
        if self._connection is None and self.schemes:
            if refused := re.search(r"certificate verify failed: .*?(?=\.? \(_ssl)", str(error)):
                cause = refused[0]
            advice = self.tls_advice if refused else "Check the URL"
            return SqlimpError(f"Cannot connect to {self.title}: {cause}. {advice}.")
        if self._is_lost():
            return SqlimpError(f"Lost the connection to {self.title}: {cause}. Run again.")
        return SqlimpError(f"{self.title} says: {cause}.")

    def _cause(self, error: Exception) -> str:
        return first_line(error)

    def _is_lost(self) -> bool:
        return False

    @abstractmethod
    def _cancel(self) -> None: ...

    def _release(self) -> None:
        if self._owned:
            self._connection.close()


def comes_from(lent: object, *packages: str) -> bool:
    modules = (kind.__module__.lstrip("_") for kind in type(lent).__mro__)
    return any(f"{module}.".startswith(f"{name}.") for module in modules for name in packages)


def nulls(values: NDArray[Any]) -> NDArray[np.bool_]:
    mask = getattr(values, "mask", False)
    return np.broadcast_to(mask, values.shape)


def typed(values: NDArray[Any], wire_type: WireType) -> NDArray[Any]:
    if wire_type == "real":
        return np.asarray(values, np.float64) + 0.0  # -0.0 is 0.0
    if wire_type == "huge":
        return np.array([int(digits) for digits in values], object)
    return np.asarray(values, np.int64 if wire_type == "whole" else object)


def rows_of(answer: Answer) -> Iterator[tuple[Any, ...]]:
    """In Python's own types."""
    return zip(*(column.tolist() for column in answer.values()), strict=True)


def answer_from(names: Sequence[str], columns: Iterable[Sequence[Any]]) -> Answer:
    """From columns of Python values."""
    return dict(zip(names, map(_masked, columns), strict=True))


def _masked(values: Sequence[Any]) -> NDArray[Any]:
    data = np.empty(len(values), object)
    data[:] = values
    missing = np.equal(data, np.array(None))
    known = data[~missing]
    if len(known) and isinstance(known[0], bytes | bytearray):  # text, compared byte for byte
        data[~missing] = [bytes(each).decode(errors="backslashreplace") for each in known]
    elif not len(known) or isinstance(known[0], float):
        data[missing] = 0
        data = data.astype(np.float64 if len(known) else np.int8)
    return np.ma.masked_array(data, missing)
