"""Fails if a folder of src/ includes a later one, or a public header includes anything but the standard library."""

import re
import sys
from pathlib import Path


def main() -> int:
    layers = re.findall(r"set\(PAWL_LAYERS (.*)\)", Path("CMakeLists.txt").read_text())[0].split()
    problems = [
        f"{path}: {path.parts[1]} may not use {used}"
        for path in Path("src").rglob("*.?pp")
        for used in re.findall(r'#include "(\w+)/', path.read_text())
        if layers.index(used) > layers.index(path.parts[1])
    ]
    problems += [
        f"{path}: a public header may not include {header}"
        for path in Path("include").rglob("*.hpp")
        for header in re.findall(r"#include (\S+)", path.read_text())
        if not re.fullmatch(r"<(pawl/.*|\w+)>", header)
    ]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
