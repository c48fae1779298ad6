"""Print same-run figures: `python -m benchmarks [--quick] [NAME ...]`."""

import argparse
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from cropline.runtime import claim_interpreter, prepare_numerics


def main() -> None:
    claim_interpreter()
    prepare_numerics()
    from benchmarks import processes

    modules = sorted(Path(__file__).parent.glob("bench_*.py"))
    known = ["processes", *(path.stem.removeprefix("bench_") for path in modules)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(known)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="small inputs only")
    part = parser.add_argument_group("a part of `processes`")
    part.add_argument("--only", nargs="+", default=[], metavar="PROCESS")
    part.add_argument("--sizes", nargs="+", choices=processes.SIZES)
    part.add_argument("--through", nargs="+", choices=processes.THROUGH, default=processes.THROUGH)
    arguments = parser.parse_args()
    sizes = arguments.sizes or (["small"] if arguments.quick else processes.SIZES)
    for name in arguments.names or known:
        print(f"\n## {name}\n")
        if name == "processes":
            lines = processes.table(arguments.only, sizes, arguments.through)
        else:
            lines = ratios(name, arguments.quick)
        for line in lines:
            print(line, flush=True)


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
