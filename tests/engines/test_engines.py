"""One suite for every engine: the same rows give DuckDB's scores, from rank and from a snippet."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from awkward import traps
from grouped_tables import deliveries, orders
from servers import ENGINES
from support import REFERENCE_SETS, assert_same_scores, assert_snippet_agrees, once, reference_set

import sqlimp


@pytest.fixture(params=ENGINES)
def database(request, databases):
    return databases(request.param)


def assert_same_everywhere(database, table, target, name=None, **options):
    expected = once(sqlimp.rank, table, target, **options)
    options["table"] = database.load(table, name)
    found = sqlimp.rank(database.source, target, **options)
    if database.dialect == "clickhouse":  # where every timestamp has a zone
        for column in filter(lambda column: column.kind == "temporal" and column.cuts, found):
            column.cuts[:] = [cut.removesuffix("+00:00") for cut in column.cuts]
    assert_same_scores(found, expected, 1e-9)
    assert_snippet_agrees(
        database.rows(sqlimp.to_sql(database.source, target, **options)), expected
    )
    return options["table"]


@pytest.mark.parametrize(
    ("database", "name"),
    [
        (engine, name)
        for engine in ENGINES
        for name in REFERENCE_SETS
        # These two take seconds to plan each.
        if engine not in ("spark", "trino") or name in ("glass", "labor")
    ],
    indirect=["database"],
)
def test_reference_sets(database, name):
    path, weka, options = reference_set(name)
    as_written = pyarrow.csv.ConvertOptions(
        null_values=[""], strings_can_be_null=True, true_values=[], false_values=[]
    )
    table = pyarrow.csv.read_csv(path, convert_options=as_written)
    types = [pa.string() if kind == pa.null() else kind for kind in table.schema.types]
    table = table.cast(pa.schema(zip(table.column_names, types, strict=True)))
    if database.dialect == "trino":  # which stores every name in lower case
        table = table.rename_columns([name.lower() for name in table.column_names])
    assert_same_everywhere(database, table, weka["target"], bins="mdl", **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weight": "w", "bins": "best-split"},
        {"bins": "none", "missing": "drop", "exclude": "50*"},
        {"categorical": ["n", "label", "a.b"], "where": "w > 1000000000"},
    ],
    ids=str,
)
def test_traps(database, options):
    assert_same_everywhere(database, traps(), "select", **options)


@pytest.mark.parametrize("target", ["order", "n", "label", 'a"b', "a.b", "feature"])
def test_any_type_can_be_the_target(database, target):
    assert_same_everywhere(database, traps(), target, columns=["select", "w"], categorical="order")


@pytest.mark.parametrize("name", ["counts", "keyed", "Mixed_Case"])
def test_a_table_may_have_the_name_of_a_step(database, name):
    assert_same_everywhere(database, traps(), "select", name, columns=["order", "n"])


def test_300_columns(database):
    random = np.random.default_rng(300)
    label = random.integers(0, 3, 200)
    columns = {f"c{k}": random.integers(0, 3, 200) + label * (k % 4) for k in range(300)}
    columns |= {f"c{k}": columns[f"c{k}"].astype(str) for k in range(0, 300, 3)}
    assert_same_everywhere(database, pa.table(columns | {"y": label}), "y")


def test_grids_and_folding_past_100000_rows(database):
    rows, random = 101_000, np.random.default_rng(7)
    label = random.integers(0, 2, rows)
    columns = {
        "id": np.arange(rows) * 3,
        "token": np.char.add("t", np.arange(rows).astype(str)),
        "skewed": np.exp(random.normal(label, 4)) * (random.random(rows) < 0.5),
        "offset": 2**60 + random.integers(0, 10**6, rows) * (1 + label),
        "y": label,
    }
    assert_same_everywhere(database, pa.table(columns), "y")


def test_a_snippet_from_a_schema_bins_as_rank_does(database):
    table = traps().select(["order", "n", "label", "a.b", "价格", "feature", "w", "select"])
    time = {"mysql": "DATETIME", "spark": "TIMESTAMP_NTZ"}.get(database.dialect, "TIMESTAMP")
    schema = f'order TEXT, n DOUBLE, label BIGINT, "a.b" DATE, 价格 {time}, feature FLOAT8'
    given = {"schema": schema + ", w BIGINT NOT NULL, select TEXT", "table": database.load(table)}
    for options in ({}, {"weight": "w", "categorical": "n", "missing": "drop"}):
        text = sqlimp.to_sql(None, "select", dialect=database.dialect, **given, **options)
        expected = once(sqlimp.rank, table, "select", bins="quantile:10", **options)
        assert_snippet_agrees(database.rows(text), expected)


def test_explain_profile_and_queries(database):
    table = traps()
    query = {"query": f"SELECT * FROM {database.load(table)} -- all of it"}
    for analysis in (
        lambda source, **more: sqlimp.explain(source, "select", "order", **more).values,
        lambda source, **more: sqlimp.profile(source, exclude=["价格", 'a"b'], **more).columns,
    ):
        for own, other in zip(analysis(database.source, **query), analysis(table), strict=True):
            for field, value in vars(other).items():
                assert getattr(own, field) == pytest.approx(value, abs=1e-9), (other, field)


def test_bad_input_is_one_line(database):
    name = database.load(traps())
    for options, cause in [
        ({"table": "no_such_table"}, "no_such_table"),
        ({}, "--table or --query"),
        ({"query": f"DELETE FROM {name}"}, "only reads"),
        ({"query": f"SELECT nothing_here FROM {name}"}, "nothing_here"),
        ({"table": name, "where": "w < 0"}, "No row meets"),
        ({"table": name, "numeric": "order"}, "cannot be --numeric"),
    ]:
        with pytest.raises(sqlimp.SqlimpError, match=cause) as refused:
            sqlimp.rank(database.source, "select", **options)
        assert "\n" not in str(refused.value)


def test_trees_grow_and_predict_alike(database):
    table = traps().select(["order", "n", 'a"b', "a.b", "feature", "select"])
    table = table.append_column("row", pa.array(range(len(table))))
    name = database.load(table)
    for options in ({"max_depth": 3}, {"method": "cart", "max_depth": 3, "holdout": 0.25}):
        tree = once(sqlimp.tree, table, "select", **options)
        found = sqlimp.tree(database.source, "select", table=name, **options)
        assert found.render("rules") == tree.render("rules")
        assert found.holdout == tree.holdout
    expected = sqlimp.predict(tree, table)["prediction"].tolist()
    predicted = sqlimp.predict(tree, database.source, table=name).sort_values("row")
    assert predicted["prediction"].tolist() == expected
    assert predicted["feature"].tolist() == table["feature"].to_pylist()
    assert exported(database, tree, name) == expected


def test_a_case_30_deep(database):
    steps = np.repeat(np.arange(34), 2)
    columns = {"x": steps / 4, "it's": [f'it\'s "{k}"' for k in steps % 2], "row": range(68)}
    table = pa.table(columns)
    tree = once(sqlimp.tree, table, "it's", method="cart", ccp_alpha=0, columns="x")
    assert tree.depth >= 30
    assert exported(database, tree, database.load(table)) == columns["it's"]


def exported(database, tree, name):
    case, row = tree.to_sql(database.dialect), database.quoted("row")
    return [each["p"] for each in database.rows(f"SELECT {case} AS p FROM {name} ORDER BY {row}")]


def test_a_baseline_from_a_file_checks_the_table_there(database):
    table = traps().drop_columns(["50% `of` {it}", "k0"])
    baseline = once(sqlimp.baseline, table, "select")
    days = pa.concat_tables([table, table.set_column(0, "order", pa.array(["a"] * len(table)))])
    days = days.append_column("day", pa.array(["mon"] * len(table) + ["tue"] * len(table)))
    found = sqlimp.check(database.source, baseline, table=database.load(days), group_by="day")
    failures = {(v.group, v.column) for v in found.verdicts if v.status == "fail"}
    assert failures == {("tue", "order")}
    expected = sqlimp.check(days, baseline, group_by="day")
    about_the_run = ["source", "baseline", "run_at"]
    own, other = (each.to_pandas().drop(columns=about_the_run) for each in (found, expected))
    assert own.to_csv() == other.to_csv()


def assert_same_picks(database, table, target, k, **options):
    expected = once(sqlimp.select, table, target, k, **options)
    found = sqlimp.select(database.source, target, k, table=database.load(table), **options)
    assert found.names == expected.names
    assert [p.adds for p in found] == pytest.approx([p.adds for p in expected], abs=1e-9)
    assert found.notes == expected.notes


@pytest.mark.parametrize("keep", [["order", 'a"b', "a.b"], ["n", "label", "feature"]], ids=str)
def test_select_picks_alike(database, keep):
    assert_same_picks(
        database, traps(), "select", 4, method="jmi", keep=keep, categorical="n,label"
    )


def test_select_pools_rare_values_alike(database):
    rows, random = 101_000, np.random.default_rng(8)
    label = random.integers(0, 2, rows)
    code = random.zipf(1.3, rows) % 5000 + label
    city = [
        None if k == 9 else f"it's {k}" for k in (random.zipf(1.2, rows) % 3000 + label).tolist()
    ]
    table = pa.table({"code": code, "city": city, "y": label})
    assert_same_picks(database, table, "y", 2, method="jmi", categorical="code", keep="code,city")


def test_entities_and_a_time(database):
    """Text is put in blocks by its bytes, whatever the engine's collation."""
    table = orders(customers=150, each=4)
    table["customer"] = table.customer.str.replace("c1", "C1").str.replace("c2", "é2")
    table["day"] = deliveries(days=60, each=10).day
    table = pa.Table.from_pandas(table[["customer", "day", "plan", "lucky0", "lucky1", "churned"]])
    expected = once(sqlimp.rank, table, "churned", time="day")
    found = sqlimp.rank(database.source, "churned", table=database.load(table), time="day")
    assert found.entities == expected.entities == ["customer"]
    assert_same_scores(found, expected, 1e-9)


@pytest.mark.parametrize("database", ["sqlite", "postgres", "mysql", "clickhouse"], indirect=True)
def test_an_entity_with_too_many_members_to_name(database):
    table = orders(customers=6000, each=3)[["customer", "plan", "lucky1", "churned"]]
    table = pa.Table.from_pandas(table.head(12_000), preserve_index=False)
    expected = once(sqlimp.rank, table, "churned")
    found = sqlimp.rank(database.source, "churned", table=database.load(table))
    assert found.entities == expected.entities == ["customer"]
    assert_same_scores(found, expected, 1e-9)
