"""Find the plant in an image, by any method."""

from typing import TYPE_CHECKING

from cropline.errors import BadInput
from cropline.methods.choices import checks_choices
from cropline.methods.segmentation import baselines
from cropline.methods.segmentation.auto import auto
from cropline.methods.segmentation.cfit import cfit_kmeans
from cropline.methods.segmentation.colour_rule import colour_rule
from cropline.methods.segmentation.histograms import GREEN_FLOOR, STATIC_FLOOR, histogram
from cropline.methods.segmentation.masks import drop_specks
from cropline.methods.segmentation.names import MIN_AREA, EdgeOperator, MethodName, SignalName
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.result import Segmentation

if TYPE_CHECKING:
    from cropline.methods.segmentation.learned import Segmenter

BY_HISTOGRAM = {
    "otsu": baselines.otsu_threshold,
    "kmeans4": baselines.kmeans4_threshold,
    "meanshift": baselines.meanshift_threshold,
}


@checks_choices
def segment(
    photo: Photo,
    method: MethodName = "auto",
    *,
    signal: SignalName = "auto",
    floor: float | None = None,
    min_area: int | None = None,
    edge_operator: EdgeOperator = "sobel",
    model: "Segmenter | None" = None,
) -> Segmentation:
    """Find the plant in one image.

    Parameters
    ----------
    photo : The image, from `Photo.of`.
    method : "auto" suits fluorescence, field and cabinet images. "colour" is a quicker rule that
        finds only green. "cfit-kmeans" is the published method, and "model" uses `model`. For
        comparison: "static", "otsu", "kmeans4", "watershed", "meanshift", "edges" and "exgr".
    signal : What marks the plant: "intensity" (it is bright), "inverted" (it is dark) or "green".
        "auto" chooses by whether the image is grey.
    floor : The value of the signal below which no pixel is plant. By default it is found from the
        image. With a floor, "auto" and "colour" use CfitK-means.
    min_area : The smallest piece that "auto", "colour", "cfit-kmeans" and "model" keep, in pixels.
        By default 50, or 10 where "auto" uses its network.
    edge_operator : How "edges" finds them: "sobel", "prewitt" or "canny".
    model : A segmenter from `train`, for the method "model".

    Returns
    -------
    The `Segmentation`, with the mask.

    References
    ----------
    Gupta, Kaur and Kaur (2022). Inferring agronomical insights for wheat canopy using image-based
    curve fit K-means segmentation algorithm and statistical analysis. Article 1875013.
    """
    if not photo.n_valid:
        raise BadInput("Every pixel is transparent or outside the region of interest.")
    if method == "auto":
        return auto(photo, signal, floor, min_area)
    min_area = MIN_AREA if min_area is None else min_area
    match method:
        case "colour":
            return colour_rule(photo, signal, floor, min_area)
        case "cfit-kmeans":
            return cfit_kmeans(photo, signal, floor, min_area)
        case "model":
            if model is None:
                raise BadInput("This method needs a trained segmenter. Give one as 'model'.")
            return Segmentation(drop_specks(model.find_plant(photo), min_area), method)
        case "exgr":
            return Segmentation(photo.only_valid(baselines.exgr(photo.rgb)), method)
    return _baseline(photo, method, photo.choose_signal(signal), edge_operator)


def _baseline(
    photo: Photo, method: MethodName, signal: SignalName, operator: EdgeOperator
) -> Segmentation:
    values, threshold = photo.signal(signal), None
    if signal != "green":
        values = photo.in_bytes(values)
    if method == "watershed":
        mask = baselines.watershed(values, photo.valid)
    elif method == "edges":
        mask = baselines.edges(values, photo.valid, operator)
    else:
        if method == "static":
            threshold = GREEN_FLOOR if signal == "green" else STATIC_FLOOR
        else:
            threshold = BY_HISTOGRAM[method](histogram(values, photo.valid))
        mask = values >= threshold
    return Segmentation(photo.only_valid(mask), method, signal, threshold=threshold)
