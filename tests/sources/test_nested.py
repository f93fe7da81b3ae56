"""Structs, lists and JSON as columns. pandas flattens the records, and scikit-learn scores them."""

import json
import math
import random
from dataclasses import dataclass
from datetime import date

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import names

import sqlimp
from sqlimp import SqlimpError

metrics = pytest.importorskip("sklearn.metrics")

PLACES = ["parquet", "jsonl", "wrapped", "pandas", "arrow", "postgres", "spark"]
WITH_JSON = ["jsonl", "pandas", "postgres"]


def events(rows=300, seed=0):
    rng, records = random.Random(seed), []
    for _ in range(rows):
        screen = {"width": rng.choice([320, 768, 1440]), "touch": rng.random() < 0.5}
        device = {"os": rng.choice(["ios", "android", None]), "screen": screen}
        device = device if rng.random() < 0.9 else None
        tags = rng.sample(["sale", "new", "it's", "a,b", "Sale"], rng.randrange(4))
        tags = tags if rng.random() < 0.9 else None
        is_likely = (device and device["os"] == "ios") or "sale" in (tags or [])
        y = "yes" if rng.random() < (0.9 if is_likely else 0.1) else "no"
        records.append({"y": y, "n": rng.randrange(3), "device": device, "tags": tags})
    return records


@dataclass
class Stored:
    source: object
    options: dict

    def __getattr__(self, command):
        return lambda *a, **k: getattr(sqlimp, command)(self.source, *a, **self.options, **k)

    def predict(self, model):
        return sqlimp.predict(model, self.source, **self.options)


@pytest.fixture
def store(tmp_path, databases):
    def stored(records, place):
        path = tmp_path / f"table{len([*tmp_path.iterdir()])}.{place.replace('wrapped', 'json')}"
        if place == "jsonl":
            path.write_text("\n".join(map(json.dumps, records)))
        elif place == "wrapped":
            path.write_text(json.dumps({"data": records}))
        elif place == "parquet":
            pq.write_table(pa.Table.from_pylist(records), path)
        elif place in ("pandas", "arrow"):
            return Stored(
                (pd.DataFrame if place == "pandas" else pa.Table.from_pylist)(records), {}
            )
        else:
            database = databases(place)
            load = as_jsonb if place == "postgres" else lambda d, r: d.load(pa.Table.from_pylist(r))
            return Stored(database.source, {"table": load(database, records)})
        return Stored(path, {})

    return stored


def as_jsonb(postgres, records):
    frame = pd.DataFrame(records)
    nested = [name for name in frame if frame[name].map(lambda x: isinstance(x, dict | list)).any()]
    for name in nested:
        frame[name] = [json.dumps(each[name]) if name in each else None for each in records]
    columns = {name: pa.array(frame[name], from_pandas=True) for name in frame}
    table = postgres.load(pa.table(columns))
    for name in map(postgres.quoted, nested):
        postgres.rows(f"ALTER TABLE {table} ALTER {name} TYPE jsonb USING CAST({name} AS jsonb)")
    return table


def bits(values, labels):
    return metrics.mutual_info_score([*map(str, values)], labels) / math.log(2)


def flattened(records):
    frame = pd.json_normalize(records)
    columns = {
        name: frame[name].astype(object).fillna("-") for name in frame if name.startswith("device.")
    }
    columns["device is missing"] = frame["device.screen.width"].isna()
    columns["tags.length"] = frame.tags.str.len()
    for tag in frame.tags.explode().dropna().unique():
        name = "tags has '{}'".format(tag.replace("'", "''"))
        columns[name] = frame.tags.map(lambda tags, tag=tag: tag in tags, na_action="ignore")
    return columns | {"n": frame.n}


def profiled(stored, **options):
    return {each.name: each for each in stored.profile(**options)}


@pytest.mark.parametrize("place", PLACES)
def test_gains_equal_those_of_the_flattened_frame(store, place):
    records = events()
    ranking = store(records, place).rank("y", bins="none")
    expected = flattened(records)
    del expected["device is missing"]  # the width is missing in just those rows
    labels = [each["y"] for each in records]
    assert {each.name: each.gain for each in ranking} == pytest.approx(
        {name: bits(values, labels) for name, values in expected.items()}
    )
    assert ranking["device.screen.width"].kind == "numeric"
    assert len(ranking.notes) == (place == "wrapped")


@pytest.mark.parametrize("place", ["parquet", "jsonl", "postgres"])
def test_missing_is_told_from_empty(store, place):
    shapes = [(None, None), ({"a": None}, []), ({"a": 1}, [None]), ({"a": 1}, ["x", "x", None])]
    records = [{"s": s, "l": tags, "y": f"c{k}"} for k, (s, tags) in enumerate(shapes)] * 10
    found = profiled(store(records, place))
    summary = {name: (each.missing, each.distinct_values) for name, each in found.items()}
    assert summary == {
        "y": (0, 4),
        "s is missing": (0, 2),
        "s.a": (20, 2),
        "l.length": (10, 4),
        "l has 'x'": (10, 3),
    }
    assert found["s is missing"].most_common_count == 30
    assert (found["l has 'x'"].most_common, found["l has 'x'"].most_common_count) == ("false", 20)


@pytest.mark.parametrize("place", ["parquet", "postgres"])
def test_a_field_has_any_role(store, place):
    records = events()
    stored, frame = store(records, place), pd.json_normalize(records)
    known = frame.dropna(subset="device.os")
    ranking = stored.rank("device.os", columns="y,device")
    assert {*names(ranking)} == {"y", "device.screen.width", "device.screen.touch"}
    assert ranking["y"].gain == pytest.approx(bits(known.y, known["device.os"]))
    assert names(stored.rank("y", columns="device.os")) == ["device.os"]
    left = names(stored.rank("y", exclude="tags,device.screen"))
    assert {*left} >= {"n", "device.os"}
    assert not [name for name in left if "screen" in name]
    assert names(stored.rank("y", exclude=["tags", "dev*"])) == ["n"]
    grouped = stored.rank("y", columns="n", group_by="device.os")
    sizes = frame["device.os"].value_counts(dropna=False)
    assert sorted(group.target.row_count for group in grouped.groups) == sorted(sizes)
    for where in ("device.os = 'ios'", "\"device.os\" = 'ios'"):
        assert stored.rank("y", where=where, exclude="device").target.row_count == sizes["ios"]
    wide = stored.rank("y", derive="wide = device.screen.width > 500", exclude="device,tags")
    assert {*names(wide)} == {"wide", "n"}
    assert "tags.length" in names(stored.rank("y", derive='"tags.length" = n', columns="tags.l*"))
    assert stored.explain("y", "tags has 'sale'").render("table")
    with pytest.raises(SqlimpError, match=r"'device' is nested.*Try device\."):
        stored.rank("device")
    with pytest.raises(SqlimpError, match=r"device\.oss"):
        stored.rank("y", exclude="device.oss")


def test_what_gives_the_target_away_is_left_out(store):
    stored = store(events(), "parquet")
    assert not [name for name in names(stored.rank("len(tags) > 1")) if "tags" in name]
    assert not [name for name in names(stored.rank("tags has 'sale'")) if "tags" in name]
    assert "device.os" in names(stored.rank("device.screen.width > 500"))


@pytest.mark.parametrize("place", WITH_JSON)
def test_types_come_from_every_row(store, place):
    usual = {
        "count": 1,
        "mixed": 2,
        "code": "007",
        "day": "2024-02-29",
        "no_day": "2024-02-28",
        "at": "2024-01-01T10:00:00+02:00",
        "id": 2**63 + 1,
    }
    last = {
        "count": 1.5,
        "mixed": "2.0",
        "code": 7,
        "day": "",
        "no_day": "2023-02-29",
        "at": "2024-01-01T08:00:00Z",
        "id": 2**63 + 2,
        "late": True,
    }
    found = profiled(store([{"m": usual}] * 6000 + [{"m": last}], place))
    assert {name: (each.kind, each.distinct_values) for name, each in found.items()} == {
        "m.count": ("numeric", 2),
        "m.mixed": ("numeric", 1),
        "m.code": ("categorical", 2),
        "m.day": ("temporal", 2),
        "m.no_day": ("categorical", 2),
        "m.at": ("temporal", 1),
        "m.id": ("categorical", 2),
        "m.late": ("categorical", 2),
    }


@pytest.mark.parametrize("place", ["jsonl"])
def test_a_word_among_a_fields_numbers_gets_a_bin(store, place):
    ages = ["unknown" if k % 10 == 0 else k / 2 for k in range(200)]
    records = [{"p": {"age": age}, "y": age == "unknown" or age > 50} for age in ages]
    score = store(records, place).rank("y")["p.age"]
    assert (score.kind, score.special, score.conditional_entropy) == ("numeric", ["unknown"], 0)


@pytest.mark.parametrize("place", ["jsonl", "postgres"])
def test_a_place_may_change_its_shape(store, place):
    rows = [({"k": "x"}, ["a", 1]), ("plain", "a"), ("[odd", 1), (None, {"z": 1})]
    found = profiled(store([{"o": o, "m": {"l": tags}} for o, tags in rows] * 10, place))
    assert {name: each.missing for name, each in found.items()} == {
        "o.value": 20,
        "o is missing": 0,
        "o.k": 30,
        "m.l.length": 10,
        "m.l has 'a'": 10,
        "m.l has '1'": 10,
        "m.l.z": 30,
    }
    assert found["m.l has '1'"].most_common_count == found["m.l has 'a'"].most_common_count == 20


def test_null_applies_inside_a_json_file(store):
    stored = store([{"m": {"x": x}} for x in (1, 2, -1, "?")] * 10, "jsonl")
    found = profiled(stored, null=["-1", "?"])["m.x"]
    assert (found.kind, found.missing) == ("numeric", 20)


@pytest.mark.parametrize("place", ["jsonl", "parquet"])
def test_names_never_collide(store, place, tmp_path):
    odd = ["it's", 'say "x"', "a/b~0", "*", "0", "back\\slash", "{a,b}", "é" * 70, "$.x", "NULL"]

    def record(k):
        inner = {"b": k % 3, "c.d": k % 4, "c": {"d": k % 5}} | dict.fromkeys(odd, k % 6)
        return {"a.b": k % 2, "a": inner, "y": k % 4 == 1}

    stored = store([*map(record, range(120))], place)
    found = {name: each.distinct_values for name, each in profiled(stored).items()}
    expected = {"a.b": 2, '"a"."b"': 3, '"a"."c.d"': 4, "a.c.d": 5, "y": 2}
    assert found == expected | {f"a.{key}": 6 for key in odd}
    assert {*profiled(stored, exclude="a.b,a.c.d")} == {*found} - {"a.b", "a.c.d"}
    stored.tree("y", columns='"a"."c.d"', save=tmp_path / "tree.json")
    predicted = stored.predict(tmp_path / "tree.json").prediction == "true"
    assert [*predicted] == [k % 4 == 1 for k in range(120)]


def test_keys_that_differ_in_case_stay_apart_in_a_baseline(store):
    stored = store([{"m": {"os": k % 2, "OS": k % 3}} for k in range(120)], "jsonl")
    assert {name: c.distinct_values for name, c in profiled(stored).items()} == {
        "m.os": 2,
        "m.OS": 3,
    }
    assert stored.check(stored.baseline()).passed


@pytest.mark.parametrize("place", ["postgres"])
def test_past_a_limit_it_says_what_to_do(store, place):
    deep = 1
    for _ in range(9):
        deep = {"d": deep}
    records = [
        {"y": k % 2, "n": k % 3, "m": {"big": {f"k{k}": 1}, "os": k % 2}} for k in range(1200)
    ]
    stored = store(records, place)
    with pytest.raises(SqlimpError, match=r"'m' has over 1,000 fields.*--exclude"):
        stored.rank("y")
    assert names(stored.rank("y", exclude="m")) == names(stored.rank("y", flat=True)) == ["n"]
    assert names(stored.rank("y", exclude="m.big")) == ["m.os", "n"]
    assert names(stored.rank("y", columns="m.os,m.big.k7")) == ["m.os", "m.big.k7"]
    with pytest.raises(SqlimpError, match="more than 8 deep"):
        store([{"y": k % 2, "m": deep} for k in range(4)], place).rank("y")
    assert len(store([{"y": k % 2, "m": deep["d"]} for k in range(4)], place).rank("y")) == 1


def test_maps_arrays_and_derived_lists(postgres):
    maps = pa.array([[("a", k % 2)] for k in range(40)], pa.map_(pa.string(), pa.int64()))
    table = pa.table({"m": maps, "g": ["x|z", "z"] * 20, "v": [[0.5, 1.5]] * 40, "y": [0, 1] * 20})
    ranking = sqlimp.rank(table, "y", derive="parts = string_split(g, '|')", exclude="g")
    assert {each.name: each.gain for each in ranking} == {
        "m.a": 1,
        "v.length": 0,
        "parts.length": 1,
        "parts has 'x'": 1,
        "parts has 'z'": 0,
    }
    query = "SELECT i % 2 AS y, ARRAY[i % 2, 7] AS l FROM generate_series(1, 40) AS i"
    ranking = sqlimp.rank(postgres.source, "y", query=query)
    assert [each.name for each in ranking if each.gain == 1] == ["l has '0'", "l has '1'"]


def test_a_frames_own_objects(store):
    import numpy as np

    values = [
        {
            "n": np.int64(k % 2),
            "x": np.nan,
            "at": pd.Timestamp("2024-01-01"),
            "day": date(2024, 1, 2),
        }
        | {"l": np.array(["a"], object), "none": pd.NA, 3: "key"}
        for k in range(40)
    ]
    frame = pd.DataFrame({0: values}, index=[7] * 40)
    found = {each.name: (each.kind, each.missing) for each in sqlimp.profile(frame)}
    assert found["0.n"] == found["0.l.length"] == ("numeric", 0)
    assert found["0.at"] == found["0.day"] == ("temporal", 0)
    assert (found["0.x"][1], found["0.none"][1], found["0.3"][1]) == (40, 40, 0)
    assert [*frame.columns] == [0]


@pytest.mark.parametrize("place", ["jsonl"])
def test_personal_data_and_identifiers_name_no_column(store, place):
    uuid = "3f2b8c1e-aaaa-4bbb-8ccc-abcdefabcdef"
    records = [
        {
            "to": ["ann@example.com", "+44 20 7946 0958", uuid, "team", f"order{k}"],
            "by": {"bob@example.com": 1, "total": k % 2, f"user{k}": 1},
        }
        for k in range(200)
    ]
    stored = store(records, place)
    assert {*profiled(stored)} == {"to.length", "to has 'team'", "by.total"}
    assert "team" not in stored.baseline(hide_values=True).render("json")


def test_elements_are_common_by_weight_and_among_the_chosen_rows():
    table = pa.table({"l": [["a"], ["b"], ["c"]], "n": [50, 2, 50], "k": [1, 1, 2]})
    found = sqlimp.profile(table, weight="n", where="k = 1", columns="l")
    assert [each.name for each in found] == ["l.length", "l has 'a'"]


def rule(record):
    device = record["device"] or {"os": None, "screen": {"width": 0}}
    is_wide = device["screen"]["width"] > 1000
    return (
        "yes" if (device["os"] == "ios" and is_wide) or "sale" in (record["tags"] or []) else "no"
    )


def ruled(rows, seed):
    return [each | {"y": rule(each), "id": k} for k, each in enumerate(events(rows, seed))]


@pytest.mark.parametrize(
    ("trained_on", "place"),
    [("parquet", "jsonl"), ("parquet", "postgres"), ("jsonl", "pandas"), ("jsonl", "parquet")],
)
def test_a_saved_model_reads_any_kind_of_source(store, trained_on, place, tmp_path):
    training, new = store(ruled(1500, 1), trained_on), ruled(100, 2)
    training.tree("y", method="cart", exclude="id", save=tmp_path / "tree.json")
    stored = store(new, place)
    predicted = stored.predict(tmp_path / "tree.json").sort_values("id")
    assert [*predicted.prediction] == [each["y"] for each in new]
    assert [*predicted.columns] == [*new[0], "prediction", "probability"]
    bins = training.bins("y", columns="device.os,tags.length")
    weights = [each.predict(bins).sort_values("id") for each in (stored, store(new, "arrow"))]
    for name in ("device.os_woe", "tags.length_woe"):
        assert [*weights[0][name]] == [*weights[1][name]]


@pytest.mark.parametrize(
    ("trained_on", "place"), [("jsonl", "parquet"), ("parquet", "postgres"), ("parquet", "spark")]
)
def test_exported_sql_runs_on_the_nested_table(store, trained_on, place, databases):
    training, new = store(ruled(1500, 1), trained_on), ruled(100, 2)
    tree, stored = training.tree("y", method="cart", exclude="id"), store(new, place)
    if table := stored.options.get("table"):
        run, dialect = databases(place).rows, place
    else:
        table, dialect = f"'{stored.source}'", "duckdb"
        run = lambda sql: duckdb.sql(sql).df().to_dict("records")  # noqa: E731
    rows = run(f"SELECT {tree.to_sql(dialect)} AS p FROM {table} ORDER BY id")
    assert [row["p"] for row in rows] == [each["y"] for each in new]

    options = {"exclude": "id", "dialect": dialect} | stored.options
    gains = {
        row["feature"]: row["gain"] for row in run(sqlimp.to_sql(stored.source, "y", **options))
    }
    assert gains == pytest.approx({each.name: each.gain for each in stored.rank("y", exclude="id")})
    with pytest.raises(SqlimpError, match=r"nested column.* sqlite.*--exclude"):
        tree.to_sql("sqlite")


@pytest.mark.parametrize("place", ["jsonl", "arrow"])
def test_predict_takes_one_empty_row_and_refuses_a_changed_field(store, place):
    tree = store(ruled(1500, 1), "parquet").tree("y", method="cart", exclude="id,n")
    assert [*store([{"n": 1, "device": None, "tags": []}], place).predict(tree).prediction] == [
        "no"
    ]
    wide = {"os": "ios", "screen": {"width": 1440, "touch": True}}
    for changed, message in [
        ({"device": "ios", "tags": []}, "another kind of value in 'device"),
        ({"device": wide, "tags": "sale,new"}, "another kind of value in 'tags'"),
        ({"device": wide | {"os": ["ios"]}, "tags": []}, r"another kind of value in 'device\.os'"),
        ({"device": wide | {"screen": {"width": "big", "touch": True}}, "tags": []}, "holds 'big'"),
    ]:
        with pytest.raises(SqlimpError, match=message):
            store([changed | {"n": 1}], place).predict(tree)


def failures(check):
    return {(each.column, each.rule) for each in check.verdicts if each.status == "fail"}


@pytest.mark.parametrize("place", ["jsonl"])
def test_a_baseline_watches_the_same_columns(store, place, tmp_path):
    path = tmp_path / "baseline.json"
    store(events(1000), "parquet").baseline("y", output=path)
    today = events(1000, 1)
    sound = store(today, place).check(path)
    assert sound.passed
    assert {each.column for each in sound.verdicts} >= {"device.os", "tags has 'sale'"}
    for each in today:
        each["tags"] = each["tags"] and [tag.replace("sale", "offer") for tag in each["tags"]]
        each["device"] = each["device"] and {"screen": each["device"]["screen"]}
    stored = store(today, place)
    broken = stored.check(path)
    assert {column for column, _ in failures(broken)} >= {"device.os", "tags has 'sale'"}
    assert "offer" not in broken.render("json")
    assert stored.check(path, exclude="device,tags").passed


def test_a_history_watches_the_same_columns(store, tmp_path):
    def night(day, records):
        return store(records, "jsonl").monitor(
            history=tmp_path / "h.json", period=f"2024-01-{day:02}"
        )

    assert all(night(day, events(400, day)).passed for day in range(1, 5))
    last = night(5, [each | {"tags": each["tags"] and ["zebra"]} for each in events(400, 5)])
    assert not last.passed
    assert "tags has 'sale'" in last.render("json")
    assert "zebra" not in (tmp_path / "h.json").read_text()


def test_an_estimator_keeps_to_the_columns_that_it_was_given():
    from sqlimp.sklearn import Selector

    frame = pd.DataFrame(events())
    assert [*Selector(k=1).fit(frame.drop(columns="y"), frame.y).get_feature_names_out()] == ["n"]
