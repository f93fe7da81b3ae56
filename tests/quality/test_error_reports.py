"""A report of an error replaces the last one, and holds no cell."""

import json

import pytest

import sqlimp
from sqlimp.cli.app import run
from sqlimp.quality.reports.errors import Censor

SOUND = "n,name,y\n" + "".join(f"{700 + k},Ann Jones,{k % 2}\n" for k in range(40))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sound.csv").write_text(SOUND)
    (tmp_path / "footer.csv").write_text(SOUND + "Mr O'Hara of the Smiths' farm,,\n12,,\n")
    sqlimp.baseline("sound.csv", output="plain.json")
    sqlimp.baseline("sound.csv", output="hidden.json", hide_values=True)


@pytest.mark.parametrize(
    ("source", "baseline", "where", "cell", "kept"),
    [
        ("footer.csv", "plain.json", None, "farm", "'footer.csv' ends in 2 rows"),
        ("footer.csv", "hidden.json", None, "Hara", "Add --skip-footer 2 to"),
        ("sound.csv", "plain.json", "name::INT > 0", "Jones", "Could not convert"),
        ("sound.csv", "hidden.json", "n::TINYINT > 0", "700", "INT8"),
    ],
)
def test_only_the_terminal_shows_a_cell(source, baseline, where, cell, kept, tmp_path):
    with pytest.raises(sqlimp.SqlimpError, match=cell):
        sqlimp.check(source, baseline, where=where, report="r.json")
    error = json.loads((tmp_path / "r.json").read_text())["error"]
    assert cell not in error
    assert kept in error


def test_a_history_that_hides_values_hides_them_in_errors(tmp_path):
    options = {"history": "h.json", "period": "2024-03-01", "report": "r.json"}
    with pytest.raises(sqlimp.SqlimpError, match="700"):
        sqlimp.monitor("sound.csv", hide_values=True, where="n::TINYINT > 0", **options)
    assert "700" not in json.loads((tmp_path / "r.json").read_text())["error"]


def test_one_of_several_tables_tells_its_cell_on_standard_error(tmp_path, capsys):
    entries = (f'[[tables]]\nsource = "{name}.csv"\n' for name in ("sound", "footer"))
    (tmp_path / "r.toml").write_text('baseline = "plain.json"\n' + "".join(entries))
    assert run(["check", "--rules", "r.toml", "--report", "r.xml"]) == 2
    printed = capsys.readouterr()
    assert "Hara" in printed.err
    assert "Hara" not in printed.out + (tmp_path / "r.xml").read_text()


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("In 'day', '01/02/2024' could be", "In 'day', '(hidden)' could be"),
        ('type integer: "Ann".', 'type integer: "(hidden)".'),
        ("from 'say 'hi' now'. Add", "from '(hidden)' '(hidden)'. Add"),
        ("the table's cell 'cut off", "the table's cell '(hidden)'"),
        ("or --quote '\"' if so", "or --quote '\"' if so"),
    ],
)
def test_what_is_quoted_is_a_cell_unless_it_is_a_name(message, shown):
    censor = Censor()
    censor.allow(["day"])
    assert censor.without_cells(message) == shown


@pytest.mark.parametrize("slip", [["--bogus"], ["--threads", "x"], ["extra.csv"], ["--where"]])
def test_a_command_line_that_cannot_be_parsed_replaces_the_report(slip, tmp_path):
    command = ["check", "sound.csv", "--baseline", "plain.json", "--report", "r.xml"]
    assert run(command) == 0
    with pytest.raises(sqlimp.SqlimpError, match="See --help"):
        run([*command, *slip])
    assert 'errors="1"' in (tmp_path / "r.xml").read_text()


def test_a_command_line_that_cannot_be_parsed_replaces_no_source(tmp_path):
    with pytest.raises(sqlimp.SqlimpError, match="--bogus"):
        run(["check", "--bogus", "sound.csv", "--report", "sound.csv"])
    assert (tmp_path / "sound.csv").read_text() == SOUND
