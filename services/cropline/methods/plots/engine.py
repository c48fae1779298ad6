"""From images and plot outlines to a table of traits, in one call."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import polars as pl
import shapely

from cropline.methods.plots import registration
from cropline.methods.plots.band_roles import BandMap
from cropline.methods.plots.coordinates import AS_IMAGE
from cropline.methods.plots.flight_preparation import open_flight, prepare
from cropline.methods.plots.flights import Flight, FlightImage
from cropline.methods.plots.heights import share_ground
from cropline.methods.plots.images import Image, OpenRasters
from cropline.methods.plots.measurement import Measurement
from cropline.methods.plots.options import PlotOptions
from cropline.methods.plots.placing import Plots
from cropline.methods.plots.planning import FlightPlan, TrialSetup
from cropline.methods.plots.trial import MeasuredTrial
from cropline.methods.plots.units import StatedUnits
from cropline.progress import Progress, each, silent, within


def measure_plots(
    images: Image | Sequence[Image | Flight],
    plots: Mapping[Any, shapely.Geometry] | Sequence[shapely.Geometry],
    *,
    crs: str = AS_IMAGE,
    bands: BandMap | None = None,
    scale: float | None = None,
    offset: float | None = None,
    unit: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> pl.DataFrame:
    """Indices, cover, temperature, height and texture of every plot on every flight.

    Parameters
    ----------
    images : One mosaic, or several in order of time. Each is an `ArrayImage`, a `RasterFile`, or a
        `Flight` that holds several sensors, a mask or a surface model.
    plots : Shapely polygons, by id or in a list, which numbers them from 1.
    crs : The polygons' coordinate system, such as "EPSG:4326". By default it is the image's own.
    bands : A camera, such as "micasense", or the bands' roles in order. By default, what the file
        says. This and the next three do not apply to a `Flight`, whose images have their own.
    scale, offset : They turn stored numbers into reflectance from 0 to 1. By default the file's.
    unit : The unit of a thermal band: "celsius", "kelvin" or "centikelvin".
    progress : A function `(share, message="")`, which is told the share of the work that is done.
    options : The fields of `PlotOptions`, such as `indices=["NDVI"]` or `buffer=0.1` in metres.

    Returns
    -------
    The table of the process `plot-traits`: a row for each flight and plot. Its warnings are given
    as Python warnings, and input that cannot be used raises `BadInput`.
    """
    stated = StatedUnits(scale, offset, unit)
    flights = [
        image if isinstance(image, Flight) else _flight_of(FlightImage(image, bands, stated))
        for image in (images if isinstance(images, Sequence) else [images])
    ]
    by_id = plots if isinstance(plots, Mapping) else dict(enumerate(plots, 1))
    outlines = Plots(np.array(list(by_id.values()), object), pl.DataFrame(), str(crs))
    ids = pl.Series("plot", list(map(str, by_id)), pl.String)
    plot_options = PlotOptions(**options)
    plot_options.check()
    setup = TrialSetup.of(plot_options, outlines, ids, flights)

    opening = _with_files(flights, within(progress, 0, 0.05))
    plans = [open_flight(setup, *step) for step in opening]
    plans = _registered(plans, within(progress, 0.05, 0.2))
    plans = [prepare(*step) for step in _with_files(plans, within(progress, 0.2, 0.3))]
    measuring = _with_files(share_ground(plans), within(progress, 0.3, 1))
    traits = [Measurement(plan).run_here(rasters, share) for plan, rasters, share in measuring]

    trial = MeasuredTrial.of(setup, flights, traits)
    for warning in trial.warnings():
        warnings.warn(warning, stacklevel=2)
    return trial.keys().hstack([trial.flags(), *trial.numbers().values()])


def _flight_of(image: FlightImage) -> Flight:
    return Flight(PurePosixPath(image.image.name).stem, sensors={"": [image]})


def _with_files(
    items: Sequence[Any], progress: Progress
) -> Iterator[tuple[Any, OpenRasters, Progress]]:
    """Each flight with its own open files, which are closed before the next one's are opened."""
    for item, share in each(items, progress):
        with OpenRasters() as rasters:
            yield item, rasters, share


def _registered(plans: list[FlightPlan], progress: Progress) -> list[FlightPlan]:
    """The plans, with their outlines moved onto each flight."""
    matched = [plan for plan in plans if registration.needs_matching(plan)]
    moved: list[FlightPlan] = []
    if matched:
        areas = registration.choose_areas(matched)
        pictures = [
            registration.take_pictures(plan, areas, rasters, share)
            for plan, rasters, share in _with_files(matched, within(progress, 0, 0.7))
        ]
        moved = registration.register(matched, areas, pictures, within(progress, 0.7, 1))
    return [
        moved.pop(0) if registration.needs_matching(plan) else registration.with_given_shift(plan)
        for plan in plans
    ]
