"""Headless Chromium, kept to loopback."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

DESKTOP, TABLET, PHONE = (
    {"width": w, "height": h} for w, h in ((1280, 900), (820, 1180), (360, 740))
)
_QUIET = "gpu quic background-networking component-update sync"


@contextmanager
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "these tests need Chromium on the path"
    flags = [f"--disable-{each}" for each in _QUIET.split()]
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)


@contextmanager
def open_page(browser, url, size=DESKTOP):
    """It fails if a script does, or if anything is asked of another address."""
    page, faults = browser.new_page(viewport=size), []
    page.set_default_timeout(60_000)
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("request", lambda asked: url.partition("#")[0] in asked.url or faults.append(asked.url))
    page.goto(url)
    try:
        yield page
    finally:
        page.close()
    assert faults == [], faults


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


WATCH_FOR_ALERTS = """() => {
  window.shown = {};
  new MutationObserver(() => {
    const alert = document.querySelector("#live .alert[data-id]");
    if (alert && !(alert.dataset.id in shown)) {
      shown[alert.dataset.id] = null;
      requestAnimationFrame(() => setTimeout(() => (shown[alert.dataset.id] = Date.now() / 1000)));
    }
  }).observe(document.body, { subtree: true, childList: true, attributes: true });
}"""
"""Fills `shown` with when each alert was first painted."""
