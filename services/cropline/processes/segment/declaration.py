from typing import Annotated, Self

from pydantic import Field

from cropline.methods.segmentation.names import MethodName
from cropline.processes.common.citations import CANOPY_PAPER
from cropline.processes.common.imaging.inputs import MASK_OUTPUTS, CommaList
from cropline.processes.common.imaging.segmenting_inputs import METHOD_HELP, SegmentingInputs
from cropline.processes.declaration import FigureOutput, ImagesOutput, Process, TableOutput
from cropline.processes.segment.terms import TERMS
from cropline.processes.sources import ImagesInput


class SegmentInputs(SegmentingInputs):
    method: Annotated[list[MethodName], CommaList] = Field(
        default=["auto"],
        min_length=1,
        max_length=20,
        title="How to find the plant",
        description=f"One method, or several to compare. {METHOD_HELP}",
    )
    reference_masks: ImagesInput | None = Field(
        default=None,
        title="Correct masks",
        description="Masks that you trust, to score the methods against. Each is named like its "
        "photograph but for the ending, and any value but 0 is plant.",
    )
    save_masked: bool = Field(
        default=False,
        title="Save plants on black",
        description="Keep each photograph with everything but the plant blackened.",
    )

    def checked(self) -> Self:
        methods = list(dict.fromkeys(self.method))
        if self.has_segmenter and "model" not in methods:
            methods = ["model"] if methods == ["auto"] else ["model", *methods]
        return super().checked().checked_for(methods).model_copy(update={"method": methods})


SEGMENT = Process(
    id="segment",
    title="Plant outlines and cover",
    description="Which part of each photograph is plant? Finds the plant in fluorescence, "
    "cabinet or field images, and gives its mask and cover. With masks that you trust, it "
    "compares methods by how well they overlap those (IoU).",
    inputs=SegmentInputs,
    outputs={
        "table": TableOutput(
            "Cover by image", "One row per image and method: cover, IoU, and how the mask was made."
        ),
        "scores": TableOutput(
            "Methods compared",
            "Overlap with the correct masks (IoU) over the images, best method first.",
        ),
        "iou_plot": FigureOutput(
            "Overlap with the reference masks",
            "Each dot is an image; a box spans the middle half. An IoU of 1 is a perfect match.",
        ),
        **MASK_OUTPUTS,
        "other_masks": ImagesOutput(
            "Masks of the other methods",
            "The other masks and overlays are the first method's. These are the rest, in a "
            "folder for each method.",
        ),
        "masked_images": ImagesOutput(
            "Masked images", "PNGs at the images' own bit depth, black outside the plant."
        ),
    },
    steps="cropline.processes.segment.steps",
    terms=TERMS,
    citation=CANOPY_PAPER,
    libraries=("opencv-python-headless", "numba"),
    example={"images": "IMAGE_SET_ID", "method": ["auto", "otsu"]},
)
