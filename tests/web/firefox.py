"""Headless Firefox, through its Marionette port. Playwright drives only its own patched build."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

from tests.support import unavailable, wait_until

# No name is looked up, so Firefox reaches nothing but the test's own server.
PREFERENCES = 'user_pref("marionette.port", 0);\nuser_pref("network.dns.disabled", true);\n'


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._read()  # its greeting
        self.call("NewSession")

    def _read(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._read()
        assert error is None, error
        return result.get("value", result) if isinstance(result, dict) else result

    def goto(self, address):
        self.call("Navigate", url=address)

    def evaluate(self, expression):
        return self.call("ExecuteScript", script=f"return {expression}", args=[])

    def text(self, selector="body"):
        return self.evaluate(f"document.querySelector({selector!r}).innerText")

    def click(self, selector):
        [element] = self.call("FindElement", using="css selector", value=selector).values()
        self.call("ElementClick", id=element)

    def press(self, keys):
        actions = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.call("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": actions}])


@contextlib.contextmanager
def launched(profile: Path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        unavailable("needs firefox, which is not on PATH")
    (profile / "user.js").write_text(PREFERENCES)
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}, **quiet) as process:
        try:
            announced = profile / "MarionetteActivePort"
            port = int(wait_until(lambda: announced.exists() and announced.read_text(), 120))
            with socket.create_connection(("127.0.0.1", port), 120) as link, link.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()
