"""What `cropline.run` takes in place of a file, and what it gives a notebook."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cropline
from cropline.errors import BadInput
from cropline_cli.examples.canopy import write_example

COLOURS = pl.DataFrame({"red": [90, 80], "green": [130, 140], "blue": [60, 50]})


def test_a_lazy_frame_is_read_and_an_array_is_refused_by_name():
    lazy, eager = (cropline.run("table-indices", dataset=t) for t in (COLOURS.lazy(), COLOURS))
    assert_frame_equal(lazy["table"], eager["table"])
    with pytest.raises(BadInput, match="'dataset' is of type ndarray"):
        cropline.run("table-indices", dataset=COLOURS.to_numpy())


def test_a_pattern_gives_what_its_folder_does(tmp_path):
    write_example(tmp_path, plants=1)
    by_pattern, by_folder = (
        cropline.run("canopy-texture", images=images, outputs=["table"])["table"]
        for images in (f"{tmp_path}/images/*.png", tmp_path / "images")
    )
    assert_frame_equal(by_pattern, by_folder)
    with pytest.raises(BadInput, match="no PNG, JPEG or TIFF file at"):
        cropline.run("canopy-texture", images=f"{tmp_path}/images/*.tif")


def test_a_notebook_can_show_a_figure():
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), list("abc"))
    found = cropline.run("trait-structure", dataset=table, exclude=[], outputs=["heatmap"])
    assert found["heatmap"]._repr_png_().startswith(b"\x89PNG")
