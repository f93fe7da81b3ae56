"""Writes a source's rows with a tree's prediction, or the weights of bins, added."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from sqlimp.common import stored
from sqlimp.common.errors import SqlimpError
from sqlimp.common.options import PathName, PredictOptions
from sqlimp.common.settings import Settings
from sqlimp.output import files
from sqlimp.prediction.writing import write_rows
from sqlimp.scorecards.model import Scorecard
from sqlimp.scorecards.result import Binning
from sqlimp.session import opened
from sqlimp.trees.model import Model
from sqlimp.trees.result import Tree
from sqlimp.trees.routing import lookups

if TYPE_CHECKING:
    import pandas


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
    known = _loaded(model)
    if score is not None:
        if isinstance(known, Scorecard):
            raise SqlimpError("Bins have no classes to score. Leave out --score.")
        known = known.scoring(score)
    output = settings.output
    printed = output == files.STANDARD_OUTPUT
    kind = "csv" if printed else Path(output or "x.parquet").suffix[1:].lower()
    if kind not in ("csv", "parquet"):
        raise SqlimpError(f"Predictions are written as .csv or .parquet, which '{output}' is not.")
    opening = replace(settings, output=None, as_written=tuple(known.inputs.as_written))
    # The draft outlives the session, so that no statement is writing it when it is removed.
    with ExitStack() as drafts, opened(source, opening) as session:
        if output:
            read = session.source.files + (
                [] if isinstance(model, Tree | Binning) else [Path(model)]
            )
            files.require_writable(output, [path.expanduser() for path in read])
        found = session.source
        for doubt in found.doubts.values():  # of any column, since each is written as it was read
            raise SqlimpError(doubt)
        rows, column_sql = known.inputs.read_from(found, opening)
        added = (
            known.lookups(column_sql)
            if isinstance(known, Scorecard)
            else lookups(known, column_sql)
        )
        for column in session.source.columns:
            if column.name.lower() in map(str.lower, added):
                raise SqlimpError(f"The source has a column '{column.name}' already. Rename it.")
        if output and not printed:
            draft = drafts.enter_context(files.replacing(output))
            write_rows(found, session.local, rows, added, draft, kind)
            return None
        draft = session.local.scratch / "predictions"
        write_rows(found, session.local, rows, added, draft, kind)
        if not output:
            return session.local.frame(draft)
        with draft.open(encoding="utf-8", newline="") as written:
            while chunk := written.read(1 << 20):
                files.emit(chunk)
        return None


def _loaded(model: Tree | Binning | PathName) -> Model | Scorecard:
    if isinstance(model, Tree | Binning):
        return model._model
    return Scorecard.load(model) if stored.holds(model, "bins") else Model.load(model)
