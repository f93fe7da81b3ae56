"""The result of `baseline`."""

from dataclasses import dataclass
from typing import Any

from sqlimp.common.notes import Note
from sqlimp.common.options import PathName
from sqlimp.common.schema import kind_of
from sqlimp.common.text import percent, plural, rounded, visible
from sqlimp.output import files, records
from sqlimp.output.document import Block, Cell, Grid, Heading
from sqlimp.output.result import Result
from sqlimp.quality.stored.baseline import BaselineRecord
from sqlimp.quality.stored.files import baseline_data


@dataclass(frozen=True, repr=False)
class Baseline(Result):
    """What a sound table looked like."""

    _record: BaselineRecord
    scans: int
    notes: list[Note]

    def save(self, path: PathName) -> None:
        files.write_text(path, records.to_json(self.to_dict()))

    def to_dict(self) -> dict[str, Any]:
        return baseline_data(self._record)

    def _records(self) -> list[dict[str, Any]]:
        summaries = self._record.whole.columns
        return [
            {
                "name": column.name,
                "kind": "categorical" if column.categorical else kind_of(column.type),
                "missing_share": summaries[column.name].missing_share,
                "flags": sorted({*column.flags, *summaries[column.name].flags}),
                **summaries[column.name].scores,
            }
            for column in self._record.schema.columns
        ]

    def _blocks(self) -> list[Block]:
        has_target = self._record.schema.target is not None
        rows: list[list[Cell]] = [
            [
                visible(each["name"]),
                each["kind"],
                percent(each["missing_share"]),
                percent(each["explained"]) if has_target else "",
                ", ".join(each["flags"]),
            ]
            for each in self._records()
        ]
        header = ["column", "kind", "missing", "explained" if has_target else "", "flags"]
        return [Heading(self._title()), Grid(header, "<<>><", rows)]

    def _title(self) -> str:
        record, target = self._record, self._record.schema.target
        title = f"Baseline of {plural(record.whole.row_count, 'row')}"
        title += f" against {visible(target.name)}" if target else ", with no target"
        if target and (amount := record.whole.columns[target.name].amount):
            title += f", whose mean is {rounded(amount.mean)}"
        if record.group_by:
            title += f", in {plural(len(record.groups), 'group')} by {visible(record.group_by)}"
        return title
