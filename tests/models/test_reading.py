"""A model reads a later file as it read the one that it was trained on."""

import duckdb
import numpy as np
import pandas
import pytest
from support import once

import sqlimp

LOW, HIGH = "low", "high"


@pytest.fixture(params=["tree", "bins"])
def trained(request, tmp_path):
    """Saves a model that parts two values of x, and gives a function that applies it to a text."""

    def train(header, low, high, **options):
        path, model = tmp_path / "train.txt", tmp_path / "model.json"
        path.write_text("\n".join([header, *[low] * 30, *[high] * 20]))
        options = {"columns": "x", "save": model} | options
        getattr(sqlimp, request.param)(path, "y", **options)

        def apply(text, **more):
            path.write_text(text)
            found = sqlimp.predict(model, path, **more)
            if request.param == "tree":
                return [*found["prediction"]]
            return [HIGH if weight > 0 else LOW for weight in found.iloc[:, -1]]

        return apply

    return train


@pytest.mark.parametrize(
    ("low", "high", "options"),
    [("800,50", "9.000,25", {}), ("800", "9.000", {"decimal": ","})],
    ids=["found", "given"],
)
def test_the_decimal_mark_is_remembered(trained, low, high, options):
    apply = trained("x\ty", f"{low}\tlow", f"{high}\thigh", **options)
    assert apply("id\tx\n1\t7.200\n") == apply("x\n7.200\n") == [HIGH]
    assert apply("id\tx\n1\t7,200\n") == [LOW]
    assert apply("id\tx\n1\t7.200\n", decimal=".") == [LOW]
    assert apply("id\tx\n1\t7.200\n2\t7000.5\n") == [LOW, HIGH]


def test_each_column_keeps_its_own_mark(trained):
    rows = "800,50\t0.5\tlow", "9.000,25\t0.5\thigh"
    apply = trained("n\ta\ty", *rows, derive="x = n + a")
    assert apply("n\ta\n7.200\t0.5\n") == [HIGH]


def test_a_file_that_is_written_otherwise_is_not_read_by_the_old_mark(trained):
    apply = trained("x;a;y", "800,50;0,5;low", "9.000,25;0,5;high")
    assert apply("x,a\n7.25,0.5\n") == [LOW]
    for text in ("x;a\n7.200;0.5\n", "x,id\n7.200,1\n"):
        with pytest.raises(sqlimp.SqlimpError, match="--decimal"):
            apply(text)


@pytest.mark.parametrize("mark", "./")
@pytest.mark.parametrize(
    ("low", "high", "expected"), [("01.20", "03.20", LOW), ("20.01", "20.03", HIGH)]
)
def test_the_date_order_is_remembered(trained, mark, low, high, expected):
    rows = f"{low}.2024,low", f"{high}.2024,high"
    apply = trained("x,y", *(row.replace(".", mark) for row in rows))
    assert apply("x,id\n01.05.2024,1\n".replace(".", mark)) == [expected]


def test_dotted_dates_stay_day_first_beside_others(trained):
    others = "01/20/2024,01/21/2024"
    apply = trained("x,a,b,y", f"02.01.2024,{others},low", f"02.03.2024,{others},high")
    assert apply(f"x,a,b\n01.05.2024,{others}\n") == [HIGH]


def test_the_input_of_an_expression_keeps_its_mark(trained):
    apply = trained("n\ty", "800,50\tlow", "9.000,25\thigh", derive="x = n + 1")
    assert apply("id\tn\n1\t7.200\n") == [HIGH]


@pytest.mark.parametrize("null", ["unknown", "9.999", "-1,0"])
def test_what_null_named_among_numbers_stays_missing(trained, null):
    apply = trained("x\ty", "800,50\tlow", f"{null}\thigh", null=null)
    assert apply(f"id\tx\n1\t{null}\n2\t7.200\n") == [HIGH, LOW]


def test_other_columns_keep_what_null_named(tmp_path):
    (path := tmp_path / "t.csv").write_text("id,x,y\n" + "99,1,a\n99,99,b\n" * 10)
    found = sqlimp.predict(sqlimp.tree(path, "y", columns="x", null="99"), path)
    assert [*found["prediction"]] == [*found["y"]]
    assert set(found["id"]) == {99}


def test_a_query_that_changed_a_column_is_asked_for(trained):
    query = "SELECT x * 100 AS x, y FROM source"
    apply = trained("x,y", "1,low", "3,high", query=query)
    with pytest.raises(sqlimp.SqlimpError, match="as --query changed it"):
        apply("x,y\n3,?\n")
    assert apply("x,y\n3,?\n", query=query) == [HIGH]


CODES = {
    "whole": pandas.Categorical([1, 2, 3, 1]),
    "gap": pandas.Series([1, 2, 3, None]).astype("category"),
    "floats": [1, 2, 3, None],
    "text": ["1.0", "2.0", "3.0", None],
}


@pytest.mark.parametrize("now", CODES)
@pytest.mark.parametrize("before", ["whole", "gap"])
def test_a_gap_in_numbered_categories_changes_no_other_row(before, now, tmp_path):
    train = pandas.concat([pandas.DataFrame({"x": CODES[before], "y": [*"abaa"]})] * 20)
    new = pandas.DataFrame({"x": CODES[now], "k": range(4)})
    new.to_csv(path := tmp_path / "new.csv", index=False)
    tree, bins = once(sqlimp.tree, train, "y"), once(sqlimp.bins, train, "y")
    for source in (new, path):
        assert [*sqlimp.predict(tree, source)["prediction"][:3]] == [*"aba"]
        assert [*np.sign(bins.transform(source)["x_woe"][:3])] == [-1, 1, -1]
    assert [*duckdb.sql(f"SELECT {tree.to_sql()} AS p FROM new").df()["p"][:3]] == [*"aba"]


def test_categories_that_tell_1_from_1_point_0_stay_apart():
    frame = pandas.DataFrame({"x": ["1", "1.0"] * 20, "y": [*"ab"] * 20})
    assert [*sqlimp.predict(sqlimp.tree(frame, "y"), frame)["prediction"]] == [*frame["y"]]


@pytest.mark.parametrize("before", ["float32", "float64"])
@pytest.mark.parametrize("now", ["float32", "float64"])
def test_32_bit_floats_count_as_the_numbers_that_they_show(before, now):
    frame = pandas.DataFrame({"x": [0.3, 0.6, 0.7] * 20, "y": [0, 0, 1] * 20})
    train, new = frame.astype({"x": before}), frame.astype({"x": now})[:3]
    cut = sqlimp.bins(train, "y", cuts="x=0.6")
    assert [(b.label, b.row_count) for b in cut["x"].bins] == [("<= 0.6", 40), ("> 0.6", 20)]
    for binning in (cut, sqlimp.bins(train, "y", categorical="x")):
        assert [*np.sign(binning.transform(new)["x_woe"])] == [-1, -1, 1]
    assert [*np.sign(duckdb.sql(f"SELECT {cut.to_sql()} FROM train").df()["x_woe"])][1] == -1
