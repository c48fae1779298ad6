from typing import Annotated, Self

import polars as pl
from pydantic import Field, field_validator

from cropline.errors import BadInput
from cropline.methods.plants.names import Dimension
from cropline.processes.columns import ColumnOf
from cropline.processes.declaration import FigureOutput, Process, TableOutput
from cropline.processes.imaging.inputs import MASK_OUTPUTS
from cropline.processes.imaging.segmenting_inputs import PlantImageInputs
from cropline.processes.plant_traits.views import plant_keys

CITATION = (
    "Ma, Wu, Shen, Duan and Liu (2021). ML-LME: a plant growth situation analysis model using the "
    "hierarchical effect of fractal dimension. Mathematics 9(12), 1322. doi:10.3390/math9121322."
)

Scales = Annotated[list[Annotated[int, Field(ge=1, le=10**5)]], Field(min_length=3, max_length=50)]


class PlantTraitsInputs(PlantImageInputs):
    min_share: float = Field(
        default=0.01,
        ge=0,
        le=1,
        description="Segmented pieces under this share of the largest are dropped unless they lie "
        "beside the plant, since one far speck would set its height.",
    )
    mm_per_pixel: float | None = Field(
        default=None,
        ge=1e-6,
        le=1e6,
        description="The scale at the plant. With it, PW, PH_V and PH are in mm and SA is in mm².",
    )
    plant_id: Annotated[list[str], ColumnOf("image_table")] | None = Field(
        default=None,
        min_length=1,
        description="Columns of `image_table` that together name one plant on one occasion, such "
        "as plant and date. Its views are averaged.",
    )
    plant_from_name: str | None = Field(
        default=None,
        max_length=200,
        description="Or a regular expression whose first group takes the plant from a file's "
        "name: `^(.+)_view` reads `A7` from `A7_view3.png`.",
    )
    scales: dict[Dimension, Scales] | None = Field(
        default=None,
        description='Scales in pixels to use instead of the default ones: `{"DBCB": [3, 9, 27]}`.',
    )

    @field_validator("plant_from_name")
    @classmethod
    def _has_a_group(cls, pattern: str | None) -> str | None:
        try:
            if pattern is None or pl.Series([""]).str.extract_groups(pattern).struct.fields:
                return pattern
        except pl.exceptions.PolarsError:
            pass
        raise ValueError("Give a regular expression with a group in brackets, like '^(.+)_view'.")

    def checked(self) -> Self:
        if self.plant_id and self.plant_from_name:
            raise BadInput("Give 'plant_id' or 'plant_from_name', not both.")
        if self.plant_id and not self.image_table:
            raise BadInput("'plant_id' names columns of 'image_table'. Give that table too.")
        plant_keys(self)
        return super().checked()


PLANT_TRAITS = Process(
    id="plant-traits",
    title="Plant shape traits and fractal dimensions",
    description="Measures the size, compactness, texture and five fractal dimensions of the plant "
    "in each side-view image. Joined to weights, the table feeds `growth-model`.",
    inputs=PlantTraitsInputs,
    outputs={
        "table": TableOutput("Traits by image", "One row per image, with any flag's reason."),
        "plants": TableOutput(
            "Traits by plant", "The mean of each plant's views, when the plants are named."
        ),
        "fractal_counts": TableOutput(
            "Counts behind the dimensions", "Per image, dimension and scale, with the line's R²."
        ),
        "fractal_lines": FigureOutput(
            "The lines behind the dimensions",
            "Both scales are logarithmic. A dimension is the slope of its line, and means most "
            "when the points lie straight.",
        ),
        **MASK_OUTPUTS,
    },
    steps="cropline.processes.plant_traits.steps",
    citation=CITATION,
    libraries=("opencv-python-headless", "numba"),
    example={"images": "IMAGE_SET_ID", "mm_per_pixel": 0.8},
)
