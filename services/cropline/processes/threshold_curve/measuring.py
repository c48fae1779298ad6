"""The threshold of one image."""

from cropline.methods.segmentation.curve import best_threshold
from cropline.methods.segmentation.histograms import automatic_floor, histogram
from cropline.processes.common.imaging.batch import ResultRow
from cropline.processes.common.imaging.image_loading import Flagged, LoadedImage, flagged_as
from cropline.processes.steps import Context
from cropline.processes.threshold_curve.declaration import ThresholdCurveInputs


def measure(inputs: ThresholdCurveInputs, image: LoadedImage, context: Context) -> list[ResultRow]:
    """`extra` is the signal and its scale, which every image of a curve must share."""
    photo = image.photo
    signal = photo.choose_signal(inputs.signal)
    with flagged_as("wrong_kind"):
        values = photo.signal(signal)
    counts = histogram(values, photo.valid)
    signal_and_scale = signal, None if signal == "green" else photo.full_scale
    if not inputs.reference_masks:
        floor = automatic_floor(counts, signal, photo.full_scale)
        return [ResultRow({"threshold": floor}, extra=signal_and_scale)]
    plant = histogram(values, image.given_mask(inputs.invert_masks))
    if not plant.any():
        raise Flagged("no_plant", "The reference mask is empty, so it suggests no threshold.")
    threshold, iou = best_threshold(plant, counts - plant)
    return [ResultRow({"threshold": threshold, "iou": iou}, extra=signal_and_scale)]
