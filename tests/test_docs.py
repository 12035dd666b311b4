import dataclasses
import re

import pytest

from casino_agents.training.config import ALGORITHMS, SHARED, packaged_defaults
from casino_env import Rules
from tests import layout_tables
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in text_of(p)], ids=lambda p: p.name
)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for example in re.findall(r"```python\n(.*?)```", text_of(page), re.DOTALL):
        exec(compile(example, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_observation_tables_are_those_of_the_code():
    assert text_of(layout_tables.PAGE) == layout_tables.page()


@pytest.mark.parametrize(
    ("settings", "page"),
    [
        ([field.name for field in dataclasses.fields(Rules)], "rules.md"),
        (SHARED, "training.md"),
        ([name for algo in ALGORITHMS for name in packaged_defaults(algo)], "algorithms.md"),
    ],
)
def test_every_setting_is_documented(settings, page):
    text = text_of(ROOT / "docs" / page)
    assert [name for name in settings if f"`{name}`" not in text] == []
