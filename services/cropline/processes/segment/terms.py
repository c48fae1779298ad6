"""What the headings and codes in the tables of `segment` mean."""

from cropline.processes.common.terms.images import IMAGE_TERMS, SCORE_TERMS
from cropline.reports.content import Term

TERMS = {
    **IMAGE_TERMS,
    **SCORE_TERMS,
    "signal": Term(
        "What marks the plant",
        "Whether the plant was found by being bright (intensity), dark (inverted) or green.",
    ),
    "floor": Term(
        "Background level", "The brightness or greenness below which a pixel is never plant."
    ),
    "threshold": Term("Threshold", "The lowest brightness or greenness that counted as plant."),
    "ground_mean": Term(
        "Mean of the ground",
        "The mean brightness or greenness of the pixels taken as ground, with those below the "
        "background level as 0.",
    ),
    "plant_mean": Term(
        "Mean of the plant",
        "The mean brightness or greenness of the pixels taken as plant; far above the ground's is "
        "a clear split.",
    ),
}
