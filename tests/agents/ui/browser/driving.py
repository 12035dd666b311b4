"""Looking at a page in the browser."""

from selenium.webdriver.common.by import By

DESK, PHONE = (1280, 800), (375, 667)


def set_screen(browser, size, scheme="light"):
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
    """No swiping, no text under 12px, and no word that a line's end cuts in two."""
    faults = browser.execute_script("""
        const faults = [];
        for (const each of [document.documentElement, ...document.querySelectorAll(".scroll")]) {
            if (each.scrollWidth > each.clientWidth + 1) faults.push(`too wide: ${each.innerText}`);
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
