"""Green plants over soil: CfitK-means, corrected for the colour and the noise of the soil."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from cropline.methods.colour import A_ZERO, a_star_bytes
from cropline.methods.segmentation import histograms
from cropline.methods.segmentation.cfit import drop_noise
from cropline.methods.segmentation.histograms import GREEN_FLOOR
from cropline.methods.segmentation.masks import drop_specks, is_speckle
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.result import Segmentation

ZERO = 255 - A_ZERO  # of greenness, which is -a* stored in a byte
# In standard deviations of the soil's own greenness, above its mean:
LEAST_PLANT = 1.75  # no plant pixel is nearer
DOUBTFUL = 3.0  # a mean plant this near is hard to tell from the soil
VIVID = 3.5  # a leaf has a tenth of its pixels beyond this, and a greenish stone has not
CLEAR = 6.0  # a mean plant this far needs no smoothing, which would blur thin leaves
VIVID_SHARE = 0.1
ENOUGH_PIXELS = 400_000  # to fit the clusters; larger images give every second to fourth row
LEAST_VIVID = 6  # in units of a*
LEAST_CANOPY = 10  # a frame that is green all over, but less so, is soil under a colour cast
DOUBT = {
    "doubtful_mask": "The plant's colour is close to the ground's. Check the overlay, and train a "
    "'segmenter-model' if the mask is wrong."
}


@dataclass(frozen=True)
class Clusters:
    """The two clusters of CfitK-means, with the soil's redness restored. In units of -a*."""

    counts: np.ndarray  # of greenness
    soil: float
    deviation: float  # of the soil
    plant: float
    midpoint: float
    closed: bool  # there is too little soil to make a cluster

    @classmethod
    def of(cls, greenness: np.ndarray, valid: np.ndarray | None) -> Self:
        rows = slice(None, None, min(max(greenness.size // ENOUGH_PIXELS, 1), 4))
        counts = histograms.histogram(greenness[rows], None if valid is None else valid[rows])
        green = np.r_[counts[: ZERO + 1].sum(), counts[ZERO + 1 :]]
        cut = histograms.cfit_kmeans(green, GREEN_FLOOR)
        plant = cut.plant_mean or GREEN_FLOOR
        if cut.ground_mean is None:
            return cls(counts, 0, 0, plant, plant / 2, plant >= LEAST_CANOPY)
        soil, deviation = histograms.mean_and_deviation(counts[: ZERO + cut.threshold])
        closed = plant >= LEAST_CANOPY and histograms.vegetation_threshold(green) < cut.threshold
        # The floor counts red soil as 0, which puts the midpoint of k-means too high.
        midpoint = (min(soil - ZERO, cut.ground_mean) + plant) / 2
        return cls(counts, soil - ZERO, deviation, plant, midpoint, closed)

    def above_soil(self, deviations: float) -> float:
        return self.soil + deviations * self.deviation


def over_soil(photo: Photo, min_area: int) -> Segmentation:
    greenness = a_star_bytes(photo.in_bytes(photo.rgb))
    np.invert(greenness, out=greenness)
    found = Clusters.of(greenness, photo.valid)
    if found.closed:
        mask = drop_specks(photo.only_valid(greenness >= ZERO + GREEN_FLOOR), min_area)
        return Segmentation(mask, "closed-canopy", "green", GREEN_FLOOR, GREEN_FLOOR)
    if found.plant < found.above_soil(CLEAR):
        greenness = _smoothed(greenness, photo.valid)
        found = Clusters.of(greenness, photo.valid)
    threshold = math.ceil(max(found.midpoint, found.above_soil(LEAST_PLANT), GREEN_FLOOR - 1))
    mask = photo.only_valid(greenness >= ZERO + threshold)
    if is_speckle(mask):
        drop_noise(mask, min_area, greenness, found.counts)
    else:
        vivid = math.ceil(max(found.above_soil(VIVID), LEAST_VIVID))
        drop_specks(mask, min_area, greenness >= ZERO + vivid, VIVID_SHARE)
    flags = DOUBT if found.plant < found.above_soil(DOUBTFUL) and mask.any() else {}
    return Segmentation(
        mask, "over-soil", "green", GREEN_FLOOR, threshold, found.soil, found.plant, flags
    )


def _smoothed(greenness: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
    if valid is not None:  # whatever colour lies under transparent pixels must not seep in
        greenness = np.where(valid, greenness, np.uint8(ZERO))
    return cv2.GaussianBlur(greenness, (3, 3), 0)
