"""The inputs that answer questions about a table's cells, and opening a table with them."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from cropline.methods.preparation.answers import Answers, CaseAnswer, SuspectAnswer
from cropline.methods.preparation.table import PreparedTable
from cropline.processes.declaration import Model

BY_COLUMN = "One word settles every column, and an object settles those that it names."

LabelCase = Annotated[
    CaseAnswer | dict[str, CaseAnswer] | None,
    Field(
        description="If labels differ only in case, `ignore` makes them one and `keep` leaves them "
        f"apart. {BY_COLUMN}"
    ),
]
SuspectValues = Annotated[
    SuspectAnswer | dict[str, SuspectAnswer] | None,
    Field(
        description="Whether a value such as a lone 999 is a code for a `missing` one, or `real`. "
        f"{BY_COLUMN}"
    ),
]
MaxRowLoss = Annotated[
    float,
    Field(
        ge=0, le=1, description="The largest share of rows that may be left out for empty cells."
    ),
]


def answers_of(inputs: Model) -> Answers:
    return Answers(getattr(inputs, "label_case", None), getattr(inputs, "suspect_values", None))


def open_table(inputs: Model, name: str, columns: Sequence[str] | None = None) -> PreparedTable:
    """Some or all columns of the table input `name`."""
    return PreparedTable(name, getattr(inputs, name).load(columns), answers_of(inputs))
