"""The pages that users read, and a terminal in which a test runs their commands as they are written."""

import functools
import inspect
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from project import PAWL, ROOT, eventually
from sender import free_port, is_open
from untried import UNTRIED

FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"^#+ (.*)$", re.MULTILINE)
PAGES = {
    str(path.relative_to(ROOT)): path.read_text()
    for pattern in ("README.md", "docs/**/*.md", "examples/**/*.md")
    for path in sorted(ROOT.glob(pattern))
}


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    anchor: str
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def is_transcript(self):
        """Commands after "$ ", each with its output."""
        return self.text.startswith("$ ")

    @property
    def is_shell(self):
        return self.language in ("sh", "bash", "shell", "console") or self.is_transcript

    @property
    def excuse(self):
        """Its key in UNTRIED, if it has one."""
        return next((key for key in UNTRIED if key[0] == self.page and self.text.startswith(key[1])), None)

    def commands(self):
        if self.is_transcript:
            return re.findall(r"^\$ (.*)$", self.text, re.MULTILINE)
        commands = [""]
        for line in self.text.splitlines(keepends=True):
            commands[-1] += line
            if is_whole(commands[-1]):
                commands.append("")
        return [command.strip() for command in commands if command.strip()]


def is_whole(command):
    try:
        shlex.split(command, comments=True)
    except ValueError:
        return False
    return not command.rstrip().endswith(("\\", "|", "&&"))


def prose(page):
    """The page with its blocks blanked, so that all else keeps its place."""
    return FENCE.sub(lambda block: re.sub(".", " ", block[0]), PAGES[page])


@functools.cache
def anchors(page):
    """Where each heading begins, by the name that GitHub gives it."""
    found = {}
    for heading in HEADING.finditer(prose(page)):
        first = re.sub(r"[^\w -]", "", heading[1].lower()).replace(" ", "-")
        names = [first, *(f"{first}-{n}" for n in range(1, len(found) + 1))]
        found[next(name for name in names if name not in found)] = heading.start()
    return found


def blocks(place, language=None):
    """Those of "PAGE", or of "PAGE#ANCHOR" up to the next heading."""
    page, _, wanted = place.partition("#")
    assert not wanted or wanted in anchors(page), f"there is no {place}"
    found = []
    for fence in FENCE.finditer(PAGES[page]):
        anchor = [name for name, start in anchors(page).items() if start < fence.start()][-1]
        text = re.sub(f"(?m)^{fence[1]}", "", fence[3])
        found.append(Block(page, PAGES[page].count("\n", 0, fence.start()) + 1, anchor, fence[2], text))
    return [block for block in found if wanted in ("", block.anchor) and language in (None, block.language)]


def only(place, language):
    (block,) = blocks(place, language)
    return block.text


class Terminal:
    """Runs blocks in a project's folder, a command at a time, and keeps their variables.

    A command must exit 0, unless its comment says "Exits N". One that would not return, such as `pawl run`, goes on
    beside the later ones, until `interrupt`. The ports 7295 and 7296 stand for free ones.
    """

    STAYS = re.compile(r"pawl (run(?!.*--drain)|console|status --watch)\b")

    def __init__(self, pawl, own_folder):
        self.pawl = pawl
        self.own_folder = own_folder
        self.ports = {"7295": free_port(), "7296": free_port()}
        self.staying = []
        (own_folder / "pawl").symlink_to(PAWL.resolve())
        (own_folder / "python3").symlink_to(sys.executable)
        self.environment = os.environ | {"PATH": f"{own_folder}:{os.environ['PATH']}", "no_proxy": "*"}

    def moved(self, text):
        return re.sub(r"\b729[56]\b", lambda port: str(self.ports[port[0]]), text)

    def configure(self, settings):
        self.pawl.write("pawl.yaml", f"store: {self.pawl.store}\n{self.moved(settings)}")

    def run(self, block):
        """What its commands have printed."""
        return "".join(
            (self.leave_running if self.STAYS.match(command) else self.finish)(self.moved(command))
            for command in block.commands()
        )

    def finish(self, command):
        variables = self.own_folder / "variables"
        script = f"trap 'env -0 > {variables}' EXIT\n{command}"
        result = subprocess.run(**self.shell(script), capture_output=True, text=True, timeout=120)
        stated = re.search(r"# Exits (\d)", command)
        assert result.returncode == (int(stated[1]) if stated else 0), f"{command}\n{result.stdout}{result.stderr}"
        self.environment = dict(pair.split("=", 1) for pair in variables.read_text().split("\0") if pair)
        return result.stdout

    def leave_running(self, command):
        output = self.own_folder / f"output-{len(self.staying)}"
        with output.open("w") as file:
            process = subprocess.Popen(**self.shell(f"exec {command}"), stdout=file, stderr=file)
        self.pawl.processes.append(process)
        self.staying.append((process, output))
        settings = (self.pawl.folder / "pawl.yaml").read_text()
        ports = [port for port in self.ports.values() if f":{port}" in settings and "--watch" not in command]
        eventually(lambda: process.poll() is not None or (output.read_text() and all(map(is_open, ports))))
        assert process.poll() is None, f"{command}\n{output.read_text()}"
        return output.read_text()

    def shell(self, script):
        arguments = ["bash", "-o", "allexport", "-o", "nounset", "-o", "pipefail", "-c", script]
        return {"args": arguments, "cwd": self.pawl.folder, "env": self.environment, "stdin": subprocess.DEVNULL}

    def interrupt(self):
        while self.staying:
            process, output = self.staying.pop()
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == 0, output.read_text()


class Reader(Terminal):
    """`steps` has a function for each of the blocks that a test follows, which runs it and returns its output."""

    def __init__(self, pawl, own_folder, followed):
        super().__init__(pawl, own_folder)
        self.left = set(followed)
        self.steps = [functools.partial(self.run, block) for block in followed]

    def run(self, block):
        self.left.discard(block)
        return super().run(block)

    def run_all(self):
        return "".join(step() for step in self.steps)


def follows(*places):
    """Gives a test its last argument, a `Reader` in the project that is its first, and fails it unless it runs each
    shell block of `places`. By this test_pages.py knows which blocks are run."""

    def decorate(test):
        def followed():
            return [block for place in places for block in blocks(place) if block.is_shell and not block.excuse]

        *fixtures, _ = inspect.signature(test).parameters.values()

        @functools.wraps(test)
        def following(**given):
            with tempfile.TemporaryDirectory() as own_folder:
                reader = Reader(given[fixtures[0].name], Path(own_folder), followed())
                assert reader.steps, f"there is nothing to run in {places}"
                test(*(given[fixture.name] for fixture in fixtures), reader)
                reader.interrupt()
            assert not reader.left, f"the test did not run {sorted(map(str, reader.left))}"

        following.__signature__ = inspect.Signature(fixtures)
        following.followed = followed
        return following

    return decorate
