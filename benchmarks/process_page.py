"""The timings of every process as a page of the manual."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from benchmarks.interfaces import Timing
from benchmarks.pages import opening, rounded
from benchmarks.processes import INSTALLED, Measured, RivalTiming
from cropline.reports.markdown import markdown_table

INTERFACES = {"library": "Library", "http": "HTTP", "cli": "Command line"}
INTRODUCTION = """\
## Ranges over all inputs

"Faster than the peer" is the peer's time over the library's, for the outputs that both make.
"HTTP" is the time through HTTP over the library's, for jobs of over half a second. "Command line"
is what a cold `cropline run` adds to a cold call of the library, on the small input."""


def page(measured: Sequence[Measured]) -> str:
    by_process = {name: list(rows) for name, rows in groupby(measured, lambda m: m.process_id)}
    heads = ("Process", "Peer", "Faster than the peer", "HTTP", "Command line")
    blocks = [
        opening("processes", "The time that each process takes"),
        INTRODUCTION,
        markdown_table(heads, [_summary(name, rows) for name, rows in by_process.items()]),
    ]
    for name, rows in by_process.items():
        floor = next((row.floor.name for row in rows if row.floor), None)
        heads = ("Input", *(INTERFACES[each] for each in rows[0].timings), "Peer")
        heads += (f"Floor: {floor}",) if floor else ()
        cells = [details(row)[: len(heads)] for row in rows]
        blocks += [f"## `{name}`", markdown_table(heads, cells)]
    return "\n\n".join(blocks) + "\n"


def details(row: Measured) -> list[str]:
    rivals = [_rival_cell(rival, row) for rival in (row.peer, row.floor)]
    return [row.about, *map(_timing_cell, row.timings.values()), *rivals]


def _summary(name: str, rows: Sequence[Measured]) -> list[str]:
    warm = [row for row in rows if row.size != INSTALLED]
    with_peer = [row for row in warm if row.peer]
    long_enough = [row for row in warm if row.timings["library"].warm > 0.5]
    (small,) = (row.timings for row in warm if row.size == "small")
    return [
        f"[`{name}`](#{name})",
        with_peer[0].peer.name if with_peer else "",
        _range(with_peer, lambda row: _ratio(row.peer, row)),
        _range(long_enough, lambda row: row.timings["http"].warm / row.timings["library"].warm),
        f"{small['cli'].cold - small['library'].cold:+.1f} s",
    ]


def _range(rows: Iterable[Measured], ratio_of: Callable[[Measured], float]) -> str:
    ratios = sorted(map(ratio_of, rows))
    ends = dict.fromkeys(f"{rounded(ratio, 2)}x" for ratio in ratios[:1] + ratios[-1:])
    return " to ".join(ends)


def _ratio(rival: RivalTiming, row: Measured) -> float:
    ours = next(iter(row.timings.values()))
    return rival.timing.warm / (ours.part or ours.warm)


def _timing_cell(timing: Timing) -> str:
    seconds = (rounded(each) for each in (timing.cold, timing.warm) if each is not None)
    part = "" if timing.part is None else f" ({rounded(timing.part)})"
    return f"{', '.join(seconds)}{part} s, {timing.megabytes:,.0f} MB"


def _rival_cell(rival: RivalTiming | None, row: Measured) -> str:
    if rival is None:
        return ""
    seconds = f"{'~' if rival.is_projected else ''}{rounded(rival.timing.warm)}"
    return f"{seconds} s ({rounded(_ratio(rival, row), 2)}x), {rival.timing.megabytes:,.0f} MB"
