"""What to measure, and how. The names and defaults are those of the process `plot-traits`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from cropline.errors import BadInput
from cropline.methods.choices import checks_choices
from cropline.methods.indices.catalogue import BANDS, Index, Variant
from cropline.methods.indices.choosing import IndexRequest, find_index, request_indices
from cropline.methods.plots.thermal import CLIPPED_CWSI, CWSI, DELTA_T, TEMPERATURE
from cropline.methods.plots.vegetation_rules import KEYWORDS, parse_rule, parse_soil_rule

HEIGHT = Index("height", "surface - terrain", "Height above the ground")
VALUE = Index("value", "value", "The band's value")
# Given whenever their bands are there, whatever `indices` says.
ALWAYS_MEASURED = {
    index.name.lower(): index for index in (TEMPERATURE, DELTA_T, CWSI, HEIGHT, VALUE)
}


@checks_choices
@dataclass(frozen=True)
class PlotOptions:
    """What to measure, and how. `measure_plots` takes these as keywords.

    Attributes
    ----------
    indices : Names from the index catalogue. "all" is every index that the bands allow.
    formulas : Indices of your own, by name, such as `{"CIre": "NIR/RE - 1"}`.
    variant : "standard", or "deswaef2021" for that paper's forms of CIVE, hue and intensity.
    statistics : Any of "mean", "median", "std", "min", "max" and "of_means", which is the index of
        the band means.
    percentiles : Further statistics for each index, from 0 to 100.
    buffer : Metres to trim from every side of each plot, or pixels on an image with no coordinate
        system.
    buffer_along, buffer_across : These take the place of `buffer` at the two ends, and at the two
        long sides.
    plain_border : Whether to leave out pure black or white that is joined to the image's edge. By
        default this is done for georeferenced images.
    aligned : Whether raw frames from separate lenses lie exactly on each other, so that indices may
        combine them.
    vegetation : Which pixels are green vegetation: "auto", a strict rule such as "NDVI > 0.6" or
        "ExG > otsu", "cfit-kmeans", "otsu", "mask" or "none".
    mask_fraction : With a mask on another grid, the share of a pixel above which it is vegetation.
    register : Whether to measure how far the flights lie apart, and move the outlines onto each.
    reference_flight : The name or date of the flight that the plots were drawn on. By default it is
        the one that they fit best.
    level_heights : Whether to remove each surface model's offset and tilt from the terrain model.
    air_temperature : In °C: one number, or an array with one for each plot.
    cwsi : Where the crop water stress index takes its wet and dry temperatures from: "references",
        "baseline" or "statistical".
    wet_temperature, dry_temperature : For "references", the two temperatures in °C.
    wet_plots, dry_plots : For "references", the ids of polygons whose mean temperatures are used
        instead.
    humidity : For "baseline", the relative humidity in percent.
    baseline_intercept, baseline_slope : For "baseline", the a (°C) and b (°C per kPa) of the
        well-watered crop's line Tc - Ta = a + b VPD.
    dry_offset : For "baseline", sets the dry temperature so many °C above the air's.
    clip_cwsi : Whether to hold each pixel's CWSI within 0 to 1.
    texture : Whether to add the 23 co-occurrence (GLCM) traits.
    texture_index : The band or index whose texture is measured.
    texture_range : The lowest and highest value that the grey levels span. An index needs it. For a
        band it is 0 to 256 by default, or 0 to 1 for reflectance.
    texture_levels : The number of grey levels, from 2 to 256.
    texture_pixels : Whether pairs are counted among "all" pixels, or only within "vegetation".
    show_index : The index in the figures of `plot-traits`. It does not change the table.
    """

    indices: Sequence[str] = ("all",)
    formulas: Mapping[str, str] = field(default_factory=dict)
    variant: Variant = "standard"
    statistics: Sequence[str] = ("mean", "median", "std")
    percentiles: Sequence[float] = ()
    buffer: float = 0
    buffer_along: float | None = None
    buffer_across: float | None = None
    plain_border: bool | None = None
    aligned: bool = False
    vegetation: str = "auto"
    mask_fraction: float = 0.5
    register: bool = True
    reference_flight: str | None = None
    level_heights: bool = True
    air_temperature: float | np.ndarray | None = None
    cwsi: Literal["references", "baseline", "statistical"] | None = None
    wet_temperature: float | None = None
    dry_temperature: float | None = None
    wet_plots: Sequence[str] = ()
    dry_plots: Sequence[str] = ()
    humidity: float | None = None
    baseline_intercept: float | None = None
    baseline_slope: float | None = None
    dry_offset: float | None = None
    clip_cwsi: bool = False
    texture: bool = False
    texture_index: str = "G"
    texture_range: Sequence[float] | None = None
    texture_levels: int = 32
    texture_pixels: Literal["all", "vegetation"] = "all"
    show_index: str | None = None

    def check(self) -> None:
        """Refuse unknown indices, and formulas or rules that cannot be read. No image is needed."""
        _ = self.requested_indices
        if self.rule not in KEYWORDS and not parse_soil_rule(self.rule):
            parse_rule(self.rule)
        needs_range = self.texture and self.index(self.texture_index).name not in BANDS.values()
        if needs_range and not self.texture_range:
            raise BadInput(
                f"Texture on {self.texture_index} needs 'texture_range', so that all plots and "
                "dates are cut into the same grey levels."
            )

    @property
    def buffers(self) -> tuple[float, float]:
        """What is trimmed from each end of a plot, and from each of its long sides."""
        along, across = self.buffer_along, self.buffer_across
        return self.buffer if along is None else along, self.buffer if across is None else across

    @property
    def requested_indices(self) -> IndexRequest:
        """The indices that were asked for. Those in SENSED are only marked as named."""
        names = [part.strip() for text in self.indices for part in text.split(",")]
        own = {name.lower() for name in self.formulas}
        listed = [name for name in names if name.lower() not in {*ALWAYS_MEASURED, *own}]
        wanted = request_indices(listed, self.formulas, self.variant)
        sensed = {
            ALWAYS_MEASURED[name.lower()].name for name in names if name.lower() in ALWAYS_MEASURED
        }
        return replace(wanted, named=wanted.named | sensed)

    @property
    def rule(self) -> str:
        """`vegetation`, with the indices that the catalogue does not know written out."""
        own = {name: f"({index.formula})" for name, index in self._own_indices().items()}
        keyword = self.vegetation.strip().lower()
        written_out = re.sub(
            r"\w+", lambda word: own.get(word[0].lower(), word[0]), self.vegetation
        )
        return keyword if keyword in KEYWORDS else written_out

    def index(self, name: str) -> Index:
        """Any index that can be measured, by a name in any case."""
        return self._own_indices().get(name.lower()) or find_index(name, self.variant)

    def _own_indices(self) -> dict[str, Index]:
        own = {name.lower(): Index(name, formula) for name, formula in self.formulas.items()}
        return own | ALWAYS_MEASURED | ({"cwsi": CLIPPED_CWSI} if self.clip_cwsi else {})
