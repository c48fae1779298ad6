from typing import Literal, Self

from pydantic import Field

from cropline.errors import BadInput, about_input
from cropline.methods.indices.catalogue import BANDS, Index
from cropline.methods.indices.choosing import AvailableBands, Units
from cropline.methods.indices.columns import assumed_units, choose_for_table
from cropline.phrases import quoted
from cropline.processes.columns import find_column
from cropline.processes.common.answers import SuspectValues, open_table
from cropline.processes.common.headings import columns_matching
from cropline.processes.common.index_choice import IndexChoice, Scale
from cropline.processes.declaration import Process, TableOutput
from cropline.processes.sources import TableInput
from cropline.processes.table_indices.terms import TERMS

Role = Literal["blue", "green", "red", "red_edge", "nir"]


class TableIndicesInputs(IndexChoice):
    dataset: TableInput = Field(description="A table with a column for each band.")
    bands: dict[Role, str] | None = Field(
        default=None,
        min_length=1,
        title="Column of each band",
        description="Which column holds blue, green, red, red edge or near infrared (nir). By "
        "default, the columns named for a band or its symbol (R, G, B, RE, NIR).",
    )
    scale: Scale | None = Field(
        default=None,
        title="Scale of the bands",
        description="A factor that gives colours from 0 to 255 or, with a near-infrared or "
        "red-edge band, reflectance from 0 to 1. It may be written as `1/10000`.",
    )
    suffix: str = Field(
        default="",
        max_length=100,
        title="Ending for the new columns",
        description="Added to the name of each new column, in case the table already has one of "
        "that name.",
    )
    suspect_values: SuspectValues = None

    def checked(self) -> Self:
        with about_input("bands"):
            bands = {
                role: find_column(self.dataset.schema, column, numeric=True)
                for role, column in (self.bands or self._named_bands()).items()
            }
        inputs = self.model_copy(update={"bands": bands})
        indices, _ = inputs.new_columns(assumed_units(bands))
        present = {column.name for column in self.dataset.schema.columns}
        if taken := [i.name + self.suffix for i in indices if i.name + self.suffix in present]:
            raise BadInput(
                f"The table already has {quoted(taken)}, and no column is ever overwritten. Give "
                "'suffix', such as '_new', or choose other 'indices'."
            )
        return inputs

    def prepare(self) -> object:
        columns = list((self.bands or {}).values())
        return open_table(self, "dataset", columns).numbers(columns)

    def new_columns(self, units: Units) -> tuple[list[Index], dict[str, str]]:
        """The indices to add, and the reason for each one that is left out."""
        assert self.bands
        indices, left_out = choose_for_table(
            self.requested_indices, AvailableBands(self.bands, units)
        )
        # A band's own column needs no copy.
        own = [BANDS[r] for r, column in self.bands.items() if column == BANDS[r] + self.suffix]
        indices = [index for index in indices if index.name not in own]
        if not indices:
            raise BadInput(f"No index can be computed from {quoted(list(self.bands))} alone.")
        return indices, left_out

    def _named_bands(self) -> dict[str, str]:
        found = {}
        for role, symbol in BANDS.items():
            headed = columns_matching(self.dataset.schema, symbol.lower(), role.replace("_", ""))
            # A table may have both B (blue) and b (CIELAB).
            numbers = [name for name in headed if self.dataset.column(name).holds_numbers]
            matches = [symbol] if symbol in numbers else numbers
            if len(matches) > 1:
                raise BadInput(f"The {role} band could be {quoted(matches)}. Name its column.")
            if matches or headed:  # a column of text is refused next, with its stray cells
                found[role] = (matches or headed)[0]
        if not found:
            raise BadInput(
                "No column is named for a band. Say in 'bands' which column holds each, such as "
                "R_avg for red."
            )
        return found


TABLE_INDICES = Process(
    id="table-indices",
    title="Vegetation indices from band columns",
    description="Adds colour and multispectral indices, or formulas of your own, to a table that "
    "holds band values such as each plant's mean red, green and blue.",
    inputs=TableIndicesInputs,
    outputs={
        "table": TableOutput("Rows with indices", "The table as given, then a column per index."),
        "indices": TableOutput("Indices", "Each new column's formula and range."),
    },
    steps="cropline.processes.table_indices.steps",
    terms=TERMS,
    libraries=("numba",),
    example={"dataset": "DATASET_ID", "bands": {"red": "R", "green": "G", "blue": "B"}},
)
