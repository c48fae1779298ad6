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
    """Segment by the rule for the kind of image.

    A `floor`, or a signal of brightness, means CfitK-means. `without_backdrop` segments a colour
    image that is not from a cabinet.
    """
    if floor is not None or signal in ("intensity", "inverted"):
        return cfit_kmeans(photo, signal, floor, min_area, reject_noise=True)
    sample = CoarseSample.of(photo)
    in_cabinet = None
    if photo.pixels.ndim == 3 and has_backdrop(photo, sample):
        in_cabinet = against_backdrop(photo, sample, min_area)
    if photo.choose_signal(signal) == "green":
        return in_cabinet or without_backdrop(photo, min_area)
    # A white cabinet with a seedling, or with only a pot, is nearly as neutral as a grey image.
    if in_cabinet and in_cabinet.mask.any():
        return in_cabinet
    in_grey = by_brightness(photo, sample, min_area)
    if in_cabinet and in_grey.signal == "inverted" and not sample.neutral:
        return in_cabinet
    return in_grey
