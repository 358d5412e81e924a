"""Every example in the README, the docs and examples/ runs as written."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sumsq as sq
from sumsq import limits
from sumsq.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_command(command, capsys):
    """A plain call runs in this process; one with a pipe or a redirection needs a shell."""
    words = shlex.split(command)
    if words[0] == "sumsq" and not {"|", "<", ">"} & set(words):
        assert main(words[1:]) == 0, capsys.readouterr().err
        return capsys.readouterr().out
    script = f'sumsq() {{ {shlex.quote(sys.executable)} -m sumsq "$@"; }}\n{command}'
    return subprocess.run(["sh", "-c", script], check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_page_runs_and_shows_true_output(page, workspace, capsys):
    names = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for step in code.replace("\\\n", " ").removeprefix("$ ").split("\n$ "):
            command, *shown = step.splitlines()
            printed = run_command(command, capsys)
            assert [line for line in shown if line.strip(" .") not in printed] == []


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.name)
def test_an_example_goes_from_file_to_figure_and_sentence(script, workspace, capsys):
    runpy.run_path(str(script))
    assert re.search(r"([Ft]\(\d|t = ).*p [<=]|\d% power|% of the total", capsys.readouterr().out)
    assert list(workspace.glob("*.png"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_limit_is_stated():
    text = (ROOT / "docs" / "limits.md").read_text("utf-8")
    stated = {
        name: each.most for name, each in vars(limits).items() if isinstance(each, limits.Limit)
    }
    assert [name for name, most in stated.items() if f"| {most:,} " not in text] == []


def test_the_reference_names_everything_public():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    verbs = [name for kind in (sq.Fit, sq.Means) for name in vars(kind) if name[0] != "_"]
    assert [
        name for name in (*sq.__all__, *verbs) if not re.search(rf"`(sq\.)?{name}\b", text)
    ] == []
