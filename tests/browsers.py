"""Fixtures that drive Chromium through Playwright, and Debian's Firefox through Marionette.

Playwright's own way into a stock Firefox (1.66) sends commands that the ESR (153) does not know.
"""

import json
import shutil
import socket
import subprocess
import time

import pytest

PHONE = {"width": 360, "height": 640}
CHROMIUM_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
FIREFOX_PREFERENCES = {
    "marionette.port": 0,  # any that is free, which it then writes into the profile
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "messaging-system.rsexperimentloader.enabled": False,
    "toolkit.legacyUserProfileCustomizations.stylesheets": True,
    "ui.useOverlayScrollbars": 1,  # as on a phone
}
NARROW_WINDOW = ":root { min-width: 0 !important } #navigator-toolbox { display: none }"


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on the PATH")


# Playwright keeps an event loop running, beside which other modules could not run their own.
@pytest.fixture(scope="module")
def browser():
    """Playwright's handle on Chromium."""
    path = program("chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=CHROMIUM_OFFLINE)
        yield browser
        browser.close()


class Firefox:
    """A window, with the few methods of Playwright's page that `phone` promises."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()  # its greeting
        self._call("NewSession")
        self._call("SetWindowRect", **PHONE)

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def _call(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value")

    def _element(self, selector):
        (identifier,) = self._call("FindElement", using="css selector", value=selector).values()
        return identifier

    def goto(self, url):
        self._call("Navigate", url=url)

    def evaluate(self, expression):
        return self._call("ExecuteScript", script=f"return {expression}", args=[])

    def inner_text(self, selector):
        return self._call("GetElementText", id=self._element(selector))

    def click(self, selector):
        self._call("ElementClick", id=self._element(selector))

    def fill(self, selector, text):
        self._call("ElementClear", id=self._element(selector))
        self._call("ElementSendKeys", id=self._element(selector), text=text)

    def press(self, selector, key):
        code = {"ArrowLeft": "\ue012", "ArrowRight": "\ue014"}[key]
        self._call("ElementSendKeys", id=self._element(selector), text=code)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    command, profile = program("firefox-esr"), tmp_path_factory.mktemp("firefox")
    lines = (
        f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in FIREFOX_PREFERENCES.items()
    )
    (profile / "user.js").write_text("\n".join(lines))
    (profile / "chrome").mkdir()
    (profile / "chrome" / "userChrome.css").write_text(NARROW_WINDOW)
    flags = "--headless", "--marionette", "--no-remote", "--profile", profile
    with subprocess.Popen([command, *flags], stderr=subprocess.DEVNULL) as process:
        try:
            port, deadline = profile / "MarionetteActivePort", time.monotonic() + 120
            while not (port.exists() and port.read_text()):
                assert process.poll() is None, "Firefox ended"
                assert time.monotonic() < deadline, "Firefox did not start"
                time.sleep(0.1)
            address = "127.0.0.1", int(port.read_text())
            with socket.create_connection(address, 120) as link, link.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()


@pytest.fixture(params=["chromium", "firefox"])
def phone(request):
    """A phone in each browser, with `goto`, `evaluate`, `inner_text`, `click`, `fill`, `press`."""
    if request.param == "firefox":
        yield request.getfixturevalue("firefox")
        return
    with request.getfixturevalue("browser").new_context(viewport=PHONE) as context:
        yield context.new_page()


def in_view(page, selector):
    """Whether all of an element is on the screen."""
    top, bottom, right = page.evaluate(
        "(box => [box.top, box.bottom - innerHeight, box.right - innerWidth])"
        f"(document.querySelector({json.dumps(selector)}).getBoundingClientRect())"
    )
    return top >= 0 and bottom <= 1 and right <= 0
