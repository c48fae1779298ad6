from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from cropline.processes.common.citations import CANOPY_PAPER
from cropline.processes.common.imaging.inputs import MASK_OUTPUTS, CommaList
from cropline.processes.common.imaging.segmenting_inputs import PlantImageInputs
from cropline.processes.declaration import FigureOutput, Process, TableOutput

Grey = Annotated[int, Field(ge=0, le=65535)]


class CanopyTextureInputs(PlantImageInputs):
    levels: int = Field(default=8, ge=2, le=256, description="Grey levels of the matrix.")
    range: Literal["full", "mask"] | Annotated[list[Grey], Field(min_length=2, max_length=2)] = (
        Field(
            default="full",
            description="The grey values that the levels span: `full` (comparable between "
            "images), `mask` (each plant's own), or the lowest and the highest.",
        )
    )
    distance: int = Field(default=1, ge=1, le=1000, description="Pixels between those of a pair.")
    angles: Annotated[list[int], CommaList] = Field(
        default=[0, 45, 90, 135],
        min_length=1,
        max_length=4,
        description="Directions of the pairs, in degrees: any of 0, 45, 90 and 135.",
    )
    symmetric: bool = Field(default=True, description="Count each pair in both orders.")
    background: Literal["exclude", "include"] = Field(
        default="exclude",
        description="`exclude` counts pairs within the plant. `include` blackens the ground and "
        "counts every pair, so that the traits mostly measure cover.",
    )
    aggregate: Literal["mean", "merged"] = Field(
        default="mean",
        description="Average each trait over the directions, or add up their counts first.",
    )
    convention: Literal["standard", "legacy"] = Field(
        default="standard",
        description="`standard` is the IBSI's. `legacy` is Uppuluri's MATLAB script, for "
        "comparison with published values.",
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
    description="Finds the plant in each fluorescence, cabinet or field image, and measures its "
    "cover and 23 traits of its grey-level co-occurrence matrix. The table feeds "
    "`trait-structure`.",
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
    citation=CANOPY_PAPER,
    libraries=("opencv-python-headless", "numba"),
    example={"images": "IMAGE_SET_ID", "levels": 8},
)
