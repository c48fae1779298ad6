from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from cropline.processes.canopy_texture.terms import TERMS
from cropline.processes.common.citations import CANOPY_PAPER
from cropline.processes.common.imaging.inputs import MASK_OUTPUTS, CommaList
from cropline.processes.common.imaging.segmenting_inputs import PlantImageInputs
from cropline.processes.declaration import FigureOutput, Process, TableOutput

Grey = Annotated[int, Field(ge=0, le=65535)]


class CanopyTextureInputs(PlantImageInputs):
    levels: int = Field(
        default=8,
        ge=2,
        le=256,
        title="Grey levels",
        description="How many steps of brightness are told apart.",
    )
    range: Literal["full", "mask"] | Annotated[list[Grey], Field(min_length=2, max_length=2)] = (
        Field(
            default="full",
            title="Range of grey values",
            description="The grey values that the levels span: `full` (comparable between "
            "images), `mask` (each plant's own), or the lowest and the highest.",
        )
    )
    distance: int = Field(
        default=1,
        ge=1,
        le=1000,
        title="Distance between pixels",
        description="Texture compares pairs of pixels that lie this many pixels apart.",
    )
    angles: Annotated[list[int], CommaList] = Field(
        default=[0, 45, 90, 135],
        min_length=1,
        max_length=4,
        title="Directions",
        description="Directions of the pairs, in degrees: any of 0, 45, 90 and 135.",
    )
    symmetric: bool = Field(
        default=True,
        title="Count pairs both ways",
        description="Count each pair of pixels in both orders, so that left and right are alike.",
    )
    background: Literal["exclude", "include"] = Field(
        default="exclude",
        title="Ground around the plant",
        description="`exclude` counts pairs within the plant. `include` blackens the ground and "
        "counts every pair, so that the traits mostly measure cover.",
    )
    aggregate: Literal["mean", "merged"] = Field(
        default="mean",
        title="How directions are combined",
        description="`mean` averages each trait over the directions. `merged` adds up their "
        "counts first.",
    )
    convention: Literal["standard", "legacy"] = Field(
        default="standard",
        title="Version of the formulas",
        description="`standard` follows the Image Biomarker Standardisation Initiative. "
        "`legacy` follows Uppuluri's MATLAB script, for comparison with published values.",
    )

    @field_validator("range", mode="wrap")
    @classmethod
    def _a_name_or_two_values(cls, value: Any, parse: ValidatorFunctionWrapHandler) -> Any:
        with suppress(ValidationError):
            parsed = parse(value.split(",") if isinstance(value, str) and "," in value else value)
            if isinstance(parsed, str) or parsed[0] < parsed[1]:
                return parsed
        raise ValueError("Give 'full', 'mask', or a grey value and a higher one, up to 65535.")

    @field_validator("angles")
    @classmethod
    def _known_angles(cls, angles: list[int]) -> list[int]:
        if not set(angles) <= {0, 45, 90, 135}:
            raise ValueError("Choose among 0, 45, 90 and 135.")
        return sorted(set(angles))


CANOPY_TEXTURE = Process(
    id="canopy-texture",
    title="Canopy texture traits",
    description="How smooth or patchy is each canopy? Finds the plant in each fluorescence, "
    "cabinet or field image, and measures its cover and 23 texture traits (of the grey-level "
    "co-occurrence matrix). Use the table in `trait-structure`.",
    inputs=CanopyTextureInputs,
    outputs={
        "table": TableOutput(
            "Traits by image", "One row per image: cover, the 23 traits, and any flag's reason."
        ),
        "traits": TableOutput("The traits across the batch", "What each is, and how it varies."),
        "distributions": FigureOutput(
            "How the traits vary", "Each trait's histogram over the images, from least to most."
        ),
        **MASK_OUTPUTS,
    },
    steps="cropline.processes.canopy_texture.steps",
    terms=TERMS,
    citation=CANOPY_PAPER,
    libraries=("opencv-python-headless", "numba"),
    example={"images": "IMAGE_SET_ID", "levels": 8},
)
