import os
import shutil

import pytest
from selenium import webdriver

from tests.agents.ui.browser.driving import DESK, log_of, set_screen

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


@pytest.fixture(scope="session")
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (program and (gecko := shutil.which("geckodriver"))):
        pytest.skip("needs Firefox and geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    # Without names or a proxy, it can reach only the address that a test gives it.
    options.set_preference("network.dns.disabled", value=True)
    options.set_preference("network.proxy.type", 0)
    with webdriver.Firefox(options, webdriver.FirefoxService(gecko)) as driver:
        yield driver


@pytest.fixture
def browser(request):
    """A real browser with a desk's screen and an empty log: Chromium, but under ``in_both``."""
    driver = request.getfixturevalue(getattr(request, "param", "chromium"))
    set_screen(driver, DESK)
    log_of(driver)
    yield driver
    driver.get("about:blank")
