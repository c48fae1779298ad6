"""The inputs that say how side-view images are measured, in training and in prediction."""

from typing import Annotated, Self

import polars as pl
from pydantic import Field, field_validator

from cropline.errors import BadInput
from cropline.methods.plants.names import Dimension
from cropline.methods.plants.views import PlantIds
from cropline.processes.columns import ColumnOf
from cropline.processes.common.answers import LabelCase, answers_of
from cropline.processes.common.imaging.segmenting_inputs import PlantImageInputs
from cropline.processes.common.plants.plant_ids import ids_from_names, ids_from_table

Scales = Annotated[list[Annotated[int, Field(ge=1, le=10**5)]], Field(min_length=3, max_length=50)]


class PlantTraitsInputs(PlantImageInputs):
    min_share: float = Field(
        default=0.01,
        ge=0,
        le=1,
        title="Smallest piece as a share",
        description="Segmented pieces under this share of the largest are dropped unless they lie "
        "beside the plant, since one far speck would set its height.",
    )
    mm_per_pixel: float | None = Field(
        default=None,
        ge=1e-6,
        le=1e6,
        title="Millimetres per pixel",
        description="The scale at the plant. With it, widths and heights are in mm and areas in "
        "mm²; without it, they are in pixels.",
    )
    plant_id: Annotated[list[str], ColumnOf("image_table")] | None = Field(
        default=None,
        min_length=1,
        title="Columns that name the plant",
        description="Columns of `image_table` that together name one plant on one occasion, such "
        "as plant and date. Its views are averaged.",
    )
    plant_from_name: str | None = Field(
        default=None,
        max_length=200,
        title="Plant's name within the file name",
        description="In place of `plant_id`: a regular expression whose first brackets mark the "
        "plant in a file's name. `^(.+)_view` reads A7 from A7_view3.png.",
    )
    scales: dict[Dimension, Scales] | None = Field(
        default=None,
        title="Scales of the fractal dimensions",
        description="For any dimension, three or more sizes in pixels to use in place of its "
        "usual ones, such as 3, 9 and 27 for DBCB.",
    )
    label_case: LabelCase = None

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
        if self.mm_per_pixel and self.card_spacing_mm:
            raise BadInput("Give 'mm_per_pixel' or 'card_spacing_mm', not both.")
        if self.plant_id and not self.image_table:
            raise BadInput("'plant_id' names columns of 'image_table'. Give that table too.")
        self.plant_ids()  # refuses an image that has no plant's name
        return super().checked()

    def plant_ids(self) -> PlantIds | None:
        """Which plant each image shows; None when the plants are not named."""
        images = self.images.files
        if self.plant_from_name:
            return ids_from_names(images, self.plant_from_name, answers_of(self))
        if self.plant_id and self.image_table:
            return ids_from_table(images, self.image_table, self.plant_id, answers_of(self))
        return None
