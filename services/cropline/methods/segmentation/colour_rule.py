"""The quick segmenter, which looks for green. It tells grey, cabinet and field images apart."""

from collections.abc import Callable

from cropline.methods.segmentation.backdrop import against_backdrop, has_backdrop
from cropline.methods.segmentation.brightness import by_brightness
from cropline.methods.segmentation.cfit import cfit_kmeans
from cropline.methods.segmentation.coarse_sample import CoarseSample
from cropline.methods.segmentation.field import over_soil
from cropline.methods.segmentation.names import SignalName
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.result import Segmentation


def colour_rule(
    photo: Photo,
    signal: SignalName,
    floor: float | None,
    min_area: int,
    without_backdrop: Callable[[Photo, int], Segmentation] = over_soil,
) -> Segmentation:
    """A `floor`, or a signal of brightness, asks for CfitK-means."""
    if floor is not None or signal in ("intensity", "inverted"):
        return cfit_kmeans(photo, signal, floor, min_area, reject_noise=True)
    grid, in_colour = CoarseSample.of(photo), photo.choose_signal(signal) == "green"
    cabinet = photo.pixels.ndim == 3 and has_backdrop(photo, grid)
    green = against_backdrop(photo, grid, min_area) if cabinet else None
    # A white cabinet with a seedling, or with only a pot, is nearly as neutral as a grey image.
    if in_colour or (green and green.mask.any()):
        return green or without_backdrop(photo, min_area)
    found = by_brightness(photo, grid, min_area)
    return green if green and found.signal == "inverted" and not grid.neutral else found
