"""The inputs and outputs that processes over batches of plant images share. Cheap to import."""

import re
from typing import Annotated, Any, Self

import polars as pl
from pydantic import BeforeValidator, Field, model_validator

from cropline.errors import BadInput
from cropline.methods.preparation.column_names import name_key
from cropline.methods.segmentation.names import SignalName
from cropline.processes.columns import find_column
from cropline.processes.common.answers import SuspectValues, answers_of
from cropline.processes.common.headings import first_present_column
from cropline.processes.common.imaging.image_table import image_rows, open_image_table
from cropline.processes.common.imaging.pairing import pair_masks
from cropline.processes.declaration import FigureOutput, ImagesOutput, Model, TableOutput
from cropline.processes.sources import ImagesInput, TableInput


def _split_commas(value: Any) -> Any:
    parts = [value] if isinstance(value, str | int) else value
    if isinstance(parts, list) and len(parts) == 1 and isinstance(parts[0], str):
        return [part.strip() for part in parts[0].split(",")]
    return parts


CommaList = BeforeValidator(_split_commas)  # a list typed as one piece of text
Pixel = Annotated[int, Field(ge=0, le=10**6)]
Corner = Annotated[
    list[Annotated[float, Field(ge=-1e6, le=1e6)]], Field(min_length=2, max_length=2)
]
IMAGES_HELP = "PNG, JPEG or TIFF images: grey or colour, 8 or 16 bit."
Signal = Annotated[
    SignalName,
    Field(
        title="What marks the plant",
        description="The plant is bright (`intensity`, as in fluorescence), dark on a bright "
        "ground (`inverted`), or `green`. `auto` chooses by whether the image is grey or in "
        "colour.",
    ),
]

MASK_OUTPUTS = {
    "gallery": FigureOutput(
        "Masks on the images",
        "The flagged images first, and then a sample of the batch. Check that the outline follows "
        "the plant.",
    ),
    "masks": ImagesOutput(
        "Masks",
        "A PNG named after each photograph: white (255) on the plant, and black (0) elsewhere.",
    ),
    "overlays": ImagesOutput("Overlays", "JPEGs of each mask's outline on its image."),
    "flagged": TableOutput(
        "Flagged images", "Read these first. Each has an overlay, if it could be read."
    ),
}


class ReadingInputs(Model):
    """How images are read. Subclasses that need them make `images` required."""

    images: ImagesInput | None = Field(default=None, title="Photographs", description=IMAGES_HELP)
    image_table: TableInput | None = Field(
        default=None,
        title="Table about the photographs",
        description='A row for each photograph, with its file name in a column headed "image". '
        "The other columns (date, plant, treatment) are copied into the results.",
    )
    roi: Annotated[list[Pixel], Field(min_length=4, max_length=4), CommaList] | None = Field(
        default=None,
        title="Rectangle to measure",
        description="Its left, top, width and height, in pixels of the upright image. Nothing "
        "outside it counts.",
    )
    roi_polygon: list[Corner] | None = Field(
        default=None,
        min_length=3,
        max_length=10_000,
        title="Outline to measure",
        description="A region of any shape, given by the x and y of each corner in pixels. "
        "Nothing outside it counts.",
    )
    full_scale: float | None = Field(
        default=None,
        gt=0,
        title="Pixel value of white",
        description="The value of white, such as 4095 for 12-bit data in 16-bit files. By default "
        "255, 65535, or 1 for floating point.",
    )
    card_spacing_mm: float | None = Field(
        default=None,
        ge=0.1,
        le=1000,
        title="Chip spacing of the colour card",
        description="The millimetres between the centres of two neighbouring chips on a colour "
        "card of 24 chips. Each image then takes its scale from the card.",
    )
    correct_colours: bool = Field(
        default=False,
        title="Correct colours by the card",
        description="Correct each image by its colour card of 24 chips, before anything is "
        "measured.",
    )
    invert_masks: bool = Field(
        default=False,
        title="Masks are black on white",
        description="The masks that you give show the plant black on white.",
    )
    suspect_values: SuspectValues = None

    @model_validator(mode="after")
    def _region_has_area(self) -> Self:
        if self.roi:
            _, _, width, height = self.roi
            if not (width and height):
                raise ValueError("'roi' is left, top, width, height; its size cannot be 0.")
        if self.roi and self.roi_polygon:
            raise ValueError("Give 'roi' or 'roi_polygon', not both.")
        return self

    @property
    def given_masks(self) -> tuple[str, ImagesInput | None]:
        """The name and value of the input whose masks pair with the images."""
        name = "masks" if "masks" in type(self).model_fields else "reference_masks"
        return name, getattr(self, name)

    def checked(self) -> Self:
        name, masks = self.given_masks
        if self.images and masks:
            pair_masks(self.images.files, masks.files, name)
        if self.images and self.image_table:
            image_rows(self.images.files, self.image_table)
        return super().checked()

    def position_column(self, name: str | None) -> str | None:
        """The column of `image_table` that places images along a curve; None for their order."""
        table = self.image_table
        if table and (name or first_present_column(table.schema, "position")):
            column = find_column(table.schema, name or "position", numeric=True)
            if name_key(column) == "image":
                raise BadInput("The column 'image' holds names. Put the positions in another.")
            return column
        if name and name_key(name) != "position":
            raise BadInput(
                f"The curve runs along '{name}'. Give an 'image_table' with the columns 'image' "
                f"and '{name}'."
            )
        return None

    def positions(self, column: str | None) -> list[float | None]:
        """Each image's value in a column of `image_table`, or else its place by name, from 1."""
        assert self.images
        if column and self.image_table:
            table, rows = open_image_table(self.images.files, self.image_table, answers_of(self))
            return pl.Series(table.numbers([column])[rows, 0], nan_to_null=True).to_list()
        keys = [_numbers_in_order(file.name) for file in self.images.files]
        order = sorted(range(len(keys)), key=lambda index: keys[index])
        places = {index: place for place, index in enumerate(order, 1)}
        return [places[index] for index in range(len(keys))]


def _numbers_in_order(name: str) -> list[str | int]:
    """A key that puts day2 before day10."""
    return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"([0-9]+)", name))]
