"""What the headings and codes in the tables of `canopy-texture` mean."""

from cropline.processes.common.terms.images import IMAGE_TERMS
from cropline.processes.common.terms.traits import TEXTURE_TERMS
from cropline.reports.content import Term

TERMS = {
    **IMAGE_TERMS,
    **TEXTURE_TERMS,
    "trait": Term("Trait", "The measure that the row describes."),
    "meaning": Term("Full name", "The trait's name in the literature."),
    "mean": Term("Mean", "The trait's mean over the measured images."),
    "std": Term("Standard deviation", "How much the trait varies between images, in its own unit."),
    "min": Term("Lowest", "The lowest value in any image."),
    "median": Term("Median", "Half of the images have a higher value than this."),
    "max": Term("Highest", "The highest value in any image."),
}
