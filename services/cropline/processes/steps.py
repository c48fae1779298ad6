"""What a process's steps take and give.

A steps module has `start(inputs, context)`. It returns the Result, or a Round of tasks for any
workers, whose `then` in turn returns the Result or another Round.
"""

import io
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

import polars as pl

from cropline.files import File, MemoryFile, TemporaryCopy
from cropline.methods.preparation.adjustments import Note
from cropline.processes.declaration import Model, Process
from cropline.progress import Progress, within
from cropline.reports.content import Report

Part = TypeVar("Part")
Content = bytes | Path | IO[bytes]


def as_stream(content: Content) -> IO[bytes]:
    if isinstance(content, bytes):
        return io.BytesIO(content)
    return content.open("rb") if isinstance(content, Path) else content


def keep_locally(name: str, content: Content) -> File:
    """`Context.keep` where there is no object store."""
    if isinstance(content, bytes):
        return MemoryFile(name, content)
    return TemporaryCopy(as_stream(content), name)


def _no_quota() -> float:
    return math.inf


@dataclass(frozen=True)
class Context:
    """What a step can ask of the place where it runs."""

    # The progress of the whole job in `start` and `then`, and of the one task inside a round.
    progress: Progress
    # Stores one file of an ImagesOutput under a name. A task returns that file, and not its bytes.
    keep: Callable[[str, Content], File]
    outputs: Collection[str]
    # The same for a file that only later steps need. It is deleted when the job ends.
    keep_for_later: Callable[[str, Content], File] = keep_locally
    # What is left of the tenant's storage quota.
    free_bytes: Callable[[], float] = _no_quota

    def wants(self, *names: str) -> bool:
        """Whether any of these outputs was asked for. Add "report" if the report shows one."""
        return any(name in self.outputs for name in names)


@dataclass(frozen=True)
class Result:
    """What a process ends with. Its summary, report and provenance are made from this."""

    summary: dict[str, Any]
    table: pl.DataFrame
    report: Report
    outputs: dict[str, Any] = field(default_factory=dict)  # the process's own; may leave some out
    warnings: Sequence[Note] = ()  # an Adjustment's cells also go to the output `adjustments`
    resolved: dict[str, Any] = field(default_factory=dict)  # parameters chosen from the data
    retyped: Collection[str] = ()  # columns whose warnings from their upload no longer hold


@dataclass(frozen=True)
class Round(Generic[Part]):
    """Tasks of about two seconds each, then one step that takes their results in order.

    Both are `functools.partial`s of module-level functions, and are pickled together, so an array
    that many tasks share is stored once. Tasks must leave their arguments unchanged.
    """

    tasks: Sequence[Callable[[Context], Part]]
    then: Callable[[list[Part], Context], "Step"]
    message: str
    until: float = 0.9  # the job's progress once every task is done
    long: bool = False  # the tasks cannot be split, and may not take every worker slot


Step = Result | Round[Any]


def start(process: Process, inputs: Model, context: Context) -> Step:
    step: Step = import_module(process.steps).start(inputs, context)
    return step


def run_here(work: Round[Any], context: Context, done: float) -> Step:
    """Run a round in this process, with the job's progress at `done`."""
    share = max(work.until - done, 0) / max(len(work.tasks), 1)
    context.progress(done, work.message)
    parts = []
    for index, task in enumerate(work.tasks):
        progress = within(context.progress, done + index * share, done + (index + 1) * share)
        parts.append(task(replace(context, progress=progress)))
        progress(1)
    return work.then(parts, context)


def run_to_end(
    process: Process,
    inputs: Model,
    context: Context,
    run_round: Callable[[Round[Any], Context, float], Step] = run_here,
) -> Result:
    """Run a whole job with no queue."""
    step, done = start(process, inputs, context), 0.0
    while isinstance(step, Round):
        done, step = step.until, run_round(step, context, done)
    return step
