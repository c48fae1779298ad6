"""What to tell the user about a flight whose position, cover or ground level is in doubt."""

from collections.abc import Iterator

import numpy as np

from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.sensor_results import SensorResults
from cropline.methods.plots.sensors import Sensor
from cropline.phrases import counted


def shift_warnings(plan: FlightPlan) -> Iterator[str]:
    name, shift = plan.flight.name, plan.shift
    if shift and shift.status == "doubtful":
        yield (
            f"The flight '{name}' could not be matched with the others, so its outlines were not "
            "moved and its rows are flagged. Look at the figure 'alignment', and give its "
            "'shift_x_m' and 'shift_y_m' in 'image_table' (0 and 0 if the outlines fit). If the "
            "reference flight shows no crop yet, name a later one in 'reference_flight'."
        )
    elif shift and shift.has_alternative:
        yield (
            f"The outlines were taken to sit on the flight '{name}', but they fit another, which "
            "lies elsewhere, about as well. Look at the figure 'alignment', and name the flight "
            "that they were drawn on in 'reference_flight'."
        )
    elif shift and shift.is_doubtful:
        yield (
            f"The shift of the flight '{name}' is sure only to {shift.error_m:.2f} m, as when a "
            "mosaic is turned or stretched, so its rows are flagged. Look at the figure "
            "'alignment', and keep the edges out with 'buffer'."
        )


def sensor_warnings(results: SensorResults) -> Iterator[str]:
    image = results.sensor.layers[0].image.name
    yield from results.reading_warnings
    if not results.n["valid"].any():
        yield f"No plot has a valid pixel in '{image}': it is transparent or nodata there."
    elif results.sensor.classifier and results.doubt:
        yield (
            f"Plants cannot be told from soil in '{image}', so its cover is empty: "
            f"{results.doubt}. A rule in 'vegetation' would settle it."
        )
    if count := int(results.overexposed.sum()):
        yield (
            f"In '{image}', {counted(count, 'plot')} had so many overexposed leaves that green "
            "cannot be told from yellow. Their cover is empty."
        )
    own = results.sensor.classifier
    count = int(np.sum(~results.plants_known & (results.n["valid"] > 0)))
    if own and own.sees_senescence and count:
        yield (
            f"In '{image}', {counted(count, 'plot')} may hold brown plants that look like the "
            "soil, so total cover and the senescent fraction are empty there."
        )
    levelling = results.sensor.levelling
    if results.ground_is_doubtful.any() or (levelling and levelling.status == "not_found"):
        yield _ground_warning(results.sensor, image)
    if results.beyond_mask.any():
        yield (
            f"The vegetation mask does not reach all of the plots in '{image}'. Those plots "
            "are flagged, and their cover is that of the part that it reaches."
        )


def _ground_warning(sensor: Sensor, image: str) -> str:
    levelling = sensor.levelling
    assert levelling
    if levelling.status == "not_found":
        return (
            f"No bare ground was found around the plots in '{image}', so any vertical offset "
            "of that flight is still in its heights."
        )
    if levelling.status == "green":
        kept = "" if sensor.ground else " The terrain model was used as it is."
        return (
            f"What lies lowest around the plots in '{image}' is green, as grass or a guard "
            f"crop is, so it may stand above the ground, and the heights are flagged.{kept}"
        )
    if sensor.terrain:
        return (
            f"The plots in '{image}' and all around them stand {levelling.offset:.2f} above "
            "the terrain. That was kept as the height of a closed canopy, and flagged; if the "
            "field was bare, it is the flight's offset. Add its orthophoto or a later flight."
        )
    return (
        f"Some plots in '{image}' have no ground near them that is surely bare, so their "
        "heights are flagged. A terrain model or a bare-soil flight would settle them."
    )
