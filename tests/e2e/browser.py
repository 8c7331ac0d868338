"""Chromium, driven through its debugging protocol."""

import base64
import json
import os
import subprocess

from support import TIMEOUT_S, wait_until
from websockets.sync.client import connect

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
]


class Browser:
    def __init__(self, folder):
        options = [
            *QUIET,
            *["--no-sandbox"] * (os.geteuid() == 0),
            f"--user-data-dir={folder}",
            "--remote-debugging-port=0",
        ]
        self.process = subprocess.Popen(
            ["chromium", "--headless", *options, "about:blank"],
            env=os.environ | {"LD_LIBRARY_PATH": ""},
            stderr=subprocess.DEVNULL,
        )
        note = folder / "DevToolsActivePort"
        wait_until(lambda: note.exists() and len(note.read_text().split()) == 2)
        self.link = connect(
            "ws://127.0.0.1:{}{}".format(*note.read_text().split()), proxy=None, max_size=None
        )
        self.events, self.session = [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Log", "Network", "Runtime"):
            self.call(f"{domain}.enable")
        self.resize(1100, 900)

    def close(self):
        self.link.close()
        self.process.terminate()
        self.process.wait()

    def call(self, method, **parameters):
        self.link.send(json.dumps({"id": 1, "method": method, "params": parameters} | self.session))
        while "id" not in (message := json.loads(self.link.recv(TIMEOUT_S))):
            self.events.append(message)
        return message["result"]

    def heard(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, url):
        self.call("Page.navigate", url=url)

    def resize(self, width, height):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=width < 600,
        )

    def value(self, script):
        return self.call("Runtime.evaluate", expression=script, returnByValue=True)["result"].get("value")

    def shows(self, text):
        wait_until(lambda: text in (self.value("document.body?.innerText") or ""), f"{text!r} on the page")

    def press(self, key):
        code = {"Tab": 9, "Enter": 13, "ArrowDown": 40}[key]
        for kind in ("keyDown", "keyUp"):
            self.call(
                "Input.dispatchKeyEvent",
                type=kind,
                key=key,
                windowsVirtualKeyCode=code,
                text="\r" if key == "Enter" else "",
            )

    def tab_to(self, text):
        for _ in range(20):
            self.press("Tab")
            if self.value("document.activeElement.ariaLabel ?? document.activeElement.textContent") == text:
                return
        raise AssertionError(f"the keyboard does not reach {text!r}")

    def drag(self, selector, start, end):
        """Across an element, between two shares of its width."""
        box = self.value(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")
        for kind, share in (
            ("Moved", start),
            ("Pressed", start),
            ("Moved", (start + end) / 2),
            ("Moved", end),
            ("Released", end),
        ):
            self.call(
                "Input.dispatchMouseEvent",
                type=f"mouse{kind}",
                x=box["x"] + share * box["width"],
                y=box["y"] + 20,
                button="left",
                clickCount=1,
            )

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
