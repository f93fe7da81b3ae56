"""A column's cells in SQL: as text, as values, and those that a cast alone does not prove."""

from typing import NamedTuple

from sqlimp.sources.text.spellings import Spelling
from sqlimp.sql.text import Sql, compose

# JSON writes the same digits in a third of the time, but has other rules for an exponent.
_THROUGH_JSON = """CASE WHEN abs({n}) NOT BETWEEN 1e-4 AND 1e15 AND {n} <> 0
  THEN CAST({n} AS VARCHAR) ELSE CAST(CAST({n} AS JSON) AS VARCHAR) END"""
# The values that Parquet gives back unchanged. Its dictionaries take -0.0 for 0.0 and -nan for
# nan, and its durations are milliseconds, in 32 bits with no sign.
_HELD = {
    "DOUBLE": "NOT signbit({n}) OR {n} < 0",
    "INTERVAL": "epoch_us({n}) % 1000 = 0 AND epoch_us({n}) BETWEEN 0 AND 4e12",
}


class Cells(NamedTuple):
    text: Sql
    typed: Sql  # in the type that the column is stored in
    odd: Sql  # the text, where DuckDB would not write `typed` back the same


STACKED = Cells(Sql("text"), Sql("typed"), Sql("odd"))


class Stored(NamedTuple):
    """How a column's values are made from its text: by a cast, or else by a spelling."""

    type_name: str
    spelling: Spelling | None = None
    through_json: bool = False  # doubles are written back that way, which is slower to plan

    @classmethod
    def converted(cls, spelling: Spelling) -> "Stored | None":
        """The longest whole numbers get None, since Parquet would round them."""
        return None if spelling.type_name == "HUGEINT" else cls(spelling.type_name, spelling)

    def typed(self, text: Sql) -> Sql:
        if self.spelling:
            return self.spelling.value(text)
        return compose("TRY_CAST({x} AS {type})", x=text, type=Sql(self.type_name))

    def odd(self, text: Sql, typed: Sql) -> Sql:
        if self.spelling:
            return text
        return compose("nullif({x}, {written})", x=text, written=self._written(typed))

    def held(self, typed: Sql) -> Sql:
        """NULL for a value that Parquet would change, which is then read again from its text."""
        if condition := _HELD.get(self.type_name):
            return compose(f"CASE WHEN {condition} THEN {{n}} END", n=typed)
        return typed

    def from_text(self, text: Sql) -> Cells:
        typed = self.typed(text)
        return Cells(text, typed, self.odd(text, typed))

    def from_parquet(self, odd: Sql, held: Sql) -> Cells:
        typed = Sql(f"coalesce({held}, {self.typed(odd)})") if self.type_name in _HELD else held
        if self.spelling:
            return Cells(odd, typed, odd)
        text = Sql(f"coalesce({odd}, {self._written(held)})")
        if self.type_name == "DOUBLE":
            odd = Sql(f"CASE WHEN {odd} NOT IN ('-0.0', '-nan') THEN {odd} END")
        return Cells(text, typed, odd)

    def _written(self, typed: Sql) -> Sql:
        template = _THROUGH_JSON if self.through_json else "CAST({n} AS VARCHAR)"
        return compose(template, n=typed)
