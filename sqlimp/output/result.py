"""What every result can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, Protocol, TypeVar

from sqlimp.common.errors import SqlimpError, unknown
from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.options import COMMON_FORMATS
from sqlimp.output import markdown, records, terminal
from sqlimp.output.document import Block, Paragraph

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class _Delivered:
    """The field that every result has. It is declared apart, so that each orders its own."""

    _about: str = field(default="", compare=False)  # for a page: the source, and the rows used


@dataclass(frozen=True)
class Drawn:
    """How a sample was drawn."""

    of_rows: int
    by: Literal["rows", "blocks", "entities"]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Judged(_Delivered):
    """Of a result that allowed for chance: the columns that group its rows, and that order them."""

    entities: list[str] = field(default_factory=list)
    time: str | None = None
    sample: Drawn | None = None
    _grouping: str = field(default="", compare=False)  # the same for a heading, after its rows


class Result(_Delivered, ABC):
    _formats: ClassVar[tuple[str, ...]] = COMMON_FORMATS

    notes: list[Note]

    def to_dict(self) -> dict[str, Any]:
        """The same data as `--format json`."""
        public = (name for name in vars(self) if not name.startswith("_"))
        return {name: records.plain(getattr(self, name)) for name in public}

    def to_pandas(self) -> "pandas.DataFrame":
        """The same rows as `--format csv`. Needs pandas."""
        try:
            import pandas
        except ImportError:
            raise SqlimpError("to_pandas() needs pandas: pip install pandas") from None
        return pandas.DataFrame(self._records())

    def render(self, format: str = "table") -> str:
        """The result as the command prints it in that `--format`."""
        match format:
            case "table":
                return terminal.render(self._blocks())
            case "json":
                return records.to_json(self.to_dict())
            case "csv":
                return records.to_csv(self._records())
            case "markdown":
                return markdown.render(self._blocks_and_notes())
            case "html":
                from sqlimp.output import page

                return page.whole(self._page())
        raise unknown("format", format, self._formats)

    def __repr__(self) -> str:
        return terminal.render(self._blocks_and_notes()).rstrip()

    def _repr_html_(self) -> str:
        from sqlimp.output import page

        return page.fragment(self._page())

    def _blocks_and_notes(self) -> list[Block]:
        return [*self._blocks(), *_noted(self.notes)]

    def _page(self) -> list[Block]:
        heading, *rest = self._page_blocks()
        notes = _noted([note for note in self.notes if note.kind is not NoteKind.PRIVATE])
        about = [Paragraph(self._about)] if self._about else []
        return [heading, *about, *rest, *notes]

    def _page_blocks(self) -> list[Block]:
        """A page is passed on to people who did not run the command, so it may say more or less."""
        return self._blocks()

    @abstractmethod
    def _blocks(self) -> list[Block]: ...

    @abstractmethod
    def _records(self) -> list[dict[str, Any]]: ...


def _noted(notes: list[Note]) -> list[Block]:
    return [Paragraph(f"Note: {note}") for note in notes]


class _Named(Protocol):
    @property
    def name(self) -> str: ...


C = TypeVar("C", bound=_Named)


class ByColumn(Result, Generic[C]):
    """A result that iterates over its columns, and is indexed by position or name."""

    columns: list[C]

    def __iter__(self) -> Iterator[C]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def __contains__(self, wanted: object) -> bool:
        return any(wanted in (column.name, column) for column in self.columns)

    def __getitem__(self, key: int | str) -> C:
        if isinstance(key, str):
            return {column.name: column for column in self.columns}[key]
        return self.columns[key]
