"""Writes a source's rows with a tree's prediction, or the weights of bins, added."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from sqlimp.common import activity, files_read
from sqlimp.common.errors import SqlimpError
from sqlimp.common.notes import NoteKind
from sqlimp.common.options import PathName, PredictOptions
from sqlimp.common.settings import Settings
from sqlimp.models import storage
from sqlimp.models.model import Model, Output
from sqlimp.models.result import ModelResult
from sqlimp.output import files
from sqlimp.prediction.row_files import FileKind, write_rows
from sqlimp.scorecards.model import Scorecard
from sqlimp.scorecards.result import Binning
from sqlimp.session import opened
from sqlimp.sources.base import Needs, Source
from sqlimp.trees.model import TreeModel
from sqlimp.trees.result import Tree

if TYPE_CHECKING:
    import pandas

_KINDS: tuple[type[Model], ...] = (TreeModel, Scorecard)


def predict(
    model: Tree | Binning | PathName,
    source: object,
    *,
    score: object = None,
    **options: Unpack[PredictOptions],
) -> "pandas.DataFrame | None":
    """Every row of `source`, as it is read, with `prediction` and `probability` added.

    `score` adds that class's probability as well. A regression tree adds only `prediction`.
    A `Binning` adds NAME_woe for each of its columns instead. `model` may also be the file that
    either was saved to. The rows go to `output`, a CSV or Parquet file; without it they come back
    as a pandas frame. Raises `SqlimpError` on bad input.
    """
    settings = Settings.parse(options, PredictOptions)
    known: Model = model._model if isinstance(model, ModelResult) else storage.load(model, *_KINDS)
    if score is not None:
        known = known.scoring(score)
    output, inputs = settings.output, known.inputs
    kind = _file_kind(output)
    opening = inputs.over(replace(settings, output=None))
    # The draft outlives the session, so that no statement is writing it when it is removed.
    with (
        files_read.recording(),
        ExitStack() as drafts,
        opened(source, opening, needs=Needs(copies=True)) as session,
    ):
        if output:
            model_files = [] if isinstance(model, ModelResult) else [Path(model)]
            read = [*session.source.files, *model_files]
            files.require_writable(output, [path.expanduser() for path in read])
        _require_no_doubts(session.source)
        rows, columns = inputs.read_from(session)
        related = session.related.opened.values()
        for note in session.notes:
            if note.kind is NoteKind.JOIN:
                activity.tell(note)
        if output:  # now that the related tables are known too
            files.require_writable(output, [f for t in related for f in t.source.files])
        added = known.outputs(columns)
        _require_new_names(added, session.source)

        if output and output != files.STANDARD_OUTPUT:
            write_rows(session, rows, added, drafts.enter_context(files.replacing(output)), kind)
            return None
        scratch = session.local.scratch / "predictions"
        write_rows(session, rows, added, scratch, kind)
        if not output:
            return session.local.frame(scratch)
        _print(scratch)
        return None


def _file_kind(output: PathName | None) -> FileKind:
    """A frame is read back from Parquet."""
    suffix = Path(output).suffix.lower() if output else ".parquet"
    if output == files.STANDARD_OUTPUT or suffix == ".csv":
        return "csv"
    if suffix != ".parquet":
        raise SqlimpError(f"Predictions are written as .csv or .parquet, which '{output}' is not.")
    return "parquet"


def _require_no_doubts(source: Source) -> None:
    """About any column. A text file has kept as text those that are only written out again."""
    for doubt in source.doubts.values():
        raise SqlimpError(doubt)


def _require_new_names(added: list[Output], source: Source) -> None:
    names = {output.name.lower() for output in added}
    for column in source.columns:
        if column.name.lower() in names:
            raise SqlimpError(f"The source has a column '{column.name}' already. Rename it.")


def _print(path: Path) -> None:
    with path.open(encoding="utf-8", newline="") as written:
        while chunk := written.read(1 << 20):
            files.emit(chunk)
