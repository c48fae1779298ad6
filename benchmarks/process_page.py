"""The timings of one process as a page of the manual."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from benchmarks.interfaces import Timing
from benchmarks.pages import opening, rounded
from benchmarks.processes import INSTALLED, Measured, RivalTiming
from cropline.reports.markdown import markdown_table

INTERFACES = {"library": "Library", "http": "HTTP", "cli": "Command line"}


def page(process_id: str, rows: Sequence[Measured]) -> str:
    heads = ["Input", *(INTERFACES[each] for each in rows[0].timings)]
    peer = next((row.peer.name for row in rows if row.peer), None)
    floor = next((row.floor.name for row in rows if row.floor), None)
    heads += [f"Peer: {peer}"] if peer else []
    heads += [f"Floor: {floor}"] if floor else []
    blocks = [
        opening(f"processes --only {process_id}", f"`{process_id}`", manual="../.."),
        "\n".join(f"- {sentence}" for sentence in _summary(rows)),
        markdown_table(heads, [details(row)[: len(heads)] for row in rows]),
    ]
    return "\n\n".join(blocks) + "\n"


def details(row: Measured) -> list[str]:
    rivals = [_rival_cell(rival, row) for rival in (row.peer, row.floor)]
    return [row.about, *map(_timing_cell, row.timings.values()), *rivals]


def _summary(rows: Sequence[Measured]) -> Iterator[str]:
    warm = [row for row in rows if row.size != INSTALLED]
    if with_peer := [row for row in warm if row.peer]:
        ratios = _range(with_peer, lambda row: _ratio(row.peer, row))
        yield f"The library runs at {ratios} the peer's speed."
    if long_enough := [row for row in warm if row.timings["library"].warm > 0.5]:
        ratios = _range(long_enough, _http_over_library)
        yield f"HTTP takes {ratios} the library's time, on jobs of over half a second."
    (small,) = (row.timings for row in warm if row.size == "small")
    added = small["cli"].cold - small["library"].cold
    yield f"A cold `cropline run` differs from the library by {added:+.1f} s on the small input."


def _http_over_library(row: Measured) -> float:
    return row.timings["http"].warm / row.timings["library"].warm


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
