"""What can go wrong, by whose move it is next. Messages name the cause and the cure."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

LISTED_NAMES = 12


class CroplineError(Exception):
    """An error whose message is written for the user."""


class BadInput(CroplineError, ValueError):
    """The data or the parameters cannot be used as they are. Never retried."""


class TooLarge(BadInput):
    """The input is past a stated limit."""


class NumericalFailure(CroplineError):
    """The input is well formed, but the method has no answer for it. Never retried."""


class NotFound(CroplineError):
    """No such thing, or it belongs to another tenant."""


class NoSuchProcess(NotFound):
    """The standard gives this a problem type of its own."""


class Conflict(CroplineError):
    """The request is right, but not in the present state."""


class TooBusy(CroplineError):
    """The tenant is past its request rate or its share of the queue."""


class Outage(CroplineError):
    """The database or the object store cannot be used now. Always retried."""


@contextmanager
def about_input(name: str) -> Iterator[None]:
    """Begin a refusal's message with the input that it is about."""
    try:
        yield
    except (BadInput, NotFound) as error:
        error.args = (f"'{name}': {error}",)
        raise


def quoted(names: Sequence[str]) -> str:
    """Names for a message, cut short when there are many."""
    listed = ", ".join(f"'{name}'" for name in names[:LISTED_NAMES])
    return listed + (f" and {len(names) - LISTED_NAMES} more" if len(names) > LISTED_NAMES else "")
