"""Runs clang-tidy on each C++ file whose text, headers, flags or rules have changed since it last passed."""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-19"
ROOT = Path.cwd()
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pawl-tidy"


def with_headers(path: Path, found: set[Path]) -> set[Path]:
    found.add(path)
    for name in re.findall(r'#include [<"](.*)[>"]', path.read_text()):
        for folder in ("include", "src", "tests"):
            header = ROOT / folder / name
            if header.is_file() and header not in found:
                with_headers(header, found)
    return found


def check(entry: dict[str, str], version: bytes) -> bool:
    path = Path(entry["file"])
    rules = [folder / ".clang-tidy" for folder in path.parents if (folder / ".clang-tidy").is_file()]
    digest = hashlib.sha256(version + entry["command"].replace(str(ROOT), "").encode())
    for part in sorted(with_headers(path, set(rules))):
        digest.update(part.read_bytes())
    receipt = PASSED / digest.hexdigest()
    if receipt.exists():
        return True
    # The compiler's own warnings are GCC's to judge.
    command = [TIDY, "-p", "build", "--quiet", "--extra-arg=-Wno-error", str(path)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    receipt.touch()
    return True


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY, "--version"])
    entries = json.loads(Path("build/compile_commands.json").read_text())
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda entry: check(entry, version), entries))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files pass")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
