from typing import Annotated, Self

import numpy as np
from pydantic import Field

from cropline.errors import BadInput
from cropline.methods.preparation.folds import grouped_folds, shuffled_folds
from cropline.methods.preparation.validation_units import named_units
from cropline.phrases import quoted
from cropline.processes.columns import ColumnOf, find_column
from cropline.processes.common.answers import LabelCase, answers_of
from cropline.processes.common.imaging.image_table import open_image_table
from cropline.processes.common.imaging.inputs import IMAGES_HELP, ReadingInputs
from cropline.processes.common.imaging.pairing import pair_masks
from cropline.processes.common.units import UnitNames
from cropline.processes.declaration import FigureOutput, ModelOutput, Process, Seed, TableOutput
from cropline.processes.segmenter_model.terms import TERMS
from cropline.processes.sources import ImagesInput


class SegmenterModelInputs(ReadingInputs):
    images: ImagesInput = Field(title="Photographs", description=IMAGES_HELP)
    reference_masks: ImagesInput = Field(
        title="Correct masks",
        description="Masks to learn from. Each is named like its photograph but for the ending, "
        "and any value but 0 is plant. Five to ten varied images are a good start.",
    )
    folds: int = Field(
        default=5,
        ge=2,
        le=20,
        title="Number of validation rounds",
        description="The photographs are split into this many parts (folds), and each is scored "
        "by a model that learnt from the others.",
    )
    fold_group: Annotated[UnitNames, ColumnOf("image_table")] | None = Field(
        default=None,
        title="Photographs to hold out together",
        description="The column of `image_table` (plant, plot, day) whose photographs are held "
        "out together, or several that name such a unit together.",
    )
    seed: Seed = 0
    label_case: LabelCase = None

    def checked(self) -> Self:
        if self.fold_group:
            masks = pair_masks(self.images.files, self.reference_masks.files, "reference_masks")
            self.folds_of([index for index, mask in enumerate(masks) if mask])
        return super().checked()

    def folds_of(self, indices: list[int]) -> np.ndarray:
        """The fold of each of these images."""
        if not self.fold_group:
            return shuffled_folds(len(indices), self.folds, self.seed)
        if not self.image_table:
            raise BadInput("'fold_group' names a column of 'image_table'. Give that table.")
        if find_column(self.image_table.schema, "image") in self.fold_group:
            raise BadInput("Each image is held out whole already. Leave 'fold_group' out.")
        table, rows = open_image_table(self.images.files, self.image_table, answers_of(self))
        no_row = table.frame.height - 1  # the empty row that stands for images that have none
        if lacking := [self.images.files[i].name for i in indices if rows[i] == no_row]:
            raise BadInput(
                f"'image_table' has no row for {quoted(lacking)}, and so no 'fold_group'."
            )
        units = named_units(table, self.fold_group, rows[indices])
        return grouped_folds(units.codes, self.folds, self.seed)


SEGMENTER_MODEL = Process(
    id="segmenter-model",
    title="Train a segmenter to find your plants",
    description="Learns to find plants from a few photographs and their masks, for a set-up "
    "where the default method fails. It is scored beside the default, on photographs that it "
    "did not learn from.",
    inputs=SegmenterModelInputs,
    outputs={
        "table": TableOutput(
            "Validation by image",
            "One row per image and method. The trained model's rows come from a model that never "
            "saw that image.",
        ),
        "scores": TableOutput(
            "Model against default",
            "Overlap with the correct masks (IoU) over the held-out images.",
        ),
        "iou_plot": FigureOutput(
            "Overlap with the reference masks",
            "Each dot is a held-out image. An IoU of 1 is a perfect match.",
        ),
        "gallery": FigureOutput(
            "Masks on held-out images",
            "The correct mask, the trained model's and the default method's.",
        ),
        "model": ModelOutput(
            "Trained segmenter",
            "Trained on every photograph. Use it in `segment`, `canopy-texture`, `plant-traits` "
            "or `plot-traits`.",
        ),
    },
    steps="cropline.processes.segmenter_model.steps",
    terms=TERMS,
    libraries=("opencv-python-headless", "scikit-learn"),
    example={"images": "IMAGE_SET_ID", "reference_masks": "MASK_SET_ID"},
)
