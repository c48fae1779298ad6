"""What the generated pages of timings share, and the page of a section's comparisons."""

import platform
from collections.abc import Sequence
from pathlib import Path

from numpy import format_float_positional

from benchmarks.harness import Comparison
from cropline.reports.markdown import markdown_table
from cropline_worker.resources import cores

HEADINGS = ("Work", "Cropline", "Peer", "Peer's figure", "Ratio", "Target")


def opening(section: str, title: str, manual: str = "..") -> str:
    """`manual` is the way from the page's folder up to `docs/`."""
    return (
        f'<!-- Made by `make bench ARGS="{section} --save"`. -->\n\n# {title}\n\n'
        f"These were measured on {_machine()}.\n"
        f"[Performance]({manual}/performance.md#how-it-is-measured) says how to read them."
    )


def comparison_page(section: str, about: str, rows: Sequence[Comparison]) -> str:
    """`about` is the section's docstring: its title, and then its method."""
    title, _, method = about.strip().partition(".\n\n")
    table = markdown_table(HEADINGS, map(comparison_cells, rows))
    return f"{opening(section, title)}\n\n{method}\n\n{table}\n"


def comparison_cells(row: Comparison) -> list[str]:
    target = ""
    if row.target is not None:
        target = f"{row.target:g}x" if row.ratio >= row.target else f"**{row.target:g}x, missed**"
    ours, theirs = (f"{rounded(figure)} {row.unit}" for figure in (row.ours, row.theirs))
    return [row.work, ours, row.peer, theirs, f"{rounded(row.ratio)}x", target]


def rounded(number: float, digits: int = 3) -> str:
    if number >= 10**digits:
        return f"{number:,.0f}"
    return format_float_positional(number, digits if number >= 1 else 2, fractional=False, trim="-")


def _machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    processor = next(names, platform.machine())
    return f"{cores()} cores ({processor}) with Python {platform.python_version()}"
