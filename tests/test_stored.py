"""The files that releases stored still open, and give the answers that they gave then."""

import json
import runpy

import pytest
from support import EXAMPLES, ROOT

import sqlimp

STORED = ROOT / "tests" / "stored"
FOLDER = STORED / "0.2.0"
RELEASED = json.loads((FOLDER / "answers.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def answers():
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        return runpy.run_path(str(FOLDER / "write.py"))["answers"]()


@pytest.mark.parametrize("name", RELEASED)
def test_a_stored_file_gives_the_answers_of_its_release(answers, name):
    found = answers[name]
    if name.startswith("history"):  # 0.2.0 did not warn of old rows
        found = {
            day: [a for a in alarms if a[:2] != ["warn", "age"]] for day, alarms in found.items()
        }
    assert found == RELEASED[name]


@pytest.mark.parametrize(("model", "table"), [("tree-1", "fish"), ("churn-tree-1", "churn")])
def test_a_tree_of_the_first_release_predicts_as_it_did(model, table):
    expected = json.loads((STORED / "predictions.json").read_text(encoding="utf-8"))[model]
    found = sqlimp.predict(STORED / f"{model}.json", EXAMPLES / f"{table}.csv").head(40)
    assert found["prediction"].tolist() == expected["prediction"]
    assert found["probability"].tolist() == pytest.approx(expected["probability"], abs=1e-12)


@pytest.mark.parametrize(
    ("baseline", "table", "options", "failing"),
    [
        ("churn-baseline-1", "churn", {}, set()),
        (
            "churn-baseline-1",
            "churn",
            {"null": "west", "where": "plan = 'plus'"},
            {"plan", "price", "region"},
        ),
        ("monday-hidden-baseline-1", "monday", {"group_by": "channel"}, set()),
        ("monday-hidden-baseline-1", "tuesday", {}, {"channel"}),
        ("monday-hidden-baseline-1", "fish", {}, {"euros", "channel"}),
    ],
)
def test_a_baseline_of_the_first_release_fails_the_same_columns(baseline, table, options, failing):
    check = sqlimp.check(EXAMPLES / f"{table}.csv", STORED / f"{baseline}.json", **options)
    assert {v.column for v in check.verdicts if v.status == "fail" and v.column} == failing
    assert check.passed == (not failing)


def test_rules_of_the_first_release_keep_their_effect():
    fish = sqlimp.check(
        EXAMPLES / "fish.csv", STORED / "baseline-1.json", rules=STORED / "rules-1.toml"
    )
    assert [v.rule for v in fish.verdicts if v.status == "fail"] == ["row_count"]
    churn = sqlimp.check(rules=STORED / "churn-rules-1.toml")  # it fails on warnings
    warned = {(v.rule, v.column) for v in churn.verdicts if v.status == "warn"}
    assert warned >= {("gain", "plan"), ("psi", "tickets")}
    assert not churn.passed


def test_what_was_stored_beside_nested_columns_gives_the_same_answers():
    folder = STORED / "0.2.0-nested"
    expected = json.loads((folder / "answers.json").read_text(encoding="utf-8"))
    assert runpy.run_path(str(folder / "write.py"))["answers"]() == expected
