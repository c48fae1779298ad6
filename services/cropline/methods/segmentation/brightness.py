"""A plant in a grey image: bright on dark as in fluorescence, or else dark on a bright ground."""

from dataclasses import replace

import numpy as np

from cropline.methods.segmentation.cfit import cfit_kmeans
from cropline.methods.segmentation.coarse_sample import BRIGHT, SHADE, CoarseSample
from cropline.methods.segmentation.masks import reaches_edge
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.result import Segmentation

BLACK = 1 / 6  # in fluorescence, the ground has at most this share of the plant's brightness
NO_DARK_GROUND = {
    "doubtful_mask": "The image is grey and shows little black ground. Its brighter part was "
    "taken as plant; if the plant is the darker part, set 'signal' to 'inverted', and cut off "
    "any dark frame with 'roi'."
}
DARK_AT_THE_EDGE = {
    "doubtful_mask": "The image is grey, and its dark part, which was taken as plant, reaches the "
    "edge of the frame. If that is a pot or the cabinet, cut it off with 'roi'."
}


def by_brightness(photo: Photo, sample: CoarseSample, min_area: int) -> Segmentation:
    found = cfit_kmeans(photo, "intensity", None, min_area, reject_noise=True)
    dark, light = found.ground_mean, found.plant_mean
    # With little or no plant in sight, the two clusters are both ground.
    distinct = dark is not None and light is not None and dark < SHADE * light
    bright = sample.light >= (found.threshold if distinct else BRIGHT * photo.full_scale / 255)
    black_ground = dark is not None and light is not None and dark < BLACK * light
    # A fluorescent leaf may be as even as a backdrop, so evenness alone does not turn it round.
    backdrop = not black_ground and sample.is_backdrop(bright) and not _surrounds(~bright, sample)
    if backdrop or _surrounds(bright, sample):
        floor = photo.full_scale - SHADE * float(np.median(sample.light[bright]))
        found = cfit_kmeans(photo, "inverted", floor, min_area, reject_noise=True)
        doubt = DARK_AT_THE_EDGE if reaches_edge(found.mask) else {}
    else:
        grey_ground = not black_ground and reaches_edge(found.mask)
        mostly_plant = 2 * np.count_nonzero(found.mask) > photo.n_valid
        doubt = NO_DARK_GROUND if grey_ground or mostly_plant else {}
    return replace(found, flags=doubt | found.flags)


def _surrounds(part: np.ndarray, sample: CoarseSample) -> bool:
    """Whether `part` holds a far larger share of the frame's rim than of the whole frame.

    The lower edge is left out, since a pot may stand on it.
    """
    rim = sample.rim
    rim[-1] = False
    return bool(rim.any() and 3 * (~part)[rim].mean() < (~part)[sample.valid].mean())
