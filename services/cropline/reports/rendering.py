"""A figure's PNG and SVG, from one layout."""

import io
import re
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from cropline.formats.png import encode_png

DPI = 130
NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def laid_out(figure: Figure) -> Figure:
    """Fix the layout now, since matplotlib would work it out again for each format."""
    FigureCanvasAgg(figure)
    figure.set_dpi(DPI)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    return figure


def as_png(figure: Figure) -> bytes:
    """By our own encoder, since `savefig` spends half its time in zlib."""
    canvas: Any = figure.canvas
    canvas.draw()
    return encode_png(np.asarray(canvas.buffer_rgba()))


def as_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", dpi=DPI, metadata={"Date": None})
    return NOT_XML.sub(" ", text.getvalue())
