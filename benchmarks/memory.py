"""The peak memory of a process and all below it."""

import re
import threading
from contextlib import suppress
from pathlib import Path

from tests.support.servers import family

HIGH_WATER = re.compile(r"VmHWM:\s*(\d+) kB")


class Peak:
    """Adds up each process's own peak, so shared libraries count once for each."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._peaks: dict[int, int] = {}
        self._done = threading.Event()
        self._watcher = threading.Thread(target=self._watch)

    def __enter__(self) -> "Peak":
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._watcher.join()
        self._read()

    @property
    def megabytes(self) -> float:
        return sum(self._peaks.values()) * 1024 / 1e6

    def _watch(self) -> None:
        # The kernel keeps the peak, but only for as long as the process lives.
        while not self._done.wait(0.25):
            self._read()

    def _read(self) -> None:
        for process in family(self._pid):
            with suppress(OSError):
                if found := HIGH_WATER.search(Path(f"/proc/{process.pid}/status").read_text()):
                    self._peaks[process.pid] = int(found[1])
