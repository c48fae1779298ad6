"""From stored numbers to colours on 0-255, reflectance on 0-1 and degrees Celsius."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cropline.errors import BadInput
from cropline.methods.indices.bands import Band
from cropline.methods.indices.catalogue import BANDS
from cropline.methods.indices.choosing import Units
from cropline.methods.plots.rasters import BandTags, RasterHeader

Unit = Literal["celsius", "kelvin", "centikelvin"]

TO_CELSIUS = {"celsius": (1.0, 0.0), "kelvin": (1.0, -273.15), "centikelvin": (0.01, -273.15)}
UNIT_NAMES = {name: name for name in TO_CELSIUS} | {"k": "kelvin", "ck": "centikelvin"}
UNIT_NAMES |= dict.fromkeys(("c", "°c", "degc"), "celsius")
COLDEST, HOTTEST = -30, 90


@dataclass(frozen=True)
class StatedUnits:
    """What you know about a file's numbers, in place of what the file says.

    Attributes
    ----------
    scale, offset : A stored number times `scale`, plus `offset`, is a reflectance from 0 to 1, a
        colour from 0 to 255, a height, or a temperature.
    unit : The unit of a thermal band: "celsius", "kelvin" or "centikelvin".
    """

    scale: float | None = None
    offset: float | None = None
    unit: str | None = None


@dataclass(frozen=True)
class StoredBand:
    """A band whose units are still to be settled, with all that is known about it."""

    role: str
    header: RasterHeader
    tags: BandTags
    stated: StatedUnits
    sample: np.ndarray  # valid stored numbers from the plots; may be empty

    def scaled(self, scale: float, offset: float = 0.0) -> Band:
        dtype = self.header.dtype
        levels = 256**dtype.itemsize if dtype in (np.uint8, np.uint16) else 0
        return Band(self.role, scale, offset, levels)

    @property
    def given(self) -> Band | None:
        """With the caller's scale and offset, else the file's; None if neither has a scale."""
        scale, offset = self.stated.scale, self.stated.offset
        if (scale, offset, self.tags.scale, self.tags.offset) == (None, None, 1, 0):
            return None
        return self.scaled(scale or self.tags.scale, self.tags.offset if offset is None else offset)

    def quantile(self, share: float, band: Band | None = None) -> float:
        stored = float(np.quantile(self.sample, share)) if self.sample.size else np.nan
        return stored * band.scale + band.offset if band else stored


def calibrate(stored: Sequence[StoredBand]) -> tuple[tuple[Band, ...], Units, list[str]]:
    """The bands' conversions, the units that the optical ones come out in, and warnings."""
    optical = [band for band in stored if band.role in BANDS]
    colour = {band.role for band in optical} == {"red", "green", "blue"}
    if colour and not any(band.header.raw_frame for band in optical):
        bands, units, warnings = _colours(optical)
    else:
        bands, units, warnings = _reflectance(optical)
    for band in stored:
        if band.role == "thermal":
            # In a file with optical bands, the caller's scale is theirs.
            shared = any(other.header is band.header for other in optical)
            bands.append(_temperature(band, shared))
        elif band.role not in BANDS:
            bands.append(band.given or band.scaled(1.0))
    by_role = {band.role: band for band in bands}
    return tuple(by_role[band.role] for band in stored), units, warnings


def _colours(stored: Sequence[StoredBand]) -> tuple[list[Band], Units, list[str]]:
    name, dtype = stored[0].header.name, stored[0].header.dtype
    given = [band.given or band.scaled(1.0) for band in stored]
    top = max(band.quantile(0.999, scaled) for band, scaled in zip(stored, given, strict=True))
    stated, warnings = any(band.given for band in stored), []
    if dtype == np.uint8:
        scale = 1.0
        if stated and given[0].scale != 1:
            warnings.append(f"'{name}' holds 8-bit colours, so no scale was applied to it.")
    elif stated:
        return _reflectance(stored) if top <= 1.5 else (given, "colour", [])
    elif dtype == np.uint16:
        if top < 4096:
            warning = (
                f"'{name}' would be nearly black as a 16-bit image, so what white is in it is not "
                "known, and cover and the indices that depend on that are left out. Give 'scale': "
                "255/4095 for 12-bit numbers, 1 for 8-bit ones, or 1/257 if it is that dark."
            )
            return given, "unscaled", [warning]
        scale = 1 / 257
    elif top > 256:
        raise BadInput(
            f"The colours of '{name}' reach {top:.5g}, and its type ({dtype}) does not say what "
            "white is. Give the 'scale' that brings them to 0-255, such as 1/257."
        )
    else:
        scale = 255.0 if top <= 1.5 and dtype.kind == "f" else 1.0
        warnings.append(f"The colours of '{name}' were taken to run from 0 to {255 / scale:g}.")
    return [band.scaled(scale) for band in stored], "colour", warnings


def _reflectance(stored: Sequence[StoredBand]) -> tuple[list[Band], Units, list[str]]:
    bands = [band.given or band.scaled(1.0) for band in stored]
    unstated = [band for band in stored if not (band.stated.scale or band.tags.scale != 1)]
    if any(band.header.raw_frame for band in unstated):
        warning = "Raw frames are not calibrated, so their numbers differ with light and exposure."
        return bands, "raw", [warning]
    medians = {s.role: s.quantile(0.5, band) for s, band in zip(stored, bands, strict=True)}
    if any(b.header.dtype.kind != "f" or medians[b.role] > 1.5 for b in unstated):
        warning = (
            f"'{unstated[0].header.name}' does not hold reflectance from 0 to 1 and has no scale, "
            "so indices that depend on one, such as SAVI and OSAVI, are left out. "
            "Give 'scale', such as 1/32768, 1/10000 or 1/65535."
        )
        return bands, "unscaled", [warning]
    warnings = [
        f"The {band.role} band of '{band.header.name}' has a median of {medians[band.role]:.3g}, "
        "which is unlikely for reflectance. Check 'bands' and 'scale'."
        for band in stored
        if medians[band.role] > 1.5 or medians[band.role] < 0.001
    ]
    return bands, "reflectance", warnings


def _temperature(band: StoredBand, shared: bool) -> Band:
    """A thermal band's conversion to °C. `shared` says that its file has optical bands too."""
    name, tags = band.header.name, band.tags
    band = replace(band, sample=band.sample[band.sample != 0])  # an empty border, most likely
    given = (replace(band, stated=StatedUnits()) if shared else band).given
    unit = band.stated.unit or UNIT_NAMES.get(tags.unit.strip().lower())
    base = given or band.scaled(1.0)
    in_units = {
        unit: band.scaled(base.scale * scale, base.offset * scale + offset)
        for unit, (scale, offset) in TO_CELSIUS.items()
    }
    medians = {unit: band.quantile(0.5, celsius) for unit, celsius in in_units.items()}
    fitting = [unit for unit, median in medians.items() if COLDEST <= median <= HOTTEST]
    cure = (
        f"The unit '{fitting[0]}' would fit, giving {medians[fitting[0]]:.1f} °C."
        if fitting
        else "Give 'unit' (celsius, kelvin or centikelvin), or the 'scale' and 'offset' to °C."
    )
    if not (unit or given):
        raise BadInput(f"The thermal band of '{name}' needs its 'unit'. {cure}")
    unit = unit or "celsius"
    if unit not in fitting and band.sample.size:
        raise BadInput(
            f"Read as {unit}, the median of '{name}' is {medians[unit]:.5g} °C, outside "
            f"{COLDEST} to {HOTTEST} °C. {cure}"
        )
    return in_units[unit]
