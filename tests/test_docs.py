"""The docs' examples run: a page's `python` blocks in one namespace, and the `$` lines of its `console` blocks."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from opentelemetry import trace

from tests.outside import Outside
from twinseek.cli import VERBS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def examples(page):
    blocks = [token for token in MarkdownIt().parse(page.read_text()) if token.type == "fence"]
    return [block for block in blocks if block.info.startswith(("python", "console"))]


@pytest.fixture
def outside(monkeypatch):
    """An example's addresses lead to this machine, and its tracer ends with the test."""
    monkeypatch.setattr(trace, "set_tracer_provider", lambda own: monkeypatch.setattr(trace, "_TRACER_PROVIDER", own))
    with Outside() as outside:
        monkeypatch.setenv("OPENAI_BASE_URL", outside.models.url)
        yield outside


def run(command, outside):
    if not command.startswith("twinseek serve"):
        done = subprocess.run(["bash", "-o", "pipefail", "-c", command], capture_output=True, text=True)
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        assert '{"error":' not in done.stdout
        return
    server = outside.enter_context(subprocess.Popen(shlex.split(command), stderr=subprocess.PIPE, text=True))
    outside.callback(server.terminate)
    assert any(line.startswith("Serving") for line in server.stderr)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path, monkeypatch, outside):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    namespace = {"__name__": "example"}
    for block in examples(page):
        example = outside.local(block.content)
        if block.info == "console":
            for command in re.findall(r"^\$ ((?:.*\\\n)*.*)", example, re.MULTILINE):
                run(command, outside)
        else:
            exec(compile("\n" * (block.map[0] + 1) + example, page, "exec"), namespace)


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_is_documented_and_has_an_example_in_its_help(verb, cli):
    assert any(f"twinseek {verb} " in page.read_text() for page in PAGES)
    assert re.search(rf"Examples?:\n.*twinseek {verb} ", cli(verb, "--help").output, re.DOTALL)
