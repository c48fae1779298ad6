"""Which task each child is running, as the child itself records it in a small file.

The database says the same, unless a crash or a failover has made it forget a claim.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from cropline import temporary_files
from cropline.jobs.claims import Task

FOLDER = "CROPLINE_WORKER_FOLDER"  # how the parent tells its children where to write
CLAIM_BYTES = 100


def make_folder() -> None:
    folder = temporary_files.own_folder() / "activity"
    folder.mkdir()
    os.environ[FOLDER] = str(folder)


def claim_of(task: Task) -> str:
    """What a child writes while it runs this claim of the task."""
    return f"{task.id} {task.epoch}"


@contextmanager
def running(task: Task) -> Iterator[None]:
    _write(claim_of(task))
    try:
        yield
    finally:
        _write("")


def read() -> dict[int, str]:
    """The note of each busy child, by its process id."""
    claims = {
        int(file.name): file.read_text().strip() for file in Path(os.environ[FOLDER]).iterdir()
    }
    return {pid: claim for pid, claim in claims.items() if claim}


def forget(pid: int) -> None:
    Path(os.environ[FOLDER], str(pid)).unlink(missing_ok=True)


def _write(claim: str) -> None:
    with suppress(OSError):  # a full disk must not stop the work
        os.pwrite(_own_file(), claim.ljust(CLAIM_BYTES).encode(), 0)


@cache
def _own_file() -> int:
    return os.open(Path(os.environ[FOLDER], str(os.getpid())), os.O_WRONLY | os.O_CREAT, 0o600)
