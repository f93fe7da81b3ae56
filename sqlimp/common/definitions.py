"""How an added column is made, in the form that models and baselines store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from sqlimp.common.pieces import Piece
from sqlimp.common.related import Related
from sqlimp.common.schema import TEXTS, ColumnType

DatePart = Literal["hour", "weekday", "month"]


@dataclass(frozen=True)
class Definition:
    """Either `sql` in a `dialect`, or a date's `part` or a `piece` of the one column in `inputs`.

    Or it comes from a `related` table, and its `inputs` are the source's keys and time.
    """

    name: str
    inputs: dict[str, ColumnType] = field(default_factory=dict)
    sql: str = ""
    dialect: str = ""
    part: DatePart | None = None
    singles: tuple[str, ...] = ()  # the inputs that were 32-bit floats
    related: Related | None = None
    piece: Piece | None = None

    def __post_init__(self) -> None:
        if not (len(self.inputs) == 1 if self.part or self.piece else self.sql or self.related):
            raise ValueError(f"it does not say how to make '{self.name}'")

    @property
    def is_summary(self) -> bool:
        return bool(self.related and self.related.join.is_summarised)

    @property
    def is_looked_up(self) -> bool:
        """Whether it is a related table's column as it is."""
        return bool(self.related and not self.related.join.is_summarised)


def needed_for(names: Iterable[str], definitions: Sequence[Definition]) -> list[Definition]:
    """Those that make these columns, directly or not."""
    wanted = set(names)
    for each in reversed(definitions):
        wanted.update(each.inputs if each.name in wanted else ())
    return [each for each in definitions if each.name in wanted]


def source_inputs(definitions: Sequence[Definition]) -> dict[str, ColumnType]:
    """The source's own columns that they read."""
    made = {each.name for each in definitions}
    return {n: kind for each in definitions for n, kind in each.inputs.items() if n not in made}


def text_inputs(definitions: Sequence[Definition]) -> list[str]:
    """Those to read from a text file as they are written, even where they look like numbers."""
    return [name for name, kind in source_inputs(definitions).items() if kind in TEXTS]
