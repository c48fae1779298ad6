"""The errors that users see, sorted by who must act. Messages name the cause and the cure."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any

MOST_CELLS_SHOWN = 20  # the most cells that one question shows


class CroplineError(Exception):
    """An error whose message is written for the user."""


class BadInput(CroplineError, ValueError):
    """The data or the parameters cannot be used as they are. Never retried."""


class TooLarge(BadInput):
    """The input is past a stated limit."""


@dataclass(frozen=True)
class Cell:
    column: str
    row: int  # of the data, from 1
    value: str


@dataclass(frozen=True)
class Choice:
    """One answer: words for a button, and what to add to the request."""

    label: str
    inputs: dict[str, Any]


@dataclass(frozen=True)
class Question:
    input: str  # the input whose value answers the question
    choices: list[Choice]
    cells: list[Cell] = field(default_factory=list)
    table: str | None = None  # the input that holds the cells
    with_file: bool = False  # the answer is a table option, so the file must be sent again

    def about_table(self, name: str) -> "Question":
        """The question with its table option spelt as a job's request has it: `name.option`."""
        if self.table or not self.with_file:
            return self
        choices = [
            Choice(choice.label, {f"{name}.{key}": value for key, value in choice.inputs.items()})
            for choice in self.choices
        ]
        return replace(self, input=f"{name}.{self.input}", choices=choices, table=name)

    def document(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "Question":
        return cls(
            document["input"],
            [Choice(choice["label"], choice["inputs"]) for choice in document["choices"]],
            [Cell(cell["column"], cell["row"], cell["value"]) for cell in document["cells"]],
            document["table"],
            document["with_file"],
        )


class AmbiguousInput(BadInput):
    """The data has two readings that give different numbers, and the sender must choose."""

    def __init__(self, message: str, question: Question) -> None:
        super().__init__(message)
        self.question = question

    def __reduce__(self) -> tuple[Any, ...]:
        # An exception is otherwise pickled with its message alone, and the question would be lost.
        return type(self), (str(self), self.question)


class NumericalFailure(CroplineError):
    """The input is well formed, but the method has no answer for it. Never retried."""


class NotFound(CroplineError):
    """No such thing, or it belongs to another tenant."""


class NoSuchProcess(NotFound):
    """Apart from `NotFound`, since OGC API - Processes gives it a problem type of its own."""


class LostFile(CroplineError):
    """The object store no longer has a file that the database names."""


class Conflict(CroplineError):
    """The request is valid, but the present state does not allow it."""


class TooBusy(CroplineError):
    """The tenant is past its request rate or its share of the queue."""


class Outage(CroplineError):
    """The database or the object store cannot be used now. Always retried."""


@contextmanager
def reading_table(name: str) -> Iterator[None]:
    """Make a question that is raised inside refer to the table input `name` alone."""
    try:
        yield
    except AmbiguousInput as error:
        error.question = error.question.about_table(name)
        raise


@contextmanager
def about_input(name: str) -> Iterator[None]:
    """Put the input's name in front of the message of a refusal that is raised inside."""
    try:
        yield
    except (BadInput, NotFound) as error:
        error.args = (f"'{name}': {error}",)
        raise
