"""One mosaic out of a set of images, for a process that works on a single picture of the field."""

from collections.abc import Sequence
from typing import Annotated

import polars as pl
from pydantic import Field

from cropline.errors import BadInput
from cropline.files import File
from cropline.formats.mosaic_projects import product, project_folder
from cropline.formats.raster_files import RasterFile
from cropline.methods.plots.flights import FlightImage
from cropline.methods.plots.roles import MEASURED, known_role, parse_roles
from cropline.phrases import quoted
from cropline.processes.common.imaging.pairing import match_rows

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
    projects = {project_folder(file.name) for file in files} - {None}
    photographs = tuple(f"{project}/images/".lstrip("/") for project in projects)

    def rank(file: File) -> int:
        if found := product(file.name):
            band = known_role(found.group)
            by_kind = {"surface": 2, "terrain": 4}.get(found.kind, 0)
            return by_kind or (1 if band == "nir" else 3 if band else 0)
        working = project_folder(file.name) is not None or file.name.startswith(photographs)
        return 5 if working else 0

    best = min(map(rank, files))
    return [file for file in files if rank(file) == best]


def choose_mosaic(files: Sequence[File], name: str | None, bands: str | None) -> FlightImage:
    if bands:
        parse_roles(bands)
    if name is None:
        mosaics = mosaics_among(files)
        file = mosaics[(len(mosaics) - 1) // 2]
    else:
        names = [file.name for file in files]
        try:
            file = files[match_rows(names, pl.Series([name])).index(0)]
        except BadInput:
            raise BadInput(f"'image' is '{name}', which is not one of {quoted(names)}.") from None
    band = known_role(found.group) if (found := product(file.name)) else ""
    return FlightImage(RasterFile(file), bands or (band if band in MEASURED else None))
