"""CfitK-means on an image (Gupta et al. 2022): a floor, two-means, and removal of specks."""

import math

import numpy as np

from cropline.methods.segmentation import histograms
from cropline.methods.segmentation.masks import drop_specks, is_speckle
from cropline.methods.segmentation.names import MIN_AREA, SignalName
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.result import Segmentation


def cfit_kmeans(
    photo: Photo,
    signal: SignalName = "auto",
    floor: float | None = None,
    min_area: int = MIN_AREA,
    *,
    reject_noise: bool = False,
) -> Segmentation:
    """With no `floor`, it is found from the image. `reject_noise` is not in the paper."""
    signal = photo.choose_signal(signal)
    values = photo.signal(signal)
    counts = histograms.histogram(values, photo.valid)
    if floor is None:
        floor = histograms.automatic_floor(counts, signal, photo.full_scale)
    clusters = histograms.floored_two_means(counts, floor)
    mask = photo.only_valid(values >= clusters.threshold)
    if reject_noise and is_speckle(mask):
        drop_noise(mask, min_area, values, counts)
    else:
        drop_specks(mask, min_area)
    flags = {}
    if clusters.ground_mean is None:
        flags["uniform"] = "The signal has a single value, so the whole frame is taken as plant."
    return Segmentation(
        mask,
        "cfit-kmeans",
        signal=signal,
        floor=floor,
        threshold=clusters.threshold,
        ground_mean=clusters.ground_mean,
        plant_mean=clusters.plant_mean,
        flags=flags,
    )


def drop_noise(mask: np.ndarray, min_area: int, values: np.ndarray, counts: np.ndarray) -> None:
    """Keep only the pieces that mostly stand three deviations above the whole frame."""
    mean, deviation = histograms.mean_and_deviation(counts)
    drop_specks(mask, min_area, values >= math.ceil(mean + 3 * deviation), 0.5)
