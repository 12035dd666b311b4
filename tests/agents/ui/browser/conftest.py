import os
import shutil

import pytest
from selenium import webdriver

from tests.agents.ui.browser.driving import DESK, set_screen

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
DRIVER = shutil.which("chromedriver")
FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@pytest.fixture(scope="session")
def chromium():
    if not (BROWSER and DRIVER):
        pytest.skip("needs Chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = BROWSER
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS + ("--no-sandbox",) * is_root:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver


@pytest.fixture
def browser(chromium):
    """A real browser, with a desk's screen and an empty log."""
    set_screen(chromium, DESK)
    chromium.get_log("browser")
    yield chromium
    chromium.get("about:blank")
