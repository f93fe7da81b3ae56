"""Every command that builds a model treats a possible leak alike."""

import numpy as np
import pandas
import pytest
from support import EXAMPLES, reference, refusal, run

import sqlimp

ORDERS = EXAMPLES / "orders.csv"
LEFT_OUT = "Left out, as possible leaks: {}. If known before the outcome, name them in --keep."
BUILDERS = {
    "tree": lambda *given, **more: sqlimp.tree(*given, **more),
    "bins": lambda *given, **more: sqlimp.bins(*given, **more),
    "select": lambda *given, **more: sqlimp.select(*given, 3, **more),
}


@pytest.fixture(params=BUILDERS)
def build(request):
    def built(*given, **more):
        result = BUILDERS[request.param](*given, **more)
        return {
            *(result.importance if request.param == "tree" else (c.name for c in result))
        }, result.notes

    return built


def agreeing(**shares):
    """Each column equals y in that share of 1,000 rows."""
    random = np.random.default_rng(0)
    y = np.arange(1000) % 2
    columns = {name: y ^ (random.permutation(1000) >= 1000 * s) for name, s in shares.items()}
    return pandas.DataFrame(columns | {"y": y})


def test_a_leak_is_left_out_unless_it_is_kept(build):
    used, notes = build(ORDERS, "returned")
    assert "category" in used
    assert "refund" not in used
    assert LEFT_OUT.format("refund") in notes
    used, notes = build(ORDERS, "returned", keep="refund")
    assert "refund" in used
    assert not any("refund" in note for note in notes)


def test_the_best_of_several_strong_columns_is_used_with_a_note(build):
    used, notes = build(agreeing(best=0.98, strong=0.9), "y")
    assert "best" in used
    assert any(
        note.startswith("Used, although they may give the target away: best") for note in notes
    )


@pytest.mark.parametrize(
    "shares", [{"near": 0.98, "other": 0.7}, {"copy": 1, "near": 0.98, "other": 0.9}]
)
def test_a_copy_or_a_column_far_above_the_rest_is_left_out(build, shares):
    assert build(agreeing(**shares), "y")[0] == {"other"}


def test_a_leak_is_used_where_there_is_no_other_column(build):
    used, notes = build(agreeing(copy=1).assign(same=0), "y")
    assert "copy" in used
    assert any("give the target away: copy" in note for note in notes)


def test_mushrooms_are_still_told_by_their_odor(build):
    assert "odor" in build(reference("data/mushroom.csv"), "class")[0]


@pytest.mark.parametrize("model", [sqlimp.tree, sqlimp.bins])
def test_columns_names_a_leak_but_a_glob_does_not(model):
    assert "refund" in model(ORDERS, "returned", columns="refund,category").to_sql()
    assert "refund" not in model(ORDERS, "returned", columns="re*,category").to_sql()


@pytest.mark.parametrize("command", ["tree", "bins"])
def test_exported_sql_has_no_leak_and_says_so(command):
    done = run(command, ORDERS, "-t", "returned", "--format", "sql")
    assert "refund" not in done.stdout
    assert LEFT_OUT.format("refund") in " ".join(done.stderr.split())
    assert "No column 'refnd'" in refusal(command, ORDERS, "-t", "returned", "--keep", "refnd")
