"""Every `console` and `pycon` block of the docs is run, and every link is followed."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from support import EXAMPLES, ROOT, run

import sqlimp
from sqlimp.cli.app import app_for

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    """Of its headings, as GitHub spells them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def from_root(page):
    return page.relative_to(ROOT).as_posix()


def typed(command):
    """Only a line that needs more of a shell than its quotes is given to one."""
    unquoted = re.sub(r"""'[^']*'|"[^"$`]*\"""", "", command)
    if re.fullmatch(r"sqlimp [-\w ./:,=]*", unquoted):
        return run(*shlex.split(command)[1:], cwd=".")
    return subprocess.run(command, shell=True, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    for text in blocks(page, "toml"):
        (tmp_path / "sqlimp.toml").write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for example in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.M)[1:]:
        command, _, shown = example.partition("\n")
        done = typed(command)
        printed = done.stderr if shown.startswith("Error") else done.stdout
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed
        assert done.returncode != 2 or shown.startswith("Error"), done.stderr
    if "sklearn" in "".join(blocks(page, "pycon")):
        pytest.importorskip("sklearn", reason="the sklearn extra is not installed")
    session = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, "", "", 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session).failed == 0


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("[!.]*/README.md"))], ids=from_root)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!http)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        linked = page.parent / path if path else page
        if not linked.exists() or (anchor and anchor not in anchors(linked)):
            broken.append(link)
    assert broken == []


def test_every_command_option_and_public_name_is_documented():
    for name, command in typer.main.get_command(app_for()).commands.items():
        assert f"sqlimp {name}" in MANUAL
        assert command.epilog.startswith(f"sqlimp {name} ")
        for parameter in command.params:
            assert parameter.help
            assert not parameter.opts[0].startswith("--") or f"`{parameter.opts[0]}" in MANUAL
    assert [name for name in sqlimp.__all__ if name not in MANUAL] == []
