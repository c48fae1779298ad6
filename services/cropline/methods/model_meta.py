"""The base class of what a stored model says about itself."""

from pydantic import BaseModel, ConfigDict


class Meta(BaseModel):
    """The base of each kind's `meta`. An unknown field is refused, never silently ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
