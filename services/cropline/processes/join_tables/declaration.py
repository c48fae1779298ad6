from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from cropline.errors import BadInput
from cropline.methods.joining.keys import Join, JoinKind, OtherIds
from cropline.methods.joining.matching import RowMatch, match_rows
from cropline.processes.columns import ColumnOf, find_column
from cropline.processes.common.answers import LabelCase, answers_of
from cropline.processes.common.joining import join_side, key_pairs
from cropline.processes.declaration import Model, Process, TableOutput
from cropline.processes.join_tables.terms import TERMS
from cropline.processes.sources import TableInput


class JoinInputs(Model):
    left: TableInput = Field(
        title="First table", description="The table to add columns to, such as traits per flight."
    )
    right: TableInput = Field(
        title="Second table",
        description="The table to look up, such as field notes, with at most one row for each id.",
    )
    on: Annotated[list[str], ColumnOf("left")] | None = Field(
        default=None,
        min_length=1,
        title="Id columns of both tables",
        description="The columns by which rows are matched, such as the plot, if both tables "
        "give them the same name.",
    )
    left_on: Annotated[list[str], ColumnOf("left")] | None = Field(
        default=None,
        min_length=1,
        title="Id columns of the first table",
        description="Use these in place of `on`, if the two tables name their id columns "
        "differently.",
    )
    right_on: Annotated[list[str], ColumnOf("right")] | None = Field(
        default=None,
        min_length=1,
        title="Id columns of the second table",
        description="The partners of `left_on`, in the same order.",
    )
    how: JoinKind = Field(
        default="left",
        title="Rows to keep",
        description="Keep every row of the first table (left), only the rows that match "
        "(inner), every row of the second table (right), or every row of both (full).",
    )
    match_dates: bool = Field(
        default=True,
        title="Match by date too",
        description="If both tables have a column called date, rows must agree in it as well.",
    )
    max_days: int = Field(
        default=0,
        ge=0,
        le=3660,
        title="Most days apart",
        description="Take the nearest date within this many days, the earlier one on a tie.",
    )
    missing_values: list[str | float] = Field(
        default=[],
        max_length=100,
        title="No-data codes",
        description="Codes that mean no value, such as -9999.",
    )
    missing_in: Literal["right", "left", "both"] = Field(
        default="right",
        title="Table with the no-data codes",
        description="The table in which `missing_values` are emptied: the first (left), the "
        "second (right) or both. Ids are never changed.",
    )
    other_ids: OtherIds | None = Field(
        default=None,
        title="If other ids disagree",
        description="If matched rows disagree in another id that both tables have, such as the "
        "site: `match` matches by that id too, and `ignore` joins them all the same.",
    )
    label_case: LabelCase = None

    @field_validator("missing_values", mode="before")
    @classmethod
    def _one_or_many(cls, codes: object) -> object:
        return [codes] if isinstance(codes, int | float) else codes

    @model_validator(mode="after")
    def _keys_are_given_once(self) -> Self:
        by_one_name = self.on and not (self.left_on or self.right_on)
        by_two_names = self.left_on and self.right_on and not self.on
        if not (by_one_name or by_two_names):
            raise ValueError("Name the id columns with 'on', or with 'left_on' and 'right_on'.")
        return self

    def checked(self) -> Self:
        left_on, right_on = list(self.on or self.left_on or ()), list(self.right_on or ())
        try:
            right_on += [find_column(self.right.schema, name) for name in self.on or ()]
        except BadInput as error:
            raise BadInput(
                f"'on', in the second table: {error} If the names differ, give 'left_on' and "
                "'right_on'."
            ) from None
        if len(left_on) != len(right_on):
            raise BadInput(
                f"'left_on' names {len(left_on)} columns and 'right_on' {len(right_on)}. "
                "Give each key its partner."
            )
        names = list(zip(left_on, right_on, strict=True))
        schemas = self.left.schema, self.right.schema
        keys = key_pairs(*schemas, names, match_dates=self.match_dates, max_days=self.max_days)
        left_on, right_on = [name for name, _ in keys], [name for _, name in keys]
        return self.model_copy(update={"on": None, "left_on": left_on, "right_on": right_on})

    def prepare(self) -> RowMatch:
        keys = list(zip(self.left_on or (), self.right_on or (), strict=True))
        left = join_side("left", self.left.load(), self.left.schema)
        right = join_side("right", self.right.load(), self.right.schema)
        join = Join(keys, self.how, self.max_days, self.other_ids)
        return match_rows(left, right, join, answers_of(self))


JOIN_TABLES = Process(
    id="join-tables",
    title="Join two tables",
    description="Adds the columns of one table to the rows of another, by plot id and by the "
    "same or the nearest date, and lists the ids that found no partner.",
    inputs=JoinInputs,
    outputs={
        "table": TableOutput("Joined rows", "In the order of the first table."),
        "unmatched": TableOutput(
            "Ids without a partner",
            "One row for each id that only one table has. The first table is called left here, "
            "and the second right.",
        ),
    },
    steps="cropline.processes.join_tables.steps",
    terms=TERMS,
    example={"left_on": ["plot"], "right_on": ["plot_id"], "missing_values": [-9999]},
)
