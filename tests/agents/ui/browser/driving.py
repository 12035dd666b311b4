"""Looking at a page in the browser."""

import pytest
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.by import By

DESK, PHONE = (1280, 800), (375, 667)
in_both = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)


def log_of(browser):
    """What the console has said since the last call. Firefox's driver does not tell."""
    return [] if browser.name == "firefox" else browser.get_log("browser")


def tap(browser, selector):
    finger = ActionBuilder(browser, mouse=PointerInput("touch", "finger"), duration=0)
    finger.pointer_action.move_to(find(browser, selector)).pointer_down().pointer_up()
    finger.perform()


def set_screen(browser, size, scheme="light"):
    if browser.name == "firefox":  # its window is never as narrow as a phone
        browser.set_window_size(*size)
        return
    metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


def find(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def is_on_screen(browser, selector):
    """Whether an element is wholly in sight, with the page at its top."""
    script = """
        scrollTo(0, 0);
        const box = document.querySelector(arguments[0]).getBoundingClientRect();
        return box.width > 0 && box.left >= 0 && box.right <= innerWidth
            && box.bottom <= innerHeight;
    """
    return browser.execute_script(script, selector)


def check_fits_a_phone(browser):
    """No swiping, no text under 12px, no button under 44px, and no word cut in two."""
    faults = browser.execute_script("""
        const faults = [];
        for (const each of [document.documentElement, ...document.querySelectorAll(".scroll")]) {
            if (each.scrollWidth > each.clientWidth + 1) faults.push(`too wide: ${each.innerText}`);
        }
        for (const each of document.querySelectorAll("button, select")) {
            const isLow = each.checkVisibility() && each.getBoundingClientRect().height < 44;
            if (isLow) faults.push(`too low: ${each.innerText}`);
        }
        const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
        while (texts.nextNode()) {
            const text = texts.currentNode, parent = text.parentElement;
            if (!parent.checkVisibility() || parent.closest("svg, code, select")) continue;
            if (parseFloat(getComputedStyle(parent).fontSize) < 12) faults.push(text.data);
            for (const word of text.data.matchAll(/\\w+/g)) {
                const range = new Range();
                range.setStart(text, word.index);
                range.setEnd(text, word.index + word[0].length);
                if (range.getClientRects().length > 1) faults.push(`broken: ${word[0]}`);
            }
        }
        return faults;
    """)
    assert not faults, faults
