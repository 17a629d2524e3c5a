"""Runs clang-tidy on the C++ whose text, headers, flags or rules have changed since it last passed.

It takes the files that CMake joins as one, which halves the time. Given files or folders, it takes each of those alone,
and so also notices a missing #include.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Earlier versions match every rule against the system's headers too, which takes most of their time.
TIDY = "clang-tidy-22"
ROOT = Path.cwd()
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pawl-tidy"


def with_headers(path: Path, found: set[Path]) -> set[Path]:
    found.add(path)
    for name in re.findall(r'#include [<"](.*)[>"]', path.read_text()):
        for folder in ("include", "src", "tests"):
            header = ROOT / folder / name  # A joined file's names are absolute.
            if header.is_file() and header.is_relative_to(ROOT) and header not in found:
                with_headers(header, found)
    return found


def flags_of(entry: dict[str, str]) -> list[str]:
    """Without GCC's precompiled header, which Clang cannot read and which would hide a missing #include."""
    command = re.sub(r" (-Winvalid-pch|--param=\S+|-include (\"[^\"]*\"|\S+)|-o \S+ -c .*)", "", entry["command"])
    return shlex.split(command)[1:]


def sources_of(entry: dict[str, str]) -> list[Path]:
    path = Path(entry["file"])
    if not path.is_relative_to(ROOT / "build"):
        return [path]
    return [Path(name) for name in re.findall(r'#include "(.*\.cpp)"', path.read_text())]


def check(entry: dict[str, str], version: bytes) -> bool:
    path = Path(entry["file"])
    rules = [folder / ".clang-tidy" for folder in path.parents if (folder / ".clang-tidy").is_file()]
    if not sources_of(entry):
        return True
    flags = flags_of(entry)
    digest = hashlib.sha256(version + shlex.join([str(path), *flags]).replace(str(ROOT), "").encode())
    for part in sorted(with_headers(path, set(rules))):
        digest.update(part.read_bytes().replace(bytes(ROOT), b""))
    receipt = PASSED / digest.hexdigest()
    if receipt.exists():
        return True
    # The compiler's own warnings are GCC's to judge.
    command = [TIDY, "--quiet", str(path), "--", *flags, "-Wno-error"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    receipt.touch()
    return True


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY, "--version"])
    wanted = [Path(argument).resolve() for argument in sys.argv[1:]]
    entries = json.loads(Path("build/compile_commands.json").read_text())
    if wanted:
        entries = [
            entry | {"file": str(source)}
            for entry in entries
            for source in sources_of(entry)
            if any(source.is_relative_to(place) for place in wanted)
        ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda entry: check(entry, version), entries))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} units pass")
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
