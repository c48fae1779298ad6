"""GeoTIFFs of indices, masks and plots."""

import re
import tempfile
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import numpy as np

from cropline.files import File
from cropline.formats.raster_writing import RasterWriter
from cropline.formats.rasters import Rasters
from cropline.methods.plots.rasters import Window
from cropline.processes.plot_traits.pixels import Reader, each
from cropline.processes.plot_traits.planning import Plan
from cropline.processes.steps import Context

UNKNOWN = 255  # in a vegetation mask

KeptFile = tuple[str, File]  # after the name of its output


def write_rasters(plan: Plan, number: int, rasters: Rasters, context: Context) -> list[KeptFile]:
    reader, inputs = Reader(plan, number, rasters), plan.job.inputs
    grid, formulas = reader.sensor.grid, dict[str, str]()
    for name in inputs.save_rasters:
        if name.lower() == "vegetation":
            formulas |= {"vegetation": ""} if len(reader.sensor.selections) > 1 else {}
        elif number in plan.able((index := inputs.index(name)).formula):
            formulas[index.name] = index.formula
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"{n}.tif") for n, name in enumerate(formulas)}
        with ExitStack() as stack:
            writers = {}
            for name, formula in formulas.items():
                dtype, nodata = (np.float32, np.nan) if formula else (np.uint8, UNKNOWN)
                writer = RasterWriter(paths[name], grid, np.dtype(dtype), [name], nodata)
                writers[name] = stack.enter_context(writer)
            for window in reader.windows(grid.window, context.progress) if formulas else ():
                patch = reader.patch(window)
                for name, formula in formulas.items():
                    image = reader.image(formula, patch)
                    writers[name].write(
                        window, image if formula else np.nan_to_num(image, nan=UNKNOWN)
                    )
        return [("rasters", context.keep(_name(reader, n, "_"), path)) for n, path in paths.items()]


def write_cutouts(
    plan: Plan, number: int, plots: np.ndarray, rasters: Rasters, context: Context
) -> list[KeptFile]:
    reader, kept = Reader(plan, number, rasters), []
    sensor = reader.sensor
    dtype = np.result_type(*(layer.header.dtype for layer in sensor.layers))
    bands = sensor.bands[: -1 if sensor.terrain else None]
    reader.hold_around(sensor.placed.windows[plots])
    with tempfile.TemporaryDirectory() as folder:
        for plot, progress in each(plots, context.progress):
            whole, path = reader.window_of(plot), Path(folder, "plot.tif")
            with RasterWriter(
                path, sensor.grid.part(whole), dtype, [b.role for b in bands]
            ) as writer:
                writer.set_scales([band.scale for band in bands], [band.offset for band in bands])
                for piece in reader.pieces(plot, progress):
                    rows, columns = piece.patch.window.slices(whole)
                    window = Window(rows.start, columns.start, rows.stop, columns.stop)
                    writer.write(
                        window, piece.patch.stored[: len(bands)], piece.inside & piece.patch.valid
                    )
            kept.append(
                ("cutouts", context.keep(_name(reader, plan.job.ids[int(plot)], "/"), path))
            )
            path.unlink()
    return kept


def _name(reader: Reader, last: str, joint: str) -> str:
    sensor = reader.sensor.name if len(reader.plan.sensors) > 1 else ""
    parts = filter(None, (reader.plan.flight.name, sensor, last))
    # A user's names may hold anything, and different ones must stay different.
    safe = (
        re.sub(r"^\.|[^\w .+-]", lambda m: quote(m[0], "").replace(".", "%2E"), p) for p in parts
    )
    return joint.join(safe) + ".tif"
