"""Real weights, against plain Python on the rows."""

import json

import duckdb
import evidence
import numpy as np
import oracle
import pyarrow as pa
import pytest
import servers
from support import assert_same_scores, assert_snippet_agrees
from toy_tables import survey

import sqlimp


def test_scores_come_from_weighted_shares():
    table = survey(rows=300).assign(w=np.arange(300) % 4)
    repeated = table.loc[table.index.repeat(table["w"])]
    found = sqlimp.rank(table.assign(w=table["w"] / 7), "y", sample_weight="w")
    expected = oracle.measures([*repeated["region"]], [*repeated["y"]])
    for measure in ("gain", "gain_ratio", "gini_gain", "within_class_entropy"):
        assert getattr(found["region"], measure) == pytest.approx(expected[measure], abs=1e-9)
    assert found.target.row_count == 225


@pytest.mark.parametrize("scale", [1e-30, 0.37, 1000, 1e200])
def test_their_scale_changes_nothing(scale):
    table = survey()
    scaled = table.assign(w=table["w"] * scale)
    ranking = sqlimp.rank(scaled, "y", sample_weight="w")
    assert_same_scores(ranking, sqlimp.rank(table, "y", sample_weight="w"), 1e-9)
    flags = {column.name: column.flags for column in ranking if column.name != "region"}
    assert flags == {"income": [], "luck": ["noise"], "id": ["identifier"], "code": ["identifier"]}
    assert ranking["code"].explained < 0.001
    equal = sqlimp.rank(table.assign(w=scale), "y", sample_weight="w")
    assert_same_scores(equal, sqlimp.rank(table, "y", exclude="w"), 1e-9)


@pytest.mark.parametrize(
    "case", ["weights that follow the class", "weights that follow the columns"]
)
def test_p_values_hold_where_weights_are_not_random(case):
    assert 0.02 < (evidence.p_values(case, 4) < 0.05).mean() < 0.08


def test_rows_without_a_label_and_a_grid(parquet):
    table = survey(rows=110_000).drop(columns="code")
    table["y"] = table["y"].mask(table["id"] < 500)
    ranking = sqlimp.rank(parquet(table), "y", sample_weight="w")
    assert (ranking.target.row_count, ranking["luck"].exact) == (109_500, False)
    assert ranking.notes == ["Left out 500 rows with no 'y'."]
    assert ranking["id"].flags == ["identifier"]


@pytest.mark.parametrize("engine", servers.ENGINES)
def test_every_engine_and_its_snippet_agree(databases, engine):
    database, table = databases(engine), survey(rows=400).drop(columns="code")
    name = database.load(
        pa.table({k: [None if x != x else x for x in v] for k, v in table.items()})
    )
    ranking = sqlimp.rank(database.source, "y", table=name, sample_weight="w")
    assert_same_scores(ranking, sqlimp.rank(table, "y", sample_weight="w"), 1e-8)
    snippet = sqlimp.to_sql(database.source, "y", table=name, sample_weight="w")
    assert_snippet_agrees(database.rows(snippet), ranking)


def test_a_snippet_from_a_schema_bins_by_weight():
    table = survey()[["income", "y", "w"]]
    schema = "income DOUBLE, y TEXT, w DOUBLE"
    snippet = sqlimp.to_sql(target="y", table="t", schema=schema, sample_weight="w")
    rows = duckdb.connect().register("t", table).sql(snippet).df().to_dict("records")
    assert_snippet_agrees(rows, sqlimp.rank(table, "y", sample_weight="w", bins="quantile:10"))


def test_select_explain_and_profile():
    table = survey()
    picks = sqlimp.select(table, "y", 3, sample_weight="w")
    assert [("noise" in pick.flags, pick.repeats) for pick in picks][::2] == [
        (False, None),
        (True, None),
    ]
    assert sqlimp.rank(table, "y", sample_weight="w", pairs=True).pairs == []
    rows = table[table["region"] == "a"]
    [line] = (
        v for v in sqlimp.explain(table, "y", "region", sample_weight="w").values if v.value == "a"
    )
    assert line.rate == pytest.approx(np.average(rows["y"] == "yes", weights=rows["w"]))
    missing = sqlimp.profile(table, sample_weight="w")["income"].missing_share
    assert missing == pytest.approx(
        np.average(table["income"].isna(), weights=table["w"]), abs=1e-3
    )


@pytest.mark.parametrize("method", ["id3", "c4.5", "cart"])
def test_a_weighted_tree_is_stored_and_scores_weighted_rows(method, tmp_path):
    table, path = survey(), tmp_path / "model.json"
    tree = sqlimp.tree(table, "y", method=method, max_depth=4, sample_weight="w", save=path)
    right = sqlimp.predict(path, table.drop(columns="w"))["prediction"] == table["y"]
    assert tree.training.accuracy == pytest.approx(np.average(right, weights=table["w"]))
    held = sqlimp.tree(table, "y", method=method, max_depth=2, sample_weight="w", holdout=0.3)
    assert held.holdout.row_count + held.training.row_count == 1500
    assert "id" not in held.importance


def test_a_baseline_keeps_its_weights_and_its_bins(tmp_path):
    path = tmp_path / "baseline.json"
    sqlimp.baseline(survey(), "y", sample_weight="w", output=path)
    stored = json.loads(path.read_text())
    assert (stored["schema"]["sample_weight"], stored["bins"]) == ("w", "auto")
    today = survey(1)
    assert sqlimp.check(today.assign(w=today["w"] * 1e6), path).passed
    tilted = today.assign(w=today["w"] * np.where(today["region"] == "a", 20, 1))
    assert "region" in {v.column for v in sqlimp.check(tilted, path).verdicts if v.status == "fail"}


@pytest.mark.parametrize("seed", range(8))
def test_a_constant_has_no_gain_ratio(seed):
    random = np.random.default_rng(seed)
    table = pa.table(
        {"same": ["a"] * 500, "y": random.integers(0, 3, 500), "w": random.random(500)}
    )
    [same] = sqlimp.rank(table, "y", sample_weight="w")
    assert (same.gain_ratio, same.symmetric_uncertainty) == pytest.approx((0, 0), abs=1e-12)
