"""Chromium, driven by Playwright, on the console of a running `pawl`."""

import fcntl
import importlib
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager

from project import ROOT, eventually
from sender import free_port, is_open

VERSION = "1.66.1"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
TIMEOUT_MS = 30_000
REPORT_VIOLATIONS = """
addEventListener("securitypolicyviolation", (event) => reportError(new Error(`CSP: ${event.violatedDirective}`)))
"""


def playwright():
    """Debian does not package it, so the first test to ask installs it, while those of other workers wait."""
    folder = ROOT / f".cache/playwright-{VERSION}"
    if str(folder) not in sys.path:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "installed").exists():
                install = [ROOT / "scripts/python-tools", "--upgrade", f"--target={folder}", f"playwright=={VERSION}"]
                subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
                (folder / "installed").touch()
        sys.path.insert(0, str(folder))
    return importlib.import_module("playwright.sync_api")


def expect(locator):
    """Its assertions wait until they hold."""
    return playwright().expect(locator)


@contextmanager
def launch():
    playwright().expect.set_options(timeout=TIMEOUT_MS)
    with playwright().sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic"]
        with closing(driver.chromium.launch(executable_path=CHROMIUM, args=flags)) as browser:
            yield browser


class Console:
    """One tab. `faults` gathers script errors, violations of the content security policy, and foreign requests."""

    def __init__(self, context, pawl):
        self.pawl = pawl
        self.port = free_port()
        self.origin = f"http://127.0.0.1:{self.port}"
        self.faults = []
        self.requests = []
        context.set_default_timeout(TIMEOUT_MS)
        context.add_init_script(REPORT_VIOLATIONS)
        self.page = context.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("request", self.note)
        self.main = self.page.get_by_role("main")
        self.dialog = self.page.get_by_role("dialog")

    def note(self, request):
        self.requests.append(request.url.removeprefix(self.origin))
        if not request.url.startswith(f"{self.origin}/"):
            self.faults.append(f"a request for {request.url}")

    def start(self):
        self.node = self.pawl.start("--listen", f"127.0.0.1:{self.port}")
        eventually(lambda: is_open(self.port) or self.node.poll() is not None)
        assert self.node.poll() is None, self.pawl.log()
        return self

    def visit(self, route=""):
        self.page.goto(f"{self.origin}/#/{route}")

    def link(self, name):
        return self.main.get_by_role("link", name=name, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def row(self, text):
        return self.main.get_by_role("row").filter(has_text=text)

    def submit(self, note=""):
        self.dialog.get_by_label("Note").fill(note)
        self.dialog.locator("[type=submit]").click()

    def confirm(self, note=""):
        self.submit(note)
        expect(self.dialog).to_be_hidden()

    def shows(self, text):
        expect(self.main).to_contain_text(text)
