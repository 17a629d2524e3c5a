"""Runs three nodes through faults, and compares what was acknowledged with what was applied. See docs/campaign.md."""

import argparse
import os
import random
import shutil
import sys
from pathlib import Path

from .basics import LOGS, Failure, say
from .run import campaign


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/campaign", description=__doc__)
    parser.add_argument("--minutes", type=float, default=0, help="how long to go on; by default for one brief round")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="by default a random one")
    parser.add_argument("--rate", type=float, default=20, help="orders a second (20)")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to copy the logs, journal and samples")
    options = parser.parse_args()
    if options.rate <= 0:
        parser.error("--rate must be above 0")
    if os.environ.get("PAWL_CAMPAIGN_INSIDE") != "1":
        parser.error("this would change the machine's network and mounts; run scripts/campaign instead")

    os.umask(0o022)
    LOGS.mkdir(parents=True)
    os.environ["TMPDIR"] = "/dev/shm"
    say(f"seed {options.seed}")
    try:
        campaign(options.minutes, options.seed, options.rate)
    except Failure as failure:
        for log in sorted(LOGS.glob("*.log")):
            print(f"--- the end of {log.name}", *log.read_text(errors="replace").splitlines()[-15:], sep="\n")
        say(f"FAILED with seed {options.seed}: {failure}")
        return 1
    finally:
        if options.keep:
            shutil.copytree(LOGS, options.keep, dirs_exist_ok=True, copy_function=shutil.copyfile)
    say("passed")
    return 0


sys.exit(main())
