import dataclasses
import re
import shlex
import tomllib

import pytest
import typer

from casino_agents.cli import app
from casino_env import Rules
from casino_env.rules.rules import FAMILY_FIELDS
from tests import doc_tables
from tests.helpers import NOTEBOOKS, ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
SLOW_PAGES = ("benchmark.md", "jax.md")


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=pytest.mark.slow if page.name in SLOW_PAGES else [], id=page.name)
        for page in PAGES
        if "```python" in text_of(page)
    ],
)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for example in re.findall(r"```python\n(.*?)```", text_of(page), re.DOTALL):
        exec(compile(example, page.name, "exec"), names)


def commands(page):
    blocks = re.findall(r"```(?:sh|console)\n(.*?)```", text_of(page), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", " ").replace("python train.py", "casino train")
    return re.findall(r"^(?:\$ |\.venv/bin/)?casino (.*)", lines, re.MULTILINE)


@pytest.mark.parametrize("command", [command for page in PAGES for command in commands(page)])
def test_a_pages_commands_are_understood(command):
    name, *arguments = shlex.split(command, comments=True)
    assert typer.main.get_command(app).commands[name].make_context(name, arguments).params


@pytest.mark.parametrize("page", [*PAGES, *NOTEBOOKS], ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", doc_tables.PAGES, ids=lambda page: page.name)
def test_the_tables_are_those_of_the_code_and_the_published_scores(page):
    assert text_of(page) == doc_tables.page(page)


@pytest.mark.parametrize(
    ("settings", "page"),
    [
        ([f.name for f in dataclasses.fields(Rules) if f.name not in FAMILY_FIELDS], "rules.md"),
        (FAMILY_FIELDS, "family.md"),
    ],
)
def test_every_setting_is_documented(settings, page):
    text = text_of(ROOT / "docs" / page)
    assert [name for name in settings if f"`{name}`" not in text] == []


def test_the_readme_lists_every_page():
    listed = text_of(PAGES[0])
    linked = [page for page in [*PAGES[1:], *NOTEBOOKS] if page.name != "index.md"]
    pages = (page.relative_to(ROOT).as_posix() for page in linked)
    assert [page for page in pages if f"]({page})" not in listed] == []


def test_every_format_is_documented():
    sources = [*ROOT.glob("casino_env/**/*.py"), *ROOT.glob("agents/**/*.py")]
    stored = {name for file in sources for name in re.findall(r'"(casino-[a-z-]+)"', text_of(file))}
    listed = set(re.findall(r"`(casino-[a-z-]+)`", text_of(ROOT / "docs/formats.md")))
    assert {name for name in stored if not name.endswith(("-env", "-"))} <= listed


def test_the_architecture_lists_the_layers_that_the_linter_checks():
    contracts = tomllib.loads(text_of(ROOT / "pyproject.toml"))["tool"]["importlinter"]["contracts"]
    page = text_of(ROOT / "docs/architecture.md")
    for contract in (each for each in contracts if each.get("exhaustive")):
        table = page.partition(f"| In `{contract['containers'][0]}` |")[2].partition("\n\n")[0]
        listed = re.findall(r"\w+", " ".join(re.findall(r"^\| (.*?) \|", table, re.MULTILINE)))
        assert listed == re.findall(r"\w+", " ".join(contract["layers"]))
