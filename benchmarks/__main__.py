"""Print same-run figures: `python -m benchmarks [--quick] [NAME ...]`."""

import argparse
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from cropline.runtime import claim_interpreter, prepare_numerics

PAGES = Path(__file__).parents[1] / "docs" / "performance"


def main() -> None:
    claim_interpreter()
    prepare_numerics()
    from benchmarks import processes

    modules = sorted(Path(__file__).parent.glob("bench_*.py"))
    known = ["processes", *(path.stem.removeprefix("bench_") for path in modules)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(known)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="small inputs only")
    parser.add_argument("--save", action="store_true", help="write the pages in docs/performance/")
    part = parser.add_argument_group("a part of `processes`")
    part.add_argument("--only", nargs="+", default=[], metavar="PROCESS")
    part.add_argument("--sizes", nargs="+", choices=processes.SIZES)
    part.add_argument("--through", nargs="+", choices=processes.THROUGH, default=processes.THROUGH)
    arguments = parser.parse_args()
    is_part = arguments.sizes or arguments.quick or len(arguments.through) < 3
    if arguments.save and is_part:
        parser.error("--save needs every size and every interface")
    sizes = arguments.sizes or (["small"] if arguments.quick else processes.SIZES)
    for name in arguments.names or known:
        print(f"\n## {name}\n")
        if name == "processes":
            time_processes(arguments, sizes)
        else:
            page = compare(name, arguments.quick)
            if arguments.save:
                save_page(name, page)


def save_page(name: str, page: str) -> None:
    path = PAGES / f"{name}.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, "utf-8")


def time_processes(arguments: argparse.Namespace, sizes: Sequence[str]) -> None:
    """Print each row and save each page as it comes, so that a stopped run keeps them."""
    from benchmarks import process_page, processes
    from cropline.processes import registry

    for process_id in arguments.only or registry.processes():
        rows = []
        for row in processes.measure(process_id, sizes, arguments.through):
            print(process_id, *process_page.details(row), sep=" | ", flush=True)
            rows.append(row)
        if arguments.save:
            save_page(f"processes/{process_id}", process_page.page(process_id, rows))


def compare(name: str, quick: bool) -> str:
    """Print each row as it comes, and return their page."""
    from benchmarks import pages

    section, rows = import_module(f"benchmarks.bench_{name}"), []
    print(*pages.HEADINGS, sep=" | ")
    for row in section.compare(quick=quick):
        print(*pages.comparison_cells(row), sep=" | ", flush=True)
        rows.append(row)
    return pages.comparison_page(name, section.__doc__, rows)


if __name__ == "__main__":
    main()
