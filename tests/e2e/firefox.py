"""Firefox, driven through WebDriver BiDi."""

import json
import os
import subprocess
from contextlib import contextmanager

from support import TIMEOUT_S, wait_until
from websockets.sync.client import connect

# Without names it can reach only the addresses that a test gives it.
PREFERENCES = {"network.dns.disabled": True, "network.proxy.type": 0}


class Firefox:
    def __init__(self, link):
        self.link, self.errors = link, []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.tab = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **parameters):
        self.link.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        while "id" not in (message := json.loads(self.link.recv(TIMEOUT_S))):
            if message["params"].get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert "result" in message, message
        return message["result"]

    def open(self, url):
        self.call("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def value(self, script):
        done = self.call(
            "script.evaluate", expression=script, target={"context": self.tab}, awaitPromise=False
        )
        return done["result"].get("value")

    def shows(self, text):
        wait_until(lambda: text in self.value("document.body.innerText"), f"{text!r} on the page")

    def has(self, selector):
        wait_until(lambda: self.value(f"document.querySelectorAll({json.dumps(selector)}).length"), selector)

    def drag(self, selector, start, end):
        """Across an element, between two shares of its width. Twice the same share is a click."""
        self.has(selector)
        found = f"document.querySelector({json.dumps(selector)})"
        box = json.loads(
            self.value(f"{found}.scrollIntoView(); JSON.stringify({found}.getBoundingClientRect())")
        )
        moves = [
            {
                "type": "pointerMove",
                "x": round(box["x"] + share * box["width"]),
                "y": round(box["y"] + box["height"] / 2),
            }
            for share in (start, end)
        ]
        actions = [
            moves[0],
            {"type": "pointerDown", "button": 0},
            moves[1],
            {"type": "pointerUp", "button": 0},
        ]
        self.call(
            "input.performActions",
            context=self.tab,
            actions=[{"type": "pointer", "id": "mouse", "actions": actions}],
        )


@contextmanager
def firefox(folder):
    folder.mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (folder / "user.js").write_text("".join(lines))
    command = ["firefox-esr", "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port=0"]
    env = os.environ | {"LD_LIBRARY_PATH": "", "HOME": str(folder)}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            note = folder / "WebDriverBiDiServer.json"
            wait_until(lambda: note.exists() and note.read_text().strip().endswith("}"))
            with connect(
                "ws://127.0.0.1:{ws_port}/session".format(**json.loads(note.read_text())),
                proxy=None,
                max_size=None,
            ) as link:
                yield Firefox(link)
        finally:
            process.terminate()
