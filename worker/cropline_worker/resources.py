"""The cores and the memory that a worker may use."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory_bytes() -> int:
    """The machine's, or less if a container or a systemd unit has less."""
    files = [CGROUPS / "memory.max", CGROUPS / "memory" / "memory.limit_in_bytes"]
    with suppress(OSError):
        own = Path(Path("/proc/self/cgroup").read_text().rpartition(":/")[2].strip())
        files += [CGROUPS / group / "memory.max" for group in (own, *own.parents)]
    amounts = [psutil.virtual_memory().total]
    for file in files:
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            amounts.append(int(file.read_text()))
    return min(amounts)
