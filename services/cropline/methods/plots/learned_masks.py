"""A mosaic's vegetation by a trained segmenter, a tile at a time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cropline.errors import BadInput
from cropline.methods.indices.program import compile_formulas
from cropline.methods.plots.flights import Flight
from cropline.methods.plots.images import OpenRasters
from cropline.methods.plots.options import PlotOptions
from cropline.methods.plots.planning import TrialSetup, plan_flight
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.sensor_reader import SensorReader
from cropline.methods.segmentation.features import MARGIN
from cropline.methods.segmentation.learned import Segmenter
from cropline.methods.segmentation.photo import Photo
from cropline.progress import Progress, each

UNKNOWN = 255
TILE = 1024  # tiles lie on the image's own grid, so that no plot's cover depends on the outlines


def colour_reader(setup: TrialSetup, flight: Flight, rasters: OpenRasters) -> SensorReader | None:
    """A reader for the flight's first sensor that is a colour camera, if it has one."""
    plain = PlotOptions(indices=(), vegetation="none", aligned=True)
    setup = replace(setup, options=plain, exported_rasters=(), previewed_flights=frozenset())
    for name, images in flight.sensors.items():
        try:
            plan = plan_flight(setup, Flight(flight.name, sensors={name: images}), rasters)
        except BadInput:
            continue  # measuring the flight meets the same fault, and flags its rows
        if not plan.sensors[0].available.why_unavailable("a_star"):
            return SensorReader(plan, 0, rasters)
    return None


def learned_mask(
    reader: SensorReader, segmenter: Segmenter, progress: Progress
) -> Iterator[tuple[Window, np.ndarray]]:
    """Bands of rows, with 1 for plant, 0 for ground, and UNKNOWN far from the plots."""
    whole = reader.sensor.grid.window
    wanted = reader.sensor.trial_window.grown(TILE // 2).within(whole)  # plots may yet be moved
    for top, _ in each(range(0, whole.bottom, TILE), progress):
        band = whole._replace(top=top, bottom=min(top + TILE, whole.bottom))
        mask = np.full(band.shape, UNKNOWN, np.uint8)
        if band.within(wanted).size:
            reader.hold(band.grown(MARGIN).within(whole))
        for left in range(0, whole.right, TILE):
            tile = band._replace(left=left, right=min(left + TILE, whole.right))
            if tile.within(wanted).size:
                seen = tile.grown(MARGIN).within(whole)
                mask[tile.slices(band)] = _segmented(reader, segmenter, seen)[tile.slices(seen)]
        yield band, mask


def _segmented(reader: SensorReader, segmenter: Segmenter, window: Window) -> np.ndarray:
    patch = reader.patch(window)
    if not patch.valid.any():
        return np.full(window.shape, UNKNOWN, np.uint8)
    colours = compile_formulas(("R", "G", "B"), reader.sensor.bands).run(patch.stored)
    rgb = np.nan_to_num(colours).T.reshape(*window.shape, 3).round().clip(0, 255).astype(np.uint8)
    found = segmenter.find_plant(Photo.of(rgb, None if patch.valid.all() else patch.valid))
    return np.where(patch.valid, found, np.uint8(UNKNOWN))
