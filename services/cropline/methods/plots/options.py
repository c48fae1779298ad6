"""What to measure, and how. The names and defaults are those of the process `plot-traits`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from cropline.methods.indices.catalogue import Index, Variant
from cropline.methods.indices.choosing import IndexRequest, find_index, request
from cropline.methods.plots.thermal import CLIPPED_CWSI, CWSI, DELTA_T, TEMPERATURE
from cropline.methods.plots.vegetation import KEYWORDS

HEIGHT = Index("height", "surface - terrain", "Height above the ground")
VALUE = Index("value", "value", "The band's value")
# Given whenever their bands are there, whatever `indices` says.
SENSED = {index.name.lower(): index for index in (TEMPERATURE, DELTA_T, CWSI, HEIGHT, VALUE)}


@dataclass(frozen=True)
class PlotOptions:
    """Lengths are in metres and temperatures in °C. The process's reference describes each."""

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
    air_temperature: float | np.ndarray | None = None  # one, or one for each plot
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

    @property
    def buffers(self) -> tuple[float, float]:
        """What is trimmed from each end of a plot, and from each of its long sides."""
        along, across = self.buffer_along, self.buffer_across
        return self.buffer if along is None else along, self.buffer if across is None else across

    @property
    def wanted(self) -> IndexRequest:
        names = [part.strip() for text in self.indices for part in text.split(",")]
        own = {name.lower() for name in self.formulas}
        listed = [name for name in names if name.lower() not in {*SENSED, *own}]
        wanted = request(listed, self.formulas, self.variant)
        sensed = {SENSED[name.lower()].name for name in names if name.lower() in SENSED}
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
        """Any index that a job can give, by a name in any case."""
        return self._own_indices().get(name.lower()) or find_index(name, self.variant)

    def _own_indices(self) -> dict[str, Index]:
        own = {name.lower(): Index(name, formula) for name, formula in self.formulas.items()}
        return own | SENSED | ({"cwsi": CLIPPED_CWSI} if self.clip_cwsi else {})
