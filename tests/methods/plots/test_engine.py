"""The engine's one call gives what the process gives."""

import datetime
from dataclasses import fields

import numpy as np
import pytest

from cropline.errors import BadInput
from cropline.formats.raster_files import RasterFile
from cropline.methods.plots.engine import measure_plots
from cropline.methods.plots.flights import Flight, FlightImage
from cropline.methods.plots.options import PlotOptions
from cropline.processes.plot_traits.inputs import PlotTraitsInputs
from tests.support.generated.flights import PIXEL, Field, image
from tests.support.generated.rasters import LEAF, LEFT, SOIL, traits, write_raster

FIELD = Field()


def test_files_and_arrays_give_the_table_of_the_process(tmp_path):
    files, arrays = [], []
    for name, cover, east in (("a", 0.3, 0), ("b", 0.6, 0.4)):
        pixels = FIELD.photo([cover], [LEAF], SOIL)
        path = write_raster(tmp_path / f"{name}.tif", pixels, pixel=PIXEL, left=LEFT + east)
        files.append(RasterFile(path))
        arrays.append(image(pixels, east, name=name))
    options = {"indices": ["GCC", "H"], "buffer": 0.1, "percentiles": [90], "texture": True}
    table = traits(tmp_path, FIELD.plots, **options)["table"]
    assert measure_plots(files, FIELD.plots, **options).equals(table)
    assert measure_plots(arrays, FIELD.plots, **options).equals(table)


def test_a_flight_with_a_surface_model_and_a_list_of_plots():
    flight = Flight(
        "june",
        datetime.date(2025, 6, 1),
        {"": [FlightImage(image(FIELD.photo([1], [LEAF], SOIL)))]},
        surface=FlightImage(image(FIELD.surface([0.8], 55))),
    )
    done = []
    table = measure_plots(
        [flight], list(FIELD.plots.values()), progress=lambda d, m="": done.append(d)
    )
    assert table["plot"].to_list() == [str(n) for n in range(1, 13)]
    np.testing.assert_allclose(table["height_vegetation_median"], 0.8, atol=0.01)
    assert done == sorted(done) and done[0] == 0 and 0.3 <= done[-1] <= 1


def test_bad_input_is_raised():
    with pytest.raises(BadInput, match="NDVI cannot be computed"):
        measure_plots(image(FIELD.photo([1], [LEAF], SOIL)), FIELD.plots, indices=["NDVI"])


def test_texture_on_an_index_needs_its_range():
    """ExG runs from -510 to 510, and would be cut off at the 0 and 256 of a band."""
    photo = image(FIELD.photo([0.5], [LEAF], SOIL))
    with pytest.raises(BadInput, match="Texture on ExG needs 'texture_range'"):
        measure_plots(photo, FIELD.plots, texture=True, texture_index="ExG")


def test_a_baseline_needs_the_crops_line():
    heat = image(np.full(FIELD.shape, 30, np.float32))
    weather = {"air_temperature": 25, "humidity": 40}
    with pytest.raises(BadInput, match="'baseline' needs 'baseline_intercept'"):
        measure_plots(heat, FIELD.plots, unit="celsius", cwsi="baseline", **weather)


def test_the_options_have_the_defaults_of_the_process():
    for option in fields(PlotOptions):
        ours, theirs = (
            getattr(PlotOptions(), option.name),
            PlotTraitsInputs.model_fields[option.name],
        )
        assert (list(ours) if isinstance(ours, tuple) else ours) == theirs.default
