"""`--sample`: the same rows each time, and as good as rows drawn one by one."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import servers

import sqlimp
from sqlimp import SqlimpError

ROWS = 20_000
RANDOM = np.random.default_rng(8)
X = RANDOM.integers(0, 2, ROWS)
TABLE = pa.table(
    {"x": X, "member": np.arange(ROWS) // 10, "y": np.where(RANDOM.random(ROWS) < 0.2, 1 - X, X)}
)
SORTED = TABLE.sort_by("y")
EXPLAINED = 1 + 0.2 * np.log2(0.2) + 0.8 * np.log2(0.8)


def assert_is_fair(ranking, by, rows=2000):
    assert ranking.to_dict()["sample"] == {"of_rows": ROWS, "by": by}
    assert ranking.target.row_count == pytest.approx(rows, rel=0.25)
    assert ranking.target.entropy > 0.98
    assert ranking["x"].explained == pytest.approx(EXPLAINED, abs=0.07)


@pytest.mark.parametrize("kind", ["frame", "parquet", "csv"])
def test_a_sorted_table_gives_the_same_fair_sample_twice(kind, tmp_path):
    source = SORTED if kind == "frame" else tmp_path / f"t.{kind}"
    if kind != "frame":
        duckdb.from_arrow(SORTED).query("t", f"COPY t TO '{source}'")
    first, second = (sqlimp.rank(source, "y", sample=2000, threads=n) for n in (1, 2))
    assert_is_fair(first, "rows")
    assert first.to_dict() == second.to_dict()
    assert "(a sample of 20,000)" in str(first)


def test_it_is_of_the_rows_that_where_keeps(parquet):
    ranking = sqlimp.rank(parquet(TABLE), "y", sample=1000, where="member < 500")
    assert (ranking.sample.of_rows, ranking.target.row_count) == (5000, pytest.approx(1000, 0.1))
    assert sqlimp.rank(TABLE, "y", sample=ROWS).sample is None


@pytest.mark.parametrize("where", ["twice < 1000", "card.member < 500", '"card.member" < 500'])
def test_where_may_name_an_added_column(parquet, where):
    table = TABLE.append_column("card", TABLE.select(["member"]).to_struct_array())
    options = {"derive": "twice = 2 * member", "where": where}
    ranking = sqlimp.rank(parquet(table), "y", sample=1000, **options)
    assert (ranking.sample.of_rows, ranking.target.row_count) == (5000, pytest.approx(1000, 0.1))


def test_an_entity_may_be_an_added_column():
    options = {"derive": "pair = member // 2", "entity": "pair", "categorical": "pair"}
    ranking = sqlimp.rank(TABLE, "y", sample=2000, **options)
    assert_is_fair(ranking, "entities")
    assert ranking.target.row_count == 20 * ranking["pair"].distinct_values


def test_a_named_entity_is_drawn_whole():
    ranking = sqlimp.rank(TABLE, "y", sample=2000, entity="member", categorical="member")
    assert_is_fair(ranking, "entities")
    assert ranking.target.row_count == 10 * ranking["member"].distinct_values


@pytest.mark.parametrize("rows", [100, 10_000])
def test_too_few_entities_are_refused(rows):
    with pytest.raises(SqlimpError, match="of 'shop', and needs 10 to stand for the table"):
        sqlimp.rank(TABLE, "y", sample=rows, derive="shop = member % 3", entity="shop")


@pytest.mark.parametrize("files", [1, 5, 200])
def test_parquet_is_read_by_blocks_unless_they_differ(tmp_path, files):
    row = np.arange(1_050_000)
    even = np.random.default_rng(3).random(len(row)) < 0.5
    table, size = pa.table({"even": even, "early": row < 10_000, "x": row % 3}), len(row) // files
    for k in range(files):
        pq.write_table(table.slice(k * size, size), tmp_path / f"{k}.parquet", row_group_size=5250)
    by_blocks, by_rows = (sqlimp.rank(tmp_path, y, sample=50_000) for y in ("even", "early"))
    assert (by_blocks.sample.by, by_rows.sample.by) == ("blocks", "rows")
    assert by_blocks.target.row_count == pytest.approx(50_000, rel=0.02)
    assert by_rows.target.gini_impurity == pytest.approx(2 * 0.00952 * 0.99048, rel=0.15)


@pytest.mark.parametrize(("table", "by"), [(TABLE, "blocks"), (SORTED, "rows")])
def test_postgres_is_too(postgres, table, by):
    wide = table.append_column("padding", pa.array(["." * 80] * ROWS))
    ranking = sqlimp.rank(postgres.source, "y", table=postgres.load(wide), sample=1000)
    assert_is_fair(ranking, by, rows=1000)


@pytest.mark.parametrize("engine", [name for name in servers.ENGINES if name != "postgres"])
def test_an_engine_samples_rows_or_refuses_and_always_samples_entities(databases, engine):
    database = databases(engine)
    options = {"table": database.load(SORTED[::10]), "sample": 1000, "columns": "x"}
    if engine in ("duckdb", "sqlite", "spark"):
        assert 850 < sqlimp.rank(database.source, "y", **options).target.row_count < 1150
    else:
        with pytest.raises(SqlimpError, match="cannot be sampled in the same way twice"):
            sqlimp.rank(database.source, "y", **options)
    ranking = sqlimp.rank(database.source, "y", entity="member", **options)
    assert 850 < ranking.target.row_count < 1150


@pytest.mark.parametrize(
    ("options", "said"),
    [({"weight": "x"}, "leave out --sample"), ({"query": "FROM source"}, "--entity")],
)
def test_refusals(options, said):
    with pytest.raises(SqlimpError, match=said):
        sqlimp.rank(TABLE, "y", sample=1000, **options)
