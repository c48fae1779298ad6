"""The inputs that answer questions about a table's cells, and opening a table with them."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from cropline.methods.preparation.answers import Answers, CaseAnswer, SuspectAnswer
from cropline.methods.preparation.table import PreparedTable
from cropline.processes.declaration import Model

BY_COLUMN = "Give one answer for all columns, or an answer for each column by its name."

LabelCase = Annotated[
    CaseAnswer | dict[str, CaseAnswer] | None,
    Field(
        title="Labels that differ only in case",
        description="If labels differ only in case, choose whether to ignore the case, which makes "
        f"them one, or to keep them apart. {BY_COLUMN}",
    ),
]
SuspectValues = Annotated[
    SuspectAnswer | dict[str, SuspectAnswer] | None,
    Field(
        title="Values that look like no-data codes",
        description="Whether a value such as a lone 999 is a code for a `missing` one, or `real`. "
        f"{BY_COLUMN}",
    ),
]
MaxRowLoss = Annotated[
    float,
    Field(
        ge=0,
        le=1,
        title="Largest share of rows to lose",
        description="The largest share of rows, from 0 to 1, that may be left out because they "
        "have empty cells.",
    ),
]


def answers_of(inputs: Model) -> Answers:
    return Answers(getattr(inputs, "label_case", None), getattr(inputs, "suspect_values", None))


def open_table(inputs: Model, name: str, columns: Sequence[str] | None = None) -> PreparedTable:
    """Some or all columns of the table input `name`."""
    return PreparedTable(name, getattr(inputs, name).load(columns), answers_of(inputs))
