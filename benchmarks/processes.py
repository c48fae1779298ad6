"""Time every process through every interface, on inputs of several shapes, beside its peer."""

import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import get_args

from benchmarks import cases, interfaces
from benchmarks.case import Maker, Rival, Size
from benchmarks.interfaces import Run, Timing

THROUGH = {
    "library": interfaces.through_library,
    "http": interfaces.through_http,
    "cli": interfaces.through_cli,
}
INSTALLED = "installed"  # the small input, with nothing compiled yet
SIZES = (INSTALLED, *get_args(Size))
# Each worker slot loads a process on its first task, so one warm call may still meet a cold slot.
REPEATS = {INSTALLED: 0, "small": 2, "usual": 2, "other": 1, "large": 1}


@dataclass(frozen=True)
class RivalTiming:
    name: str
    timing: Timing
    is_projected: bool  # from a part of the work


@dataclass(frozen=True)
class Measured:
    """One process on one input."""

    size: str
    about: str
    timings: dict[str, Timing]  # by interface
    peer: RivalTiming | None
    floor: RivalTiming | None


def makers() -> dict[str, Maker]:
    modules = [import_module(f"{cases.__name__}.{m.name}") for m in iter_modules(cases.__path__)]
    return {name: maker for module in modules for name, maker in module.CASES.items()}


def measure(process_id: str, sizes: Sequence[str], through: Collection[str]) -> Iterator[Measured]:
    make = makers()[process_id]
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            if measured := _one(process_id, make, size, through, Path(folder)):
                yield measured


def _one(
    process_id: str, make: Maker, size: str, through: Collection[str], folder: Path
) -> Measured | None:
    (folder / "inputs").mkdir()
    case = make(folder / "inputs", "small" if size == INSTALLED else size)
    if case is None:
        return None
    with case.servers or ExitStack():
        run = Run(process_id, case, folder, REPEATS[size], empty_caches=size == INSTALLED)
        if size == "small":
            # Untimed, so that compiling counts only in the row of a new installation.
            interfaces.through_library(replace(run, repeats=0))
        timings = {name: THROUGH[name](run) for name in through}
        if size == INSTALLED:
            return Measured(size, "Just installed", timings, None, None)
        peer, floor = (_rival(rival, run) for rival in (case.peer, case.floor))
        return Measured(size, case.about, timings, peer, floor)


def _rival(rival: Rival | None, run: Run) -> RivalTiming | None:
    if rival is None:
        return None
    # A projected time is a long one, in which the first call's extra cost is lost anyway.
    repeats = run.repeats if rival.share == 1 else 1
    return RivalTiming(rival.name, interfaces.of_rival(rival, repeats), rival.share < 1)
