"""What the headings and codes in the tables of `threshold-curve` mean."""

from cropline.processes.common.terms.images import IMAGE_TERMS
from cropline.reports.content import Term

TERMS = {
    **IMAGE_TERMS,
    "iou": Term(
        "Overlap (IoU)",
        "How well the mask at this threshold matches the correct one, from 0 to 1; 1 is a perfect "
        "match.",
    ),
    "power": Term(
        "Power", "The power of the position that the coefficient multiplies; 0 is the constant."
    ),
    "coefficient": Term("Coefficient", "The fitted weight of this power in the curve."),
    "lower": Term("Lower limit", "The lower end of the coefficient's 95% interval."),
    "upper": Term(
        "Upper limit",
        "The upper end of the coefficient's 95% interval; an interval that holds 0 means that the "
        "power may not be needed.",
    ),
    "position": Term("Position", "The image's place in the series, such as its day."),
    "threshold": Term(
        "Threshold",
        "The brightness or greenness that parts plant from background at this position.",
    ),
    "fitted": Term("On the curve", "The threshold that the curve gives at this position."),
    "residual": Term("Residual", "The threshold less the curve's value; near 0 is a good fit."),
}
