"""Delta and Iceberg tables and a local S3. The expected rows are worked out in plain Python."""

import gzip
import json
import math
import shutil
import struct
import sys
import uuid
import zlib
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import duckdb
import oracle
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import refusal, run

import sqlimp
from sqlimp import SqlimpError
from sqlimp.common.settings import Settings
from sqlimp.session import opened
from sqlimp.sources.library_errors import cause_of

ROWS = [
    {
        "id": i,
        "region": ["north", "south", "o'hare"][i % 3],
        "colour": [None, "red", "green", "blue", "red"][i % 5],
        "day": date(2024, 1, 1) + timedelta(i // 20),
        "seen": datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=i, microseconds=700),
        "price": math.nan if i % 7 == 0 else i / 4,
        "y": "yes" if i % 5 == 1 or i % 4 == 0 else "no",
    }
    for i in range(120)
]
TABLE = pa.Table.from_pylist(ROWS)
LIVE = [row for row in ROWS if row["id"] >= 10]
CONDITIONS = {
    "region = 'o''hare'": lambda row: row["region"] == "o'hare",
    "region IN ('north', 'south') AND id < 90": lambda r: r["region"] != "o'hare" and r["id"] < 90,
    "id < 30 OR id > 100": lambda row: not 30 <= row["id"] <= 100,
    "colour IS NULL OR colour <> 'red'": lambda row: row["colour"] != "red",
    "day >= '2024-01-03'": lambda row: row["id"] >= 40,
    "seen >= '2024-01-03 00:00:00.0005'": lambda row: row["id"] >= 48,
    "price > 20": lambda row: row["price"] > 20,  # NaN is missing
    "(50 > ID) AND id BETWEEN 20 AND 200": lambda row: 20 <= row["id"] < 50,
    "id > 29.5 AND NOT id IN (40, 41)": lambda row: row["id"] >= 30 and row["id"] not in (40, 41),
    "id IN (15, 16, 17, 18, NULL) AND id < 1e3": lambda row: 15 <= row["id"] <= 18,
    "id > -1 AND id < 99999999999999999999": lambda row: True,
    "region = 'NORTH' COLLATE NOCASE": lambda row: row["region"] == "north",
    "day < TIMESTAMP '2024-01-02 12:00' AND day < 'infinity'": lambda row: row["id"] < 40,
    "seen < '2024-01-03 02:00:00+02'": lambda row: row["id"] < 48,
    "id < 60 AND (SELECT max(id) FROM source) = 119": lambda row: row["id"] < 60,
}


def assert_holds(source, rows, **options):
    ranking = sqlimp.rank(source, "y", **options)
    assert ranking.target.row_count == len(rows)
    expected = oracle.gain([row["colour"] for row in rows], [row["y"] for row in rows])
    assert ranking["colour"].gain == pytest.approx(expected, abs=1e-12)


def spark_timestamps(path, **columns):
    """As INT96, with a date that nanoseconds cannot hold."""
    ends = [datetime(9999, 12, 31)] * 2 + [datetime(2024, 1, 1)]
    table = pa.table({"ends": pa.array(ends, pa.timestamp("us")), **columns})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    return path


def assert_keeps_the_year_9999(source):
    assert sqlimp.profile(source, columns="ends")["ends"].most_common.startswith("9999-12-31")
    assert sqlimp.profile(source, where="ends > '2030-01-01'").row_count == 2


def delta(folder, **options):
    """Overwritten and then deleted from, which leaves LIVE."""
    library = pytest.importorskip("deltalake")
    for _ in range(2):
        library.write_deltalake(folder, TABLE, mode="overwrite", partition_by="region", **options)
    table = library.DeltaTable(folder, **options)
    table.delete("id < 10")
    return table


def empty_iceberg(folder, catalog_folder, **properties):
    sql = pytest.importorskip("pyiceberg.catalog.sql")
    catalog = sql.SqlCatalog("test", uri=f"sqlite:///{catalog_folder}/catalog.db", **properties)
    name = uuid.uuid4().hex
    catalog.create_namespace(name)
    return catalog.create_table((name, "t"), TABLE.schema, location=str(folder))


def iceberg(folder, catalog_folder=None, **properties):
    table = empty_iceberg(folder, catalog_folder or folder.parent, **properties)
    with table.update_spec() as spec:
        spec.add_identity("region")
    table.append(TABLE)
    table.overwrite(TABLE)
    table.delete("id < 10")
    return table


@pytest.fixture(params=[delta, iceberg])
def lake(request, tmp_path):
    return tmp_path / "table", request.param(tmp_path / "table")


def test_only_the_current_rows_are_read(lake):
    for source in lake:
        assert_holds(source, LIVE)
    assert_holds(lake[0], LIVE[:50], query="FROM source WHERE id < 60")
    assert run("rank", "table/", "-t", "y", cwd=lake[0].parent).returncode == 0


def test_conditions_mean_what_they_do_in_a_file(lake):
    for where, test in CONDITIONS.items():
        assert_holds(lake[0], [*filter(test, LIVE)], where=where)


def test_a_querys_condition_skips_only_rows_that_it_does_not_use(lake):
    early, others = LIVE[:50], "colour, y FROM source"
    for query, where, rows in [
        ("FROM source WHERE id < 60 UNION ALL FROM source", None, early + LIVE),
        (f"SELECT 200 - id AS id, {others}", "id > 140", early),
        (f"FROM (SELECT 200 - id AS id, {others}) WHERE id > 140", None, early),
        ("SELECT colour, y FROM source AS s(n, id) WHERE id > '0'", None, LIVE),
    ]:
        assert_holds(lake[0], rows, query=query, where=where)


def test_monitor_does_not_open_the_files_of_periods_that_it_has(tmp_path):
    library, folder = pytest.importorskip("deltalake"), tmp_path / "table"
    days = [date(2024, 1, 1) + timedelta(days=row // 20) for row in range(20 * 42)]
    table = pa.table({"day": days, "colour": ["red", "blue"] * (len(days) // 2)})
    library.write_deltalake(folder, table, partition_by="day")
    options = {"time": "day", "history": tmp_path / "history.json"}
    assert len(sqlimp.monitor(folder, **options).periods) == 42
    shutil.rmtree(folder / "day=2024-01-01")
    assert [period.row_count for period in sqlimp.monitor(folder, **options).periods] == [20]


def test_files_that_a_condition_rules_out_are_not_opened(lake):
    model = sqlimp.tree(lake[0], "y", columns="colour")
    for path in lake[0].rglob("region=south/*.parquet"):
        path.unlink()
    north = [row for row in LIVE if row["region"] == "north"]
    for options in [
        {"where": "region = 'north'"},
        {"where": "region IN ('north', 'west') AND twice > 0", "derive": "twice = 2 * id"},
        {"where": "('o' > \"REGION\") AND day > DATE '2024-01-01' - 7"},
        {"query": "SELECT colour, y FROM source AS s WHERE s.region = 'north'"},
    ]:
        assert_holds(lake[0], north, **options)
    assert len(sqlimp.predict(model, lake[0], where="region = 'north'")) == len(north)
    line = refusal("rank", lake[0], "-t", "y")
    assert "region=south" in line
    assert "Traceback" not in line


def test_a_write_during_the_run_is_not_seen(lake):
    folder, table = lake
    with opened(folder, Settings()) as session:
        table.delete("id < 60")
        assert session.labelled("y")[0].row_count == len(LIVE)


def test_an_emptied_table_has_no_rows(lake):
    lake[1].delete("id >= 0")
    with pytest.raises(SqlimpError, match="no rows"):
        sqlimp.rank(lake[0], "y")


def test_a_check_fails_on_an_emptied_table(lake):
    stored = lake[0].with_name("baseline.json")
    run("baseline", lake[0], "-t", "y", "--output", stored)
    check = ("check", lake[0], "--baseline", stored)
    assert run(*check).returncode == 0
    lake[1].delete("id >= 0")
    assert run(*check).returncode == 1


def test_parts_of_a_table_are_refused(lake):
    folder = lake[0]
    partition = next(folder.rglob("region=north"))
    for source in (partition, f"{folder}/**/*.parquet", folder.parent, f"{folder.parent}/tab*"):
        with pytest.raises(SqlimpError, match=f"table '{folder}', which may hold deleted rows"):
            sqlimp.rank(source, "y")
    file = next(partition.glob("*.parquet"))
    assert sqlimp.rank(file, "y").target.row_count == pq.read_metadata(file).num_rows


def test_a_damaged_log_gives_one_line(lake):
    max(lake[0].glob("*/*.json"), key=lambda path: path.name).write_text("{ not JSON")
    assert str(lake[0]) in refusal("rank", lake[0], "-t", "y")


@pytest.mark.parametrize(
    ("mark", "message"),
    [
        ("_delta_log/00000000000000000000.json", r"needs deltalake.*\[delta\]"),
        ("metadata/v1.metadata.json", r"needs pyiceberg.*\[iceberg\]"),
        (".hoodie/hoodie.properties", "is a Hudi table"),
    ],
)
def test_a_table_without_its_reader_is_refused(mark, message, parquet, monkeypatch):
    folder = parquet(TABLE).parent
    (folder / mark).parent.mkdir()
    (folder / mark).touch()
    monkeypatch.setitem(sys.modules, "deltalake", None)
    monkeypatch.setitem(sys.modules, "pyiceberg", None)
    with pytest.raises(SqlimpError, match=message):
        sqlimp.rank(folder, "y")


def test_delta_deletion_vectors(tmp_path):
    """deltalake writes none, so this one follows Delta's protocol."""
    library, roaring = pytest.importorskip("deltalake"), pytest.importorskip("pyroaring")
    library.write_deltalake(tmp_path, TABLE, configuration={"delta.enableDeletionVectors": "true"})
    log = tmp_path / "_delta_log"
    actions = map(json.loads, (log / f"{0:020}.json").read_text().splitlines())
    [add] = (action["add"] for action in actions if "add" in action)
    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + roaring.BitMap(range(10)).serialize()
    file = tmp_path / "deletion_vector.bin"
    file.write_bytes(
        b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    )
    vector = {"storageType": "p", "pathOrInlineDv": file.as_uri(), "offset": 1}
    vector |= {"sizeInBytes": len(bitmap), "cardinality": 10}
    commit = [
        {"remove": {"path": add["path"], "dataChange": True}},
        {"add": add | {"deletionVector": vector}},
    ]
    (log / f"{1:020}.json").write_text("\n".join(map(json.dumps, commit)))
    assert_holds(tmp_path, LIVE)
    for where, test in CONDITIONS.items():
        assert_holds(tmp_path, [*filter(test, LIVE)], where=where)


def test_a_delta_object_keeps_its_version(tmp_path):
    table = delta(tmp_path)
    table.load_as_version(1)
    assert_holds(table, ROWS)


def test_delta_keeps_far_dates_from_int96(tmp_path):
    spark_timestamps(tmp_path / "part.parquet")
    pytest.importorskip("deltalake").convert_to_deltalake(tmp_path)
    assert_keeps_the_year_9999(tmp_path)


def test_delta_columns_that_are_mapped_by_id(tmp_path):
    """By Delta's protocol, the ids in a file count, and its names do not."""
    pytest.importorskip("deltalake")
    fields, stored = [], []
    for number, name in enumerate(["colour", "y"], 1):
        mapping = {"id": number, "physicalName": f"col-{number}"}
        mapping = {f"delta.columnMapping.{key}": value for key, value in mapping.items()}
        fields.append({"name": name, "type": "string", "nullable": True, "metadata": mapping})
        stored.append(pa.field(f"old {name}", "string", metadata={"PARQUET:field_id": str(number)}))
    rows = pa.table(TABLE.select(["colour", "y"]).columns, schema=pa.schema(stored))
    pq.write_table(rows, file := tmp_path / "part.parquet")
    about = {"id": "t", "format": {"provider": "parquet", "options": {}}, "partitionColumns": []}
    about["schemaString"] = json.dumps({"type": "struct", "fields": fields})
    about["configuration"] = {"delta.columnMapping.mode": "id"}
    add = {"path": file.name, "size": file.stat().st_size, "partitionValues": {}}
    commit = [
        {"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}},
        {"metaData": about},
        {"add": add | {"modificationTime": 0, "dataChange": True}},
    ]
    (tmp_path / "_delta_log").mkdir()
    (tmp_path / "_delta_log" / f"{0:020}.json").write_text("\n".join(map(json.dumps, commit)))
    assert_holds(tmp_path, ROWS)


def test_a_delta_file_that_spells_a_column_otherwise_is_refused(tmp_path):
    library = pytest.importorskip("deltalake")
    for name, rows in {"early": TABLE[:60], "late & o'er": TABLE[60:]}.items():
        pq.write_table(rows, file := tmp_path / f"{name}.parquet", store_schema=False)
    library.convert_to_deltalake(tmp_path)
    file.write_bytes(file.read_bytes().replace(b"colour", b"Colour"))  # the log has its size
    with pytest.raises(SqlimpError, match="table: Some files spell 'colour' as 'Colour'"):
        sqlimp.rank(tmp_path, "y")
    assert_holds(tmp_path, ROWS[:60], where="id < 60")
    assert sqlimp.rank(tmp_path, "y", exclude="colour").target.row_count == len(ROWS)


def with_delete_file(folder, content, monkeypatch):
    """pyiceberg writes no delete files, so one is appended and its manifest is marked."""
    table = empty_iceberg(folder, folder)
    from pyiceberg import manifest
    from pyiceberg.typedef import Record

    table.append(TABLE)
    [task] = table.scan().plan_files()
    path = folder / "data" / "deletes.parquet"
    pq.write_table(pa.table({"file_path": [task.file.file_path] * 10, "pos": [*range(10)]}), path)
    file = manifest.DataFile.from_args(
        content=manifest.DataFileContent[content],
        file_path=str(path),
        file_format=manifest.FileFormat.PARQUET,
        partition=Record(),
        record_count=10,
        file_size_in_bytes=path.stat().st_size,
    )
    file.spec_id = 0
    deletes = manifest.ManifestContent.DELETES
    monkeypatch.setattr(manifest.ManifestWriterV2, "content", lambda self: deletes)
    with table.transaction() as change, change.update_snapshot().fast_append() as append:
        append.append_data_file(file)
    return folder


def test_iceberg_position_deletes(tmp_path, monkeypatch):
    folder = with_delete_file(tmp_path, "POSITION_DELETES", monkeypatch)
    assert_holds(folder, LIVE)
    assert_holds(folder, LIVE[:50], where="id < 60")


def test_iceberg_equality_deletes_are_refused(tmp_path, monkeypatch):
    folder = with_delete_file(tmp_path, "EQUALITY_DELETES", monkeypatch)
    assert "equality deletes" in refusal("rank", folder, "-t", "y")


def test_iceberg_columns_follow_a_rename(tmp_path):
    table = iceberg(tmp_path / "table")
    with table.update_schema() as schema:
        schema.rename_column("id", "number")
        schema.rename_column("price", "unit.price")
    assert_holds(table, LIVE[:50], where="number < 60")


def test_iceberg_follows_a_wider_type_and_a_dropped_partition(tmp_path):
    table = empty_iceberg(tmp_path / "table", tmp_path)
    from pyiceberg.types import IntegerType, LongType

    with table.update_schema() as schema:
        schema.add_column("seats", IntegerType())
    with table.update_spec() as spec:
        spec.add_identity("region")
    table.append(TABLE.append_column("seats", TABLE["id"].cast(pa.int32())))
    with table.update_spec() as spec:
        spec.remove_field("region")
    with table.update_schema() as schema:
        schema.update_column("seats", LongType())
        schema.delete_column("region")
    assert_holds(tmp_path / "table", ROWS[:60], where="seats < 60")


def test_iceberg_keeps_far_dates_from_int96_in_an_adopted_file(tmp_path):
    table = empty_iceberg(tmp_path / "table", tmp_path)
    from pyiceberg.types import TimestampType

    with table.update_schema() as schema:
        schema.add_column("until", TimestampType())
    # pyiceberg adopts no such file, so it is swapped in afterwards.
    file = tmp_path / "part.parquet"
    pq.write_table(pa.table({"until": [datetime(2024, 1, 1), datetime(9999, 12, 31)]}), file)
    table.add_files([str(file)])
    with table.update_schema() as schema:
        schema.rename_column("until", "ends")
    spark_timestamps(file, id=[1, 2, 3])
    assert_keeps_the_year_9999(table)
    assert sqlimp.profile(table, where="id = 3")["ends"].most_common.startswith("2024-01-01")


@pytest.mark.parametrize("suffix", [".metadata.json.gz", ".gz.metadata.json"])
def test_iceberg_metadata_may_be_compressed(tmp_path, suffix):
    plain = Path(iceberg(tmp_path / "table").metadata_location)
    packed = plain.with_name(plain.name.replace(".metadata.json", suffix))
    packed.write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()
    for source in (tmp_path / "table", packed):
        assert_holds(source, LIVE)


def test_an_iceberg_table_that_was_moved_is_read_where_it_is(tmp_path, monkeypatch):
    (tmp_path / "old").mkdir()
    folder = with_delete_file(tmp_path / "old", "POSITION_DELETES", monkeypatch)
    assert_holds(folder.rename(tmp_path / "new"), LIVE)


def test_rival_iceberg_metadata_must_be_named(tmp_path):
    folder = tmp_path / "table"
    current = Path(iceberg(folder).metadata_location)
    assert current.name in sqlimp.rank(folder, "y").notes[0]
    rival = shutil.copy(current, current.with_name(f"{current.name[:5]}-lost.metadata.json"))
    with pytest.raises(SqlimpError, match="rival versions"):
        sqlimp.rank(folder, "y")
    assert_holds(current, LIVE)
    rival.unlink()
    empty_iceberg(folder, tmp_path)  # dropped without its files, and made again
    with pytest.raises(SqlimpError, match="rival versions"):
        sqlimp.rank(folder, "y")


def test_s3_parquet(bucket):
    url, put = bucket
    put("one file.parquet", TABLE)
    put("hive/_SUCCESS", b"")
    put("hive/_temporary/part.parquet", TABLE)
    put("hive/half=2024-01-01/part.parquet", TABLE[:60].drop_columns("price"))
    put("hive/half=2024-07-01/000000_0", TABLE[60:])
    for key in ("one file.parquet", "*.parquet", "hive", "hive/", "hive/half=*", "hive/h*/**"):
        assert_holds(f"{url}/{key}", ROWS)
    assert_holds(f"{url}/hive", ROWS[:60], where="month(half) = 1 AND price IS NULL")
    assert_holds(f"{url}/hive", ROWS[60:], where="half > '2024-03-01'")
    for row in ROWS[:2]:  # some writers keep a partition's column in the files too
        put(f"kept/id={row['id']}/code=00{row['id']}/part.parquet", pa.Table.from_pylist([row]))
    assert sqlimp.profile(f"{url}/kept", where="id = 1 AND length(code) = 3").row_count == 1
    for where, test in CONDITIONS.items():
        assert_holds(f"{url}/one file.parquet", [*filter(test, ROWS)], where=where)
    assert run("rank", f"{url}/hive", "-t", "y").returncode == 0


def test_s3_keeps_far_dates_from_int96(bucket, tmp_path):
    url, put = bucket
    put("part.parquet", spark_timestamps(tmp_path / "part.parquet").read_bytes())
    assert_keeps_the_year_9999(url)


FOLDERS = {
    "a missing partition": {"k=NULL": {"x": [1]}, "k=7": {"x": [2]}},
    "texts": {"k=NULL": {"x": [1]}, "k=a%2Fb c": {"x": [2]}, "k=": {"x": [3]}},
    "Hive's missing": {
        "k=__HIVE_DEFAULT_PARTITION__/j=1": {"x": [1]},
        "k=2024-1-2/j=2": {"x": [2]},
    },
    "a partition's namesake": {"k=a": {"K": [1], "x": [1]}, "k=b": {"k": [2], "x": [2]}},
    "two spellings": {"1": {"Plan": ["a"], "x": [1]}, "2": {"x": [2.5], "plan": ["b"], "z": [1]}},
    "two in one file": {"1": {"a": ["p"], "A": ["q"], "x": [1]}, "2": {"A": ["r"], "x": [2]}},
}


def rows_of(source, where):
    """Each column's name, type and values, with None for a missing one."""
    with opened(source, Settings(where=where)) as session:
        found = session.source
        rows = found.skipping_files(session.choose().rows)
        answer = found.engine.answer(f"FROM {rows.relation} WHERE {where} ORDER BY x", "")
    values = (each.tolist() for each in answer.values())
    return [(c.name, c.type, own) for c, own in zip(found.columns, values, strict=True)]


@pytest.mark.parametrize("case", FOLDERS)
def test_s3_reads_a_folder_as_a_disk_does(bucket, parquet, tmp_path, case):
    url, put = bucket
    for folder, columns in FOLDERS[case].items():
        put(f"t/{folder}/part.parquet", parquet(columns, f"{folder}/part.parquet").read_bytes())
    for where in ("x > 0", "x >= 2"):
        stored, local = (rows_of(each, where) for each in (f"{url}/t", tmp_path))
        assert stored == local
    if case == "a missing partition":
        assert sqlimp.profile(f"{url}/t")["k"].missing == 1
    if case == "two spellings":
        assert sqlimp.profile(f"{url}/t", where="plan IN ('a', 'b')").row_count == 2


@pytest.mark.parametrize(
    "config",
    [
        "[profile lake]\nendpoint_url = {}",
        "[profile lake]\nservices = own\n[services own]\ns3 =\n  endpoint_url = {}",
    ],
)
def test_s3_takes_its_endpoint_from_a_profile(bucket, endpoint, config, tmp_path, monkeypatch):
    url, put = bucket
    put("part.parquet", TABLE)
    (tmp_path / "config").write_text(config.format(endpoint))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "lake")
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.delattr("pyarrow.fs.resolve_s3_region")  # so that nothing can ask Amazon
    assert_holds(url, ROWS)


def test_a_glob_that_duckdb_reads_may_not_take_in_a_table(tmp_path, parquet, monkeypatch):
    """DuckDB's extensions cannot be installed offline, so a folder stands for the store."""
    folders = pytest.importorskip("fsspec.implementations.dirfs")
    delta(tmp_path / "lake" / "table")
    parquet(TABLE, "lake/plain/part.parquet")

    class Store(folders.DirFileSystem):
        protocol = "r2"

    def connect(*arguments, plain=duckdb.connect, **keywords):
        connection = plain(*arguments, **keywords)
        connection.execute("SET autoinstall_known_extensions = false")
        connection.register_filesystem(Store(str(tmp_path), target_protocol="file"))
        return connection

    monkeypatch.setattr(duckdb, "connect", connect)
    assert_holds("r2://lake/plain/*.parquet", ROWS)
    for pattern in ("table/region=north/*.parquet", "t*/*/*.parquet"):
        with pytest.raises(SqlimpError, match="files of the Delta table 'r2://lake/table'"):
            sqlimp.rank(f"r2://lake/{pattern}", "y")


def test_s3_text(bucket):
    url, put = bucket
    for name, rows in {"a": ROWS[:60], "b": ROWS[60:]}.items():
        lines = ["colour;y", *(f"{row['colour'] or ''};{row['y']}" for row in rows)]
        put(f"{name}/rows.csv", "\n".join(lines).encode())
    assert_holds(f"{url}/a/rows.csv", ROWS[:60], delimiter=";")
    assert_holds(f"{url}/**/*.csv", ROWS)


@pytest.mark.parametrize("kind", ["Delta", "Iceberg"])
def test_s3_tables(kind, bucket, endpoint, tmp_path):
    url = f"{bucket[0]}/lake/table"
    if kind == "Delta":
        delta(url, storage_options={"aws_allow_http": "true", "aws_region": "us-east-1"})
    else:
        iceberg(url, tmp_path, **{"s3.endpoint": endpoint, "s3.region": "us-east-1"})
    assert_holds(url, LIVE)
    assert run("rank", url, "-t", "y").returncode == 0
    partition = f"{url}/{'data/' * (kind == 'Iceberg')}region=north"
    for part in (partition, f"{url}/**/*.parquet", bucket[0]):
        with pytest.raises(SqlimpError, match=f"files of the {kind} table '{url}'"):
            sqlimp.rank(part, "y")


def test_a_stores_reply_is_cut_before_the_token():
    reply = "<Code>ExpiredToken</Code>\n<Message>It has expired.</Message><Token-0>abc</Token-0>"
    assert cause_of(OSError(reply)) == "<Code>ExpiredToken</Code> <Message>It has expired"


def test_s3_faults_give_one_line_and_no_secret(bucket):
    url, put = bucket
    put("cut.parquet", b"PAR1")
    put("hudi/.hoodie/hoodie.properties", b"x")
    for source, message in {
        f"{url}/absent.parquet": "No file matches",
        f"{url}-absent/rows.parquet": "-absent/rows.parquet",
        f"{url}/cut.parquet": "cut.parquet",
        f"{url}/hudi": "is a Hudi table",
        url.replace("//", "//made-up-id:made-up-key/x@"): "credentials in the environment",
        f"{url}/cut.parquet?s3_secret_access_key=made-up-key": "credentials in the environment",
    }.items():
        line = refusal("rank", source, "-t", "y")
        assert message in line
        assert "made-up-key" not in line


@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_no_output_is_written_into_a_table(tmp_path, kind):
    folder = tmp_path / "table"
    if kind == "delta":
        table = delta(folder)
    else:
        (table := empty_iceberg(folder, tmp_path)).append(TABLE)
    log = max(folder.rglob("*.json"))
    before = log.read_bytes()
    for source in (folder, table):
        with pytest.raises(SqlimpError, match="inside the table"):
            sqlimp.rank(source, "y", output=log)
    assert log.read_bytes() == before
    assert "FROM" in sqlimp.to_sql(folder, "y", output=tmp_path / "beside.sql")


def test_an_iceberg_folder_that_was_used_twice_is_not_taken_on_trust(tmp_path):
    folder = tmp_path / "table"
    dropped = empty_iceberg(folder, tmp_path)
    for _ in range(2):
        dropped.append(TABLE)
    next(folder.glob("metadata/00000-*.json")).unlink()
    empty_iceberg(folder, tmp_path)
    with pytest.raises(SqlimpError, match="rival versions"):
        sqlimp.rank(folder, "y")
