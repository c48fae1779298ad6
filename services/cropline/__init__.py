"""Crop analytics: the methods, the processes built on them, and the job life cycle."""

from typing import TYPE_CHECKING, Any

from cropline.runtime import share_compiled_code

if TYPE_CHECKING:
    from cropline.processes.local import run

__all__ = ["run"]

share_compiled_code()


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts without polars or pydantic.
    if name == "run":
        from cropline.processes.local import run

        return run
    raise AttributeError(name)
