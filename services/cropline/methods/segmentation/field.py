"""Green plants over soil, in a photograph: the soil's colour rule, and then whole pieces."""

from dataclasses import replace

import cv2
import numpy as np

from cropline.methods.segmentation.masks import drop_specks, is_speckle
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.result import Segmentation
from cropline.methods.segmentation.sampling import sample_colours
from cropline.methods.soil.fitting import CLOSE_UP, SoilFit, fit_soil
from cropline.methods.soil.rule import GREEN, VIVID

# In standard deviations of the soil's own greenness:
DOUBTFUL = 3.0  # a median plant this near is hard to tell from the soil
CLEAR = 7.0  # a median plant this far needs no smoothing, which would blur thin leaves
VIVID_SHARE = 0.1  # of a leaf's pixels at least; a greenish stone has fewer
STRIP_ROWS = 256
DOUBT = {
    "doubtful_mask": (
        "The plant's colour is close to the ground's. Check the overlay, and use "
        "'segmenter-model' if the mask is wrong."
    )
}


def over_soil(photo: Photo, min_area: int) -> Segmentation:
    mask, fit, _ = _by_colour(photo, min_area)
    doubtful = fit.doubt or (mask.any() and fit.contrast < DOUBTFUL * fit.deviation)
    rule = "over-soil" if fit.soil_seen else "closed-canopy"
    return Segmentation(mask, rule, "green", flags=DOUBT if doubtful else {})


def green_over_soil(photo: Photo, min_area: int) -> tuple[np.ndarray, bool]:
    """The rule's mask, and whether the plant's colour is so clear that its edges are exact."""
    mask, _, is_clear = _by_colour(photo, min_area)
    return mask, is_clear


def _by_colour(photo: Photo, min_area: int) -> tuple[np.ndarray, SoilFit, bool]:
    rgb = photo.in_bytes(photo.rgb)
    fit = _fit(rgb, photo.valid)
    if not (is_clear := fit.contrast >= CLEAR * fit.deviation):
        rgb = _smoothed(rgb, photo.valid, fit)
        fit = _fit(rgb, photo.valid)
    # A yellowish leaf is still the plant, as long as it is greener than the soil.
    rule, classes = replace(fit.rule, yellow=0), np.empty(photo.shape, np.uint8)
    for top in range(0, len(rgb), STRIP_ROWS):
        red, green, blue = cv2.split(rgb[top : top + STRIP_ROWS])
        classes[top : top + STRIP_ROWS] = rule.classify(red, green, blue)
    mask = photo.only_valid(classes >= GREEN)
    # A mask with no more shape than noise has must be mostly beyond doubt.
    drop_specks(mask, min_area, classes == VIVID, 0.5 if is_speckle(mask) else VIVID_SHARE)
    return mask, fit, is_clear and fit.soil_seen


def _fit(rgb: np.ndarray, valid: np.ndarray | None) -> SoilFit:
    return fit_soil(np.ascontiguousarray(sample_colours(rgb, valid).T), CLOSE_UP)


def _smoothed(rgb: np.ndarray, valid: np.ndarray | None, fit: SoilFit) -> np.ndarray:
    if valid is not None:  # whatever colour lies under transparent pixels must not seep in
        soil = np.clip([fit.rule.red, fit.rule.green, fit.rule.blue], 0, 255).astype(np.uint8)
        rgb = np.where(valid[..., None], rgb, soil)
    return cv2.GaussianBlur(rgb, (3, 3), 0)
