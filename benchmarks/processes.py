"""Every process through every interface, cold and warm, at three sizes, beside its rivals."""

import tempfile
from collections.abc import Collection, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import get_args

from numpy import format_float_positional

from benchmarks import cases, interfaces
from benchmarks.case import Maker, Rival, Size
from benchmarks.interfaces import Timing, Trial
from cropline.processes.registry import processes

THROUGH = {
    "library": interfaces.through_library,
    "http": interfaces.through_http,
    "cli": interfaces.through_cli,
}
INSTALLED = "installed"  # the small input, with nothing compiled yet
SIZES = (INSTALLED, *get_args(Size))
# Each worker slot loads a process on its first task, so one warm call may still meet a cold slot.
REPEATS = {INSTALLED: 0, "small": 3, "usual": 2, "large": 1}


def makers() -> dict[str, Maker]:
    modules = [import_module(f"{cases.__name__}.{m.name}") for m in iter_modules(cases.__path__)]
    return {name: maker for module in modules for name, maker in module.CASES.items()}


def table(only: Collection[str], sizes: Sequence[str], through: Collection[str]) -> Iterator[str]:
    """Lines of Markdown. docs/performance.md says how to read them."""
    heads = ["Process", "Input", *through, "Peer", "Floor"]
    yield f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|"
    known = makers()
    for process_id in only or processes():
        if process_id not in known:
            yield f"| `{process_id}` | It has no case in benchmarks/cases |"
            continue
        for size in sizes:
            name = f"`{process_id}`" if size == sizes[0] else ""
            with tempfile.TemporaryDirectory() as folder:
                cells = _cells(process_id, known[process_id], size, through, Path(folder))
                yield f"| {name} | {' | '.join(cells)} |"


def _cells(
    process_id: str, make: Maker, size: str, through: Collection[str], folder: Path
) -> list[str]:
    (folder / "inputs").mkdir()
    case = make(folder / "inputs", "small" if size == INSTALLED else size)
    trial = Trial(process_id, case, folder, REPEATS[size], empty_caches=size == INSTALLED)
    timings = [THROUGH[name](trial) for name in through]
    rivals = case.peer, case.floor
    if size == INSTALLED:
        about, beside = "just installed", [rival.name if rival else "" for rival in rivals]
    else:
        about, beside = case.about, [_rival(rival, trial.repeats, timings[0]) for rival in rivals]
    return [about, *map(_shown, timings), *beside]


def _shown(timing: Timing) -> str:
    seconds = (_rounded(each) for each in (timing.cold, timing.warm) if each is not None)
    part = "" if timing.part is None else f" ({_rounded(timing.part)})"
    return f"{', '.join(seconds)}{part} s, {timing.megabytes:,.0f} MB"


def _rival(rival: Rival | None, repeats: int, ours: Timing) -> str:
    if rival is None:
        return ""
    # A projected time is a long one, in which the first call's extra cost is lost anyway.
    theirs = interfaces.of_rival(rival, repeats if rival.share == 1 else 1)
    seconds = "~" * (rival.share < 1) + _rounded(theirs.warm)
    ratio = _rounded(theirs.warm / (ours.part or ours.warm))
    return f"{seconds} s ({ratio}x), {theirs.megabytes:,.0f} MB"


def _rounded(number: float) -> str:
    if number >= 100:
        return f"{number:,.0f}"
    return format_float_positional(number, 3 if number >= 1 else 2, fractional=False, trim="-")
