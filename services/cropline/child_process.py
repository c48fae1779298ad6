"""Run a function in another process, whose memory is capped.

A small workbook or Parquet file can stand for any amount of memory, and the libraries that read
them abort when they cannot have it. In a child, that ends one call and nothing else.
"""

import atexit
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

import psutil

from cropline import temporary_files
from cropline.errors import BadInput, CroplineError, Outage, TooLarge
from cropline.limits import GB, MB, Limits, limits
from cropline.runtime import collect_less_often, prepare_numerics

T = TypeVar("T")

# The memory for reading a file: far more than real files need, yet soon used up by a hostile one.
LEAST_MEMORY = 1 * GB
MEMORY_PER_BYTE = 1000
# Allocators do not give memory back, so a child that has grown past this is not used again.
REUSABLE_BYTES = 400 * MB

_inside_a_child = False
_shared: dict[tuple[int, Limits], "Child"] = {}
_shared_lock = threading.Lock()


def memory_for(size: int) -> int:
    """The memory that reading a file of `size` bytes may take."""
    return min(LEAST_MEMORY + MEMORY_PER_BYTE * size, limits().max_reading_memory_bytes)


class Child:
    """A child process that runs one call at a time. It ends when this process does."""

    def __init__(self, *modules: str) -> None:
        """The child imports `modules` at once, to be ready for its first call."""
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), *modules],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "RUST_BACKTRACE": "0"},
            )
        self._connection = Connection(ours.detach())

    def call(self, function: Callable[[], T], name: str, memory: int) -> T:
        """Call `function` in the child, with at most `memory` more bytes than it has now.

        The function and its result are pickled. `name` is the file that it reads, for messages.
        """
        try:
            self._connection.send((function, memory))
            result, error = self._connection.recv()
        except (EOFError, ConnectionError):
            raise _cause_of_death(self._process.wait(), name, memory) from None
        except BaseException:
            self.stop()
            raise
        if isinstance(error, MemoryError):
            self.stop()
            raise _out_of_memory(name, memory)
        if error:
            raise error
        value: T = result
        return value

    @property
    def is_reusable(self) -> bool:
        with suppress(psutil.NoSuchProcess):
            alive = self._process.poll() is None
            return alive and psutil.Process(self._process.pid).memory_info().rss < REUSABLE_BYTES
        return False

    def stop(self) -> None:
        """Kill the child. Another thread may call this, to end a call that is under way."""
        with self._process:
            self._process.kill()


def run_capped(function: Callable[[], T], name: str, size: int) -> T:
    """Call `function`, which reads a file of this name and size, with its memory capped."""
    if _inside_a_child:
        return function()
    # A child has the limits that it started with, and a forked process needs its own.
    key = (os.getpid(), limits())
    with _shared_lock:
        child = _shared.pop(key, None)
        _shared.clear()
    if child is None or not child.is_reusable:
        child = Child()
    try:
        return child.call(function, name, memory_for(size))
    finally:
        # Keep it for the next call, unless another thread has put its own child back meanwhile.
        is_kept = child.is_reusable and _shared.setdefault(key, child) is child
        if not is_kept:
            child.stop()


@atexit.register
def _stop_shared() -> None:
    for (parent, _), child in _shared.items():
        if parent == os.getpid():
            child.stop()


def _cause_of_death(exit_code: int, name: str, memory: int) -> CroplineError:
    if exit_code == -signal.SIGABRT:  # as Rust does when an allocation fails
        return _out_of_memory(name, memory)
    if exit_code in (-signal.SIGSEGV, -signal.SIGBUS, -signal.SIGILL):
        return BadInput(f"'{name}' is damaged. Save it again.")
    return Outage(
        f"The process that was reading '{name}' ended with code {exit_code}. The machine may be "
        "short of memory. Try again shortly."
    )


def _out_of_memory(name: str, memory: int) -> TooLarge:
    if memory >= limits().max_reading_memory_bytes:
        return TooLarge(
            f"'{name}' takes more memory than the limit of {memory:,} bytes. Send less at a time, "
            "use CSV or Parquet, or ask the operator to raise CROPLINE_MAX_READING_MEMORY_BYTES."
        )
    return TooLarge(
        f"'{name}' takes over {memory // MB:,} MB of memory, far more than a sound file of its "
        "size. Delete any stray cells far below or beside the table, or send it as CSV, within "
        "CROPLINE_MAX_TABLE_CELLS and CROPLINE_MAX_DATASET_BYTES."
    )


def _serve(connection: Connection, modules: list[str]) -> None:
    """The child's main loop."""
    global _inside_a_child
    _inside_a_child = True
    # After a signal to the whole process group, the parent still needs us to finish its requests.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with suppress(OSError):  # if the machine runs short, this process is the one to lose
        Path("/proc/self/oom_score_adj").write_text("1000")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    prepare_numerics()
    collect_less_often()
    temporary_files.own_folder()
    temporary_files.remove_abandoned()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    for module in modules:
        import_module(module)
    # Libraries print their complaints about a file, which the caller gets as an error anyway.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    with suppress(EOFError, ConnectionError):
        while True:
            _allow_memory(None)
            _answer(connection, *connection.recv())
    temporary_files.remove_own()


def _answer(connection: Connection, function: Callable[[], Any], memory: int) -> None:
    _allow_memory(psutil.Process().memory_info().data + memory)
    reply: tuple[Any, BaseException | None]
    try:
        reply = (function(), None)
    except (CroplineError, MemoryError) as error:
        reply = (None, error)
    except BaseException:
        reply = (None, RuntimeError(traceback.format_exc()))
    _allow_memory(None)
    connection.send(reply)


def _allow_memory(amount: int | None) -> None:
    """Set the soft limit on this process's data. None lifts it."""
    hard_limit = resource.getrlimit(resource.RLIMIT_DATA)[1]
    if amount is None or 0 <= hard_limit < amount:
        amount = hard_limit
    resource.setrlimit(resource.RLIMIT_DATA, (amount, hard_limit))


def _end_with_parent() -> None:
    """Exit when standard input closes, which it does however the parent dies."""
    os.read(sys.stdin.fileno(), 1)
    temporary_files.remove_own()
    os._exit(0)


if __name__ == "__main__":
    # Not as `__main__`: the functions to be run import this module, and must see `_inside_a_child`.
    import_module("cropline.child_process")._serve(Connection(int(sys.argv[1])), sys.argv[2:])
