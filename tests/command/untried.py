"""The shell blocks that no test runs as they are written, by their page and their beginning."""

UNTRIED = {
    ("README.md", "scripts/demo"): "They are the tests themselves. `.ci/run` runs both.",
    ("docs/deploying.md", "scripts/build && sudo"): (
        "It needs root, and systemd as init. `tests/command/test_deploy.py` verifies the unit and runs its command."
    ),
    ("docs/deploying.md", "docker build"): (
        "It needs a Docker engine. `tests/command/test_deploy.py` checks the image's packages."
    ),
    ("docs/deploying.md", "kubectl create"): (
        "It needs a cluster. `tests/command/test_deploy.py` runs the pod's command and asks its probes."
    ),
    ("docs/deploying.md", "scripts/services with"): (
        "It is run once for each release. `tests/command/test_releases.py` checks what it wrote."
    ),
    ("docs/fuzzing.md", "scripts/fuzz"): "It is a test itself. `.ci/run` runs the first line.",
    ("docs/installing.md", "scripts/package"): (
        "It needs root. `tests/command/test_installing.py` makes the packages, unpacks them and runs the command."
    ),
    ("docs/installing.md", "scripts/build"): (
        "It needs root. `tests/command/test_installing.py` installs the same build under a prefix."
    ),
    ("docs/installing.md", "micromamba create"): "It is a second build and run of all tests, with `environment.yml`.",
    ("docs/library.md", "scripts/build && sudo"): (
        "It needs root. The tests install the same build under a prefix, and build the page's program against it."
    ),
    ("examples/acks/README.md", "scripts/install-packages"): (
        "It builds Pawl, as `scripts/test` has. `tests/command/test_acks.py` runs the experiment."
    ),
}
