"""The files that release 0.2.0 stored still open, and give the answers that they gave then."""

import json
import runpy

import pytest
from support import ROOT

FOLDER = ROOT / "tests" / "stored" / "0.2.0"
RELEASED = json.loads((FOLDER / "answers.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def answers():
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        return runpy.run_path(str(FOLDER / "write.py"))["answers"]()


@pytest.mark.parametrize("name", RELEASED)
def test_a_stored_file_gives_the_answers_of_its_release(answers, name):
    assert answers[name] == RELEASED[name]
