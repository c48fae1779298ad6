"""GeoTIFFs of indices, masks and plots."""

import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from cropline.files import File
from cropline.formats.raster_writing import RasterWriter
from cropline.methods.plots.images import OpenRasters
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.sensor_reader import SensorReader
from cropline.processes.plot_traits.inputs import PlotTraitsInputs
from cropline.processes.steps import Context
from cropline.progress import each

UNKNOWN = 255  # in a vegetation mask


class KeptFile(NamedTuple):
    output: str  # "rasters" or "cutouts"
    file: File


def export_tasks(
    inputs: PlotTraitsInputs, plans: Sequence[FlightPlan], context: Context
) -> list[Callable[[Context], list[KeptFile]]]:
    tasks: list[Callable[[Context], list[KeptFile]]] = []
    for plan in plans:
        for number, sensor in enumerate(plan.sensors):
            if inputs.save_rasters and context.wants("rasters"):
                tasks.append(partial(_export, plan, number, _write_rasters))
            if inputs.save_cutouts and context.wants("cutouts"):
                writers = [partial(_write_cutouts, g.plots) for g in sensor.groups if len(g.plots)]
                tasks += [partial(_export, plan, number, write) for write in writers]
    return tasks


def _export(
    plan: FlightPlan,
    number: int,
    write: Callable[[SensorReader, Context], list[KeptFile]],
    context: Context,
) -> list[KeptFile]:
    with OpenRasters() as rasters:
        return write(SensorReader(plan, number, rasters), context)


def _write_rasters(reader: SensorReader, context: Context) -> list[KeptFile]:
    grid, formulas = reader.sensor.grid, reader.plan.exported_formulas(reader.number)
    if not formulas:
        return []
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"{n}.tif") for n, name in enumerate(formulas)}
        with ExitStack() as stack:
            writers = {}
            for name, formula in formulas.items():
                dtype, nodata = (np.float32, np.nan) if formula else (np.uint8, UNKNOWN)
                writer = RasterWriter(paths[name], grid, np.dtype(dtype), [name], nodata)
                writers[name] = stack.enter_context(writer)
            for window in reader.windows(grid.window, context.progress):
                patch = reader.patch(window)
                for name, formula in formulas.items():
                    if formula:
                        image = reader.image(formula, patch)
                    else:
                        image = np.nan_to_num(reader.vegetation(patch), nan=UNKNOWN)
                    writers[name].write(window, image)
        return [
            KeptFile("rasters", context.keep(_file_name(reader, name, "_"), path))
            for name, path in paths.items()
        ]


def _write_cutouts(plots: np.ndarray, reader: SensorReader, context: Context) -> list[KeptFile]:
    plan, sensor, kept = reader.plan, reader.sensor, []
    dtype = np.result_type(*(layer.header.dtype for layer in sensor.layers))
    bands = sensor.bands[:-1] if sensor.is_surface else sensor.bands  # without the ground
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
                        window,
                        piece.patch.stored[: len(bands)],
                        piece.counted.reshape(window.shape),
                    )
            name = _file_name(reader, plan.setup.ids[int(plot)], "/")
            kept.append(KeptFile("cutouts", context.keep(name, path)))
            path.unlink()
    return kept


def _file_name(reader: SensorReader, last: str, separator: str) -> str:
    sensor = reader.sensor.name if len(reader.plan.sensors) > 1 else ""
    parts = filter(None, (reader.plan.flight.name, sensor, last))
    return separator.join(map(_escaped, parts)) + ".tif"


def _escaped(name: str) -> str:
    """A user's name made safe for a path, in such a way that different names stay different."""
    return re.sub(r"^\.|[^\w .+-]", lambda found: quote(found[0], "").replace(".", "%2E"), name)
