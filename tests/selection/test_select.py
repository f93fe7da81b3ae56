import itertools
import json
import statistics
from functools import cache

import evidence
import numpy as np
import oracle
import pandas
import pytest
from support import EXAMPLES, reference, reference_set, refusal, run
from toy_tables import blurred, xor_table

import sqlimp

METHODS = ("cmim", "jmi", "mrmr")
CHURN = [EXAMPLES / "churn.csv", "-t", "churned"]
# What praznik picks by each method, as positions. It was not offered mushroom's constant column.
PRAZNIK = {
    "breast-cancer": ("5 3 2 4 8 7 0 1 6", "5 2 3 7 4 0 8 1 6", "5 7 8 1 4 6 2 3 0"),
    "contact-lenses": ("3 2 1 0", "3 2 0 1", "3 2 1 0"),
    "mushroom": (
        "4 19 8 2 14 21 12 20 0 13",
        "4 19 7 18 8 2 10 21 14 20",
        "4 16 11 7 12 6 19 17 3 8",
    ),
    "soybean": (
        "28 14 21 0 2 3 17 23 18 6",
        "28 14 21 0 12 20 27 13 2 29",
        "28 14 21 2 12 27 20 13 0 29",
    ),
    "vote": ("3 10 2 11 8 15 14 13 7 6", "3 10 2 4 11 13 8 7 14 12", "3 10 2 4 11 13 8 14 0 12"),
    # By JMI, 2 and 3 tie for second place.
    "weather.nominal": ("0 2 3 1", "0 2 3 1", "0 2 3 1"),
}


@pytest.mark.parametrize("name", PRAZNIK)
@pytest.mark.parametrize("method", METHODS)
def test_the_textbook_methods_pick_as_praznik_does(name, method):
    path, about, options = reference_set(name)
    names = pandas.read_csv(path).columns.drop(about["target"])
    picks = sqlimp.select(path, about["target"], method=method, adjust=False, **options)
    assert picks.names == [names[int(k)] for k in PRAZNIK[name][METHODS.index(method)].split()]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", METHODS)
def test_each_pick_is_the_best_by_the_definition(seed, method):
    random = np.random.default_rng(seed)
    y = random.integers(0, 3, 150)
    width = 80 if seed == 0 else 6
    table = {f"c{k}": blurred(random, y, 0.7, 3 + k % 4).astype(str) for k in range(width)}
    table["c0"] = [None if value == "1" else value for value in table["c0"]]

    @cache
    def gain(*names):
        return oracle.gain([*zip(*(table[name] for name in names), strict=True)], y.tolist())

    def adds(name, picks):
        alone, given = gain(name), [gain(name, pick) - gain(pick) for pick in picks]
        if method == "cmim" or not picks:
            return min([alone, *given])
        shared = statistics.mean(oracle.gain(table[name], table[pick]) for pick in picks)
        return statistics.mean(given) if method == "jmi" else alone - shared

    found = sqlimp.select(pandas.DataFrame(table | {"y": y}), "y", 4, method=method, adjust=False)
    for place, pick in enumerate(found):
        before = found.names[:place]
        assert pick.adds == pytest.approx(adds(pick.name, before), abs=1e-12)
        assert pick.adds >= max(adds(name, before) for name in table if name not in before) - 1e-12


def test_the_correction_is_the_mean_over_shuffles_within_the_pick():
    z, x, y = "aaaaabbbbc", "ppqqrpqqqp", "0011201120"
    both = [*zip(z, x, strict=True)]
    shuffles = itertools.product(itertools.permutations(y[:5]), itertools.permutations(y[5:9]))
    chance = statistics.mean(oracle.gain(both, [*a, *b, y[9]]) for a, b in shuffles)
    table = pandas.DataFrame({"z": [*z], "x": [*x], "y": [*y]})
    picks = sqlimp.select(table, "y", 2, method="jmi", keep="z")
    assert picks.columns[1].adds == pytest.approx(oracle.gain(both, y) - chance, abs=1e-12)


@pytest.mark.parametrize("rows", [250, 400, 1000, 5000])
def test_the_correction_on_more_rows_is_that_of_each_stratum_alone(rows):
    random = np.random.default_rng(rows)
    table = pandas.DataFrame({name: random.choice([*"ab"], rows, p=[0.6, 0.4]) for name in "zxy"})
    strata = [own for _, own in table.groupby("z")]
    expected = sum(len(s) / rows * sqlimp.rank(s, "y")["x"].adjusted_gain for s in strata)
    picks = sqlimp.select(table, "y", 2, method="jmi", keep="z")
    assert picks.columns[1].adds == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_copies_and_many_values_do_not_win(seed):
    random = np.random.default_rng(seed)
    y = random.integers(0, 2, 2000)
    strong = blurred(random, y, 0.4)
    table = {"strong": strong, "copy": np.char.add("v", strong.astype(str))}
    table |= {"near": blurred(random, strong, 0.05), "weak": blurred(random, y, 0.75)}
    table |= {"many": random.integers(0, 500, 2000).astype(str), "noise": random.random(2000)}
    frame = pandas.DataFrame(table | {"y": y})
    picks = sqlimp.select(frame, "y", 4)
    assert picks.names[:2] == ["strong", "weak"]
    assert set(picks.names[2:]) == {"many", "noise"}
    assert [(p.name, p.repeats) for p in picks.passed_over] == [
        ("copy", "strong"),
        ("near", "strong"),
    ]
    assert sqlimp.select(frame, "y", 2, adjust=False).names == ["strong", "many"]


def test_a_column_that_only_overlaps_a_pick_comes_before_noise():
    path, about, options = reference_set("credit-g")
    picks = sqlimp.select(path, about["target"], **options).names
    # Its information value is 0.20 by itself, against 0.01 for the telephone.
    assert "savings_status" in picks
    assert "own_telephone" not in picks


@pytest.mark.parametrize("seed", range(4))
def test_a_copy_comes_last_even_if_it_tells_nothing(seed):
    random = np.random.default_rng(seed)
    table = pandas.DataFrame(random.choice([*"abc"], (500, 7))).add_prefix("c")
    picks = sqlimp.select(table.assign(copy=table["c0"]), "c6", keep="c0")
    assert (picks.names[-1], picks.columns[-1].repeats) == ("copy", "c0")


@pytest.mark.parametrize("method", METHODS)
def test_a_small_sure_gain_beats_lucky_noise_with_many_values(method):
    random = np.random.default_rng(1)
    y = random.integers(0, 2, 5000)
    table = {f"zip{k}": random.integers(0, 1000, 5000).astype(str) for k in range(8)}
    table |= {"strong": blurred(random, y, 0.6), "weak": blurred(random, y, 0.92), "y": y}
    picks = sqlimp.select(pandas.DataFrame(table), "y", 2, method=method)
    assert picks.names == ["strong", "weak"]


def test_identifiers_constants_and_leaks_wait_for_keep():
    random = np.random.default_rng(1)
    y = random.integers(0, 2, 500)
    table = {"id": range(500), "same": "a", "leak": y, "fair": blurred(random, y, 0.5), "y": y}
    frame = pandas.DataFrame(table)
    picks = sqlimp.select(frame, "y")
    assert picks.names == ["fair"]
    assert all(f": {name}." in " ".join(picks.notes) for name in ("id", "same", "leak"))
    kept = sqlimp.select(frame, "y", 2, keep="id")
    assert {p.name: (p.kept, p.adds) for p in kept} == {
        "id": (True, 0),
        "fair": (False, picks.columns[0].adds),
    }
    assert sqlimp.select(frame, "y", 1, keep=["le*"]).names == ["leak"]
    assert sqlimp.select(frame, "y", 1, keep=["same"]).names == ["same"]


def test_a_number_that_tells_nothing_alone_can_be_picked():
    table = xor_table(2000, numeric=True, noise=10)
    assert sqlimp.select(table, "y", 2, method="jmi", keep="x3").names == ["x3", "x7"]
    assert "'x7' tells more beside 'x3'" in sqlimp.select(table, "y", 2, keep="x3").notes[-1]


def test_the_note_on_partners_names_a_pick_that_looks_like_noise_but_no_copy():
    table = pandas.DataFrame({"a": [*"ppqq"] * 50, "b": [*"pq"] * 100})
    table["y"] = table["a"] != table["b"]
    assert "'b' tells more beside 'a'" in sqlimp.select(table, "y", 2).notes[-1]
    picks = sqlimp.select(table.assign(copy=table["b"]), "y", 2, keep="a,b")
    assert "copy" not in " ".join(picks.notes)


def test_a_large_table_gives_what_its_weighted_twin_does():
    random = np.random.default_rng(2)
    y = random.integers(0, 3, 900)
    words = np.array(["it's", "", None, "价格", "A", "a"], object)
    table = pandas.DataFrame(
        {"text": words[blurred(random, y, 0.7, 6)], "flag": blurred(random, y, 0.8) > 0}
    )
    table["nul"] = np.array(["a\0b", "a\0c", "a"], object)[blurred(random, y, 0.8, 3)]
    table = table.assign(code=blurred(random, y, 0.6, 200) - 7, age=blurred(random, y, 0.7, 9), y=y)
    large = table.loc[table.index.repeat(120)]
    for method in METHODS:
        options = {"method": method, "categorical": "code"}
        twin = sqlimp.select(table.assign(w=120), "y", weight="w", **options)
        found = sqlimp.select(large, "y", **options)
        assert found.names == twin.names
        assert [p.adds for p in found] == pytest.approx([p.adds for p in twin], abs=1e-12)


def test_a_list_of_names_comes_with_notes_on_doubtful_picks():
    path, about, _ = reference_set("titanic3")
    columns = ["--columns", "sex,ticket,pclass", "--keep", "ticket", "--format", "names"]
    result = run("select", path, "-t", about["target"], *columns)
    # 1,309 passengers share 929 tickets, and each ticket is for one class.
    assert "seem to repeat them: ticket. Try naming them in --exclude" in result.stderr
    assert "no more than chance could: pclass." in result.stderr


def test_a_glob_in_keep_may_also_match_the_target():
    table = pandas.DataFrame({"other": [*"aabb"], "fee_a": [*"abab"], "fee_paid": [*"xxyy"]})
    assert sqlimp.select(table, "fee_paid", 1, keep="fee_*").names == ["fee_a"]


def test_the_table_spells_out_what_a_pick_repeats():
    table = pandas.read_csv(CHURN[0]).rename(columns={"plan": "subscription_plan"})
    text = sqlimp.select(table, "churned", columns="subscription_plan,price").render()
    [line] = [line for line in text.splitlines() if line.startswith("price")]
    assert line.split()[-2:] == ["subscription_plan", "noise"]


def test_the_command_prints_names_and_json():
    assert run("select", *CHURN, "-k", 2, "--format", "names").stdout == "plan\nmonths\n"
    found = json.loads(run("select", *CHURN, "-k", 2, "--format", "json").stdout)
    assert [column["name"] for column in found["columns"]] == ["plan", "months"]
    assert [(each["name"], each["repeats"]) for each in found["passed_over"]] == [("price", "plan")]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["select", "-k", 0], "-k takes"),
        (["select", "-k", 201], "at most 200"),
        (["select", "--method", "jim"], "'jmi'"),
        (["select", "--keep", "plam"], "'plan'"),
        (["select", "--keep", "churned"], "not among"),
        (["select", "--keep", "plan,price", "-k", 1], "-k must be"),
        (["select", "--columns", "customer"], "No column is left"),
        (["rank", "--pairs", "--missing", "drop"], "same rows"),
    ],
)
def test_bad_input_is_one_line(arguments, cause):
    assert cause in refusal(*arguments, *CHURN)


@pytest.fixture(scope="module")
def weak():
    return evidence.weak_table(np.random.default_rng(1), 2000)


@pytest.mark.parametrize("method", ["cmim", "jmi", "mrmr"])
def test_select_allows_for_the_candidates_it_tried(method):
    random = np.random.default_rng(0)
    table = pandas.DataFrame(random.normal(size=(100, 300))).add_prefix("c")
    picks = sqlimp.select(table.assign(y=random.random(100) < 0.5), "y", 4, method=method)
    assert [(pick.flags, pick.repeats) for pick in picks] == [(["noise"], None)] * 4


def test_independent_columns_repeat_none(weak):
    selection = sqlimp.select(weak, "y", 12)
    assert ([pick.repeats for pick in selection], selection.passed_over) == ([None] * 12, [])


def test_a_near_identifier_is_picked_only_if_kept():
    path = reference("data/titanic3.csv")
    assert "ticket" not in sqlimp.select(path, "survived").names
    assert sqlimp.select(path, "survived", keep="ticket").names[0] == "ticket"
