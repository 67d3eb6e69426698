"""Chromium and Firefox, headless, behind the same three calls. Both must be on PATH."""

import base64
import shutil
import socket
from contextlib import contextmanager

QUIET = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "toolkit.telemetry.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}
"""Marionette turns off updates, studies and the like by itself."""


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"These tests need a browser: apt-get install {names[0]}"
    return found


class Chromium:
    def __init__(self, page):
        self.page = page

    def open(self, address, width):
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.goto(address)

    def evaluate(self, expression):
        return self.page.evaluate(expression)

    def pdf(self):
        return self.page.pdf(format="A4")


class Firefox:
    def __init__(self, client):
        self.client = client

    def open(self, address, width):
        self.client.navigate(address)
        self.client.set_window_rect(width=width, height=900)
        assert self.evaluate("innerWidth") == width

    def evaluate(self, expression):
        return self.client.execute_script(f"return {expression}", sandbox=None)

    def pdf(self):
        a4 = {"page": {"width": 21, "height": 29.7}, "background": True, "shrinkToFit": False}
        return base64.b64decode(self.client._send_message("WebDriver:Print", a4, key="value"))


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium", "chromium-browser"))


@contextmanager
def firefox(folder):
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    client = Marionette(
        bin=program("firefox-esr", "firefox"),
        app="fxdesktop",
        port=port,
        headless=True,
        prefs=QUIET,
        workspace=str(folder),
        gecko_log=str(folder / "gecko.log"),
    )
    try:
        client.start_session()
        yield Firefox(client)
    finally:
        client.quit(in_app=False)
        client.cleanup()
