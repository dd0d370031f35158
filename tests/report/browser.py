"""The system's Chromium, driven by Playwright, on local files only."""

import contextlib
import csv
import shutil

import pytest

DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 360, "height": 740}
FLAGS = [
    "--disable-background-networking",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@contextlib.contextmanager
def chromium():
    api = pytest.importorskip("playwright.sync_api", reason="needs Playwright, of the dev extra")
    if not (executable := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH, to open the report in a real browser")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=FLAGS)
        yield browser
        browser.close()


def watch(page):
    """A growing list of all that reaches the console, and of requests for anything but a page."""
    problems = []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("request", lambda sent: sent.is_navigation_request() or problems.append(sent.url))
    return problems


def texts(page, selector):
    return [text.strip() for text in page.locator(selector).all_text_contents()]


def downloaded(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return download.value.path()


def downloaded_rows(page, name):
    with downloaded(page, f'[data-file="{name}"]').open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def inaccessible(page):
    """The rules of axe-core that the page breaks, however slightly, each with an example."""
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    violations = axe.run(page).response["violations"]
    return [(one["id"], one["impact"], one["nodes"][0]["html"]) for one in violations]
