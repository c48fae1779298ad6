"""Our drawing of a figure beside matplotlib's own `savefig`."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from cropline.reports.rendering import DPI, as_png, as_svg, laid_out


def figure(layout=None):
    made = Figure(figsize=(4, 3), layout=layout)
    axes = made.add_subplot(title="A title")
    axes.imshow(np.random.default_rng(0).random((7, 12, 3)), interpolation="none")
    axes.set_xlim(2, 9)  # so that part of the image lies outside its box
    return made


def saved(made, file_format):
    made.savefig(content := io.BytesIO(), format=file_format, dpi=DPI)
    return content.getvalue()


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)))


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_the_png_has_the_same_pixels(layout):
    ours = laid_out(figure(layout=layout))
    as_svg(ours)
    assert np.array_equal(pixels(as_png(ours)), pixels(saved(figure(layout=layout), "png")))
