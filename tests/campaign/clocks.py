"""A time of day for each host, by libfaketime. The machine's own clock and the monotonic one are left alone."""

import functools
import sysconfig

from .basics import HERE, SCRATCH, run


@functools.cache
def _libraries() -> str:
    shim = SCRATCH / "c11_wait.so"
    run("gcc", "-shared", "-fPIC", "-o", shim, HERE / "c11_wait.c")
    return f"{shim} /usr/lib/{sysconfig.get_config_var('MULTIARCH')}/faketime/libfaketimeMT.so.1"


class Clock:
    def __init__(self, name: str) -> None:
        self._file = SCRATCH / f"{name}.clock"
        self.set(0)
        self.environment = {
            "LD_PRELOAD": _libraries(),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
        }

    def set(self, offset_seconds: int) -> None:
        """Each process follows within two seconds."""
        draft = self._file.with_suffix(".draft")
        draft.write_text(f"{offset_seconds:+}\n")
        draft.replace(self._file)
