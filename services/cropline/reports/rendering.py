"""A figure's PNG and SVG. `savefig` would lay it out for each, and spend half its time in zlib."""

import base64
import io
import re
from typing import Any

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from cropline.formats.png import encode_png

DPI = 130
POINTS = 72  # an inch, in an SVG
NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def laid_out(figure: Figure) -> Figure:
    FigureCanvasAgg(figure)
    figure.set_dpi(DPI)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    return figure


def as_png(figure: Figure) -> bytes:
    canvas: Any = figure.canvas
    canvas.draw()
    return encode_png(np.asarray(canvas.buffer_rgba()))


def as_svg(figure: Figure) -> str:
    width, height = figure.get_size_inches()
    text = io.StringIO()
    vector = _Svg(width * POINTS, height * POINTS, text, image_dpi=DPI, metadata={"Date": None})
    figure.set_dpi(POINTS)
    renderer: Any = MixedModeRenderer(figure, width, height, DPI, vector)
    figure.draw(renderer)
    renderer.finalize()
    figure.set_dpi(DPI)
    return NOT_XML.sub(" ", text.getvalue())


class _Svg(RendererSVG):
    """Embeds images that keep their own pixels, as photographs do, with the quick encoder."""

    def draw_image(
        self, gc: GraphicsContextBase, x: float, y: float, im: Any, transform: Any = None
    ) -> None:
        box = gc.get_clip_rectangle()
        if transform is None or box is None or gc.get_alpha() != 1 or not im.size:
            super().draw_image(gc, x, y, im, transform)
            return
        rows, columns = im.shape[:2]
        # From the image's pixels to the box, whose y runs downwards.
        placed = Affine2D().scale(1 / columns, 1 / rows) + transform
        placed += Affine2D().translate(x - box.x0, y - box.y1).scale(1, -1)
        frame = {"x": box.x0, "y": self.height - box.y1, "width": box.width, "height": box.height}
        self.writer.start("svg", {name: f"{value:f}" for name, value in frame.items()})  # it clips
        source = "data:image/png;base64," + base64.b64encode(encode_png(im)).decode()
        self.writer.element(
            "image",
            attrib={"xlink:href": source},
            width=str(columns),
            height=str(rows),
            transform=f"matrix({' '.join(f'{v:f}' for v in placed.frozen().to_values())})",
            style="image-rendering:crisp-edges;image-rendering:pixelated",
        )
        self.writer.end("svg")
