import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import need
from tests.console.visits import signed_in

NO_BACKGROUND_CONNECTIONS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture
def service(embedded):
    """The console is the same on either deployment."""
    return embedded


@pytest.fixture
def visitor(embedded, key):
    return signed_in(embedded, key)


# Not for the session: while Playwright runs, its event loop keeps other tests from starting one.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    need(chromium, "Chromium is not on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=NO_BACKGROUND_CONNECTIONS)


@pytest.fixture
def stranger(browser, embedded):
    """A page that is not signed in. A script error, policy refusal or outside request fails."""
    faults = []

    def note_message(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def note_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:")):
            faults.append(request.url)

    def answer(dialog):
        if dialog.type != "confirm":
            faults.append(f"{dialog.type}({dialog.message})")
        dialog.accept()

    with browser.new_context(base_url=embedded.url) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", note_message)
        page.on("request", note_request)
        page.on("dialog", answer)
        yield page
    assert not faults


@pytest.fixture
def page(stranger, visitor, embedded):
    cookies = [{"name": n, "value": v, "url": embedded.url} for n, v in visitor.cookies.items()]
    stranger.context.add_cookies(cookies)
    return stranger
