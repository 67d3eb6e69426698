"""Chromium and Firefox, headless, behind the same three calls. Both must be on PATH."""

import base64
import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager

from support.program import wait_until

QUIET = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,",
    "app.normandy.enabled": False,
    "app.shield.optoutstudies.enabled": False,
    "nimbus.rollouts.enabled": False,
    "toolkit.telemetry.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}
"""A Firefox that is driven turns off its updates by itself."""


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
    """By WebDriver BiDi, as Playwright drives only a Firefox of its own making."""

    def __init__(self, socket):
        self.socket = socket
        self.ask("session.new", capabilities={})
        self.tab = {"context": self.ask("browsingContext.create", type="tab")["context"]}

    def ask(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self.socket.recv(timeout=120))
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, address, width):
        size = {"width": width, "height": 800}
        self.ask("browsingContext.navigate", url=address, wait="complete", **self.tab)
        self.ask("browsingContext.setViewport", viewport=size, **self.tab)

    def evaluate(self, expression):
        code = f"Promise.resolve({expression}).then((value) => JSON.stringify(value ?? null))"
        said = self.ask("script.evaluate", expression=code, target=self.tab, awaitPromise=True)
        assert said["type"] == "success", said
        return json.loads(said["result"]["value"])

    def pdf(self):
        a4 = {"page": {"width": 21, "height": 29.7}, "shrinkToFit": False}
        return base64.b64decode(self.ask("browsingContext.print", **a4, **self.tab)["data"])


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium", "chromium-browser"))


@contextmanager
def firefox(profile):
    from websockets.sync.client import connect

    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in QUIET.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program("firefox-esr", "firefox"), "--headless", "--no-remote", "--profile", profile]
    with (log := profile / "log").open("w") as file:
        env = os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}  # or it keeps its own server
        process = subprocess.Popen([*command, "--remote-debugging-port=0"], stderr=file, env=env)
    try:
        wait_until(lambda: re.search(r"ws://\S+\s", log.read_text()), 120)
        address = re.search(r"ws://\S+", log.read_text())[0] + "/session"
        with connect(address, max_size=None, proxy=None, open_timeout=60) as socket:
            yield Firefox(socket)
    finally:
        process.terminate()
        process.wait()
