"""The reports' pages in a real browser."""

import base64
import json
import re

import pytest

from casino_agents.reports import benchmark, tournament
from tests.agents.ui.browser.driving import (
    PHONE,
    check_fits_a_phone,
    find,
    is_on_screen,
    set_screen,
)
from tests.helpers import ROOT

LONG = "runs/a_rather_long_experiment/seed_0001/checkpoints/policy.safetensors"
WRITERS = {
    "tournament": tournament.write_reports,
    "cross-play": tournament.write_cross_play_reports,
    "benchmark": lambda results, folder: benchmark.write_reports(results, "", folder),
}


def brightness(browser, quality):
    return sum(
        map(int, re.findall(r"\d+", find(browser, "body").value_of_css_property(quality))[:3])
    )


@pytest.mark.parametrize("kind", WRITERS)
def test_a_report_suits_a_phone_and_dark_mode(browser, tmp_path, kind):
    text = (ROOT / f"tests/samples/{kind}-v1/results.json").read_text()
    WRITERS[kind](json.loads(re.sub('"(greedy|ppo)"', rf'"{LONG}/\1"', text)), tmp_path)
    set_screen(browser, PHONE, "dark")
    browser.get((tmp_path / "report.html").as_uri())
    check_fits_a_phone(browser)
    assert is_on_screen(browser, "#conclusion, tbody tr")
    assert brightness(browser, "background-color") < 100 < 600 < brightness(browser, "color")
    script = "return [...document.images].map((i) => [i.currentSrc, i.width / i.naturalWidth])"
    for source, scale in browser.execute_script(script):
        points = re.findall(rb"font(?:-size)?: ([\d.]+)px", base64.b64decode(source.split(",")[1]))
        assert min(map(float, points)) * 4 / 3 * scale >= 12
    assert browser.get_log("browser") == []
