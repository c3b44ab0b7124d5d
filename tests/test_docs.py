"""Every example in the manual runs, in one folder a page, in the order written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import melograph as mg
from melograph.io import builtin
from melograph.measures.catalogue import MEASURES

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: page.read_text(encoding="utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
}
EXAMPLE = re.compile(r"```(python|sh)\n(.*?)```", re.DOTALL)


@pytest.mark.parametrize("page", sorted(name for name, text in PAGES.items() if EXAMPLE.search(text)))
def test_examples_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for label in ("bach", "ryans"):
        (tmp_path / "scores" / label).mkdir(parents=True)
        for path in builtin.files(label)[:12]:
            shutil.copy(path, tmp_path / "scores" / label)
    shutil.copy(builtin.root() / "bach" / "bwv66.6.mxl", tmp_path / "piece.mxl")
    names = {}
    for language, code in EXAMPLE.findall(PAGES[page]):
        if language == "python":
            exec(code, names)
            continue
        for line in code.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            run = cli(*arguments)
            assert (program, run.status) == ("melograph", 0), run.err


def test_every_measure_is_documented():
    assert [name for name in MEASURES if f"`{name}`" not in PAGES["measures.md"]] == []


def test_every_public_name_is_in_the_reference():
    assert [name for name in mg.__all__ if f"`{name}`" not in PAGES["api.md"]] == []


def test_links_lead_somewhere():
    for name, text in PAGES.items():
        folder = ROOT if name == "README.md" else ROOT / "docs"
        assert [
            link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (folder / link).exists()
        ] == []
