"""SPSS, Stata, SAS and ARFF files are read with the types and labels that they declare."""

import datetime as dt

import pandas as pd
import pytest

import sqlimp
from sqlimp import SqlimpError

pyreadstat = pytest.importorskip("pyreadstat", reason="the stats extra is not installed")

FRAME = pd.DataFrame(
    {
        "sex": [1.0, 2.0, 2.0, None],
        "age": [30.0, 30.0, 99.0, 41.0],
        "pay": [0.1, 0.1, 2.5, None],
        "zip": ["007", "007", "1.10", ""],
        "day": [dt.date(2024, 1, 31)] * 4,
    }
)
LABELS = {"sex": {1: "male", 2: "female"}, "age": {99: "refused"}}
READ = {"sex": (2, 1), "age": (30, 0), "pay": (0.1, 1), "zip": ("007", 1), "day": ("2024-01-31", 0)}


def summary(path):
    return {column.name: (column.most_common, column.missing) for column in sqlimp.profile(path)}


@pytest.mark.parametrize("compress", [False, True])
def test_spss_labels_and_declared_missing_values(compress, tmp_path):
    declared = {"variable_value_labels": LABELS, "missing_ranges": {"age": [99]}}
    pyreadstat.write_sav(FRAME, str(tmp_path / "t"), compress=compress, **declared)
    assert summary(tmp_path / "t") == READ | {"sex": ("female", 1), "age": (30, 1)}


@pytest.mark.parametrize("version", [114, 118])
def test_stata_as_pandas_writes_it(version, tmp_path):
    frame, path = FRAME.assign(day=pd.to_datetime(FRAME["day"])), tmp_path / "t"
    frame.to_stata(
        path, write_index=False, version=version, value_labels=LABELS, convert_dates={"day": "td"}
    )
    assert summary(path) == READ | {"sex": ("female", 1)}
    assert "99 for 'refused'" in sqlimp.profile(path).notes[0]


@pytest.mark.parametrize("writer", ["write_xport", "write_por"])
def test_transport_files(writer, tmp_path):
    getattr(pyreadstat, writer)(FRAME, str(tmp_path / "t"))
    assert {name.lower(): read for name, read in summary(tmp_path / "t").items()} == READ


def test_codes_with_one_label_stay_apart(tmp_path):
    pyreadstat.write_sav(
        FRAME, str(tmp_path / "t"), variable_value_labels={"sex": {1: "x", 2: "x"}}
    )
    assert summary(tmp_path / "t")["sex"] == ("x (2)", 1)


ARFF = """% A comment
@RELATION 'two words'
@ATTRIBUTE 'the colour' {'dark, red', blue}
@attribute grade {1, 2}
@attribute size integer
@attribute "seen at" date "yyyy-MM-dd HH:mm:ss"
@data
'dark, red',1,1.5,"2024-01-31 10:00:00"
'dark, red',1,1.5,"2024-01-31 10:00:00"
blue,2,?,?
"""


def test_arff(tmp_path):
    (tmp_path / "t").write_text(ARFF)
    assert summary(tmp_path / "t") == {
        "the colour": ("dark, red", 0),
        "grade": ("1", 0),
        "size": (1.5, 1),
        "seen at": ("2024-01-31 10:00:00", 1),
    }
    assert sqlimp.rank(tmp_path / "t", "grade", where="size IS NULL OR size > 1")[0].gain > 0.9
    with pytest.raises(SqlimpError, match="--delimiter"):
        sqlimp.profile(tmp_path / "t", delimiter=";")


def test_arff_comments_and_row_weights(tmp_path):
    (path := tmp_path / "t").write_text(
        "@relation shop % it's a comment\n"
        "@attribute\tsize\tinteger % in cm\n"
        "@attribute offer string\n"
        "@attribute y {no, yes} % the label\n"
        "@data % follows\n"
        "1,'5% {off}',yes,{3} % three alike\n"
        "2,none,no% one\n"
        "{0 2, 1 none} {2}\n"
    )
    with pytest.raises(SqlimpError, match="Add --weight row_weight"):
        sqlimp.rank(path, "y")
    ranking = sqlimp.rank(path, "y", weight="row_weight")
    assert (ranking.target.row_count, ranking["offer"].gain) == (6, pytest.approx(1))
    values = sqlimp.explain(path, "y", "offer", weight="row_weight").values
    assert {each.value for each in values} == {"5% {off}", "none"}
    tree = sqlimp.tree(path, "y", weight="row_weight", columns="size")
    assert sqlimp.predict(tree, path)["prediction"].tolist() == ["yes", "no", "no"]


def test_a_portable_file_has_its_own_characters(tmp_path):
    pyreadstat.write_por(FRAME.assign(zip=["cafX", "cafY", "a", "a"]), str(path := tmp_path / "t"))
    assert sqlimp.profile(path, encoding="cp1252")["ZIP"].distinct_values == 3
    path.write_bytes(path.read_bytes().replace(b"cafX", b"caf\xe9").replace(b"cafY", b"caf\xe8"))
    with pytest.raises(SqlimpError, match="'ZIP' has characters that a portable file cannot"):
        sqlimp.profile(path, encoding="cp1252")


@pytest.mark.parametrize("content", [ARFF + "green,1\n", "$FL2@(#) SPSS", "<stata_dta>"])
def test_a_damaged_file_is_refused(content, tmp_path):
    (tmp_path / "t").write_text(content)
    with pytest.raises(SqlimpError, match="cannot be read as"):
        sqlimp.profile(tmp_path / "t")
