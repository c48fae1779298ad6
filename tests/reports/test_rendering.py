"""Our drawing of a figure beside matplotlib's own `savefig`."""

import base64
import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from cropline.reports.rendering import DPI, as_png, as_svg, laid_out

SVG = "{http://www.w3.org/2000/svg}"


def figure(origin="upper", layout=None):
    made = Figure(figsize=(4, 3), layout=layout)
    axes = made.add_subplot(title="A title")
    axes.imshow(np.random.default_rng(0).random((7, 12, 3)), interpolation="none", origin=origin)
    axes.set_xlim(2, 9)  # so that part of the image lies outside its box
    return made


def saved(made, file_format):
    made.savefig(content := io.BytesIO(), format=file_format, dpi=DPI)
    return content.getvalue()


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)))


def embedded(root):
    (image,) = root.iter(f"{SVG}image")
    source = image.get("{http://www.w3.org/1999/xlink}href").partition(",")[2]
    matrix = [float(word) for word in re.findall(r"[-\d.e]+", image.get("transform"))]
    return pixels(base64.b64decode(source)), np.array(matrix)


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_the_png_has_the_same_pixels(layout):
    ours = laid_out(figure(layout=layout))
    as_svg(ours)
    assert np.array_equal(pixels(as_png(ours)), pixels(saved(figure(layout=layout), "png")))


@pytest.mark.parametrize("origin", ["upper", "lower"])
def test_an_image_in_the_svg_has_the_same_pixels_place_and_frame(origin):
    ours = ElementTree.fromstring(as_svg(laid_out(figure(origin))))
    theirs = ElementTree.fromstring(saved(figure(origin), "svg"))
    frame, clip = (
        [float(box.get(name)) for name in ("x", "y", "width", "height")]
        for box in (ours.find(f".//{SVG}svg"), theirs.find(f".//{SVG}clipPath/{SVG}rect"))
    )
    assert frame == pytest.approx(clip)
    (our_pixels, our_matrix), (their_pixels, their_matrix) = embedded(ours), embedded(theirs)
    assert np.array_equal(our_pixels, their_pixels)
    assert np.add(our_matrix, [0, 0, 0, 0, *frame[:2]]) == pytest.approx(their_matrix, abs=1e-4)
