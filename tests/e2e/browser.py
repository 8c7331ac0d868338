"""Chromium, driven through its debugging protocol."""

import base64
import json
import os
import subprocess
from urllib.parse import parse_qsl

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

KEY_CODES = {"Tab": 9, "Enter": 13, "End": 35, "ArrowLeft": 37, "ArrowRight": 39, "ArrowDown": 40}
# What a person would call an element: its label, or else its text.
NAME = "(one) => (one.ariaLabel ?? one.labels?.[0]?.textContent ?? one.textContent).trim()"
# Each canvas keeps the texts that it now shows.
NOTE_CANVAS_TEXTS = """{
  const own = CanvasRenderingContext2D.prototype, { fillText, clearRect } = own;
  own.fillText = function (...all) { this.canvas.texts?.push(all[0]); fillText.apply(this, all); };
  own.clearRect = function (...all) { this.canvas.texts = []; clearRect.apply(this, all); };
}"""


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
        self.events, self.session, self.context = [], {}, {}
        self.new_window()

    def new_window(self):
        """In place of the last one, and with nothing stored."""
        self.session = {}
        if self.context:
            self.call("Target.disposeBrowserContext", **self.context)
        self.context = self.call("Target.createBrowserContext")
        target = self.call("Target.createTarget", url="about:blank", **self.context)
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.events = []
        for domain in ("Log", "Network", "Page", "Runtime"):
            self.call(f"{domain}.enable")
        self.call("Page.addScriptToEvaluateOnNewDocument", source=NOTE_CANVAS_TEXTS)
        self.resize(1366, 900)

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
            screenWidth=width,
            screenHeight=height,
            deviceScaleFactor=1,
            mobile=width < 600,
        )

    def value(self, script):
        return self.call("Runtime.evaluate", expression=script, returnByValue=True)["result"].get("value")

    def text(self, selector="body"):
        return self.value(f"document.querySelector({json.dumps(selector)})?.innerText") or ""

    def each(self, selector, script="one.innerText"):
        return self.value(f"Array.from(document.querySelectorAll({json.dumps(selector)}), (one) => {script})")

    def count(self, selector):
        return self.value(f"document.querySelectorAll({json.dumps(selector)}).length")

    def shows(self, text, selector="body"):
        try:
            wait_until(lambda: text in self.text(selector))
        except AssertionError:
            raise AssertionError(f"{text!r} is not in {selector}: {self.text(selector)[:1000]!r}") from None

    def has(self, selector, count=None):
        wait_until(
            lambda: self.count(selector) == count if count is not None else self.count(selector),
            f"{count} of {selector}",
        )

    def address(self):
        """The parameters after the "#"."""
        return dict(parse_qsl(self.value("location.hash")[1:]))

    def reload(self):
        """As from a link that was sent on."""
        link = self.value("location.href")
        self.open("about:blank")
        self.has("main", 0)
        self.open(link)

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self.call(
                "Input.dispatchKeyEvent",
                type=kind,
                key=key,
                windowsVirtualKeyCode=KEY_CODES[key],
                text="\r" if key == "Enter" else "",
            )

    def type(self, text):
        self.call("Input.insertText", text=text)
        self.press("Enter")

    def focused(self):
        return self.value(f"({NAME})(document.activeElement)")

    def tab_to(self, text):
        for _ in range(200):
            self.press("Tab")
            if self.focused() == text:
                return
        raise AssertionError(f"the keyboard does not reach {text!r}")

    def box(self, selector, name=None):
        """Of the first such element, with that name if one is given, once it is scrolled into view."""
        script = f"""{{
          const found = Array.from(document.querySelectorAll({json.dumps(selector)}))
            .find((own) => {json.dumps(name)} === null || ({NAME})(own) === {json.dumps(name)});
          found?.scrollIntoView({{block: "center"}});
          found?.getBoundingClientRect().toJSON();
        }}"""
        wait_until(lambda: self.value(script), f"{selector} named {name}")
        return self.value(script)

    def mouse(self, kind, x, y, clicks=1):
        self.call(
            "Input.dispatchMouseEvent",
            type=f"mouse{kind}",
            x=x,
            y=y,
            button="none" if kind == "Moved" else "left",
            clickCount=clicks,
        )

    def click(self, selector, name=None, clicks=1):
        box = self.box(selector, name)
        for kind in ("Pressed", "Released"):
            self.mouse(
                kind, box["x"] + min(box["width"] / 2, 12), box["y"] + min(box["height"] / 2, 8), clicks
            )

    def choose(self, label, value):
        """In a list."""
        wait_until(lambda: value in self.each(f"select[aria-label='{label}'] option", "one.value"))
        change = f"(one.value = {json.dumps(value)}, one.dispatchEvent(new Event('change')))"
        self.each(f"select[aria-label='{label}']", change)

    def drag(self, selector, start, end):
        """Across an element, between two shares of its width."""
        box = self.box(selector)
        for kind, share in (("Moved", start), ("Pressed", start), ("Moved", end), ("Released", end)):
            self.mouse(kind, box["x"] + share * box["width"], box["y"] + 20)

    def touch(self, selector, *fingers):
        """Each finger goes between two shares of the element's width."""
        self.call("Emulation.setTouchEmulationEnabled", enabled=True, maxTouchPoints=2)
        box = self.box(selector)
        for kind, done in (("Start", 0), ("Move", 0.5), ("Move", 1)):
            points = [
                {
                    "id": number,
                    "x": box["x"] + (start + done * (end - start)) * box["width"],
                    "y": box["y"] + 40,
                }
                for number, (start, end) in enumerate(fingers)
            ]
            self.call("Input.dispatchTouchEvent", type=f"touch{kind}", touchPoints=points)
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def axis_texts(self, chart):
        self.has(f"[aria-label='{chart}'] canvas")
        return self.each(f"[aria-label='{chart}'] canvas", "one.texts")[0]

    def readout(self, chart, share):
        """What a chart says under the mouse, at that share of its width."""
        box = self.box(f"[aria-label='{chart}'] .u-over")
        self.mouse("Moved", 0, 0)
        self.has(".readout", 0)
        for nudge in (1, 0):
            self.mouse("Moved", box["x"] + share * box["width"] + nudge, box["y"] + 20)
        self.has(".readout")
        return self.text(".readout")

    def requests(self):
        self.value("0")
        return [sent["request"]["url"] for sent in self.heard("Network.requestWillBeSent")]

    def overflowing(self):
        """The markup of what reaches past the screen's edge."""
        reaches = "one.checkVisibility() && one.getBoundingClientRect().right > screen.width + 1"
        return [
            text for text in self.each("body *", f"{reaches} ? one.outerHTML.slice(0, 80) : null") if text
        ]

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
