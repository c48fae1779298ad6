"""What the headings and codes in the tables of `plant-traits` mean."""

from cropline.processes.common.terms.images import IMAGE_TERMS
from cropline.processes.common.terms.traits import MEASURING_TERMS, PLANT_TERMS

TERMS = {
    **IMAGE_TERMS,
    **PLANT_TERMS,
    **MEASURING_TERMS,
}
