"""What a process is timed on.

Each module in `cases/` has `CASES`, from process id to a function that writes that process's input
files into a folder and returns the Case. "large" is ten times "usual". "other" has another shape,
such as many columns in place of many rows; a process that has none returns None.
"""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

Size = Literal["small", "usual", "other", "large"]


@dataclass(frozen=True)
class Rival:
    """Other code on the same files, timed once in an interpreter of its own, after its imports."""

    name: str
    call: partial[object]  # of a module-level function, since it is pickled
    environment: str | None = None  # a requirements-NAME.txt, if it cannot run in ours
    share: float = 1  # of the work that `call` does, where the whole would take too long


@dataclass(frozen=True)
class Case:
    about: str  # the input's size, such as "3,000 × 30"
    inputs: dict[str, Any]  # as for `cropline.run`; a file input is a Path, a folder for images
    peer: Rival | None = None  # what a user would otherwise run
    floor: Rival | None = None  # work that nobody can avoid, such as decoding
    compared: tuple[str, ...] = ("table",)  # the outputs that the peer makes too
    environment: dict[str, str] = field(default_factory=dict)  # settings that Cropline needs
    servers: ExitStack | None = None  # that the inputs link to, stopped once the case is timed


Maker = Callable[[Path, Size], Case | None]
