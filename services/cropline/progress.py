"""Progress reports from long computations."""

from collections.abc import Collection, Iterator
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Progress(Protocol):
    """Takes the fraction done, from 0 to 1. It is cheap, and raises if the job is cancelled."""

    def __call__(self, fraction: float, message: str = "", /) -> None: ...


def silent(fraction: float, message: str = "", /) -> None:
    """A `Progress` that does nothing."""


def within(progress: Progress, start: float, end: float) -> Progress:
    """A `Progress` for one part of the work, which runs from `start` to `end` of the whole."""

    def report(fraction: float, message: str = "", /) -> None:
        progress(start + fraction * (end - start), message)

    return report


def each(items: Collection[Item], progress: Progress) -> Iterator[tuple[Item, Progress]]:
    """Yield each item with a `Progress` for its equal share of the work."""
    for done, item in enumerate(items):
        progress(done / len(items))
        yield item, within(progress, done / len(items), (done + 1) / len(items))
