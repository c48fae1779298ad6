"""Cut the fine zooms in tasks, then make the coarse ones from their tiles."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cropline.files import File
from cropline.methods.plots import tiles
from cropline.methods.plots.coordinates import PIXELS, crs_name
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.tiles import Pyramid, Tile
from cropline.methods.plots.viewing import open_for_viewing
from cropline.phrases import counted
from cropline.processes.common.mosaic_choice import choose_mosaic
from cropline.processes.map_tiles.declaration import MapTilesInputs
from cropline.processes.steps import Context, Result, Round, Step
from cropline.reports.content import Report

TileFiles = dict[Tile, File]


def start(inputs: MapTilesInputs, context: Context) -> Step:
    plan = open_for_viewing(choose_mosaic(inputs.images.files, inputs.image, inputs.bands))
    stretch, batches = tiles.find_stretch(plan), tiles.tile_batches(plan)
    tasks = [partial(_cut, plan, batch, stretch) for batch in batches]
    return Round(tasks, partial(_finish, plan, batches[0][0].zoom), "Preparing the map", 0.95)


def _save(kept: TileFiles, context: Context, tile: Tile, suffix: str, content: bytes) -> None:
    kept[tile] = context.keep(f"{tile.zoom}/{tile.x}/{tile.y}.{suffix}", content)


def _cut(
    plan: FlightPlan, batch: list[Tile], stretch: np.ndarray | None, context: Context
) -> TileFiles:
    kept: TileFiles = {}
    tiles.cut_tiles(plan, batch, stretch, partial(_save, kept, context), context.progress)
    return kept


def _finish(plan: FlightPlan, zoom: int, parts: list[TileFiles], context: Context) -> Step:
    kept = {tile: file for part in parts for tile, file in part.items()}

    def read(tile: Tile) -> np.ndarray | None:
        context.progress(0.95)
        return tiles.decode(kept[tile].read()) if tile in kept else None

    tiles.build(Tile(0, 0, 0), zoom, read, partial(_save, kept, context))
    summary, pyramid = _summary(plan), Pyramid(plan.sensors[0].grid.window)
    zooms = np.arange(pyramid.max_zoom + 1)
    down, across = np.transpose([pyramid.counts(zoom) for zoom in zooms.tolist()])
    table = pl.DataFrame({"zoom": zooms, "tiles_across": across, "tiles_down": down})
    pixel_size = pl.lit(summary["pixel_size_m"], pl.Float64) * 2 ** zooms[::-1]
    finding = (
        f"'{summary['image']}', of {summary['width']:,} by {summary['height']:,} pixels, was cut "
        f"into {counted(len(kept), 'tile')}."
    )
    return Result(
        summary=summary,
        table=table.with_columns(pixel_size_m=pixel_size),
        outputs={"tiles": [kept[tile] for tile in sorted(kept)]},
        report=Report([finding], show=["table"]),
        warnings=[] if kept else ["Every pixel of the image is empty."],
    )


def _summary(plan: FlightPlan) -> dict[str, Any]:
    sensor = plan.sensors[0]
    grid, header = sensor.grid.in_pixels_unless_located(), sensor.layers[0].header
    corners, roles = grid.corners(), [band.role for band in sensor.bands]
    return {
        "image": plan.flight.name,
        "width": grid.width,
        "height": grid.height,
        "tile_size": tiles.SIDE,
        "max_zoom": Pyramid(grid.window).max_zoom,
        "crs": crs_name(grid.crs or PIXELS),
        "crs_wkt": grid.crs,
        "transform": list(grid.transform[:6]),
        "extent": [*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()],
        "pixel_size_m": sensor.placed.pixel_size_m if grid.crs else None,
        "n_bands": len(header.bands),
        "bands": [] if roles == ["value"] else roles,
    }
