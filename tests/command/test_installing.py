"""`cmake --install` and Debian's packages. scripts/test-subproject checks FetchContent, which is a whole build."""

import json
import os
import pty
import re
import select
import shutil
import subprocess
import sysconfig

import jsonschema
import pytest
import yaml
from conftest import needs, needs_debians_libraries
from project import ROOT

BUILD = ROOT / "build"


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    # By component, since `sudo cmake --install build` leaves a manifest that only root can write.
    for component in ("command", "library"):
        run("cmake", "--install", BUILD, "--prefix", folder, "--component", component)
    return folder


def loads_a_file(pawl, folder):
    (folder / "sales.csv").write_text("city,cents\nOslo,250\nRome,100\n")
    for arguments in (["init", "sales.csv"], ["run", "--drain"]):
        run(pawl, *arguments, cwd=folder, env={})
    assert json.loads(run(pawl, "sql", "SELECT sum(cents) AS n FROM sales", "--json", cwd=folder)) == {"n": 350}


def test_the_installed_command_loads_a_file_by_settings_that_fit_the_installed_schema(prefix, tmp_path):
    loads_a_file(prefix / "bin/pawl", tmp_path)
    schema = json.loads((prefix / "share/pawl/pawl.schema.json").read_text())
    for settings in (tmp_path / "pawl.yaml", prefix / "share/pawl/pawl.yaml"):
        jsonschema.validate(yaml.safe_load(settings.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"pipelnies": {}}, schema)


def test_another_project_finds_the_installed_library(prefix, lite):
    lite.write("source/cases.cpp", re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)[0])
    lite.write("source/CMakeLists.txt", (ROOT / "examples/cases/CMakeLists.txt").read_text())
    run("cmake", "-GNinja", "-S", "source", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=lite.folder)
    run("cmake", "--build", "out", cwd=lite.folder)
    assert [run("out/cases", cwd=lite.folder) for _ in range(2)] == ["sum: 45\n"] * 2


def test_the_man_page_has_every_command_option_and_example_of_the_help(prefix, lite):
    needs(shutil.which("groff"), "groff")
    # So wide that no line is broken, and with every warning.
    command = ["groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=300n", prefix / "share/man/man1/pawl.1"]
    page = subprocess.run(command, capture_output=True, text=True, check=True)
    assert page.stderr == ""
    common, *sections = re.split(r"^   (?=pawl )", page.stdout, flags=re.M)
    paths = [re.match(r"pawl((?: [a-z]+)+)", section)[1].split() for section in sections]
    assert paths[0] == ["init"]
    assert "pawl job add TYPE [PAYLOAD]\n" in page.stdout
    for path, section in zip([[], *paths], [common, *sections], strict=True):
        options, _, examples = lite(*path, "--help").out.partition("Examples:\n")
        options, _, commands = options.partition("Subcommands:")
        for name in re.findall(r"^  (\w+) ", commands, re.M):
            assert [*path, name] in paths
        for flag in re.findall(r"^  (?:-\w,)?(--[\w-]+)", options, re.M):
            assert re.search(rf"^ +(\S+, )?{flag}\s", common + section, re.M), (path, flag)
        for example in [] if commands else examples.strip().splitlines():
            assert example.strip() in section


SHELLS = {
    "bash": ("bash --norc", "source {}/bash-completion/completions/pawl"),
    "zsh": ("zsh --no-rcs", "fpath=({}/zsh/site-functions $fpath); autoload compinit; compinit -u -D"),
    "fish": ("fish --no-config", "set fish_complete_path {}/fish/vendor_completions.d"),
}
COMPLETED = {
    "doc": "doctor",
    "-c job pipel": "-c job pipeline",
    "job list --overd": "job list --overdue",
    "job list --json --state rea": "job list --json --state ready",
    "dlq list --class=conf": "dlq list --class=conflict",
    "completion z": "completion zsh",
    "init ord": "init orders.jsonl",
    "status --config=ord": "status --config=orders.jsonl",
    "topic produce ord": "topic produce ord",
    "topic produce orders --key /id ord": "topic produce orders --key /id orders.jsonl",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key_completes_commands_options_choices_and_files(prefix, tmp_path, shell):
    needs(shutil.which(shell), shell)
    (tmp_path / "orders.jsonl").touch()
    command, setup = SHELLS[shell]
    environment = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": str(tmp_path), "TERM": "dumb"}
    ours, theirs = pty.openpty()

    def answer(keys):
        """Goes to the line's beginning, and has the shell print the line instead of running it."""
        os.write(ours, f"{keys}\x01printf '<%s>' \r".encode() + b"printf '%s\\n' 'the' 'end' | tr -d '\\n'\r")
        seen = b""
        while b"theend" not in seen:
            assert select.select([ours], [], [], 60)[0], seen
            seen += os.read(ours, 4096)
        return " ".join(re.findall(r"<([^%<>\r\n]+)>", seen.decode()))

    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(["setsid", "--ctty", *command.split()], cwd=tmp_path, env=environment, **streams) as process:
        try:
            os.write(ours, f"{setup.format(prefix / 'share')}\r".encode())
            answer("ready")
            assert {typed: answer(f"pawl {typed}\t").removeprefix("pawl ") for typed in COMPLETED} == COMPLETED
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def depends(package):
    """spdlog's package is asked for by a name that it provides, which ends in fmt's version."""
    entries = run("dpkg-deb", "--field", package, "Depends").split(",")
    return {re.sub(r"-fmt\d+$", "", entry.split()[0]) for entry in entries}


def owners(names):
    """Debian 12 files some libraries under /lib and some under /usr/lib, and a pattern would take seconds."""
    paths = [f"{top}/lib/{sysconfig.get_config_var('MULTIARCH')}/{name}" for name in names for top in ("", "/usr")]
    found = subprocess.run(["dpkg-query", "--search", *paths], capture_output=True, text=True).stdout
    return {line.partition(":")[0] for line in found.splitlines()}


@needs_debians_libraries
def test_the_debian_packages_run_and_depend_on_what_they_link_to(tmp_path):
    needs(shutil.which("dpkg-shlibdeps"), "dpkg-dev")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    library, command = sorted(tmp_path.glob("*.deb"))
    root = tmp_path / "root"
    for package in (library, command):
        run("dpkg-deb", "--extract", package, root)
    loads_a_file(root / "usr/bin/pawl", tmp_path)
    for path in (
        "lib/systemd/system/pawl.service",
        "usr/include/pawl/pawl.hpp",
        "usr/share/bash-completion/completions/pawl",
        "usr/share/doc/libpawl-dev/copyright",
        "usr/share/doc/pawl/copyright",
        "usr/share/fish/vendor_completions.d/pawl.fish",
        "usr/share/man/man1/pawl.1.gz",
        "usr/share/pawl/pawl.schema.json",
        "usr/share/zsh/vendor-completions/_pawl",
    ):
        assert (root / path).stat().st_size > 0

    linked = re.findall(r"NEEDED\s+(lib\S+)", run("objdump", "-p", root / "usr/bin/pawl"))
    assert depends(command) == owners(linked) | {"tzdata"}
    links = [name.partition(".so")[0] + ".so" for name in linked]
    assert depends(library) == owners(links) - {"libc6-dev"} | {"tzdata"}

    made = run("systemd-sysusers", "--dry-run", f"--root={root}", stderr=subprocess.STDOUT)
    user = re.search("^User=(.*)", (root / "lib/systemd/system/pawl.service").read_text(), re.M)[1]
    assert f"Creating user '{user}'" in made
