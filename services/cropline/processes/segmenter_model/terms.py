"""What the headings and codes in the tables of `segmenter-model` mean."""

from cropline.processes.common.terms.images import IMAGE_TERMS, SCORE_TERMS
from cropline.reports.content import Term

TERMS = {
    **IMAGE_TERMS,
    **SCORE_TERMS,
    "fold": Term(
        "Validation round",
        "The round in which this image was held out, so that the model had not seen it.",
    ),
}
