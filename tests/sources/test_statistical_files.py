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


@pytest.mark.parametrize("content", [ARFF + "green,1\n", "$FL2@(#) SPSS", "<stata_dta>"])
def test_a_damaged_file_is_refused(content, tmp_path):
    (tmp_path / "t").write_text(content)
    with pytest.raises(SqlimpError, match="cannot be read as"):
        sqlimp.profile(tmp_path / "t")
