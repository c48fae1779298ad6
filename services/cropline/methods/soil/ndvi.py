"""Tell plants from the soil that they stand on, by red and near infrared."""

import numpy as np

from cropline.methods.soil.fitting import BARE_DEVIATIONS, LEAST_PLANTS

# NDVI of reflectance:
SOIL_NDVI = 0.06, 0.4
PLANT_NDVI = 0.5  # of a pixel that is half leaf and half soil
SURE_PLANT_NDVI = 0.6  # only numbers that are in proportion to reflectance get this far
# log(NIR/R) above the soil's, from which a gain on either band cancels:
LEAST_MARGIN, MOST_MARGIN = 0.12, 0.8
LEAST_GREEN = 0.6  # of the greener plants; a ripe crop has less
BIN = 0.02
LEAST_PEAK = 0.02  # of the pixels


def ndvi_threshold(ndvi: np.ndarray, *, calibrated: bool) -> float | None:
    """The NDVI that separates an image's plants from its soil.

    Parameters
    ----------
    ndvi : The NDVI of pixels from all over the image. NaN is left out.
    calibrated : Whether the bands are reflectance. In a camera's counts each band has a gain of
        its own, so an NDVI says nothing until it is compared with another.

    Returns
    -------
    0.5 where the values look like those of reflectance. Otherwise, the NDVI half way from the soil
    to the plants in log(NIR/R), or None if the two cannot be told apart.
    """
    ratios = _log_ratio(np.clip(ndvi[np.isfinite(ndvi)], -0.99, 0.99))
    if not ratios.size:
        return PLANT_NDVI if calibrated else None
    lowest, highest = np.quantile(ratios, [0.01, 0.998]).tolist()
    has_sure_plants = highest > _log_ratio(SURE_PLANT_NDVI)
    palest, darkest = _log_ratio(np.array(SOIL_NDVI))
    peaks = _peaks(ratios)
    # Reflectance is believed if it has leaves or soil that look right. Then all dates are alike.
    if calibrated and (has_sure_plants or ((peaks >= palest) & (peaks < darkest)).any()):
        return PLANT_NDVI
    # Roads and water lie below the soil, so of the lower peaks the soil is the last.
    ground = peaks[peaks < min((lowest + highest) / 2, darkest if has_sure_plants else np.inf)]
    if not ground.size:
        return PLANT_NDVI if calibrated or has_sure_plants else None
    level = float(np.median(ratios[np.abs(ratios - ground[-1]) < 7 * BIN]))
    if has_sure_plants and level >= palest:
        return PLANT_NDVI
    duller = level - ratios[(ratios <= level) & (ratios > level - 0.2)]
    least = max(LEAST_MARGIN, BARE_DEVIATIONS * 1.4826 * float(np.median(duller)))
    plants = ratios[ratios > level + least]
    if plants.size <= LEAST_PLANTS * ratios.size or np.quantile(plants, 0.8) < level + LEAST_GREEN:
        return PLANT_NDVI if calibrated or has_sure_plants else None
    margin = min(max(least, (float(np.median(plants)) - level) / 2), MOST_MARGIN)
    return float(np.tanh((level + margin) / 2))


def _log_ratio(ndvi: np.ndarray | float) -> np.ndarray:
    """log(NIR/R)."""
    return 2 * np.arctanh(ndvi)


def _peaks(ratios: np.ndarray) -> np.ndarray:
    """The rising values at which their histogram is highest within a fair distance."""
    edges = np.arange(-5.5, 5.5, BIN)
    bell = np.exp(-0.5 * np.linspace(-3, 3, 13) ** 2)
    density = np.convolve(np.histogram(ratios, edges)[0], bell, "same") / ratios.size
    around = np.max([np.roll(density, bins) for bins in range(-6, 7)], axis=0)
    return (edges[:-1] + BIN / 2)[(density == around) & (density > LEAST_PEAK)]
