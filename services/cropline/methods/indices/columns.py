"""Indices from a table's band columns: what their units are, and which indices they allow."""

from collections.abc import Collection

import numpy as np

from cropline.errors import BadInput
from cropline.methods.indices.catalogue import Index
from cropline.methods.indices.choosing import (
    AvailableBands,
    IndexRequest,
    Units,
    choose_indices,
    require_named,
)


def assumed_units(roles: Collection[str]) -> Units:
    """Columns carry no unit, so it is assumed from the kind of camera that has such bands."""
    return "reflectance" if "nir" in roles or "red_edge" in roles else "colour"


def judge_units(
    roles: Collection[str], stored: np.ndarray, scale: float | None
) -> tuple[Units, list[str]]:
    """The assumed units if the values' range fits them or `scale` is given; and warnings."""
    known = stored[np.isfinite(stored)]
    if not known.size:
        raise BadInput("The band columns are empty.")
    if assumed_units(roles) == "reflectance":
        median = np.median(known) * (scale or 1.0)
        if median <= 1.5:
            return "reflectance", []
        cause = f"The bands' median is {median:.4g}, which is not a reflectance from 0 to 1"
        if scale:
            return "reflectance", [f"{cause}. Check 'scale'."]
        return "unscaled", [f"{cause}, so only ratios are given. State 'scale' for more."]
    highest = known.max()
    if scale or 1.5 < highest <= 256:
        return "colour", []
    warning = (
        f"The bands reach {highest:.4g}, so they are not colours from 0 to 255, and only ratios "
        "are given. State 'scale' for more: 255 for colours from 0 to 1, 1/257 for 16 bits."
    )
    return "unscaled", [warning]


def choose_for_table(
    wanted: IndexRequest, available: AvailableBands
) -> tuple[list[Index], dict[str, str]]:
    """The indices that a row of band values can give, and the reason for each of the others."""
    indices, left_out = choose_indices(wanted, available)
    for index in indices:
        if index.is_share:
            left_out[index.name] = "is a share of pixels, so needs images"
    require_named(wanted, left_out, "this table")
    return [index for index in indices if not index.is_share], left_out
