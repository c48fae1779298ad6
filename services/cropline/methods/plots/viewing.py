"""Open any mosaic for looking at. Nothing is measured, so its units need not be stated."""

from dataclasses import replace

import polars as pl

from cropline.errors import AmbiguousInput, BadInput
from cropline.methods.plots.flights import Flight, FlightImage
from cropline.methods.plots.images import OpenRasters
from cropline.methods.plots.options import PlotOptions
from cropline.methods.plots.planning import FlightPlan, TrialSetup, plan_flight


def open_for_viewing(given: FlightImage, *, any_band: bool = True) -> FlightPlan:
    """A plan with the image as its one sensor.

    If its bands are not known, its only band is shown or, with `any_band`, the first of several.
    """
    options = PlotOptions(indices=(), vegetation="none", aligned=True)
    setup = TrialSetup(
        options, None, pl.Series("plot", ["1"]), flight_count=1, prefix_sensor_names=False
    )

    def plan(image: FlightImage) -> FlightPlan:
        return plan_flight(setup, Flight(given.image.name, sensors={"": [image]}), rasters)

    with OpenRasters() as rasters:
        try:
            return plan(given)
        except BadInput as error:
            if isinstance(error, AmbiguousInput) or (given.bands and given.bands != "thermal"):
                raise
            first = plan(replace(given, bands={"value": 1}))
            # A second band is an alpha band.
            if not any_band and len(first.sensors[0].layers[0].header.bands) > 2:
                raise
            return first
