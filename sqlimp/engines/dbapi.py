"""Any DB-API connection. Engines that need more than the standard build on it."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple

from sqlimp.engines.base import BATCH_ROWS, Answer, Batch, Engine, Types, answer_from
from sqlimp.engines.supervision import Supervision

TAG = "sqlimp"  # by which a warehouse's history shows whose statement it was


class Reply(NamedTuple):
    fields: Sequence[Any]  # as in a cursor's description
    rows: list[Any]


class DbApi(Engine):
    any_driver = True  # it asks nothing of a connection that is particular to its `packages`

    def __init__(self, supervision: Supervision, origin: Any) -> None:
        super().__init__(supervision, origin)
        self._cursor: Any = None
        self._undo: list[str] = []  # statements that put a lent session back, last first

    @classmethod
    def runs_on(cls, lent: object) -> bool:
        return hasattr(lent, "cursor") and (cls.any_driver or super().runs_on(lent))

    def _types(self, relation: str) -> Types:
        statement = f"SELECT * FROM {relation} LIMIT 0"
        self._supervision.on_statement(statement)
        fields = self.call(lambda: self._execute(statement).fields, "Opening")
        return [(field[0], self._type_name(field)) for field in fields]

    def _type_name(self, field: Sequence[Any]) -> str:
        code = field[1]
        if isinstance(code, int):
            code = self.dialect.type_codes.get(code, f"type {code}")
        if str(code).lower() in ("numeric", "decimal") and field[4] and field[5] == 0:
            return f"decimal({field[4]},0)"
        return str(code)

    def _execute(self, statement: str) -> Reply:
        cursor = self._cursor = self._connection.cursor()
        try:
            self._send(cursor, statement)
            # Some drivers describe a result only once it is fetched.
            returns_rows = cursor.description or statement.split()[0] in ("SELECT", "WITH")
            rows = cursor.fetchall() if returns_rows else []
            rows = [[*row.values()] if isinstance(row, Mapping) else row for row in rows]
            return Reply(self._fields(cursor), rows)
        finally:
            self._cursor = None
            with suppress(Exception):
                cursor.close()

    def _send(self, cursor: Any, statement: str) -> None:
        cursor.execute(statement)

    def _fields(self, cursor: Any) -> Sequence[Any]:
        return [*(cursor.description or ())]

    def _fetch(self, statement: str) -> Answer:
        fields, rows = self._execute(statement)
        names = [field[0].lower() for field in fields]
        return answer_from(names, ([row[k] for row in rows] for k in range(len(names))))

    def _batches(self, statement: str) -> Generator[Batch, None, None]:
        with closing(self._streaming_cursor()) as cursor:
            self._cursor = cursor
            self._send(cursor, statement)
            while rows := cursor.fetchmany(BATCH_ROWS):
                yield [[*row.values()] if isinstance(row, Mapping) else row for row in rows]

    def _streaming_cursor(self) -> Any:
        return self._connection.cursor()

    def _cancel(self) -> None:
        self._cursor.cancel()

    def _release(self) -> None:
        for statement in [] if self._owned else reversed(self._undo):
            self._execute(statement)
        super()._release()
