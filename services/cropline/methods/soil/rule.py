"""Tell plants from the soil that they stand on, in a colour camera's picture.

A pixel's greenness is log(G/R) + log(G/B)/3. Exposure cancels from it, and so, nearly, do the blue
of shade and the difference between pale and strong browns. A colour cast adds one number to all
pixels, which cancels once the picture's own soil is subtracted.
"""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

# What a pixel is. BROWN is stronger in colour than the soil, and may be straw or damp ground.
# OVEREXPOSED looks green, but its red is clipped. VIVID is green beyond doubt.
SOIL, BROWN, OVEREXPOSED, SENESCENT, GREEN, VIVID = range(6)
# In log(G/B) above the soil's. A second soil may be greener than the first, but is not yellower.
YELLOWER, BROWN_FROM, SENESCENT_FROM = 0.1, 0.22, 0.5
PALER, STRAW_GREENNESS = 1.3, 0.07  # straw is so much brighter and greener than the soil
BLUEST = 0.85  # G/B of a leaf, at least, unless the soil is blue too; a tarpaulin has less
CLIPPED = 254.5
# Cover must not change under a cloud, so little of the soil is added to a mosaic's pixels.
MOSAIC_DAMPING = 0.15


@dataclass(frozen=True)
class SoilRule:
    """The soil's colour, and how far from it a plant begins.

    `classify(red, green, blue)` takes arrays from 0 to 255, and gives each pixel one of this
    module's classes: `SOIL`, `BROWN`, `OVEREXPOSED`, `SENESCENT`, `GREEN` or `VIVID`.

    Attributes
    ----------
    red, green, blue : The soil's colour, from 0 to 255.
    margin : The least greenness that a plant has above the soil. Greenness is
        log(G/R) + log(G/B)/3.
    yellow : The log(G/R) above the soil's, under which a leaf is not green.
    damping : The share of the soil's colour that is added to each pixel, so that the noise of dark
        pixels is not taken for plants.
    vivid : The greenness above the soil's from which a pixel is `VIVID`, or green beyond doubt.
    """

    red: float
    green: float
    blue: float
    margin: float
    yellow: float
    damping: float = MOSAIC_DAMPING
    vivid: float = math.inf

    def classify(
        self, red: np.ndarray, green: np.ndarray, blue: np.ndarray, scale: float = 1.0
    ) -> np.ndarray:
        """The class of each pixel. `scale` brings the stored numbers to 0 to 255."""
        classes = np.empty(red.shape, np.uint8)
        weights = scale / np.array([self.red, self.green, self.blue])
        margins = 3 * np.array([self.margin, self.vivid]) / (1 + self.damping)
        bluest = BLUEST * min(self.blue / self.green, 1)
        limits = [*np.exp([*margins, self.yellow]), bluest, CLIPPED / self.red]
        numbers = np.array([*weights, self.damping, *limits], np.float32)
        _classify(red.ravel(), green.ravel(), blue.ravel(), numbers, classes.ravel())
        return classes


@njit(cache=True, error_model="numpy")
def _classify(
    red: np.ndarray, green: np.ndarray, blue: np.ndarray, numbers: np.ndarray, classes: np.ndarray
) -> None:
    """Ratios are compared as products, which needs neither a logarithm nor a division."""
    to_red, to_green, to_blue, damping, plant, vivid, yellow, bluest, clipped = numbers
    brown, senescent = np.float32(math.exp(BROWN_FROM)), np.float32(math.exp(SENESCENT_FROM))
    yellower, paler = np.float32(math.exp(YELLOWER)), np.float32(PALER)
    straw = np.float32(math.exp(3 * STRAW_GREENNESS))
    for i in range(classes.size):
        r, g = np.float32(red[i]) * to_red, np.float32(green[i]) * to_green
        b = np.float32(blue[i]) * to_blue
        damped_r, damped_g, damped_b = r + damping, g + damping, b + damping
        greens = (damped_g * damped_g) * (damped_g * damped_g)
        others = (damped_r * damped_r) * (damped_r * damped_b)
        is_plant = (greens > plant * others) & (g > bluest * b)
        is_yellower, is_greener = damped_g > yellower * damped_b, greens > others
        is_straw = (g > paler) & (greens > straw * others)
        found = BROWN if (damped_g > brown * damped_b) | is_straw else SOIL
        if (is_plant & is_yellower) | (is_greener & (damped_g > senescent * damped_b)):
            found = SENESCENT
        leaf = (VIVID if greens > vivid * others else GREEN) if r < clipped else OVEREXPOSED
        classes[i] = leaf if is_plant & (g > yellow * r) else found
