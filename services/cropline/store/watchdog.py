"""Tell a frozen server from a slow one, and end the calls that wait for it.

A time limit on each call cannot do that: a large write or a wait for a lock may rightly take long.
So when a call is slow, the watchdog asks the server something trivial on a connection of its own.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from cropline.errors import Outage

SLOW_SECONDS = 1.0
PROBE_SECONDS = 3


class Watchdog:
    def __init__(self, probe: Callable[[], object], outage: str) -> None:
        """`probe` must give up after PROBE_SECONDS. `outage` is what callers are then told."""
        self._probe, self._outage = probe, outage
        self._calls: dict[Callable[[], object], float] = {}  # how to end each, and when it began
        self._lock = threading.Lock()
        self._is_frozen = self._is_watching = False

    def begin(self, end_call: Callable[[], object]) -> None:
        """Watch a call that `end_call` aborts. Raises while the server is known to be frozen."""
        with self._lock:
            if self._is_frozen:
                raise Outage(self._outage)
            self._calls[end_call] = time.monotonic()
            if not self._is_watching:
                self._is_watching = True
                threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def end(self, end_call: Callable[[], object]) -> None:
        with self._lock:
            self._calls.pop(end_call, None)

    @contextmanager
    def watching(self, end_call: Callable[[], object]) -> Iterator[None]:
        self.begin(end_call)
        try:
            yield
        finally:
            self.end(end_call)

    def _watch(self) -> None:
        while True:
            time.sleep(SLOW_SECONDS / 2)
            with self._lock:
                if not self._calls and not self._is_frozen:
                    self._is_watching = False
                    return
                oldest = min(self._calls.values(), default=0)
            if time.monotonic() - oldest > SLOW_SECONDS:
                self._check()

    def _check(self) -> None:
        began = time.monotonic()
        try:
            self._probe()
            is_frozen = False
        except Exception:
            # A prompt refusal is an answer too, and the calls will get their own.
            is_frozen = time.monotonic() - began > 0.9 * PROBE_SECONDS
        with self._lock:
            self._is_frozen = is_frozen
            while is_frozen and self._calls:
                with suppress(Exception):  # the call may be ending by itself
                    end_call, _ = self._calls.popitem()
                    end_call()
