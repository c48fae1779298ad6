"""Canopy temperature against the air, and the crop water stress index (CWSI). All in °C."""

import numpy as np

from cropline.errors import BadInput
from cropline.methods.indices.catalogue import Index

TEMPERATURE = Index("T_C", "T", "Temperature (°C)")
DELTA_T = Index("dT", "T - Ta", "Temperature above the air's (°C)")
CWSI = Index("CWSI", "(T - Twet)/(Tdry - Twet)", "Crop water stress index")
CLIPPED_CWSI = Index("CWSI", f"min(max({CWSI.formula}, 0), 1)", CWSI.title)
WET_AND_DRY_QUANTILES = (0.01, 0.99)  # of the vegetation's temperatures, in the statistical method


def saturation_pressure(celsius: np.ndarray) -> np.ndarray:
    """The saturation pressure of water vapour, in kPa."""
    return 0.6108 * np.exp(17.27 * celsius / (celsius + 237.3))


def baseline_limits(
    air: np.ndarray,
    humidity: float,
    intercept: float,
    slope: float,
    dry_offset: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The wet and dry temperatures from a crop's baseline, Tc - Ta = intercept + slope x VPD."""
    saturated = saturation_pressure(air)
    wet = air + intercept + slope * saturated * (1 - humidity / 100)
    if dry_offset is not None:
        return wet, air + dry_offset
    return wet, air + intercept + slope * (saturated - saturation_pressure(air + intercept))


def check_limits(wet: np.ndarray, dry: np.ndarray, where: str) -> list[str]:
    """Refuse a dry limit that is not above the wet one, and warn of a narrow gap."""
    if np.isnan(dry - wet).all():
        raise BadInput(f"CWSI has no wet or no dry temperature in {where}: no pixel gives one.")
    worst = np.nanargmin(dry - wet)
    pair = f"the dry temperature is {dry[worst]:.2f} °C and the wet one {wet[worst]:.2f} °C"
    if dry[worst] <= wet[worst]:
        raise BadInput(f"CWSI needs a dry limit above the wet one, but in {where} {pair}.")
    if dry[worst] - wet[worst] < 2:
        return [f"In {where} {pair}. With under 2 °C between them, CWSI is mostly noise."]
    return []
