"""A table that a pattern found at earlier runs, and finds no longer."""

import shlex
from dataclasses import replace

from sqlimp.quality.cases import Changes, TableCase
from sqlimp.quality.jobs import Job
from sqlimp.quality.night import Judged
from sqlimp.quality.request import Presence
from sqlimp.quality.rulings import rulings
from sqlimp.quality.stored.history import History


def has_vanished(job: Job, history: History) -> bool:
    """A run that accepts the loss names the table, and so has no pattern to look for it."""
    return job.presence is Presence.GONE or bool(history.loads.is_gone and job.request.accept)


def judge_vanished(job: Job, history: History) -> Judged:
    """It fails at every run, until that is accepted. Its history is kept, should it come back."""
    history.loads.is_gone, history.loads.is_retired = True, bool(job.request.accept)
    changes = Changes(is_table_gone=not history.loads.is_retired)
    advice = (
        "Look at the job that makes it, and at the right to read it. To accept it, run again with"
        f" --table {shlex.quote(job.options['table'])} --accept today."
    )
    found = rulings(TableCase(job.rulebook(None), changes=changes))
    return Judged({}, set(), [replace(each.verdict, advice=advice) for each in found])
