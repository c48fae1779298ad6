from typing import Annotated, Self

import polars as pl
from pydantic import Field, model_validator

from cropline.errors import BadInput
from cropline.methods.preparation.adjustments import Note
from cropline.methods.segmentation.curve import MAX_DEGREE, check_points
from cropline.processes.columns import ColumnOf, NumberColumn, find_column
from cropline.processes.common.answers import open_table
from cropline.processes.common.citations import CANOPY_PAPER
from cropline.processes.common.imaging.inputs import ReadingInputs, Signal
from cropline.processes.declaration import FigureOutput, ModelOutput, Process, TableOutput
from cropline.processes.sources import ImagesInput, TableInput
from cropline.processes.threshold_curve.terms import TERMS


class ThresholdCurveInputs(ReadingInputs):
    dataset: TableInput | None = Field(
        default=None,
        title="Table of thresholds",
        description="In place of `images`: a row for each place in the series, with the "
        "threshold that you chose there.",
    )
    reference_masks: ImagesInput | None = Field(
        default=None,
        title="Correct masks",
        description="Masks that you trust, each named like its photograph but for the ending. "
        "Each image's threshold is then the one that matches its mask best; without them, it is "
        "the background level found in the image.",
    )
    position: Annotated[str, ColumnOf("dataset", numeric=True, also="image_table")] | None = Field(
        default=None,
        title="Column of places in the series",
        description="The number column, such as the day, of `dataset` or `image_table` that "
        'places each point. By default one headed "position", or else the order of the file '
        "names from 1.",
    )
    threshold: NumberColumn = Field(
        default="threshold",
        title="Column of thresholds",
        description="The column of `dataset` that holds the thresholds.",
    )
    degree: int = Field(
        default=3,
        ge=1,
        le=MAX_DEGREE,
        title="Degree of the curve",
        description="1 is a straight line, and each degree more allows one more bend.",
    )
    signal: Signal = "auto"

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        with_images = self.images or self.reference_masks or self.image_table
        if not (self.dataset or self.images) or (self.dataset and with_images):
            raise ValueError(
                "Give either 'dataset' (positions and thresholds) or 'images' (best with "
                "'reference_masks')."
            )
        return self

    def checked(self) -> Self:
        if not self.dataset:
            position = self.position_column(self.position)
            known = [at for at in self.positions(position) if at is not None]
            check_points(len(known), len(set(known)), self.degree)
            return super().checked().model_copy(update={"position": position})
        position = find_column(self.dataset.schema, self.position or "position", numeric=True)
        if position == self.threshold:
            raise BadInput("'position' and 'threshold' name one column. Choose two.")
        inputs = self.model_copy(update={"position": position})
        points = inputs.points()[0].drop_nulls()
        check_points(points.height, points["position"].n_unique(), self.degree)
        return inputs

    def points(self) -> tuple[pl.DataFrame, list[Note]]:
        """The position and threshold in each row of `dataset`."""
        columns = [str(self.position), self.threshold]
        table = open_table(self, "dataset", columns)
        points = pl.from_numpy(table.numbers(columns), ["position", "threshold"], orient="row")
        return points.fill_nan(None), table.notes


THRESHOLD_CURVE = Process(
    id="threshold-curve",
    title="Threshold curve for a drifting background",
    description="Does the background get brighter or darker through a series of photographs? "
    "Fits a curve to the level below which a pixel is never plant (the floor of CfitK-means). "
    "`segment` and `canopy-texture` can then follow it.",
    inputs=ThresholdCurveInputs,
    outputs={
        "table": TableOutput(
            "Coefficients", "One row per power of the position, highest first, with 95% bounds."
        ),
        "points": TableOutput("Thresholds", "Each threshold, its fitted value and the residual."),
        "curve": FigureOutput("Thresholds and the fitted curve", "Residuals should show no trend."),
        "model": ModelOutput(
            "Model",
            "The curve. Use it in `segment` or `canopy-texture`, for images of the same series.",
        ),
    },
    steps="cropline.processes.threshold_curve.steps",
    terms=TERMS,
    citation=CANOPY_PAPER,
    libraries=("statsmodels",),
    example={"dataset": "DATASET_ID", "position": "day", "threshold": "threshold"},
)
