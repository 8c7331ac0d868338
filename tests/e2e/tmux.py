"""A shell in a real terminal, to use the program as a person would."""

import os
import re
import shlex
import subprocess
import tempfile
import time

from support import GPUSOL, TIMEOUT_S


class Tmux:
    def __init__(self, folder, width=80, height=24):
        # A socket's path must be short.
        self.sockets = tempfile.TemporaryDirectory()
        self.folder = folder
        shell = "PS1='ready> ' HISTFILE=/dev/null exec bash --noprofile --norc"
        self.call("-f", "/dev/null", "new-session", "-d", "-c", folder, shell, ";", "set", "status", "off")
        self.resize(width, height)
        self.shows("ready>")

    def call(self, *words):
        command = ["tmux", "-u", "-S", f"{self.sockets.name}/s", *map(str, words)]
        return subprocess.check_output(command, env=os.environ | {"LC_ALL": "C.UTF-8"}).decode()

    def close(self):
        subprocess.run(
            ["tmux", "-S", f"{self.sockets.name}/s", "kill-server"], capture_output=True, check=False
        )
        self.sockets.cleanup()

    def resize(self, width, height):
        self.call("resize-window", "-x", width, "-y", height)

    def start(self, *arguments, before=""):
        script = self.folder / "command.sh"
        script.write_text(f"{before} {shlex.join(map(str, [GPUSOL, *arguments]))}")
        self.keys(f'eval "$(< {script.name})"; echo "exit=$?"', "Enter")

    def keys(self, *keys):
        self.call("send-keys", "--", *keys)

    def click(self, text):
        row, line = next(
            (y, line) for y, line in enumerate(self.shows(re.escape(text)).splitlines()) if text in line
        )
        self.mouse(0, line.index(text), row)

    def mouse(self, button, x, y):
        self.call("send-keys", "-l", f"\x1b[<{button};{x + 1};{y + 1}M\x1b[<{button};{x + 1};{y + 1}m")

    def screen(self, *options):
        return self.call("capture-pane", "-p", *options)

    def printed_lines(self):
        """All output so far, with each line whole. The screen breaks a long one at any letter."""
        return self.screen("-J", "-S", "-").splitlines()

    def shows(self, pattern, holds=True):
        """The screen, once it has the pattern, or has lost it."""
        deadline = time.monotonic() + TIMEOUT_S / 2
        while bool(re.search(pattern, screen := self.screen())) != holds:
            assert time.monotonic() < deadline, f"{pattern!r} on the screen is not {holds}:\n{screen}"
            time.sleep(0.03)
        return screen

    def state(self, name):
        return self.call("display-message", "-p", f"#{{{name}}}").strip()
