import csv
import io
import json
import math
from datetime import date, timedelta
from itertools import combinations, pairwise

import numpy as np
import pandas
import polars
import pyarrow as pa
import pytest
from servers import ENGINES
from support import EXAMPLES, ROOT, reference, refusal, run

import sqlimp
from sqlimp.stats.optimal_bins import MONOTONE, ONE_TURN, optimal_cuts

CHURN = EXAMPLES / "churn.csv"
STORED = ROOT / "tests" / "stored" / "bins-1.json"


@pytest.fixture(params=ENGINES)
def database(request, databases):
    return databases(request.param)


def table_of(counts):
    """From each value's rows of class 0 and of class 1."""
    rows = [(x, y) for x, own in counts.items() for y in (0, 1) for _ in range(own[y])]
    return pa.table({"x": [x for x, _ in rows], "y": [y for _, y in rows]})


def value_of(counts, cuts, least, most_turns):
    """The information value of these bins, or -1 if they break a rule."""
    parts = [part.sum(axis=0).tolist() for part in np.split(counts, cuts)]
    steps = [b[1] * a[0] - a[1] * b[0] for a, b in pairwise(parts)]
    turns = sum(a * b < 0 for a, b in pairwise(steps))
    if min(map(sum, parts)) < least or 0 in steps or turns > most_turns:
        return -1
    shares = np.array(parts) / counts.sum(axis=0)
    return sum((yes - no) * math.log(yes / no) for no, yes in shares)


@pytest.mark.parametrize(("shapes", "turns"), [(MONOTONE, 0), (ONE_TURN, 1)])
def test_no_other_cuts_tell_more(shapes, turns):
    random = np.random.default_rng(16)
    for _ in range(40):
        counts = random.integers(1, random.choice([4, 40]), (8, 2)).astype(float)
        least, most = random.choice([0, 0.1, 0.2]) * counts.sum(), random.integers(2, 8)
        every = (cuts for n in range(most) for cuts in combinations(range(1, 8), n))
        best = max(value_of(counts, cuts, least, turns) for cuts in every)
        found = optimal_cuts(counts, counts.sum(axis=0), least, most, shapes)
        assert len(found) < most
        assert value_of(counts, found, least, turns) == pytest.approx(best, abs=1e-11)


def test_weights_and_information_value_by_hand():
    [column] = sqlimp.bins(table_of({1: (40, 5), 2: (16, 2), 5: (14, 8), None: (10, 5)}), "y")
    assert [(b.lower, b.upper, b.is_missing, b.row_count) for b in column.bins] == [
        (None, 3.5, False, 63),
        (3.5, None, False, 22),
        (None, None, True, 15),
    ]
    weights = [math.log(0.35 / 0.7), math.log(0.4 / 0.175), math.log(0.25 / 0.125)]
    assert [b.weight_of_evidence for b in column.bins] == pytest.approx(weights)
    assert [b.rate for b in column.bins] == pytest.approx([7 / 63, 8 / 22, 5 / 15])
    assert column.information_value == pytest.approx(np.dot([-0.35, 0.225, 0.125], weights))


def test_no_adjust_applies_the_textbooks_weights_and_the_default_smaller_ones():
    table = table_of({"a": (400, 100), "b": (100, 400), None: (1, 3)})
    textbook = [math.log((yes / 503) / (no / 501)) for no, yes in ((400, 100), (100, 400), (1, 3))]
    new = pa.table({"x": ["a", "b", None]})
    plain, shrunk = (sqlimp.bins(table, "y", positive=1, adjust=each) for each in (False, True))
    assert plain.transform(new)["x_woe"].to_pylist() == pytest.approx(textbook, abs=1e-12)
    assert plain["x"].adjusted_information_value == plain["x"].information_value
    assert [each.weight_of_evidence for each in shrunk["x"].bins] == pytest.approx(textbook)
    applied = shrunk.transform(new)["x_woe"].to_pylist()
    assert applied == [each.weight for each in shrunk["x"].bins]
    *thick, thin = np.divide(applied, textbook)
    assert thick == pytest.approx([1, 1], abs=0.02)
    assert 0 < thin < 0.6


def job_titles(seed, rows=2000):
    """Only `score` tells anything, and it tells little."""
    random = np.random.default_rng(seed)
    y = (random.random(rows) < 0.1).astype(int)
    titles = np.char.add("job ", random.integers(0, 120, rows).astype(str))
    columns = {"title": titles, "number": random.random(rows), "score": random.normal(y / 2)}
    return pandas.DataFrame(columns | {"y": y})


@pytest.mark.parametrize("seed", range(3))
def test_noise_comes_last_and_is_not_flattered(seed):
    binning = sqlimp.bins(job_titles(seed), "y")
    assert binning[0].name == "score"
    assert binning["title"].information_value > binning["score"].information_value
    for noise in (binning["title"], binning["number"]):
        assert noise.adjusted_information_value < noise.information_value / 4
    # A normal variable that shifts by d has the information value d².
    assert binning["score"].adjusted_information_value == pytest.approx(0.25, abs=0.15)
    assert sqlimp.bins(job_titles(seed), "y", adjust=False, top=1)[0].name == "title"


def test_shrunk_weights_stay_monotone():
    counts = {1: (500, 500), 2: (300, 600), 3: (3, 7)}
    [column] = sqlimp.bins(table_of(counts), "y", positive=1, monotone=True, min_share=0)
    weights = [each.weight for each in column.bins]
    assert len(weights) == 3
    assert weights == sorted(weights)


def test_class_weights_do_not_make_a_thin_bin_surer():
    table = table_of({"a": (200, 20), "b": (100, 40), None: (3, 3)}).to_pandas()
    plain = sqlimp.bins(table, "y", positive=1)
    heavy = sqlimp.bins(table.assign(w=1 + 9 * table["y"]), "y", positive=1, sample_weight="w")
    expected = [each.weight for each in plain["x"].bins]
    assert [each.weight for each in heavy["x"].bins] == pytest.approx(expected, abs=1e-5)


def test_the_options_shape_the_bins():
    table = table_of({1: (30, 20), 2: (45, 5), 3: (25, 25)})

    def uppers(**options):
        return [each.upper for each in sqlimp.bins(table, "y", **options)["x"].bins[:-1]]

    assert uppers() == [1.5, 2.5]
    assert uppers(monotone=True) == uppers(max_bins=2) == [2.5]
    assert uppers(min_share=np.float32(0.4)) == []
    assert uppers(cuts={"x": [1, 9]}) == uppers(cuts="x=1,9") == [1, 9]


@pytest.mark.parametrize("positive", [0, 1])
def test_a_bin_without_a_class_is_no_evidence_for_it(positive):
    table = table_of({1: (500, 2), 2: (500, 8), None: (1, 0)})
    assert sqlimp.bins(table, "y", positive=positive)["x"].bins[-1].weight_of_evidence == 0


def test_categories_are_grouped_by_rate_and_listed_as_json():
    binning = sqlimp.bins(table_of({"a": (40, 5), "b": (10, 20), "c": (16, 2)}), "y")
    rows = csv.DictReader(io.StringIO(binning.render("csv")))
    assert [json.loads(row["values"]) for row in rows] == [["a", "c"], ["b"]]


def test_credit_g_reaches_optbinnings_information_values():
    theirs = {"duration": 0.289, "credit_amount": 0.246, "age": 0.131}
    binning = sqlimp.bins(reference("data/credit-g.csv"), "class", columns=[*theirs])
    for name, value in theirs.items():
        assert binning[name].information_value >= 0.98 * value
        assert min(each.row_count for each in binning[name].bins) >= 50


def loans(seed, words, rows=300):
    random = np.random.default_rng(seed)
    y = random.random(rows) < 0.4

    def holed(values):
        return pa.array(values, mask=random.random(rows) < 0.1)

    steps = (random.integers(0, 60, rows) + 25 * y).tolist()
    return pa.table(
        {
            "real": holed(random.normal(y) / 3),
            "order": holed(random.integers(0, 30, rows) + 9 * y),
            "day of": holed([date(2024, 1, 1) + timedelta(step) for step in steps]),
            "word": holed([words[k] for k in random.integers(0, len(words) - 1, rows) + y]),
            "flag": holed(random.random(rows) < 0.3 + 0.4 * y),
            "row": range(rows),
            "y": y.astype(int),
        }
    )


def test_the_sql_equals_transform_on_every_row(database):
    words = ["it's", "a", "A", "价格"]
    training = loans(1, words)
    table = pa.concat_tables([training, loans(2, ["unseen", *words]).slice(0, 100)])
    table = table.set_column(5, "row", pa.array(range(len(table))))
    binning = sqlimp.bins(database.source, "y", table=database.load(training), exclude="row")
    local = sqlimp.bins(training, "y", exclude="row")
    for column in local:
        assert len(column.bins) > 2
        assert binning[column.name].information_value == pytest.approx(column.information_value)
    name, row = database.load(table), database.quoted("row")
    found = database.rows(f"SELECT {binning.to_sql()} FROM {name} ORDER BY {row}")
    for output, weights in local.transform(table).to_pydict().items():
        assert [float(each[output]) for each in found] == pytest.approx(weights, abs=1e-12), output


def test_a_stored_file_of_version_1_opens(tmp_path):
    (tmp_path / "new.csv").write_text("age,plan\n25,pro\n26,1.10\n41,new\n,plus\n-1,\n")
    done = run("predict", STORED, tmp_path / "new.csv", "-o", "-")
    rows = csv.DictReader(io.StringIO(done.stdout))
    assert [(float(row["age_woe"]), float(row["plan_woe"])) for row in rows] == [
        *((1.1, -0.98), (-0.29, 0.81), (-0.85, 0), (0.41, -0.98), (0.41, 0))
    ]


def test_transform_gives_finite_weights_and_keeps_the_index():
    columns = {"age": [-math.inf, math.inf, math.nan], "plan": ["", None, "pro"]}
    found = sqlimp.Binning.load(STORED).transform(pandas.DataFrame(columns, [7, 3, 5]))
    assert found.to_dict("list") == {"age_woe": [1.1, -0.85, 0.41], "plan_woe": [0, 0, -0.98]}
    assert found.index.tolist() == [7, 3, 5]


def test_saved_bins_are_the_same_bins(tmp_path):
    binning = sqlimp.bins(CHURN, "churned", save=tmp_path / "bins.json")
    loaded = sqlimp.Binning.load(tmp_path / "bins.json")
    assert (loaded.columns, loaded.to_sql()) == (binning.columns, binning.to_sql())
    assert "<span>months</span>" in loaded.render("html")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cuts": "months=9,3"}, "each above the one before"),
        ({"cuts": "months=inf"}, "not 'inf'"),
        ({"cuts": "plan=1"}, "holds categories"),
        ({"cuts": "months"}, "NAME=CUTS"),
        ({"min_share": 5}, "from 0 to 0.5"),
        ({"max_bins": 1}, "--max-bins"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(sqlimp.SqlimpError, match=message):
        sqlimp.bins(CHURN, "churned", **options)


def test_the_command_refuses_more_than_two_classes():
    assert "two classes" in refusal("bins", CHURN, "-t", "plan")


@pytest.mark.parametrize("kind", [pandas.DataFrame, polars.DataFrame, pa.table])
def test_the_target_may_be_given_as_values(kind):
    table, y = kind({"target": [*"aabb"]}), [*"ppqq"]
    for form in (list, tuple, np.array, pandas.Series, pandas.Categorical, polars.Series):
        assert [(c.name, c.gain) for c in sqlimp.rank(table, form(y))] == [("target", 1)]
    assert table.shape == (4, 1)


@pytest.mark.parametrize(
    ("table", "y", "message"),
    [
        (np.eye(2), [1], "1 value, for a table of 2 rows"),
        (np.eye(2), np.eye(2), "one column"),
        (np.eye(2), {0: "a", 1: "b"}, "list, array or series"),
        (np.eye(2), pandas.Series([0, 1], [1, 0]), "another order"),
        (pa.table({"x": [1, 2]}), [1, "a"], "several types"),
        (polars.DataFrame({"x": [1, 2]}), [1, "a"], "several types"),
        (CHURN, [0, 1], "name the target's column"),
    ],
)
def test_bad_target_values_are_refused(table, y, message):
    with pytest.raises(sqlimp.SqlimpError, match=message):
        sqlimp.rank(table, y)


def test_labels_index_the_frame_or_array():
    array, y = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]), [0, 0, 1, 1]
    levels = pandas.MultiIndex.from_tuples([("a", "x"), ("a", "y")])
    for table, label in ((array, 1), (pandas.DataFrame(array, columns=levels), ("a", "y"))):
        selection = sqlimp.select(table, y, 1)
        assert (selection.names, selection.labels) == ([str(label)], [label])
