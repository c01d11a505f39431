import pytest

from tests.support import need_module, need_program

QUIET = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    need_module("playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need_program("chromium"), args=QUIET)


@pytest.fixture
def visit(browser):
    """Open a report. The test fails if a page logs anything, opens a dialog or makes a request."""
    context, faults = browser.new_context(offline=True), []
    context.set_default_timeout(120_000)

    def open_page(path, width=1200, height=900):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": height})
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        own = ("data:", path.as_uri())
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert faults == []
