"""One mosaic out of a set of images, for a process that works on a single picture of the field."""

from collections.abc import Sequence
from typing import Annotated

import polars as pl
from pydantic import Field

from cropline.errors import BadInput
from cropline.files import File
from cropline.formats.mosaic_projects import identify_product, written_by_software
from cropline.formats.raster_files import RasterFile
from cropline.methods.plots.band_roles import MEASURED, known_role, parse_roles
from cropline.methods.plots.flights import FlightImage
from cropline.phrases import quoted
from cropline.processes.common.imaging.pairing import match_rows

BEST_FIRST = ("mosaic", "nir", "surface", "other band", "terrain", "working file")

ImageName = Annotated[
    Annotated[str, Field(min_length=1, max_length=1000)] | None,
    Field(
        title="Mosaic to use",
        description="The name of the file to use, if `images` holds several mosaics.",
    ),
]
BandRoles = Annotated[
    Annotated[str, Field(min_length=1, max_length=400)] | None,
    Field(
        title="Camera or band order",
        description="A camera, such as `rgb` or `micasense`, or the bands in order, as in "
        "`plot-traits`. By default, what the file says.",
    ),
]


def mosaics_among(files: Sequence[File]) -> list[File]:
    """The files that show the field best: colour mosaics before single bands and height models."""
    names = [file.name for file in files]
    ranks = [
        BEST_FIRST.index(_content(name, in_project))
        for name, in_project in zip(names, written_by_software(names), strict=True)
    ]
    best = min(ranks)
    return [file for file, rank in zip(files, ranks, strict=True) if rank == best]


def _content(name: str, in_project: bool) -> str:
    """One of BEST_FIRST."""
    found = identify_product(name)
    if not found:
        return "working file" if in_project else "mosaic"
    if found.kind in ("surface", "terrain"):
        return found.kind
    if band := known_role(found.group):
        return "nir" if band == "nir" else "other band"
    return "mosaic"


def choose_mosaic(files: Sequence[File], name: str | None, bands: str | None) -> FlightImage:
    """The file called `name`, or else the middle one of those that show the field best."""
    if bands:
        parse_roles(bands)  # refuses unknown roles
    if name is None:
        mosaics = mosaics_among(files)
        file = mosaics[(len(mosaics) - 1) // 2]
    else:
        names = [file.name for file in files]
        try:
            file = files[match_rows(names, pl.Series([name])).index(0)]
        except BadInput:
            raise BadInput(f"'image' is '{name}', which is not one of {quoted(names)}.") from None
    band = known_role(found.group) if (found := identify_product(file.name)) else ""
    return FlightImage(RasterFile(file), bands or (band if band in MEASURED else None))
