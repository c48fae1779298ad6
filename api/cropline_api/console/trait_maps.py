"""What the map of a finished `plot-traits` job shows: its flights, outlines and values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
import shapely
from affine import Affine
from sqlalchemy import Connection, select

from cropline.errors import BadInput, NotFound
from cropline.files import File
from cropline.formats.plots.geojson import read_first_boundaries
from cropline.formats.tables.stored import scan_stored
from cropline.jobs.backend import Backend
from cropline.methods.plots.coordinates import LONGITUDE_LATITUDE
from cropline.methods.plots.local_coordinates import LocalCoordinates
from cropline.methods.plots.placing import Plots, place
from cropline.methods.plots.rasters import PixelGrid
from cropline.processes.common.mosaic_choice import mosaics_among
from cropline.store import catalogue
from cropline.store.objects import Storage
from cropline.store.schema import jobs
from cropline_api.console.controls import canonical
from cropline_api.console.mosaics import MAPPED_OUTPUTS, files_of
from cropline_api.routes.results import require_results

BLANK_SIDE = 2000  # in pixels, of the map where there is no mosaic to show


@dataclass(frozen=True)
class TraitMap:
    """It holds only files, so that a child process can read them."""

    outputs: dict[str, File]

    @classmethod
    def of(cls, connection: Connection, storage: Storage, tenant_id: str, job_id: str) -> Self:
        require_results(connection, tenant_id, job_id)
        entries = catalogue.find(connection, storage, catalogue.of(job_id, *MAPPED_OUTPUTS))
        if len(entries) < len(MAPPED_OUTPUTS):
            raise NotFound("The job has no plots to show on a map.")
        return cls({entry.part: entry.file for entry in entries})

    def flights(self, backend: Backend, tenant_id: str, job_id: str) -> list[dict[str, Any]]:
        """Each one's name and date, and its mosaic unless that was deleted."""
        table = self._table("flights").collect()
        with backend.database.connect() as connection:
            inputs = connection.execute(select(jobs.c.inputs).filter_by(id=job_id)).one()[0]
        try:
            files = {f.name: f for f in files_of(backend, tenant_id, inputs["images"])}
        except (BadInput, NotFound):
            files = {}
        flights = []
        for (name,), rows in table.group_by("flight", maintain_order=True):
            listed = f", {', '.join(rows['images'].drop_nulls())}, "
            own = [file for file in files.values() if f", {file.name}, " in listed]
            flight = {"flight": name, "date": rows["date"][0] if "date" in rows else None}
            flight |= {"images": canonical(inputs["images"])}
            flights.append(flight | {"image": mosaics_among(own)[0].name if own else None})
        return flights

    def outlines(self, flight: str, mosaic: Mapping[str, Any] | None) -> dict[str, Any]:
        """Each plot's rings where that flight was measured, in the pixels of its `mosaic`."""
        with self.outputs["geojson"].open() as stream:
            plots = read_first_boundaries(stream)
        if mosaic:
            transform = Affine(*mosaic["transform"])
            grid = PixelGrid(mosaic["height"], mosaic["width"], transform, mosaic["crs_wkt"])
            shapes = place(plots, grid).shapes
            shapes = shapely.transform(shapes, lambda points: points + self._shift(flight, grid))
        else:
            shapes = _on_a_blank_map(plots)
        parts, owners = shapely.get_parts(shapes, return_index=True)
        rings: dict[str, list[Any]] = {plot: [] for plot in plots.attributes["plot"]}
        for part, plot in zip(parts, plots.attributes["plot"].gather(owners), strict=True):
            rings[plot] += [
                shapely.get_coordinates(r).round(1).tolist() for r in shapely.get_rings(part)
            ]
        return {plot: found for plot, found in rings.items() if found}

    def values(self, flight: str, trait: str) -> dict[str, Any]:
        """One trait, by plot."""
        rows = self._rows_of(flight)
        if trait not in rows.collect_schema():
            raise NotFound(f"The table has no column '{trait}'.")
        return dict(
            rows.select("plot", pl.selectors.by_name(trait).alias("value")).collect().rows()
        )

    def plot(self, flight: str, plot: str) -> list[tuple[str, Any]]:
        """All that one plot's row holds."""
        rows = self._rows_of(flight).filter(plot=plot).head(1).collect()
        return [(column.name, column[0]) for column in rows if column.count()]

    def _rows_of(self, flight: str) -> pl.LazyFrame:
        return self._table("table").with_columns(pl.col("plot").cast(str)).filter(flight=flight)

    def _shift(self, flight: str, grid: PixelGrid) -> np.ndarray:
        rows = self._table("flights").filter(flight=flight).collect().to_dicts() or [{}]
        east, north = (rows[0].get(name) or 0.0 for name in ("shift_x_m", "shift_y_m"))
        return LocalCoordinates.of(grid).step_in(grid, (east, north)) if grid.crs else np.zeros(2)

    def _table(self, output: str) -> pl.LazyFrame:
        return scan_stored(self.outputs[output])


def _on_a_blank_map(plots: Plots) -> np.ndarray:
    left, bottom, right, top = shapely.total_bounds(plots.shapes)
    corner, axes = (left, bottom), np.ones(2)
    if plots.crs == LONGITUDE_LATITUDE:
        corner, axes = (left, top), np.array([np.cos(np.radians(top)), -1])
    scale = axes * BLANK_SIDE / max(np.abs(axes) * (right - left, top - bottom))
    return shapely.transform(plots.shapes, lambda points: (points - corner) * scale)
