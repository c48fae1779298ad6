"""The one figure style."""

import unicodedata
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from cropline.reports.content import Picture
from cropline.reports.fonts import fonts_for
from cropline.reports.rendering import as_png, as_svg, laid_out

P = ParamSpec("P")

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000"]
SEQUENTIAL = "viridis"
DIVERGING = "RdBu_r"
MISSING = "#D9D9D9"
INK = "#222222"
WIDTH = 11.0  # inches; the report shows a figure of this width at about 100 pixels an inch
# Sizes of text, in points. A report may show only 77 pixels an inch, so none is below SMALL, and
# no figure is wider than WIDTH: a crowded one shows fewer labels, or grows taller.
SMALL, BASE, LARGE = 9, 10, 11
SMALL_LINE = SMALL / 72  # inches from one small label to the next, at the closest

STYLE: dict[Any, Any] = {
    "font.size": BASE,
    "axes.titlesize": LARGE,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#666666",
    "axes.prop_cycle": cycler(color=PALETTE),
    "image.cmap": SEQUENTIAL,
    "legend.frameon": False,
    "text.color": INK,
    "text.parse_math": False,  # a user's "$" stays a dollar sign
    "svg.fonttype": "none",  # text stays text, and the viewer's fonts cover every script
    "svg.hashsalt": "cropline",  # equal figures give equal bytes
}


def picture(draw: Callable[P, Figure]) -> Callable[P, Picture]:
    """Turn a function that builds a Figure into one that returns it drawn, in the house style."""

    @wraps(draw)
    def render(*args: P.args, **kwargs: P.kwargs) -> Picture:
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")  # dealt with below
            figure = laid_out(draw(*args, **kwargs))
            svg = as_svg(figure)
            # The SVG holds the text as text, so it tells which scripts the PNG needs.
            families, legible = fonts_for(svg)
            if families:
                matplotlib.rcParams["font.family"] = ["DejaVu Sans", *families, "sans-serif"]
                figure = laid_out(draw(*args, **kwargs))
            return Picture(as_png(figure), svg.encode(), png_is_legible=legible)

    return render


def colours(count: int) -> list[str]:
    """The palette, followed by other colours where it is too short."""
    more = matplotlib.colormaps["turbo"]
    return [
        PALETTE[k] if k < len(PALETTE) else to_hex(more(k * 0.618 % 1))  # the golden ratio
        for k in range(count)
    ]


def shorten(text: str, length: int) -> str:
    """A label on one line. It loses its middle, since long names mostly differ at their ends."""
    text = " ".join(text.split())
    if len(text) <= length:
        return text
    return text[: length // 2] + "…" + text[len(text) - (length - 1) // 2 :]


def text_width(text: str, size: float) -> float:
    """Roughly, in inches, with no font to consult: for leaving room."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    capitals = sum(map(str.isupper, text))
    return (0.6 * len(text) + 0.4 * wide + 0.12 * capitals) * size / 72


def panel(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Axes without ticks or frame, placed in inches from the top left. Needs no layout engine."""
    across, down = figure.get_size_inches()
    axes = figure.add_axes(
        (left / across, 1 - (top + height) / down, width / across, height / down)
    )
    axes.set_axis_off()
    return axes


def write(figure: Figure, left: float, top: float, text: str, **style: Any) -> None:
    """Text placed in inches from the top left."""
    across, down = figure.get_size_inches()
    figure.text(left / across, 1 - top / down, text, **style)
