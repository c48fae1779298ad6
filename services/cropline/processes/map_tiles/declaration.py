from typing import Self

from pydantic import Field

from cropline.processes.common.mosaic_choice import BandRoles, ImageName, choose_mosaic
from cropline.processes.declaration import ImagesOutput, Model, Process, TableOutput
from cropline.processes.map_tiles.terms import TERMS
from cropline.processes.sources import ImagesInput


class MapTilesInputs(Model):
    images: ImagesInput = Field(
        title="Mosaic", description="A mosaic, or a set of images that holds it."
    )
    image: ImageName = None
    bands: BandRoles = None

    def checked(self) -> Self:
        choose_mosaic(self.images.files, self.image, self.bands)
        return self


MAP_TILES = Process(
    id="map-tiles",
    title="Map tiles of a mosaic",
    description="Prepares a mosaic of any size to be panned and zoomed in a dashboard. The console "
    "does this itself when you open a mosaic.",
    inputs=MapTilesInputs,
    outputs={
        "table": TableOutput("Zoom levels", "Each zoom's tiles, and the size of its pixels."),
        "tiles": ImagesOutput(
            "Tiles", "Named `ZOOM/X/Y`, from the top left. `GET /jobs/ID/tiles` describes them."
        ),
    },
    steps="cropline.processes.map_tiles.steps",
    terms=TERMS,
    libraries=("rasterio",),
)
