"""Give each flight a vegetation mask from a trained segmenter, before it is measured."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from cropline.formats.raster_files import RasterFile
from cropline.formats.raster_writing import RasterWriter
from cropline.methods.plots.flights import Flight, FlightImage
from cropline.methods.plots.images import OpenRasters
from cropline.methods.plots.learned_masks import UNKNOWN, colour_reader, learned_mask
from cropline.methods.plots.planning import TrialSetup
from cropline.methods.segmentation.learned import Segmenter
from cropline.processes.steps import Context


def with_learned_mask(
    setup: TrialSetup, segmenter: Segmenter, flight: Flight, context: Context
) -> Flight:
    """A flight that has a mask already, or has no colour image, is given back as it is."""
    with OpenRasters() as rasters, tempfile.TemporaryDirectory() as folder:
        if flight.mask or not (reader := colour_reader(setup, flight, rasters)):
            return flight
        path = Path(folder, "mask.tif")
        with RasterWriter(path, reader.sensor.grid, np.dtype(np.uint8), ["mask"], UNKNOWN) as file:
            for window, mask in learned_mask(reader, segmenter, context.progress):
                file.write(window, mask)
        kept = context.keep(f"{flight.name} by the segmenter.tif", path)
    return replace(flight, mask=FlightImage(RasterFile(kept)))
