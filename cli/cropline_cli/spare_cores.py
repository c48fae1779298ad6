"""Run a round's tasks in this process and, on the machine's other cores, in child processes.

This process never waits for a child to start, so a small job is as quick as on one core.
"""

import os
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from cropline.child_process import Child
from cropline.limits import limits
from cropline.processes.steps import Context, Round, Step, run_here
from cropline.progress import silent, within


class SpareCores:
    """Each of `count` threads hands tasks to a child of its own. `folder` is shared with them."""

    def __init__(self, count: int, folder: Path, modules: list[str]) -> None:
        self._count, self._folder, self._modules = count, folder, modules
        self._threads = ThreadPoolExecutor(max(count, 1), initializer=self._start_child)
        self._children: dict[int, Child] = {}  # by thread
        self._children_lock = threading.Lock()
        self._closed = False

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._children_lock:
            self._closed = True
            for child in self._children.values():
                child.stop()

    def run(self, work: Round[Any], context: Context, done: float) -> Step:
        """As `steps.run_here` does."""
        if self._count < 1 or len(work.tasks) < 2:
            return run_here(work, context, done)
        context.progress(done, work.message)
        # Pickled together, so that an array which many tasks share is sent once.
        with NamedTemporaryFile(dir=self._folder) as file:
            pickle.dump((work.tasks, replace(context, progress=silent)), file)
            file.flush()
            futures = [
                self._threads.submit(self._in_child, partial(_run_task, file.name, number))
                for number in range(len(work.tasks))
            ]
            parts = _gather(work, futures, context, done)
        context.progress(work.until)
        return work.then(parts, context)

    def _start_child(self) -> None:
        with self._children_lock:
            if self._closed:
                return
            self._children[threading.get_ident()] = Child(*self._modules)
        # The thread takes no task until its child has loaded the libraries, and answers.
        with suppress(Exception):
            self._in_child(os.getpid)

    def _in_child(self, call: Callable[[], Any]) -> Any:
        child = self._children[threading.get_ident()]
        return child.call(call, "a task", limits().max_job_memory_bytes)


def _gather(
    work: Round[Any], futures: list[Future[Any]], context: Context, done: float
) -> list[Any]:
    """Each task's result, in order. This process runs those that no child has taken."""
    share = max(work.until - done, 0) / len(futures)
    parts: dict[int, Any] = {}
    with_children: set[int] = set()

    def collect(number: int) -> None:
        with_children.remove(number)
        try:
            parts[number] = futures[number].result()
        except Exception:
            # Try again here: a real error is raised, and a crash of the child is made good.
            parts[number] = work.tasks[number](replace(context, progress=silent))

    for number, future in enumerate(futures):
        if not future.cancel():
            with_children.add(number)
            continue
        progress = within(context.progress, done + number * share, done + (number + 1) * share)
        parts[number] = work.tasks[number](replace(context, progress=progress))
        progress(1)
        for finished in [other for other in with_children if futures[other].done()]:
            collect(finished)
    for number in sorted(with_children):
        collect(number)
    return [parts[number] for number in range(len(futures))]


def _run_task(round_file: str, number: int) -> Any:
    tasks, context = _loaded(round_file)
    return tasks[number](context)


@lru_cache(maxsize=1)
def _loaded(round_file: str) -> Any:
    return pickle.loads(Path(round_file).read_bytes())
