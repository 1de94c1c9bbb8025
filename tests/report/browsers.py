"""Headless Chromium and Firefox, each with one tab for the tests to drive."""

import json
import os
import select
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from itertools import count

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
FIREFOX = next(filter(None, map(shutil.which, ("firefox-esr", "firefox"))), None)
PATIENCE = 60  # seconds for one reply, on a busy machine


class Tab:
    """What a reader does, on top of a browser's `run` and `type`."""

    def settle(self):
        self.run("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def each(self, selector, expression="e.textContent"):
        return self.run(f"[...document.querySelectorAll({selector!r})].map(e => {expression})")

    def search(self, text):
        self.each("#search", "(e.focus(), e.select())")
        self.type(text)
        return self.column("Feature")

    def choose(self, name, text):
        self.each(f"[name={name}]", f"(e.value = {text!r}, e.dispatchEvent(new Event('input')))")

    def sort(self, heading):
        self.each("th button", f"e.textContent === {heading!r} && e.click()")
        return self.column(heading)

    def headings(self):
        return self.each("table:has(#features) th")

    def column(self, heading):
        return self.each(f"#features td:nth-child({self.headings().index(heading) + 1})")


class Chromium(Tab):
    """Driven over its DevTools pipe."""

    def __init__(self, process):
        self.process, self.numbers, self.unread = process, count(1), b""
        self.session, self.errors = {}, []
        tab = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **tab)
        self.send("Page.enable")
        self.send("Runtime.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium is silent"
            part = os.read(self.process.stdout.fileno(), 2**20)
            assert part, "Chromium has stopped"
            self.unread += part
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if message.get("method") == "Runtime.exceptionThrown":
            self.errors.append(message["params"])
        return message

    def send(self, method, until=(), **params):
        """The method's result, once any one of the events `until` has come too."""
        request = {"id": next(self.numbers), "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        reply = None
        while reply is None or until:
            message = self.receive()
            if message.get("id") == request["id"]:
                assert "error" not in message, message
                reply = message["result"]
            if message.get("method") in until:
                until = ()
        return reply

    def run(self, script):
        reply = self.send(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def visit(self, address):
        self.send("Page.navigate", ["Page.loadEventFired"], url=address)

    def back(self):
        history = self.send("Page.getNavigationHistory")
        before = history["entries"][history["currentIndex"] - 1]
        events = ["Page.loadEventFired", "Page.navigatedWithinDocument"]
        self.send("Page.navigateToHistoryEntry", events, entryId=before["id"])
        self.settle()

    def emulate(self, width, media="screen", scheme="light"):
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.send("Emulation.setEmulatedMedia", media=media, features=features)
        self.settle()

    def type(self, text):
        self.send("Input.insertText", text=text)


@contextmanager
def chromium(profile):
    off = ("gpu", "quic", "background-networking", "component-update", "sync", "back-forward-cache")
    flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in off)]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    flags += [f"--user-data-dir={profile}", "--remote-debugging-pipe"]
    # Chromium takes its pipe on descriptors 3 and 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", CHROMIUM, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Chromium(process)
        finally:
            process.terminate()


class Firefox(Tab):
    """Driven over Marionette, which can emulate neither print nor a phone."""

    def __init__(self, stream):
        self.stream, self.numbers, self.errors = stream, count(1), []
        self.receive()
        self.send("NewSession")

    def receive(self):
        length = b""
        while (byte := self.stream.read(1)) != b":":
            assert byte, "Firefox has stopped"
            length += byte
        return json.loads(self.stream.read(int(length)))

    def send(self, command, **params):
        request = json.dumps([0, next(self.numbers), f"WebDriver:{command}", params]).encode()
        self.stream.write(b"%d:%s" % (len(request), request))
        self.stream.flush()
        *_, error, reply = self.receive()
        assert error is None, error
        return reply

    def run(self, script):
        return self.send("ExecuteScript", script="return eval(arguments[0])", args=[script])[
            "value"
        ]

    def visit(self, address):
        self.send("Navigate", url=address)

    def back(self):
        self.send("Back")
        self.settle()

    def emulate(self, width):
        self.send("SetWindowRect", width=width, height=900)

    def type(self, text):
        self.run(f"document.execCommand('insertText', false, {json.dumps(text)})")


@contextmanager
def firefox(profile):
    # With port 0, Firefox takes a free one on this machine, and writes it into the profile.
    settings = ('user_pref("marionette.port", 0);', 'user_pref("network.dns.disabled", true);')
    (profile / "user.js").write_text("\n".join(settings))
    command = [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}, **quiet) as process:
        try:
            port, deadline = profile / "MarionetteActivePort", time.monotonic() + PATIENCE
            while not (port.exists() and port.read_text()):
                assert process.poll() is None and time.monotonic() < deadline, "Firefox is silent"
                time.sleep(0.1)
            address = ("127.0.0.1", int(port.read_text()))
            with (
                socket.create_connection(address, PATIENCE) as link,
                link.makefile("rwb") as stream,
            ):
                yield Firefox(stream)
        finally:
            process.terminate()
