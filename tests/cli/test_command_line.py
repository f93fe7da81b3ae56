import json
import os
import pty
import signal
import subprocess

import numpy as np
import pytest
from support import FISH, SQLIMP, refusal, run
from toy_tables import HOSTILE

import sqlimp

RANK_FISH = ("rank", FISH, "-t", "is_fish")


def test_json_has_the_documented_keys_and_notes_stay_off_standard_output():
    done = run(*RANK_FISH, "--format", "json", "--show-sql")
    data = json.loads(done.stdout)
    keys = ["name", "row_count", "classes", "entropy", "gini_impurity"]
    assert [*data["target"]] == [*keys, "mean", "standard_deviation"]
    described = {"name": "gills", "kind": "categorical", "distinct_values": 2, "missing": 0}
    assert (
        data["columns"][0].items()
        >= (described | {"cuts": None, "exact": True, "flags": []}).items()
    )
    assert data == sqlimp.rank(FISH, "is_fish").to_dict()
    for words in ("is_fish", data["notes"][0]):  # the first stands in a statement
        assert words in done.stderr


def test_every_run_gives_the_same_digits(parquet):
    random = np.random.default_rng(1)
    path = parquet({f"c{k}": random.integers(k, size=1000).astype(str) for k in range(2, 40)})
    assert len({sqlimp.rank(path, "c5", threads=4).render("json") for _ in range(6)}) == 1


def test_escape_codes_reach_neither_errors_nor_shown_sql(parquet):
    path = parquet({HOSTILE[0]: HOSTILE[:2], "y": HOSTILE[:2]})
    assert "\x1b" not in run("rank", path, "-t", "y", "--show-sql").stderr
    assert "\x1b" not in refusal("rank", path, "-t", "red")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("rank", "nowhere.parquet", "-t", "y"), "No such file"),
        (("rank", FISH, "-t", "is_fsh"), "Did you mean 'is_fish'?"),
        (("rank", FISH), "--target"),
        ((*RANK_FISH, "--top", "many"), "--top"),
        ((*RANK_FISH, "--sotr", "gain"), "--sort"),
        ((*RANK_FISH, "--format", "jsn"), "Did you mean 'json'?"),
        ((*RANK_FISH, "-o", FISH), "is the source"),
        ((*RANK_FISH, "-o", "ranks.sql"), "Cannot write .sql"),
        ((*RANK_FISH, "-o", "no/such/folder.json"), "folder does not exist"),
        (("rnak",), "rank"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(arguments, words):
    assert words in refusal(*arguments)


def test_cut_off_and_empty_parquet(parquet):
    path = parquet({"x": range(1000), "y": range(1000)})
    assert "No row meets" in refusal("rank", path, "-t", "y", "--where", "x < 0")
    path.write_bytes(path.read_bytes()[:-100])
    assert "cut off" in refusal("rank", path, "-t", "y")
    assert "no rows" in refusal("profile", parquet({"x": []}))


def test_output_takes_its_format_from_the_suffix(tmp_path):
    done = run(*RANK_FISH, "-o", tmp_path / "ranks.json")
    assert (done.returncode, done.stdout) == (0, "")
    assert json.loads((tmp_path / "ranks.json").read_text())["columns"][0]["name"] == "gills"
    assert os.listdir(tmp_path) == ["ranks.json"]


@pytest.mark.parametrize("command", [("rank", "--format", "json"), ("baseline",)])
def test_a_dash_for_the_output_prints(command):
    printed = json.loads(run(*command, FISH, "-t", "is_fish", "-o", "-").stdout)
    assert printed.get("schema", printed)["target"]["name"] == "is_fish"


def test_long_work_shows_progress_and_ctrl_c_stops_it_and_cleans_up(tmp_path):
    endless = "(SELECT max(hash(i)) FROM range(1000000000000) t(i)) > 0"
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [*SQLIMP, *RANK_FISH, "--where", endless],
        stderr=terminal,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(terminal)
    try:
        shown = b""
        while b"Finding ranges" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    finally:
        process.kill()
        os.close(screen)
    assert os.listdir(tmp_path) == []


def test_help_lists_the_commands_under_their_questions():
    lines = run("--help").stdout.splitlines()
    below = lines[lines.index("Is today's data still sound?") + 1 :]
    assert [line.split()[0] for line in below[:3]] == ["baseline", "check", "monitor"]


def test_help_leads_with_the_main_options_and_ends_with_an_example():
    lines = run("rank", "--help").stdout.splitlines()
    assert lines[lines.index("Main options:") + 1].startswith("  -t, --target")
    assert lines[lines.index("Databases:") + 1].startswith("  --table")
    assert lines[-2:] == ["Example:", "  sqlimp rank examples/fish.csv --target is_fish"]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sqlimp pr", ["profile", "predict"]),
        ("sqlimp rank --tar", ["--target"]),
        ("sqlimp tree --format m", ["markdown", "mermaid"]),
        ("sqlimp monitor --every d", ["day"]),
        ("sqlimp rank --sort gain", ["gain", "gain_ratio"]),
    ],
)
def test_the_shell_completes_commands_options_and_choices(typed, offered, monkeypatch):
    monkeypatch.setenv("_SQLIMP_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", typed)
    monkeypatch.setenv("COMP_CWORD", str(typed.count(" ")))
    done = run()
    assert (done.returncode, done.stdout.split(), done.stderr) == (0, offered, "")
