"""A model's outputs for a frame, in the order of its rows."""

import numpy as np

from sqlimp.common.settings import Settings
from sqlimp.models.model import Model
from sqlimp.session import opened
from sqlimp.stats.arrays import Values


def outputs_for(model: Model, frame: object) -> dict[str, Values]:
    inputs = model.inputs
    with opened(frame, inputs.over(Settings())) as session:
        rows, columns = inputs.read_from(session)
        outputs = model.outputs(columns)
        select = rows.select({f"n{k}": output.position for k, output in enumerate(outputs)})
        answer = session.source.engine.answer(select, "Reading")
    return {
        output.name: np.asarray(output.values)[np.asarray(positions, np.intp)]
        for output, positions in zip(outputs, answer.values(), strict=True)
    }
