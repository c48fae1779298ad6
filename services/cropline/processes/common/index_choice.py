"""The inputs that choose indices, for tables and for pixels."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from cropline.methods.indices.catalogue import Variant
from cropline.methods.indices.choosing import IndexRequest, request_indices
from cropline.methods.indices.formulas import MAX_LENGTH
from cropline.processes.declaration import Model


def _fraction_as_number(value: Any) -> Any:
    try:
        above, below = map(float, value.split("/"))
        return above / below
    except (AttributeError, ValueError, ZeroDivisionError):
        return value


Scale = Annotated[
    float, Field(ge=1e-12, le=1e12), BeforeValidator(_fraction_as_number)
]  # or as "1/32768"
IndexName = Annotated[str, Field(max_length=MAX_LENGTH)]
OwnName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")]


class IndexChoice(Model):
    indices: list[IndexName] = Field(
        default=["all"],
        max_length=200,
        description="Names from the index catalogue, in any case. `all` is every index that the "
        "bands allow; one that you name and that cannot be computed is an error.",
    )
    formulas: dict[OwnName, str] = Field(
        default={},
        max_length=100,
        title="Your own formulas",
        description="Indices of your own, each with a name and a formula, such as CIre for "
        "`NIR/RE - 1`.",
    )
    variant: Variant = Field(
        default="standard",
        title="Version of the formulas",
        description="`standard` gives the usual formulas. `deswaef2021` gives CIVE, hue and "
        "intensity as in the forage table of De Swaef et al. (2021).",
    )

    @property
    def requested_indices(self) -> IndexRequest:
        return request_indices(self.indices, self.formulas, self.variant)
