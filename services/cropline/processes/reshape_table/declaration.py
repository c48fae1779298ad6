from typing import Literal

from pydantic import Field

from cropline.processes.columns import Columns
from cropline.processes.common.answers import LabelCase, SuspectValues
from cropline.processes.declaration import Model, Process, TableOutput
from cropline.processes.reshape_table.terms import TERMS
from cropline.processes.sources import TableInput


class ReshapeInputs(Model):
    dataset: TableInput = Field(description="The table to reshape.")
    to: Literal["wide", "long"] = Field(
        default="wide",
        title="New shape",
        description="`wide` makes a column for each trait or date. `long` makes rows of them.",
    )
    names: Columns | None = Field(
        default=None,
        min_length=1,
        max_length=5,
        title="Columns that give the new headings",
        description="For `wide`, the columns whose cells name the new columns. By default a "
        "column called trait, or else the date.",
    )
    values: Columns | None = Field(
        default=None,
        min_length=1,
        title="Columns of values",
        description="The columns to spread or to stack. For `wide`, by default a column called "
        "value, or else all that change. For `long`, those that end in a date, or else all "
        "traits.",
    )
    ids: Columns | None = Field(
        default=None,
        min_length=1,
        title="Columns that name a row",
        description="For `wide`, the columns that name a new row. By default the plot, the "
        "genotype, the site and the like. Other columns are kept if they have one value for a row.",
    )
    repeats: Literal["mean", "first", "last", "by_day"] | None = Field(
        default=None,
        title="If a cell has several values",
        description="For `wide`: take their `mean`, the `first` or the `last`. `by_day` makes a "
        "row for each day in the column called timestamp, with that day's mean.",
    )
    label_case: LabelCase = None
    suspect_values: SuspectValues = None


RESHAPE_TABLE = Process(
    id="reshape-table",
    title="Long table to wide, or back",
    description="Turns a row for each observation or date into a row for each plot, or back. It "
    "takes the exports of Field Book and BreedBase, and the table of `plot-traits`, as they "
    "are.",
    inputs=ReshapeInputs,
    outputs={
        "table": TableOutput("Reshaped table", "Rows are in the order of the table that you gave.")
    },
    steps="cropline.processes.reshape_table.steps",
    terms=TERMS,
    example={"dataset": "DATASET_ID", "to": "wide"},
)
