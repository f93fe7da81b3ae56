"""What every kind of model does alike."""

import json

import duckdb
import pandas
import pytest
from support import EXAMPLES, FISH, ROOT

import sqlimp

CHURN = EXAMPLES / "churn.csv"
READ = {"derive": "spend = price * months", "null": "west", "columns": ["spend", "region"]}


@pytest.mark.parametrize(
    ("train", "options", "outputs"),
    [
        (sqlimp.tree, {"method": "cart", "max_depth": 4, "score": "yes"}, ["score"]),
        (sqlimp.bins, {}, ["spend_woe", "region_woe"]),
    ],
)
def test_a_model_gives_one_answer_in_memory_saved_and_as_sql(tmp_path, train, options, outputs):
    result = train(CHURN, "churned", save=tmp_path / "first.json", **options, **READ)
    result.save(tmp_path / "second.json")
    assert (tmp_path / "first.json").read_text() == (tmp_path / "second.json").read_text()
    stored = json.loads((tmp_path / "first.json").read_text())
    assert (stored["nulls"], stored["derived"][0]["name"]) == (["west"], "spend")

    predicted = sqlimp.predict(result, CHURN)
    pandas.testing.assert_frame_equal(sqlimp.predict(tmp_path / "first.json", CHURN), predicted)
    exported = duckdb.sql(f"SELECT {result.to_sql()} FROM '{CHURN}'").df()
    assert exported.to_numpy(float) == pytest.approx(predicted[outputs].to_numpy())


def test_a_tree_of_version_1_opens():
    predicted = sqlimp.predict(ROOT / "tests" / "stored" / "tree-1.json", FISH)
    assert predicted["prediction"].tolist() == predicted["is_fish"].tolist()
    assert "score" not in predicted


def test_every_tree_is_written_in_version_3():
    of_classes = sqlimp.tree(FISH, "is_fish").to_dict()
    of_amounts = sqlimp.tree(CHURN, "months", method="regression", max_depth=1).to_dict()
    assert (of_classes["version"], of_amounts["version"], of_classes["score"]) == (3, 3, None)
    assert of_amounts["root"].keys() - of_classes["root"].keys() == {"mean", "spread"}


def test_bins_have_no_class_to_score():
    with pytest.raises(sqlimp.SqlimpError, match="Leave out --score"):
        sqlimp.predict(ROOT / "tests" / "stored" / "bins-1.json", CHURN, score="yes")
