"""The inputs that say how plants are found. Cheap to import."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from cropline.errors import BadInput
from cropline.formats.models import StoredModel
from cropline.methods.segmentation.curve import Curve
from cropline.methods.segmentation.names import (
    CURVE_KIND,
    MIN_AREA,
    NET_MIN_AREA,
    PAPER_POSITIONS,
    SEGMENTER_KIND,
    WITH_FLOOR,
    EdgeOperator,
    MethodName,
)
from cropline.phrases import quoted
from cropline.processes.columns import ColumnOf
from cropline.processes.common.imaging.inputs import IMAGES_HELP, ReadingInputs, Signal
from cropline.processes.sources import ImagesInput, ModelInput

OVERLAYS_BY_DEFAULT = 100
METHOD_HELP = (
    "`auto` suits fluorescence, field and cabinet images; `colour` is a quicker rule that finds "
    "green; `cfit-kmeans` is the published method. If you give a trained segmenter, it is used "
    "by default."
)
PotCounts = Annotated[list[Annotated[int, Field(ge=1, le=100)]], Field(min_length=2, max_length=2)]


def _as_counts(value: Any) -> Any:
    """People write 4,5 and 4x5, and a command line gives its one word as a list."""
    if isinstance(value, list | tuple) and len(value) == 1:
        value = value[0]
    if isinstance(value, str) and (counts := re.fullmatch(r"\W*(\d+)\D+(\d+)\W*", value)):
        return list(counts.groups())
    if not (value in (None, "auto") or isinstance(value, list | tuple)):
        raise ValueError("Give the rows and the columns, such as 4,5, or give auto.")
    return value


class SegmentingInputs(ReadingInputs):
    """How plants are found, whatever the method."""

    images: ImagesInput = Field(title="Photographs", description=IMAGES_HELP)
    model: ModelInput | None = Field(
        default=None,
        title="Trained segmenter",
        description="A model from `segmenter-model`, or a curve from `threshold-curve`.",
    )
    signal: Signal = "auto"
    floor: Literal["auto", "fixed", "curve", "paper"] = Field(
        default="auto",
        title="Source of the background level",
        description="Pixels below this level (the floor of CfitK-means) are never plant. `auto` "
        "finds it in each image, `fixed` takes `threshold`, `curve` takes a curve from "
        "`threshold-curve`, and `paper` takes the published curve. If you give a level or a "
        "curve, it is used.",
    )
    threshold: float | None = Field(
        default=None,
        ge=0,
        le=65535,
        title="Fixed background level",
        description="Pixels below this value of brightness or greenness are never plant.",
    )
    position: Annotated[str, ColumnOf("image_table", numeric=True)] | None = Field(
        default=None,
        title="Column of places in the series",
        description="For a curve from `threshold-curve`: the column of `image_table`, such as "
        "the day, that places each image along it. By default the curve's own column, or one "
        'headed "position", or else the order of the file names from 1.',
    )
    min_area: int | None = Field(
        default=None,
        ge=0,
        le=10**8,
        title="Smallest piece in pixels",
        description="Smaller pieces are dropped by `auto`, `colour`, `cfit-kmeans` and a trained "
        f"segmenter. By default {MIN_AREA}, or {NET_MIN_AREA} where `auto` uses its network.",
    )
    min_share: float = Field(
        default=0,
        ge=0,
        le=1,
        title="Smallest piece as a share",
        description="After any method, drop the pieces that are smaller than this share of the "
        "largest and lie apart from the plant.",
    )
    pots: Annotated[Literal["auto"] | PotCounts, BeforeValidator(_as_counts)] | None = Field(
        default=None,
        title="Rows and columns of pots",
        description="For trays seen from above: the rows and columns of pots, such as `4,5`, or "
        "`auto` to count them. Each pot gets a row of the table.",
    )
    leave_out_card: bool = Field(
        default=True,
        title="Leave out the colour card",
        description="Keep a colour card of 24 chips from being taken for plant. This applies to "
        "the methods `auto` and `colour`, and to a trained segmenter.",
    )
    edge_operator: EdgeOperator = Field(
        default="sobel",
        title="Edge detector",
        description="How the method `edges` finds edges. Other methods ignore it.",
    )
    save_overlays: bool | None = Field(
        default=None,
        title="Save outlined photographs",
        description="Keep each photograph with the plant's outline drawn on it. By default all are "
        f"kept if there are up to {OVERLAYS_BY_DEFAULT}, and otherwise the flagged ones.",
    )

    @property
    def mask_model(self) -> ModelInput | None:
        """A subclass whose `model` is of another kind returns its own input here."""
        return self.model

    @property
    def curve(self) -> Curve | None:
        model = self.mask_model
        if not model or model.model_kind != CURVE_KIND:
            return None
        stored = StoredModel(CURVE_KIND, model.described.meta, name=model.name)
        return stored.checked_meta(CURVE_KIND, Curve)

    @property
    def has_segmenter(self) -> bool:
        return self.mask_model is not None and self.mask_model.model_kind == SEGMENTER_KIND

    def checked_for(self, methods: Sequence[MethodName]) -> Self:
        """Settle the floor, and refuse inputs that none of the `methods` would use."""
        if self.mask_model and not (self.has_segmenter or self.curve):
            raise BadInput(
                f"'{self.mask_model.name}' is a '{self.mask_model.model_kind}' model, which cannot "
                "segment images. Give one from 'segmenter-model' or 'threshold-curve'."
            )
        if self.has_segmenter != ("model" in methods):
            raise BadInput(
                "The method called model and a 'model' from 'segmenter-model' go together. Give "
                "both or neither."
            )
        floor = self._floor_mode()
        if floor != "auto" and not set(WITH_FLOOR) & set(methods):
            raise BadInput("Only the methods 'auto', 'colour' and 'cfit-kmeans' have a floor.")
        signal, curve = self.signal, self.curve
        curve_signal = curve.signal if curve else None
        needed = "intensity" if floor == "paper" else curve_signal
        if needed and signal not in ("auto", needed):
            raise BadInput(f"The curve is for the signal '{needed}', not '{signal}'.")
        signal = curve_signal or signal
        position = None
        if floor in ("curve", "paper"):
            position = self.position_column(self.position or (curve.position if curve else None))
        if floor == "paper":
            self._check_paper_positions(position)
        return self.model_copy(update={"floor": floor, "signal": signal, "position": position})

    def _floor_mode(self) -> str:
        given = []
        if self.threshold is not None:
            given.append("fixed")
        if self.curve is not None:
            given.append("curve")
        mode = given[0] if given and self.floor == "auto" else self.floor
        needed = [mode] if mode in ("fixed", "curve") else []
        if given != needed:
            raise BadInput(
                "The floor 'fixed' takes 'threshold', and 'curve' takes a 'model' from "
                f"'threshold-curve'. Give just what the floor '{mode}' takes."
            )
        return mode

    def _check_paper_positions(self, column: str | None) -> None:
        placed = zip(self.images.files, self.positions(column), strict=True)
        if outside := [f.name for f, at in placed if at is None or not 1 <= at <= PAPER_POSITIONS]:
            raise BadInput(
                f"The published curve holds for positions 1 to {PAPER_POSITIONS}, which leaves "
                f"out {quoted(outside)}. Use the floor 'auto', or fit your own in "
                "'threshold-curve'."
            )


class PlantImageInputs(SegmentingInputs):
    """For a process that measures the plant in each image, from a given mask or by segmenting."""

    masks: ImagesInput | None = Field(
        default=None,
        title="Ready masks",
        description="Images that mark the plant, each named like its photograph but for the "
        "ending. Any value but 0 is plant. Without them, the plants are found for you.",
    )
    method: MethodName = Field(
        default="auto", title="How to find the plant", description=METHOD_HELP
    )
    save_masks: bool = Field(
        default=False, description="Keep each photograph's mask, to download or to use again."
    )

    def checked(self) -> Self:
        if self.masks and (self.mask_model or self.method != "auto" or self.threshold is not None):
            raise BadInput("'masks' leave nothing to segment. Give them, or a method or model.")
        method = "model" if self.has_segmenter and self.method == "auto" else self.method
        return super().checked().checked_for([method]).model_copy(update={"method": method})
