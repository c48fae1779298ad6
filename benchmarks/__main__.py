"""Print same-run figures: `python -m benchmarks [--quick] [NAME ...]`."""

import argparse
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path

from cropline.runtime import claim_interpreter, prepare_numerics

PROCESS_PAGE = Path(__file__).parents[1] / "docs" / "performance" / "processes.md"


def main() -> None:
    claim_interpreter()
    prepare_numerics()
    from benchmarks import processes

    modules = sorted(Path(__file__).parent.glob("bench_*.py"))
    known = ["processes", *(path.stem.removeprefix("bench_") for path in modules)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(known)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="small inputs only")
    parser.add_argument("--save", action="store_true", help=f"write docs/…/{PROCESS_PAGE.name}")
    part = parser.add_argument_group("a part of `processes`")
    part.add_argument("--only", nargs="+", default=[], metavar="PROCESS")
    part.add_argument("--sizes", nargs="+", choices=processes.SIZES)
    part.add_argument("--through", nargs="+", choices=processes.THROUGH, default=processes.THROUGH)
    arguments = parser.parse_args()
    is_part = arguments.only or arguments.sizes or arguments.quick or len(arguments.through) < 3
    if arguments.save and is_part:
        parser.error("--save needs the whole of `processes`")
    sizes = arguments.sizes or (["small"] if arguments.quick else processes.SIZES)
    for name in arguments.names or known:
        print(f"\n## {name}\n")
        if name == "processes":
            time_processes(arguments, sizes)
            continue
        for line in ratios(name, arguments.quick):
            print(line, flush=True)


def time_processes(arguments: argparse.Namespace, sizes: Sequence[str]) -> None:
    from benchmarks import process_page, processes

    measured = []
    for row in processes.measure(arguments.only, sizes, arguments.through):
        print(row.process_id, *process_page.details(row), sep=" | ", flush=True)
        measured.append(row)
    if arguments.save:
        PROCESS_PAGE.write_text(process_page.page(measured), "utf-8")


def ratios(name: str, quick: bool) -> Iterator[str]:
    yield "| Work | Cropline | Peer | Peer's figure | Ratio | Target |\n|---|---|---|---|---|---|"
    for row in import_module(f"benchmarks.bench_{name}").compare(quick=quick):
        target = "" if row.target is None else f"{row.target:g}x"
        if row.target is not None and row.ratio < row.target:
            target += ", missed"
        yield (
            f"| {row.work} | {row.ours:,.4g} {row.unit} | {row.peer} "
            f"| {row.theirs:,.4g} {row.unit} | {row.ratio:.2f}x | {target} |"
        )


if __name__ == "__main__":
    main()
