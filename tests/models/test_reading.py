"""A model reads a later file as it read the one that it was trained on."""

import pytest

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
